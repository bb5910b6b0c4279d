import json

import pytest

from apps.check import services, summary
from apps.core.errors import InputError
from apps.repos.registry import register_path
from apps.repos.trust import UntrustedError
from apps.targets.loading import load_config
from tests.check.branches import INVALID, MEASURED, SCORER, VALID, branch, drive
from tests.model_server import model_server
from tests.repositories import Checkout


def measured(repository, *, trust=True, target=None):
    check, config = services.inspect(repository, None), load_config(repository.root)
    services.measure_targets(check, repository, config, target, by="tester", grant_trust=trust, drive=drive)
    return check


@pytest.mark.parametrize(
    ("on_base", "on_branch", "verdict", "passed"),
    [
        (MEASURED, {"words.txt": "a b c d e f g h"}, "unconfirmed", True),
        ({**MEASURED, "words.txt": "a"}, {"words.txt": "a b c d e f g h"}, "improved", True),
        (MEASURED, {"score.py": "raise SystemExit(3)"}, "failed", False),
        ({}, MEASURED, "base failed", True),
    ],
)
def test_each_target_is_measured(repository, checkout, on_base, on_branch, verdict, passed):
    branch(checkout, on_base, on_branch)
    with pytest.raises(UntrustedError):
        measured(repository, trust=False)

    refs = checkout.git("for-each-ref")

    result = summary.as_json(measured(repository))

    assert (result["targets"][0]["verdict"], result["passed"]) == (verdict, passed)
    assert (checkout.git("for-each-ref"), checkout.status) == (refs, [])


@pytest.mark.parametrize(("target", "count"), [(None, 2), ("", 1), ("other", 1)])
def test_the_unnamed_target_can_be_measured_alone_like_any_other(repository, checkout, target, count):
    config = MEASURED["overgraft.yaml"] + "targets: {other: {goal: More.}}\n"
    branch(checkout, {**MEASURED, "overgraft.yaml": config}, {"words.txt": "a"})

    assert len(summary.as_json(measured(repository, target=target))["targets"]) == count


def test_the_command_fails_on_a_regression_and_writes_nothing(overgraft, checkout):
    branch(checkout, MEASURED, {"words.txt": "a"})
    before = {path: path.read_bytes() for path in checkout.root.rglob("*") if path.is_file()}

    result = overgraft("check", checkout.root, "--trust")

    assert result.returncode == 1
    assert "| `default` | **worse** | 0.75 | 0.125 |" in result.stdout
    assert {path: path.read_bytes() for path in checkout.root.rglob("*") if path.is_file()} == before


def test_deleting_the_configuration_fails_until_it_is_accepted(overgraft, checkout):
    branch(checkout, MEASURED, {"overgraft.yaml": None})

    result = overgraft("check", checkout.root, "--json")

    assert result.returncode == 1
    assert json.loads(result.stdout)["weakened"] == [
        {"name": "target:default", "message": "The branch removes this target.", "accepted": False}
    ]
    assert "--accept target:default" in json.loads(result.stdout)["markdown"]
    accepted = overgraft("check", checkout.root, "--accept", "target:default")
    assert (accepted.returncode, "is accepted" in accepted.stdout) == (0, True)
    assert overgraft("check", checkout.root, "--accept", "all").returncode == 2


def test_a_shallow_detached_clone_is_measured(db, checkout, tmp_path):
    branch(checkout, MEASURED, {"words.txt": "a"})
    clone = tmp_path / "ci"
    checkout.git("clone", "--quiet", "--depth=1", "--no-single-branch", f"file://{checkout.root}", str(clone))
    Checkout(clone).git("switch", "--quiet", "--detach")

    check = measured(register_path(clone, "tester"))

    assert [each.run.finding for each in check.measurements] == ["worse"]
    assert "no history in common" in summary.as_markdown(check)


def test_a_crash_on_the_branch_is_not_blamed_on_the_base(repository, checkout):
    on_base = {**MEASURED, "score.py": SCORER + "assert len(known) > 1"}
    branch(checkout, on_base, {"words.txt": "a"})

    assert [(each.outcome, len(each.attempts)) for each in measured(repository).measurements] == [
        ("failed", 1)
    ]


def test_a_base_whose_evaluator_has_moved_borrows_the_branchs(repository, checkout):
    config = MEASURED["overgraft.yaml"].replace("score.py", "grade.py")
    branch(
        checkout, MEASURED, {"overgraft.yaml": config, "score.py": None, "grade.py": SCORER, "words.txt": "a"}
    )

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["baseline"], target["score"]) == ("worse", 0.75, 0.125)
    assert "scored with the new grade.py" in target["warnings"][0]


@pytest.mark.parametrize(
    ("is_configured", "text", "baseline"),
    [(True, "Unrelated.", 1), (False, VALID + "Agree", 1), (False, "Unrelated.", 0)],
)
def test_a_model_on_the_base_reads_the_bases_own_file(repository, checkout, is_configured, text, baseline):
    with model_server(lambda request: "yes" if "Agree." in json.dumps(request) else "no") as server:

        def config(path):
            subject = {"model": "openai:m", "base_url": server.base_url, "instructions": path, "noisy": False}
            return json.dumps({"editable": [path], "cases": "c.jsonl", "evaluator": subject})

        on_base = {"old.md": VALID + "Agree.", "c.jsonl": '{"input": "Well?", "expected": "yes"}'}
        on_base |= {"overgraft.yaml": config("old.md")} if is_configured else {}
        branch(checkout, on_base, {"old.md": None, "new.md": text, "overgraft.yaml": config("new.md")})

        [target] = summary.as_json(measured(repository))["targets"]

    assert (target["baseline"], target["score"]) == (baseline, 0)
    assert any("The base has no new.md" in each for each in target["warnings"]) == (not baseline)


def test_a_pull_request_whose_target_was_not_fetched_is_an_error(repository, checkout, monkeypatch):
    branch(checkout, MEASURED, {"words.txt": "a"})
    monkeypatch.setenv("GITHUB_BASE_REF", "release")

    with pytest.raises(InputError, match=r"lacks 'release'.*fetch-depth"):
        measured(repository)


def test_no_target_is_paid_for_while_another_cannot_start(repository, checkout):
    config = MEASURED["overgraft.yaml"] + "targets: {other: {cases: absent.jsonl}}\n"
    branch(checkout, {**MEASURED, "overgraft.yaml": config}, {"words.txt": "a"})

    with pytest.raises(InputError, match=r"absent\.jsonl"):
        measured(repository)
    assert not repository.runs.exists()


def test_a_branch_that_changes_how_it_is_measured_is_pointed_out(repository, checkout):
    config = MEASURED["overgraft.yaml"] + "direction: minimize\n"
    cases = "".join(MEASURED["cases.jsonl"].splitlines(keepends=True)[3:]) + '{"id": "i", "input": "i"}\n'
    branch(checkout, MEASURED, {"overgraft.yaml": config, "cases.jsonl": cases})

    assert [each["message"] for each in summary.as_json(measured(repository))["weakened"]] == [
        "Both sides are scored with the branch's new value of: direction",
        "The branch removes or changes 3 cases: a, b, c",
    ]


@pytest.mark.parametrize("becomes_a_link", [True, False])
def test_a_folder_may_become_a_link_or_a_file(repository, checkout, becomes_a_link):
    branch(checkout, {**MEASURED, "notes/a.txt": "a"}, {"words.txt": "a"})
    checkout.git("mv", "notes", "moved")
    notes = checkout.root / "notes"
    notes.symlink_to("moved") if becomes_a_link else notes.write_text("See moved.")

    assert [each.run.finding for each in measured(repository).measurements] == ["worse"]


def test_a_submodules_faults_are_the_branchs_once_it_moves_the_submodule(repository, checkout):
    inner = Checkout.create(checkout.root / ".claude/skills", {"tidy/SKILL.md": INVALID})
    checkout.git("add", ".claude/skills")
    branch(checkout, MEASURED, {"a": "1"})
    assert services.inspect(repository, None).passed

    inner.commit({"b": "2"})
    checkout.git("commit", "--quiet", "--all", "--message", "Update")
    check = measured(repository)

    assert not check.passed
    assert "submodule is empty" in summary.as_markdown(check)


BY_ARGUMENT = {
    **MEASURED,
    "score.py": SCORER.replace('"words.txt"', "sys.argv[1]"),
    "overgraft.yaml": MEASURED["overgraft.yaml"].replace("score.py", "score.py, words.txt"),
}


@pytest.mark.parametrize(
    ("on_branch", "expected"),
    [
        ({"score.py": BY_ARGUMENT["score.py"].replace("in known", "== 'a'")}, ("unconfirmed", 0.125, 0.125)),
        (
            {"score.py": BY_ARGUMENT["score.py"].replace("in known", "> ''"), "words.txt": "x y z p q r"},
            ("unconfirmed", 1, 1),
        ),
        (
            {"score.py": BY_ARGUMENT["score.py"] + "open('extra.dat')\n", "extra.dat": "", "words.txt": "a"},
            ("worse", 0.75, 0.125),
        ),
        (
            {
                "overgraft.yaml": BY_ARGUMENT["overgraft.yaml"].replace("words", "terms"),
                "words.txt": None,
                "terms.txt": "a",
            },
            ("worse", 0.75, 0.125),
        ),
    ],
    ids=["stricter", "more lenient", "needs a new file", "subject moved and rewritten"],
)
def test_both_sides_are_scored_in_one_way(repository, checkout, on_branch, expected):
    branch(checkout, BY_ARGUMENT, on_branch)

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["baseline"], target["score"]) == expected


def test_a_first_target_passes_before_it_is_committed(repository, checkout):
    branch(checkout, {}, {"a": "1"})
    checkout.write(MEASURED)

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["score"]) == ("base failed", 0.75)


def skill_with_references(name, words):
    read = f'" ".join(open(path).read() for path in __import__("glob").glob("skills/{name}/*/*.md"))'
    return {
        **MEASURED,
        "overgraft.yaml": MEASURED["overgraft.yaml"].replace("words.txt", f"skills/{name}/SKILL.md"),
        "score.py": SCORER.replace('open("words.txt").read()', read),
        f"skills/{name}/SKILL.md": VALID.replace("tidy", name),
        f"skills/{name}/references/words.md": words,
    }


@pytest.mark.parametrize(
    ("words", "verdict", "score"), [("a b c d", "unconfirmed", 0.5), ("h", "worse", 0.125)]
)
def test_a_renamed_skill_takes_its_references_along_on_the_base(repository, checkout, words, verdict, score):
    old = skill_with_references("tidy", "a b c d")
    branch(checkout, old, {**dict.fromkeys(old), **skill_with_references("neat", words)})

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["baseline"], target["score"]) == (verdict, 0.5, score)


BUILT = {
    "overgraft.yaml": MEASURED["overgraft.yaml"] + "setup: [sh, build.sh]\n",
    "build.sh": "cp words.txt built.txt\n",
    "score.py": SCORER.replace("words.txt", "built.txt"),
}


@pytest.mark.parametrize(
    ("on_base", "on_branch", "expected"),
    [
        (BUILT, {"words.txt": "a"}, ("worse", 0.125)),
        ({}, {**BUILT, "words.txt": "a"}, ("worse", 0.125)),
        (BUILT, {"build.sh": "exit 3\n"}, ("failed", None)),
    ],
    ids=["builds the subject", "is new", "breaks"],
)
def test_each_side_has_its_own_set_up(repository, checkout, on_base, on_branch, expected):
    branch(checkout, {**MEASURED, **on_base}, on_branch)

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["score"]) == expected


@pytest.mark.parametrize(("usd", "verdict"), [(100, "worse"), (12, "failed")])
def test_a_new_case_that_crashes_the_base_hides_no_loss_and_no_cost(repository, checkout, usd, verdict):
    scorer = SCORER.replace('"score":', '"cost_usd": 1, "score":').replace(
        "    print(", '    assert case["id"] != "z" or "z" in known\n    print('
    )
    config = MEASURED["overgraft.yaml"] + f"budget: {{usd: {usd}}}\n"
    cases = MEASURED["cases.jsonl"] + '{"id": "z", "input": "z"}\n'
    branch(
        checkout,
        {**MEASURED, "score.py": scorer, "overgraft.yaml": config},
        {"cases.jsonl": cases, "words.txt": "z"},
    )

    result = summary.as_json(measured(repository))

    [target] = result["targets"]
    assert target["verdict"] == verdict
    assert target["cost_usd"] == sum(run.known_usd for run in repository.runs.all()) <= usd
    assert ("without 1 new case" if verdict == "worse" else "Raise `budget`") in result["markdown"]


def test_a_note_left_in_a_moved_skills_folder_hides_no_loss(repository, checkout):
    old, note = skill_with_references("tidy", "a b c d"), {"skills/tidy/README.md": "Moved."}
    branch(checkout, old, {**dict.fromkeys(old), **note, **skill_with_references("neat", "h")})

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["baseline"]) == ("worse", 0.5)


def test_another_targets_move_does_not_confuse_a_rewritten_subjects(repository, checkout):
    def layout(folder, words):
        targets = {
            name: {
                "editable": [f"{folder}/{name}/words.txt"],
                "cases": "cases.jsonl",
                "evaluator": {"command": ["python3", "score.py", f"{folder}/{name}/words.txt"]},
            }
            for name in ("one", "two")
        }
        files = {f"{folder}/one/words.txt": words, f"{folder}/two/words.txt": "g h"}
        return {**BY_ARGUMENT, **files, "overgraft.yaml": json.dumps({"targets": targets})}

    old = layout("old", "a b c d")
    branch(checkout, old, {**dict.fromkeys(old), **layout("new", "e")})

    targets = summary.as_json(measured(repository))["targets"]

    assert [(each["verdict"], each["baseline"]) for each in targets] == [
        ("worse", 0.5),
        ("unconfirmed", 0.25),
    ]


def test_the_base_may_need_both_a_new_file_and_to_skip_a_new_case(repository, checkout):
    picky = '    open("extra.dat")\n    assert case["id"] != "z" or "z" in known\n    print('
    changes = {"score.py": SCORER.replace("    print(", picky), "extra.dat": "", "words.txt": "z"}
    on_base = {**MEASURED, "score.py": changes["score.py"].replace('open("extra.dat")', "pass")}
    branch(checkout, on_base, {**changes, "cases.jsonl": MEASURED["cases.jsonl"] + '{"id": "z"}\n'})

    [target] = summary.as_json(measured(repository))["targets"]

    assert (target["verdict"], target["baseline"]) == ("worse", 0.75)


def test_when_neither_side_runs_the_branchs_own_error_is_shown(repository, checkout):
    branch(checkout, MEASURED, {**BUILT, "build.sh": "echo No compiler >&2; exit 3\n"})

    [target] = summary.as_json(measured(repository))["targets"]

    assert target["verdict"] == "failed"
    assert "No compiler" in target["explanation"]
