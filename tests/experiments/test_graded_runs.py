"""Eval sets from `init` to a score, with a model as the subject."""

import json
import sys

import pytest
from django.urls import reverse

from apps.cases.discovery import best_for, eval_sets
from apps.core.errors import InputError
from apps.experiments import services
from apps.experiments.kept_edits import kept_by
from apps.experiments.models import Run
from apps.jobs import leases, runner
from apps.jobs.context import JobContext
from apps.repos.trust import UntrustedError
from apps.targets.init import services as init_services
from apps.targets.loading import load_config
from tests.model_server import model_server
from tests.projects import Project

SKILL_PATH = "skills/greet/SKILL.md"
SKILL = "---\nname: greet\ndescription: Does things.\n---\nSay hello.\n"
EVALS = {
    "skill_name": "greet",
    "evals": [
        {"id": 1, "prompt": "Greet them", "files": ["evals/guests.txt"], "assertions": ["hello", "Ada"]},
        {"id": 2, "prompt": "Take leave", "expected_output": "goodbye"},
    ],
}
TRIGGERS = [
    {"query": f"{verb} guest {n}", "should_trigger": verb == "welcome"}
    for verb in ("welcome", "bill")
    for n in range(2)
]
FILES = {
    SKILL_PATH: SKILL,
    "skills/greet/evals/evals.json": json.dumps(EVALS),
    "skills/greet/evals/guests.txt": "Ada",
    "skills/greet/evals/trigger-eval.json": json.dumps(TRIGGERS),
}


def parrot(request):
    """As the subject it repeats what it is told. As the judge it looks for each expectation's words."""
    *instructions, prompt = (each["content"] for each in request["messages"])
    told = "".join(instructions)
    if told.startswith("You grade"):
        asked = json.loads(prompt)
        return json.dumps([{"passed": each in asked["work"]["output"]} for each in asked["expectations"]])
    if "You may load" in told:
        return "`greet`" if prompt.split()[0] in told else "None of them, not greet."
    return f"{told} {prompt}"


@pytest.fixture
def server():
    with model_server(parrot) as running:
        yield running


@pytest.fixture
def project(tmp_path, transactional_db, server):
    made = Project.create(tmp_path / "project", FILES)
    sets = eval_sets(made.root)
    cases = best_for(SKILL_PATH, sets).path
    init_services.write_config(
        made.root,
        init_services.Choices(SKILL_PATH, cases, model="openai:own", base_url=server.base_url),
        sets,
    )
    return made


def configure(project, server, **keys):
    subject = {"model": "openai:own", "base_url": server.base_url, "instructions": SKILL_PATH, "noisy": False}
    settings = {"editable": ["skills/**"], "evaluator": subject, "holdout": 0, "sandbox": "worktree", **keys}
    project.write({"overgraft.yaml": json.dumps(settings)})


def test_a_skill_with_an_eval_set_is_scored_without_any_glue(project):
    run = project.run(kind="evaluation")

    assert {trial.case_id: (trial.score, trial.feedback) for trial in run.trials.all()} == {
        "1": (1, ""),
        "2": (0, "Not met: goodbye"),
    }


def test_a_trigger_set_improves_the_description_alone_and_within_its_limit(project, server):
    edits = [
        ("Say hello.\\n", ""),
        ("Does things.", "welcome " * 129),
        ("Does things.", "To welcome people."),
    ]
    script = (
        f"import json, sys; old, new = {edits}[json.load(sys.stdin)['experiment'] - 1]\n".replace(
            "\\\\", "\\"
        )
        + f"text = open({SKILL_PATH!r}).read(); open({SKILL_PATH!r}, 'w').write(text.replace(old, new))"
    )
    keys = {
        "cases": "skills/greet/evals/trigger-eval.json",
        "proposer": {"command": [sys.executable, "-Sc", script]},
    }
    configure(project, server, **keys)
    with pytest.raises(InputError, match=r"edit_frontmatter: \[description\]"):
        project.start()
    configure(project, server, **keys, edit_frontmatter=["description"], budget={"experiments": 3})

    run = project.run()

    body, length, kept = run.experiments.filter(number__gt=0)[:3]
    assert "changes its body" in body.explanation
    assert "limit is 1,024" in length.explanation
    assert (kept.status, run.baseline_score, run.score) == ("keep", 0.5, 1)


CHECK = (
    "import sys; sys.exit(None if open('evals/expected.txt').read() in sys.stdin.read() else 'No greeting')"
)


def test_a_check_needs_trust_and_its_files_are_fixed_and_hidden(project, server):
    check = [sys.executable, "-S", "evals/check.py"]
    cases = [{"id": word, "input": word, "check": check} for word in ("bonjour", "hi")]
    project.commit(
        {"evals/check.py": CHECK, "evals/expected.txt": "bonjour", "cases.json": json.dumps(cases)}
    )
    configure(project, server, cases="cases.json")
    run = project.run(kind="evaluation")
    project.write({"cases.json": json.dumps([{"input": "a", "check": "echo surprise"}])})

    with pytest.raises(UntrustedError, match="check command: echo surprise"):
        project.start(kind="evaluation", grant_trust=False)

    assert [(trial.score, trial.feedback) for trial in run.trials.order_by("case_id")] == [
        (1, ""),
        (0, "The check exited with status 1. No greeting"),
    ]
    assert run.cases_files == ["cases.json", "evals/check.py", "evals/expected.txt"]


def test_a_check_whose_program_is_missing_is_a_crash(project, server):
    project.write({"cases.json": json.dumps([{"input": "a", "check": "no-such-program"}])})
    configure(project, server, cases="cases.json")

    run = project.run(kind="evaluation")

    assert (run.stopped, run.trials.count()) == ("failing", 0)
    assert "no-such-program" in run.error


def test_a_case_s_files_must_be_committed_and_are_fixed(project, server):
    configure(project, server, cases="skills/greet/evals/evals.json")
    plan = services.plan(project.repository, load_config(project.root), "", "evaluation")
    project.commit({"skills/greet/evals/guests.txt": None})

    with pytest.raises(InputError, match=r"evals.json, line 1: `files` names 'evals/guests.txt'"):
        project.start(kind="evaluation")

    assert "skills/greet/evals/guests.txt" not in plan.editable


def test_linked_answers_are_hidden_and_a_link_to_the_skill_is_refused(project, server):
    test = {"vars": {"input": "a"}, "assert": [{"type": "equals", "value": "file://skills/answer.txt"}]}
    project.commit({"tests.json": json.dumps([test]), "skills/answer.txt": "b"})
    configure(project, server, cases="tests.json")
    plan = services.plan(project.repository, load_config(project.root), "", "evaluation")
    project.write({"tests.json": json.dumps([{**test, "vars": {"input": f"file://{SKILL_PATH}"}}])})

    with pytest.raises(InputError, match=f"pastes in {SKILL_PATH}"):
        project.start(kind="evaluation")

    assert plan.cases_files == ["skills/answer.txt", "tests.json"]


def test_init_gives_tasks_an_agent_and_a_trigger_set_a_target(overgraft, tmp_path):
    root = Project.create(
        tmp_path / "project", FILES | {"skills/alpha/SKILL.md": SKILL.replace("greet", "alpha")}
    ).root

    done = overgraft("init", root, "--agent", "codex")

    tasks, triggers = load_config(root).targets.values()
    assert "--target triggers" in done.stdout
    assert (tasks.editable, tasks.evaluator.agent, tasks.proposer.agent, tasks.evaluator.login) == (
        [SKILL_PATH],
        "codex",
        "codex",
        False,
    )
    assert (tasks.edit_frontmatter, triggers.edit_frontmatter) == ([], ["description"])
    assert triggers.cases == "skills/greet/evals/trigger-eval.json"


def test_one_click_compares_the_skill_with_none_and_keeps_the_eval_files(project, admin_client):
    project.commit(
        {
            "skills/greet/notes.md": "More",
            ".claude/skills/greet/SKILL.md": SKILL,
            "skills/other/SKILL.md": "Other",
        }
    )
    slug = project.repository.slug
    shown = admin_client.get(reverse("cases:index", args=[slug])).context["selected"].digest

    refused = admin_client.post(reverse("cases:compare", args=[slug]) + "?target=triggers", {"trust": shown})
    admin_client.post(reverse("cases:compare", args=[slug]))
    run = Run.objects.get()
    runner.run(JobContext(leases.claim(run.job.pk)))

    run.refresh_from_db()
    assert "Compare on task cases" in refused.text
    assert (run.baseline_score, run.score) == (0.25, 0.5)
    assert [each.edit.path for each in kept_by(run)] == [
        ".claude/skills/greet/SKILL.md",
        SKILL_PATH,
        "skills/greet/notes.md",
    ]
