"""Any program as the agent."""

import json
import sys

import pytest

from apps.core.errors import InputError
from apps.targets.loading import parse_config
from apps.trials.models import Trial


@pytest.fixture
def own(build, tmp_path):
    def make(script, cases=({"input": "Go", "expected": "done"},), files=None, subject=None, **config):
        (tmp_path / "agents").mkdir()
        (tmp_path / "agents/mine.py").write_text(f"import json, os, sys\ntask = sys.stdin.read()\n{script}")
        agent = {"command": [sys.executable, "-S", str(tmp_path / "agents/mine.py")]}
        project = build(cases=list(cases), files=files)
        evaluator = {"agent": agent, "noisy": False, **(subject or {})}
        project.configure(evaluator=evaluator, mounts=[str(tmp_path / "agents")], **config)
        project.agent = agent
        return project

    return make


def printing(*lines):
    return "\n".join(f"print({line if isinstance(line, str) else json.dumps(line)!r})" for line in lines)


def test_reports_are_taken_out_of_its_answer(own):
    lines = [{"ran": "make lint"}, "one", {"cost_usd": 0.25}, {"other": 1}, {"ran": "ls", "cost_usd": 0.5}]

    own(printing(*lines) + "\nprint(task, end='')").run()

    trial = Trial.objects.get()
    assert (trial.output, trial.cost_usd, trial.tool_calls) == ('one\n{"other": 1}\nGo', 0.75, 2)


@pytest.mark.parametrize("costs", [[], [0.5, "much"], [-1, 0.5], [True]])
def test_its_cost_is_unknown_unless_it_reports_one(own, costs):
    run = own(printing(*({"cost_usd": cost} for cost in costs), "done")).run()

    assert (run.baseline.score, run.cost_usd) == (1, None)


def test_a_failing_exit_is_a_crash_with_its_last_words(own):
    run = own("print('done'); sys.exit('no model')").run()

    assert "The agent command exited with status 1: no model." in run.error
    assert not Trial.objects.exists()


def test_it_finds_instructions_and_skills_in_the_usual_places(own):
    script = "print(open('AGENTS.md').read(), os.listdir('.agents/skills'))"

    own(script, files={"tone.md": "Kind."}, subject={"instructions": "tone.md"}).run()

    assert Trial.objects.get().output == "Kind. ['words']"


def test_it_can_propose(own):
    script = """
if 'Propose exactly one change' in task:
    print(json.dumps({'edits': [{'path': 'SKILL.md', 'find': '', 'replace': 'patched'}]}))
else:
    print('done' if 'patched' in open('SKILL.md').read() else 'no')
"""
    project = own(script)
    project.configure(proposer={"agent": project.agent}, budget={"experiments": 1})

    best = project.run().best

    assert (best.score, best.proposer) == (1, "command")


def test_it_can_judge(own):
    verdict = json.dumps({"expectations": [{"evidence": "It thanks", "passed": True, "score": 1}]})
    script = f"print({verdict!r} if 'It is kind' in task else 'Thank you')"

    assert own(script, [{"input": "Go", "expectations": ["It is kind"]}]).run().baseline.score == 1


def test_a_script_of_the_repository_can_be_the_agent_and_its_judge(own):
    verdict = json.dumps({"expectations": [{"evidence": "It thanks", "passed": True, "score": 1}]})
    files = {"tools/mine.sh": f"if grep -q 'It is kind'; then echo '{verdict}'; else echo Thanks; fi"}
    subject = {"agent": {"command": ["sh", "tools/mine.sh"]}}

    run = own("", [{"input": "Go", "expectations": ["It is kind"]}], files, subject).run()

    assert run.baseline.score == 1


def test_a_failing_exit_is_a_crash_even_after_it_read_the_skill(own):
    script = printing({"ran": "cat .agents/skills/words/SKILL.md"}) + "\nsys.exit(3)"
    project = own(script, [{"input": "Go", "should_trigger": True}], edit_frontmatter=["description"])

    assert "exited with status 3" in project.run().error


def test_a_report_in_the_middle_of_more_output_than_a_log_keeps_still_counts(own):
    noise = "for _ in range(9): print(json.dumps({'ran': 'cat big', 'output': 'x' * 10**6}))\n"

    run = own(noise + printing({"cost_usd": 2}, "done") + "\n" + noise).run()

    assert (run.baseline.score, run.cost_usd) == (1, 2)


def test_an_answer_past_the_limit_is_a_crash(own):
    assert "more than an answer may hold" in own("for _ in range(17): print('x' * 10**6)").run().error


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"agent": {"command": []}}, "PROGRAM"),
        ({"agent": {"comand": ["x"]}}, "PROGRAM"),
        ({"agent": ["x"]}, "PROGRAM"),
        ({"agent": {"command": "x | y"}}, "no shell runs this"),
        ({"agent": {"command": ["x"]}, "login": True}, "for claude, codex and copilot"),
        ({"agent": {"command": ["x"]}, "api_key_env": "KEY"}, "needs a `base_url`"),
    ],
)
def test_a_wrong_setting_is_named(keys, cause):
    with pytest.raises(InputError, match=cause):
        parse_config(json.dumps({"evaluator": keys}))
