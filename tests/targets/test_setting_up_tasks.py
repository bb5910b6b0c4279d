import pytest
from django.urls import reverse

from apps.core.errors import InputError
from apps.targets import tests_config
from apps.targets.init.tasks import TASKS_PATH, plan_for_tasks
from apps.targets.loading import load_config
from tests.trials.history import FIRST_FILES

TESTS = tests_config.TestsConfig(runner="pytest", install=["sh", "-c", "uv sync && echo 'a b'"])
OWN_AGENT = "# Mine.\neditable: [AGENTS.md]\nevaluator: {agent: codex, model: m}\n"


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """Says which agent is on PATH. None is to begin with, and none is ever run."""
    installed = set()
    monkeypatch.setattr("shutil.which", lambda name: name if name in installed else None)
    return installed.add


def test_a_bare_repository_gets_a_target_for_the_installed_agent(checkout, install):
    checkout.commit({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Run the tests before you finish.\n"})
    install("copilot")

    plan = plan_for_tasks(checkout.root, TESTS)

    assert not (checkout.root / "overgraft.yaml").exists()
    assert (plan.write(), plan.write()) == (["overgraft.yaml"], [])
    target = load_config(checkout.root).targets[""]
    assert target == plan.target
    assert (target.tests, target.cases, target.editable) == (TESTS, TASKS_PATH, ["/AGENTS.md"])
    assert (target.evaluator.agent, target.evaluator.instructions) == ("copilot", "AGENTS.md")


def test_with_no_instruction_file_it_is_the_one_that_the_agent_would_load(checkout, install):
    install("claude")

    plan = plan_for_tasks(checkout.root, TESTS)

    assert (plan.target.editable, plan.target.evaluator.instructions) == (["/CLAUDE.md"], None)
    assert "There is no CLAUDE.md yet" in plan.advice[-1]


def test_with_no_agent_it_says_how_to_install_one(checkout):
    assert "npm install -g" in plan_for_tasks(checkout.root, TESTS).advice[0]


def test_an_agent_without_cases_takes_the_tasks_and_other_targets_inherit_nothing(checkout):
    other = "targets:\n  speed:\n    evaluator: {command: [./bench]}\n"
    checkout.commit({"overgraft.yaml": OWN_AGENT + other})
    before = load_config(checkout.root).targets

    plan_for_tasks(checkout.root, TESTS).write()

    after = load_config(checkout.root).targets
    assert (after[""].tests, after[""].cases) == (TESTS, TASKS_PATH)
    assert after["speed"] == before["speed"]
    assert (checkout.root / "overgraft.yaml").read_text().startswith(OWN_AGENT)


def test_a_target_with_other_cases_is_left_alone_and_lends_its_agent(checkout):
    cases = '{"input": "a", "expected": "b"}\n'
    checkout.commit({"overgraft.yaml": OWN_AGENT + "cases: c.jsonl\n", "c.jsonl": cases, "AGENTS.md": "Hi\n"})
    before = load_config(checkout.root).targets

    plan_for_tasks(checkout.root, TESTS).write()

    after = load_config(checkout.root).targets
    assert after[""] == before[""]
    assert (after["tasks"].evaluator.model, after["tasks"].tests) == ("m", TESTS)
    again = plan_for_tasks(checkout.root)
    assert (again.name, again.write()) == ("tasks", [])


def test_an_edit_made_while_mining_is_not_overwritten(checkout):
    plan = plan_for_tasks(checkout.root, TESTS)
    (checkout.root / "overgraft.yaml").write_text(OWN_AGENT)

    with pytest.raises(InputError, match="changed meanwhile"):
        plan.write()

    assert (checkout.root / "overgraft.yaml").read_text() == OWN_AGENT


@pytest.fixture
def tested(checkout):
    skill = "---\nname: notes\ndescription: Writes notes.\n---\n"
    checkout.commit({**FIRST_FILES, "AGENTS.md": "Be brief.\n", ".claude/skills/notes/SKILL.md": skill})
    return checkout


@pytest.mark.system
def test_init_offers_mining_first_in_a_project_with_tests(tested, overgraft):
    result = overgraft("init", tested.root, "--agent", "codex", "--login")

    assert f"Then run: overgraft task mine {tested.root}" in result.stdout
    target = load_config(tested.root).targets[""]
    assert (target.editable, target.cases, target.tests.runner) == (["/AGENTS.md"], TASKS_PATH, "unittest")
    assert (target.evaluator.agent, target.evaluator.login) == ("codex", True)


def test_the_set_up_page_offers_mining_with_the_installed_agent(tested, repository, admin_client, install):
    install("copilot")
    url = reverse("experiments:setup", args=[repository.slug])
    assert '<option value="copilot" selected>' in admin_client.get(url).text
    assert "Set up for tasks" not in admin_client.get(url, {"file": ".claude/skills/notes/SKILL.md"}).text

    response = admin_client.post(url, {"mine": "", "mine-agent": "codex"})

    assert response.url.startswith(reverse("cases:index", args=[repository.slug]))
    target = load_config(tested.root).targets[""]
    assert (target.evaluator.agent, target.tests.runner) == ("codex", "unittest")
    assert "Set up for tasks" not in admin_client.get(url).text
