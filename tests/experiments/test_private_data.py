"""Nothing from an ignored file, and no key, enters a commit or the ledger."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agentfiles.ignored import ignored_among
from apps.cases.case import Case
from apps.cases.reading import load_cases
from apps.core.errors import InputError
from apps.experiments.rules.telltales import comparable, telltales, telltales_of
from apps.targets.readiness import check_examples
from apps.targets.schema import Target
from tests.model_server import model_server
from tests.needs import missing
from tests.privacy.test_secrets import KEYS
from tests.projects import SKILL, word_cases
from tests.repositories import Checkout

NAME, CARD, TOKEN = "Marisol Okonkwo", "4111 1111 1111 1111", KEYS[0]
CUSTOMERS = [
    {"id": "c0", "word": "w0", "input": "Where is my parcel?", "expected": "shipping"},
    {"id": "c1", "word": "w1", "input": f"I am {NAME}, refund card {CARD} today", "expected": "billing"},
    {"id": "c2", "word": "w2", "input": f"My key {TOKEN} fails", "expected": "billing"},
]
WITHHELD = "A change whose description is withheld as private"


def with_ignored_cases(project, cases=CUSTOMERS):
    project.commit({".gitignore": "private/\n"})
    project.write({"private/cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases)})
    project.configure(cases="private/cases.jsonl")
    return project


def published(project):
    """The ledger and every object in the repository, whether or not a ref leads to it."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(command, cwd=project.root).decode(errors="replace")
    return objects + project.read("docs/overgraft-ledger.tsv")


def test_examples_alone_is_refused_on_ignored_cases_before_anything_runs(build):
    project = with_ignored_cases(build(proposer={"builtin": ["examples"]}, budget={"experiments": 2}))

    with pytest.raises(InputError, match=r"private/cases\.jsonl: git ignores this file"):
        project.start()

    assert project.spied("trials") == []


def test_examples_copies_no_ignored_case_and_the_run_says_so(build):
    project = with_ignored_cases(
        build(proposer={"builtin": ["examples", "prune"]}, budget={"experiments": 2})
    )

    run = project.run()

    assert not run.experiments.filter(proposer="examples").exists()
    assert "`examples` leaves out 3 cases, because git ignores private/cases.jsonl." in run.warnings
    assert [each for each in (NAME, CARD, TOKEN, "billing") if each in published(project)] == []


def test_examples_passes_over_a_case_that_holds_a_key(build):
    cases = [{**CUSTOMERS[0], "word": "parcel?"}, CUSTOMERS[2]]
    project = build(cases=cases, proposer={"builtin": ["examples"]}, budget={"experiments": 2})

    run = project.run()

    assert "parcel" in project.git("show", f"{run.branch}:SKILL.md")
    assert project.statuses == ["baseline", "keep"]
    assert TOKEN not in project.git("log", "--patch", "--all", "--not", "main")


def test_a_case_is_private_when_it_links_to_or_comes_from_an_ignored_file(checkout):
    tests = [
        {"vars": {"input": "public"}, "expected": "a"},
        {"vars": {"input": "file://../private/letter.txt"}, "expected": "b"},
        "file://../private/more.jsonl",
    ]
    checkout.commit({".gitignore": "private/\n", "evals/cases.json": json.dumps({"tests": tests})})
    checkout.write({"private/letter.txt": NAME, "private/more.jsonl": json.dumps(CUSTOMERS[1])})
    settings = {"evaluator": {"command": ["true"]}, "proposer": {"builtin": ["examples"]}}
    target = Target.model_validate({"cases": "evals/cases.json", **settings})

    warning = check_examples(checkout.root, target, load_cases(checkout.root, "evals/cases.json"))

    assert warning == "`examples` leaves out 2 cases, because git ignores private/letter.txt."


def test_a_command_cannot_commit_any_part_of_an_ignored_case(build):
    steps = [
        "add(brief['failures'][0]['input'])",
        "add('Be kind to ' + ' '.join(brief['failures'][0]['input'].split()[2:4]))",
        "add('w1 ' + ''.join(filter(str.isdigit, brief['failures'][0]['input'])))",
        "write('stray.txt', brief['failures'][0]['input'])",
        "add('w1 is about billing'); print('Help with', brief['failures'][0]['input'])",
    ]
    project = with_ignored_cases(build(steps))

    run = project.run()

    assert project.statuses == ["baseline", "discard", "discard", "discard", "discard", "keep"]
    assert {row.explanation for row in run.experiments.filter(number__range=(1, 4))} == {
        "Not evaluated or stored: the change holds text from private/cases.jsonl, which git ignores."
    }
    assert project.ledger[-1]["description"] == WITHHELD
    assert [each for each in (NAME, CARD, CARD.replace(" ", "")) if each in published(project)] == []


def test_a_model_cannot_commit_a_key_in_a_file_or_in_its_reason(build):
    def edit(text, reason):
        edits = [{"path": "SKILL.md", "find": "", "replace": text}]
        return json.dumps({"description": "Teach", "reason": reason, "edits": edits})

    replies = iter([edit(f"w1 {TOKEN}", "It helps."), edit("w1", f"It lacks {TOKEN}.")])
    with model_server(lambda _: next(replies)) as server:
        project = build(
            proposer={"model": "openai:own", "base_url": server.base_url}, budget={"experiments": 2}
        )
        run = project.run()

    assert project.statuses == ["baseline", "discard", "keep"]
    assert "a key or a token" in run.experiments.get(number=1).explanation
    assert TOKEN not in published(project) + "".join(row.log for row in run.experiments.all())


def test_a_key_that_the_file_held_is_not_the_proposers_doing_and_no_lesson_quotes_one(build):
    project = build(
        ["swap('Sign in', 'w1 Sign in')"],
        files={"SKILL.md": f"{SKILL}Sign in with {TOKEN}\n"},
        custom=f"def extras(case): return {{'feedback': 'Refused {KEYS[1]}'}}",
    )

    run = project.run()

    assert project.statuses == ["baseline", "keep"]
    assert "Refused [secret]" in run.best.lesson


@pytest.mark.parametrize("sandbox", ["bubblewrap", "worktree"])
def test_a_proposer_cannot_commit_what_it_copies_from_an_ignored_mount(build, sandbox):
    if sandbox == "bubblewrap" and not shutil.which("bwrap"):
        missing("bubblewrap is not installed")
    steps = [
        "add('w1 Ask ' + open('data/people.csv').read().split(',')[1])",
        "open('copy.bin', 'wb').write(open('data/scan.bin', 'rb').read())",
        "add('w1 ' + open('data/copy-of-notes.txt').read())",
        "add('w2 ' + open('data/node_modules/x.js').read())",
    ]
    public = "This sentence is committed already, in the notes."
    files = {".gitignore": "/data\n", "notes.txt": public}
    project = build(steps, cases=word_cases(3), files=files, mounts=["data"], sandbox=sandbox)
    project.write(
        {
            "data/people.csv": f"1,{NAME},{CARD}",
            "data/scan.bin": b"\0scan",
            "data/copy-of-notes.txt": public,
            "data/node_modules/x.js": "Any package may well hold this ordinary line.",
        }
    )

    run = project.run()

    assert project.statuses == ["baseline", "discard", "discard", "keep", "keep"]
    assert "data/people.csv" in run.experiments.get(number=1).explanation
    assert "data/scan.bin" in run.experiments.get(number=2).explanation
    assert NAME not in published(project)


def test_without_isolation_every_ignored_file_counts(build, tmp_path):
    step = f"add('w1 ' + open({str(tmp_path / 'project' / 'new' / '.env')!r}).read().split('=')[1])"
    project = build([step], files={".gitignore": ".env\n"})
    project.write({"new/.env": "DB_PASSWORD=tr0ub4dor3", "new/untracked.txt": ""})

    project.run()

    assert project.statuses == ["baseline", "discard"]
    assert "tr0ub4dor3" not in published(project)


def test_a_few_common_words_in_a_built_page_are_no_leak_but_its_sentences_are(build):
    common = "w1 Open a Pull Request with Claude Code, in base64url."
    sentence = "The merger will be announced on the first of May"
    # The proposer's script is committed, and what is committed is not private, so it has the words reversed.
    steps = [f"add({text[::-1]!r}[::-1])" for text in (common, f"w2 {sentence}")]
    project = build(steps, files={".gitignore": "build/\n"})
    project.write({"build/index.html": f"<p>Pull Request</p>\n<p>Claude Code</p>\nbase64url\n{sentence}"})

    project.run()

    assert project.statuses == ["baseline", "keep", "discard"]


def test_a_label_of_ignored_cases_may_be_used(build):
    project = with_ignored_cases(
        build(["add('w1 is for tech ' + 'support')"]), word_cases(expected="tech support")
    )

    project.run()

    assert project.statuses == ["baseline", "keep"]


def test_a_password_is_never_committed_and_a_placeholder_is_measured(build):
    harmless = (
        f"w1 PASSWORD=<yours> sk-{'x' * 32} AKIAIOSFODNN7EXAMPLE -----BEGIN RSA PRIVATE KEY----- is bad"
    )
    project = build(["add('w1 DB_PASSWORD=hunter2' + 'Xk9pLm2qq')", f"add({harmless!r})"])

    run = project.run()

    assert project.statuses == ["baseline", "discard", "keep"]
    assert "Not evaluated or stored" in run.experiments.get(number=1).explanation
    assert "hunter2Xk9pLm2qq" not in published(project)


def test_an_ignored_ledger_does_not_make_a_proposers_own_words_private(build):
    said = "Teach the skill one more of the words"
    steps = [f"add('w{number}'); print({said!r})" for number in (1, 2)]
    project = build(steps, files={".gitignore": "docs/\n"})

    project.run()

    assert [row["description"] for row in project.ledger[1:]] == [said, said]


def test_ignored_means_what_git_means_by_it(checkout):
    checkout.commit({"kept.log": "tracked", ".gitignore": "private/\n"})
    checkout.commit({".gitignore": "private/\n*.log\n!shown.log\n"})
    Checkout.create(checkout.root / "module", {"a.md": "a"})
    checkout.git("add", "module")
    checkout.write({"private/a.md": "", "new/b.log": "", "shown.log": "", ":odd.log": ""})
    (checkout.root / "link.md").symlink_to("private/a.md")
    ignored = {"private/a.md", "new/b.log", ":odd.log", "link.md", "new/../private/gone.md"}

    assert (
        ignored_among(checkout.root, {*ignored, "kept.log", "shown.log", "module/a.md", "../x", ""})
        == ignored
    )


def test_a_label_that_cases_share_is_no_telltale():
    found = telltales_of([Case(case["id"], case) for case in CUSTOMERS])
    assert {NAME, CARD, "shipping", "Where is my parcel?"} <= found
    assert "billing" not in found


@given(st.lists(st.sampled_from([*'aB1 -@.\n"é日', " Word", "123"]), max_size=60).map("".join))
def test_a_telltale_is_a_piece_of_one_line_and_has_a_word(text):
    for each in telltales(text):
        assert any(each in line for line in text.splitlines())
        assert comparable(each).strip()


def test_an_answer_of_several_words_that_many_cases_expect_is_a_label():
    answers = ["tech support"] * 15 + ["Customer Success Management"] * 13 + [NAME] * 2
    cases = [
        Case(str(at), {"input": "Ask Tech Support", "expected": each}) for at, each in enumerate(answers)
    ]
    assert telltales_of(cases) == {NAME, "Ask Tech", "Ask Tech Support"}
