"""One agent or model against another, and the effects on cost, steps and time."""

import json
import random

import pytest
from django.urls import reverse

from apps.core.errors import InputError
from apps.experiments import sides
from apps.experiments.models import Run
from apps.jobs import runner
from apps.search import ratio_of
from apps.targets.loading import parse_config
from tests.model_server import model_server
from tests.projects import Project

CASES = [{"id": f"c{number}", "input": f"Note {number}", "expected": "pears"} for number in range(10)]
WEAK, STRONG = "openai:gpt-4o-mini", "openai:gpt-4o"


def knower(request):
    return "pears" if request["model"] == "gpt-4o" else "plums"


def subject(server, model=WEAK):
    address = {"base_url": server.base_url, "instructions": "SKILL.md"}
    return {"command": None, "model": model, "noisy": False, **address}


def test_the_command_sets_one_model_against_another(tmp_path, ready_data_folder, overgraft):
    with model_server(knower) as server:
        project = Project.build(tmp_path, cases=CASES, evaluator=subject(server))
        result = overgraft("compare", project.root, "--against-model", STRONG, "--trust", "--json")

    report = json.loads(result.stdout)
    assert (report["baseline"], report["score"], report["verdict"]) == (0, 1, "improved")
    assert sorted(each["model"] for each in server.requests) == ["gpt-4o"] * 10 + ["gpt-4o-mini"] * 10
    assert report["effects"]["success"]["change"] == 1
    assert report["effects"]["steps"] is None
    assert not [each for each in report["warnings"] if "any difference is noise" in each]


def test_two_branches_that_name_different_models_each_run_on_their_own(
    tmp_path, ready_data_folder, overgraft
):
    with model_server(knower) as server:
        project = Project.build(tmp_path, cases=CASES, evaluator=subject(server))
        project.git("checkout", "-qb", "strong")
        project.commit({"overgraft.yaml": project.read("overgraft.yaml").replace(WEAK, STRONG)})
        project.git("checkout", "-q", "main")
        result = overgraft("compare", project.root, "main", "strong", "--trust", "--json")

    report = json.loads(result.stdout)
    assert (report["baseline"], report["score"]) == (0, 1)
    assert f"Each side has its own subject: {WEAK} before, and {STRONG} after." in report["warnings"]


def test_the_page_lists_what_the_other_side_needs_trust_for_before_it_starts(build, admin_client):
    with model_server(knower) as server:
        project = build(cases=CASES, evaluator=subject(server))
        url = reverse("experiments:measure", args=[project.repository.slug])
        fields = {"trust": admin_client.get(url).context["selected"].digest, "base": "HEAD"}

        asked = admin_client.post(url, {**fields, "model": "anthropic:claude-haiku-4-5"})
        assert "api.anthropic.com, with the key in ANTHROPIC_API_KEY" in asked.text
        assert not project.repository.grants.exists()
        assert not Run.objects.exists()

        address = admin_client.post(url, {**fields, "model": STRONG}).url
        runner.work(Run.objects.get().job_id)

    assert (Run.objects.get().baseline_score, Run.objects.get().score) == (0, 1)
    assert f"The working tree ({STRONG}) against HEAD ({WEAK})" in admin_client.get(address).text


def rival(text, **wanted):
    config = parse_config(text)
    return sides.chosen(None, config, next(iter(config.targets)), base=None, other=None, **wanted)


@pytest.mark.parametrize(
    ("own", "agent", "address", "key"),
    [
        ("agent: claude, api_key_env: MINE", "codex", None, None),
        ("agent: claude, base_url: 'http://gate', api_key_env: MINE", "codex", "http://gate/v1", "MINE"),
        ("agent: codex, base_url: 'http://gate/v1', api_key_env: MINE", "claude", "http://gate", "MINE"),
        ("agent: claude}\nproposer: {agent: codex, api_key_env: THEIRS", "codex", None, "THEIRS"),
    ],
)
def test_a_key_follows_another_agent_only_to_the_address_that_it_was_for(own, agent, address, key):
    other = rival(f"evaluator: {{timeout: 5, {own}}}", agent=agent).targets[""].other_evaluator

    assert (other.agent, other.base_url, other.api_key_env, other.timeout) == (agent, address, key, 5)


@pytest.mark.parametrize(
    ("own", "wanted", "cause"),
    [
        ("command: [score]", {"model": STRONG}, "scored by a command"),
        (f"model: '{WEAK}', instructions: a.md", {"agent": "codex"}, "against another model"),
        (f"model: '{WEAK}', instructions: a.md", {"model": WEAK}, "already"),
        ("agent: claude", {"agent": "claude"}, "already"),
        ("agent: claude", {"agent": "gemini"}, "no agent 'gemini'"),
        ("agent: claude", {"model": "--help"}, "such as sonnet"),
    ],
)
def test_a_rival_that_cannot_be_used_is_named(own, wanted, cause):
    with pytest.raises(InputError, match=cause):
        rival(f"evaluator: {{{own}}}", **wanted)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("python3 /opt/theirs.py", ("python3 mine.py", "python3 theirs.py")),
        ("python3 /srv/mine.py", ("python3 mine.py (first)", "python3 mine.py (second)")),
    ],
)
def test_two_agent_commands_are_told_apart(command, names):
    config = rival("evaluator: {agent: {command: [python3, /opt/mine.py]}}", agent=command)

    assert sides.names_of(config.targets[""]) == names


def test_a_ratio_is_the_geometric_mean_of_the_cases():
    ratio = ratio_of({"a": [1], "b": [10, 30], "c": [4], "alone": [9]}, {"a": [2], "b": [160], "c": [2]})

    assert (ratio.baseline, ratio.value, ratio.change) == pytest.approx((25 / 3, 164 / 3, 2))


def test_a_side_with_nothing_has_no_ratio_unless_it_is_a_count():
    before, after = {"a": [3], "b": [3]}, {"a": [0], "b": [0]}

    assert ratio_of(before, after).change is None
    assert ratio_of(before, after, is_count=True).change == pytest.approx(0.25)
    assert ratio_of(after, after) is None


@pytest.mark.parametrize("cases", [3, 10, 30])
def test_the_interval_of_a_ratio_holds_the_true_one_19_times_in_20(cases):
    luck, held = random.Random(cases), 0
    for _ in range(1000):
        sizes = {str(case): luck.lognormvariate(0, 1) for case in range(cases)}
        before, after = (
            {case: [factor * size * luck.lognormvariate(0, 0.4)] for case, size in sizes.items()}
            for factor in (1, 1.2)
        )
        low, high = ratio_of(before, after).interval
        held += low <= 1.2 <= high

    assert 930 <= held <= 970
