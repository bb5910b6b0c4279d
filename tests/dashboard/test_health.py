import pytest
from django.urls import reverse
from django.utils.html import escape

from apps.dashboard.health.report import health_of
from apps.proposals import services as proposals
from apps.repos import registry
from tests.projects import Project
from tests.shed.watching import converse, dated, old_checkout, skill

pytestmark = pytest.mark.django_db


def gauges(repository, target=None):
    return {gauge.name: gauge for group in health_of(repository, target).groups for gauge in group.gauges}


def test_a_new_repository_shows_every_metric_with_no_data(admin_client, repository):
    page = admin_client.get(reverse("repository-health", args=[repository.slug])).text
    found = gauges(repository)
    assert len(found) == 19
    assert {(gauge.shown, gauge.is_healthy) for gauge in found.values()} == {("no data", None)}
    assert all(name in page and escape(gauge.formula[1:]) in page for name, gauge in found.items())


def test_a_gain_counts_once_it_is_approved(admin_client, tmp_path):
    project = Project.build(tmp_path, ["add('w1')", "add('nothing')"])
    run = project.run()
    found = gauges(run.repository)
    assert (found["avg_score"].value, found["avg_score"].trend) == (0.25, "")
    assert (found["success_rate"].value, found["convergence_speed"].value) == (1, 1)

    proposals.approve(run.proposal, "tester")
    score = gauges(run.repository)["avg_score"]
    assert (score.value, score.trend, score.is_healthy) == (0.5, "rising", True)
    assert "<polyline" in admin_client.get(reverse("repository-health", args=[run.repository.slug])).text


def test_skill_and_memory_metrics_follow_conversations_and_commits(tmp_path):
    files = {**skill("deploy", "Ship."), **skill("fax", "Dial."), "MEMORY.md": "- A fact.\n" * 190}
    checkout = old_checkout(tmp_path, files)
    repository = registry.register_path(checkout.root, "tester")
    converse(repository, 40)
    converse(repository, 3, skills=["deploy"])
    with dated(1):
        checkout.commit({**skill("deploy", "Ship it."), **skill("new", "New.")})

    found = gauges(repository)
    assert (found["skill_invocation_rate"].value, found["skill_invocation_rate"].trend) == (1, "rising")
    assert (found["dormant_skill_ratio"].value, found["dormant_skill_ratio"].is_healthy) == (0.5, False)
    assert found["skill_patch_rate"].value == found["new_skills_created"].value == 0.5
    assert (found["capacity_utilization"].shown, found["capacity_utilization"].is_healthy) == ("95%", False)
