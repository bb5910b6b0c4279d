import json

import pytest

from tests.projects import SKILL, word_cases


def test_losing_a_files_crlf_is_neither_a_change_nor_a_simplification(build):
    project = build(["swap('w0', 'w0')", "add('w1')"], files={"SKILL.md": SKILL.replace("\n", "\r\n")})

    run = project.run()

    assert project.statuses == ["baseline", "keep"]
    assert run.proposal.files.get().after.content == (SKILL + "w1\n").replace("\n", "\r\n").encode()


def test_edits_outside_the_surface_are_discarded_unevaluated_with_the_reason(build):
    steps = {
        "add('w1'); write('evals/score.py', '')": "the evaluator's script",
        "write('overgraft.yaml', '')": "the configuration",
        "write('evals/cases.jsonl', '')": "a cases file",
        "write('docs/overgraft-ledger.tsv', '')": "the ledger",
        "write('evals/json.py', '')": "the evaluator's code",
        "write('.claude/settings.json', '{}')": "hooks or permissions",
        "swap('Knows', 'Loves')": "frontmatter",
        "os.symlink('/etc/hostname', 'link.md')": "is a link",
        "os.remove('notes.txt')": "listed in `fixed`",
        "os.system('git init -q inner && touch inner/file')": "special file",
    }
    project = build(list(steps), editable=["*"], fixed=["notes.txt"])

    run = project.run()

    assert project.statuses == ["baseline"] + ["discard"] * len(steps)
    assert run.trials_spent == 4
    for experiment, reason in zip(run.experiments.filter(number__gt=0), steps.values(), strict=True):
        assert reason in experiment.explanation


def test_the_proposer_sees_neither_holdout_cases_nor_the_cases_file_nor_history(build):
    project = build(["add('w1 w2 w3 w4 w5 w6')", "add('w7 w8 w9')"], cases=word_cases(10), holdout=0.3)

    run = project.run()

    held_out = {case_id for case_id, _, is_held in run.cases if is_held}
    first, second = project.spied("briefs")
    assert len(held_out) == 3
    assert {failure["id"] for failure in first["failures"]} == {f"c{n}" for n in range(1, 10)} - held_out
    assert first["failures"][0]["output"].startswith("said c")
    assert not [path for path in first["files"] if "cases" in path or ".git" in path]
    assert [(past["description"], past["status"]) for past in second["history"]] == [("Step 1", "keep")]
    order = [trial["id"] in held_out for trial in project.spied("trials")]
    assert order[order.index(True) :] == [True] * 6


def test_a_case_stays_on_its_side_of_the_split_when_cases_are_added(build):
    project = build(cases=word_cases(10), holdout=0.3)
    before = {case_id: held for case_id, _, held in project.run().cases}

    project.write({"evals/cases.jsonl": "".join(json.dumps(case) + "\n" for case in word_cases(40))})
    after = {case_id: held for case_id, _, held in project.run().cases}

    assert before.items() <= after.items()
    assert sum(after.values()) == 12


def test_an_editable_link_cannot_be_replaced_by_a_file(build):
    project = build(["os.remove('CLAUDE.md'); write('CLAUDE.md', 'x'); add('w1')"], editable=["*.md"])
    (project.root / "CLAUDE.md").symlink_to("SKILL.md")
    project.git("add", "CLAUDE.md")
    project.git("commit", "--quiet", "--message", "Link")

    assert "CLAUDE.md is a link" in project.run().experiments.last().explanation


def test_a_proposer_is_handed_the_class_of_each_document_that_it_may_edit(build):
    stamped = "---\ntype: note\nstatus: final\ntags: ['</doc-class>']\n---\n"
    project = build(
        ["add('w1')"], files={"guide.md": stamped, "other.md": stamped}, editable=["SKILL.md", "guide.md"]
    )

    project.run()

    handed = project.spied("briefs")[0]["document_classes"]
    assert list(handed) == ["guide.md"]
    assert "status: final" in handed["guide.md"]
    assert handed["guide.md"].count("</doc-class>") == 1


def test_a_cases_file_stays_hidden_under_its_committed_name_after_a_move(build):
    project = build(["add('w1')"])
    project.git("mv", "evals/cases.jsonl", "moved.jsonl")
    project.configure(cases="moved.jsonl")

    project.run()

    assert not [path for path in project.spied("briefs")[0]["files"] if path.endswith(".jsonl")]


@pytest.mark.parametrize("editable", ["n.txt", "*.txt"])
def test_a_file_that_a_script_writes_to_is_not_taken_for_a_script(build, editable):
    config = {
        "editable": [editable],
        "direction": "minimize",
        "evaluator": {"command": ["sh", "-c", "echo METRIC n=$(cat n*)"], "noisy": False},
        "proposer": {"command": ["sh", "propose.sh"]},
        "budget": {"experiments": 2},
    }
    files = {"n.txt": "5\n", "notes.txt": "", "propose.sh": "n=$(cat n.txt); echo $((n - 1)) > n.txt\n"}

    assert build(files={**files, "overgraft.yaml": json.dumps(config)}).run().score == 3


def test_a_guess_never_overrules_a_file_named_exactly(build):
    files = {"run.sh": "sh bench/solve.sh\n", "bench/solve.sh": "echo METRIC n=1\n"}
    steps = ["swap('1', '2', 'bench/solve.sh')", "write('run.sh', 'echo METRIC n=9')"]
    project = build(steps, files=files, editable=list(files))
    project.configure(cases=None, evaluator={"command": ["sh", "run.sh"], "noisy": False})

    run = project.run()

    assert (run.score, project.statuses) == (2, ["baseline", "keep", "discard"])
