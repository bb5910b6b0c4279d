import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.experiments.models import Run
from apps.repos.trust import UntrustedError
from apps.targets.loading import load_config, parse_config
from apps.targets.trust_requests import trust_requests

VALID = "editable: [SKILL.md]\nevaluator:\n  command: [python3, score.py]\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (VALID + "holdot: 0.2\n", 4, "nearest valid key is `holdout`"),
        (VALID + "  timeuot: 5\n", 4, "nearest valid key is `timeout`"),
        (VALID + "timeout: 5\n", 4, "belongs under `evaluator:`"),
        (VALID + "targets:\n  a:\n    budget:\n      trails: 5\n", 7, "nearest valid key is `trials`"),
        (VALID + "targets:\n  a:\n    goal: x\n    holdout: 2\n", 7, "less than 1"),
        (VALID + "budget:\n  experiments: -1\n", 5, "greater than or equal to 0"),
        (VALID + "budget: {usd: .inf}\n", 4, "finite"),
        (VALID + "budget: {trials: true}\n", 4, "must be a number"),
        (VALID + "budget: 5\n", 4, "must hold keys"),
        (VALID + "judge: openai:x\n", 4, "must hold keys, such as `model:`"),
        (VALID + "tree: 3\n", 4, "must hold keys, such as `drafts:`"),
        (VALID + "judge:\n  modle: openai:x\n", 5, "nearest valid key is `model`"),
        (VALID + "tree: {draft: 4}\n", 4, "nearest valid key is `drafts`"),
        (VALID + "direction: up\n", 4, "'maximize' or 'minimize'"),
        (VALID + "cases: ../../cases.jsonl\n", 4, "inside the repository"),
        (VALID + "fixed:\n  - a\n  - ../b\n", 6, "outside the repository"),
        (VALID + "env: [KEY=secret]\n", 4, "never its value"),
        (VALID + "editable: [other]\n", 4, "duplicate key"),
        (VALID + "goal: fix this: now\n", 4, "in quotes"),
        (VALID + "\tgoal: x\n", 4, "tab"),
        (VALID + "setup: npm ci && npm run build\n", 4, "no shell"),
        (VALID + "  model: openai:x\n", 2, "either `command` or `model`"),
        (VALID + "proposer: {builtin: [exmples]}\n", 4, "'examples' or 'prune'"),
        (VALID + "proposer: {model: 'local:a/b'}\n", 4, "too weak"),
        (VALID + "image: --privileged\n", 4, "name of a container image"),
        ("editable: [SKILL.md]\n", 1, "`evaluator`: this key is missing"),
        (VALID + "goal: !!float\n", None, "cannot be read"),
        (VALID + "fixed: [*.py]\n", 4, "starts with * in quotes"),
        ("", 1, "must hold keys"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, words):
    with pytest.raises(InputError) as raised:
        parse_config(text)

    assert (raised.value.path, raised.value.line) == ("overgraft.yaml", line)
    assert words in raised.value.cause


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "overgraft.yaml").write_bytes(VALID.replace("\n", "\r\n").encode(encoding))

    assert load_config(tmp_path).targets == parse_config(VALID).targets


def test_a_target_replaces_keys_but_can_adjust_the_shared_evaluator():
    text = VALID + "targets:\n  quick: {evaluator: {timeout: 5}}\n  own: {evaluator: {command: sh own.sh}}\n"

    targets = parse_config(text).targets

    assert (targets["quick"].evaluator.command, targets["quick"].evaluator.timeout) == (
        ["python3", "score.py"],
        5,
    )
    assert targets["own"].evaluator.command == ["sh", "own.sh"]


def test_numbers_in_a_command_run_as_typed():
    command = parse_config("evaluator: {command: [x, 1.10, 010, 1e3, 5]}").targets[""].evaluator.command

    assert command == ["x", "1.10", "010", "1e3", "5"]


def test_several_targets_need_a_choice():
    config = parse_config(
        "evaluator: {command: [x]}\ntargets:\n  a: {editable: a.md}\n  b: {editable: b.md}\n"
    )

    with pytest.raises(InputError, match="--target: a, b"):
        config.choose(None)


def test_an_alias_bomb_is_refused():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9) if n else 'x'}]" for n in range(12)]

    with pytest.raises(InputError, match="aliases expand"):
        parse_config("\n".join(levels))


@given(
    st.lists(
        st.sampled_from(
            [
                *VALID.splitlines(),
                "targets:",
                "budget:",
                "  - x",
                "  a:",
                "[",
                "? [a]",
                "*a",
                "1: 2",
                "!!int x",
            ]
        )
        | st.text(max_size=12),
        max_size=8,
    )
)
def test_any_text_is_either_a_configuration_or_a_message(lines):
    try:
        assert parse_config("\n".join(lines)).targets
    except InputError as error:
        assert error.path == "overgraft.yaml"  # noqa: PT017


def test_trust_covers_commands_endpoints_variables_and_reach():
    text = VALID + (
        "proposer: {model: 'openai:x', base_url: 'http://127.0.0.1:9/v1', api_key_env: MY_KEY}\n"
        'setup: ["sh", "-c", "true\\rrm x"]\nenv: [TOKEN]\nmounts: [.venv]\nnetwork: true\n'
    )

    assert trust_requests(parse_config(text).targets.values()) == [
        "Run the evaluator command: python3 score.py",
        'Run the setup command with network: ["sh", "-c", "true\\rrm x"]',
        "Let commands reach the network",
        "Pass the variable TOKEN to commands",
        "Let commands read .venv",
        "Send editable files and cases to http://127.0.0.1:9/v1, with the key in MY_KEY",
    ]


@pytest.mark.parametrize(
    ("changes", "files", "words"),
    [
        ({"editable": ["absent.md"]}, {}, "absent.md matches no file"),
        ({"editable": ["new.md"]}, {"new.md": "x"}, "new.md is not committed yet"),
        ({"editable": ["evals/score.py"]}, {}, "always fixed"),
        ({"editable": ["evals/"], "fixed": ["*.jsonl"]}, {}, "always fixed"),
        ({"cases": "absent.jsonl"}, {}, "there is no file absent.jsonl"),
        ({"proposer": None}, {}, "`proposer`: this key is missing"),
        ({"mounts": ["."]}, {}, "would let commands read"),
        ({"mounts": ["absent"]}, {}, "there is no"),
        ({"evaluator": {"command": ["python3", "new.py"]}}, {"new.py": ""}, "new.py is not committed"),
        (
            {"evaluator": {"model": "local:a/b", "instructions": "SKILL.md"}},
            {},
            "line 1: this case has no `input`",
        ),
        ({}, {"evals/cases.jsonl": '{"id": 1}\n\n{"id": 2\n'}, "evals/cases.jsonl, line 3"),
        ({}, {"docs/overgraft-ledger.tsv": "a\tb\n1\t2\n"}, "docs/overgraft-ledger.tsv"),
    ],
)
def test_a_run_that_cannot_work_is_refused_and_changes_nothing(build, changes, files, words):
    project = build(["add('w1')"])
    project.configure(**changes)
    project.write(files)
    before = project.status, project.git("for-each-ref")

    with pytest.raises(InputError) as raised:
        project.start()

    assert words in str(raised.value)
    assert (project.status, project.git("for-each-ref"), Run.objects.count()) == (*before, 0)


def test_a_cases_file_may_not_link_out_of_the_repository(build, tmp_path):
    project = build(cases=None)
    (tmp_path / "outside.jsonl").write_text('{"id": 1}\n')
    (project.root / "linked.jsonl").symlink_to(tmp_path / "outside.jsonl")
    project.configure(cases="linked.jsonl")

    with pytest.raises(InputError, match="outside the repository"):
        project.start()


def test_trust_lapses_when_a_command_changes_even_if_it_changes_back(build):
    project = build()
    original = project.read("overgraft.yaml")
    project.run()
    project.configure(evaluator={"command": ["true"]})
    project.run()
    project.write({"overgraft.yaml": original})

    with pytest.raises(UntrustedError, match=r"evals/score\.py"):
        project.start(grant_trust=False)


def test_a_broken_link_is_named_and_not_taken_for_a_missing_file(tmp_path):
    (tmp_path / "overgraft.yaml").symlink_to("moved.yaml")

    with pytest.raises(InputError, match="a link to a file that does not exist"):
        load_config(tmp_path)


def test_an_editable_path_through_a_link_is_given_its_real_name(build):
    project = build(["add('w1')"])
    project.commit({"real/notes.md": "x"})
    (project.root / "linked").symlink_to("real")
    project.configure(editable=["linked/notes.md"])

    with pytest.raises(InputError, match=r"leads through a link\. Name real/notes\.md"):
        project.start()
