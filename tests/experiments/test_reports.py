import json
import re

import pytest
from django.urls import reverse

from apps.experiments import services
from apps.experiments.models import Run
from tests.projects import Project, word_cases

HOSTILE = "</style></title><script>alert(1)</script>{{ 7|add:7 }}"


def test_a_report_is_one_file_in_which_text_stays_text(build, admin_client):
    custom = f"extras = lambda case: {{'feedback': {HOSTILE!r}}}"
    cases = [{**case, "id": HOSTILE + case["id"], "input": HOSTILE} for case in word_cases()]
    step = f"add('w1 w2 w3 ' + {HOSTILE!r}); print({HOSTILE!r})"
    run = build([step], cases=cases, custom=custom, goal=HOSTILE, holdout=0.5).run()
    pages = {
        name: admin_client.get(reverse(f"experiments:{name}", args=[run.repository.slug, run.pk]))
        for name in ("report", "tree", "heat-map", "pair")
    }

    for name, response in pages.items():
        assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7|add:7 }}" in response.text, name
        assert "<script>alert" not in response.text
    report = pages["report"]
    assert report["Content-Disposition"].startswith("attachment")
    assert run.explanation in report.text
    targets = set(re.findall(r'(?:href|src|action)="([^"]*)"', report.text))
    assert targets == {f"#{name}" for name in re.findall(r' id="([^"]*)"', report.text)}
    assert not re.search(r"url\(|@import|<script", report.text)


@pytest.mark.system
def test_the_command_exports_a_run(tmp_path, ready_data_folder, overgraft):
    project = Project.build(tmp_path, ["add('w1')"])
    run = json.loads(overgraft("experiment", project.root, "--trust", "--json").stdout)

    done = overgraft("export", project.root, run["branch"], "--output", tmp_path)

    assert done.returncode == 0, done.stderr
    assert run["explanation"] in (tmp_path / "project-run-1.html").read_text()

    for stream in ("-", "/dev/stdout"):
        assert run["explanation"] in overgraft("export", project.root, 1, "-o", stream).stdout
    (tmp_path / "link.html").symlink_to("latest.html")
    overgraft("export", project.root, 1, "-o", tmp_path / "link.html")
    assert run["explanation"] in (tmp_path / "latest.html").read_text()
    assert "no such folder" in overgraft("export", project.root, 1, "-o", f"{tmp_path}/absent/").stderr


@pytest.mark.system
def test_an_export_replaces_only_a_report_or_an_empty_file(tmp_path, overgraft):
    project = Project.build(tmp_path, ["add('w1')"])
    overgraft("evaluate", project.root, "--trust")
    report = tmp_path / "report.html"
    report.touch()
    assert overgraft("export", project.root, 1, "-o", report).returncode == 0
    report.write_text(report.read_text() + "Earlier")
    assert overgraft("export", project.root, 1, "-o", report).returncode == 0
    assert not report.read_text().endswith("Earlier")

    others = {"README.md": "# Overgraft report on cats\n", "index.html": "<!doctype html>\n<p>Mine</p>\n"}
    for name, text in others.items():
        (tmp_path / name).write_text(text)
        refused = overgraft("export", project.root, 1, "-o", tmp_path / name)
        assert refused.returncode == 2
        assert f"{name}: this file exists and is not an Overgraft report." in refused.stderr
        assert (tmp_path / name).read_text() == text


def test_the_start_page_forecasts_from_earlier_runs_and_offers_the_strategy(build, admin_client):
    project = build(["add('w1')"], custom="extras = lambda case: {'cost_usd': 0.25}")
    index, cost = (
        reverse(f"experiments:{name}", args=[project.repository.slug]) for name in ("index", "likely-cost")
    )
    assert "About 10 trials, dollars unknown, time unknown" in admin_client.get(index).text

    project.run(kind="evaluation")

    assert "About 10 trials, $2.50" in admin_client.get(index).text
    assert "About 20 trials, $5.00" in admin_client.get(cost, {"experiments": 50, "usd": 5}).text
    assert "for each experiment, with no known end" in admin_client.get(cost).text
    admin_client.post(index, {"strategy": "tree"})
    assert Run.objects.first().settings.strategy == "tree"


@pytest.mark.parametrize(("model", "is_priced"), [("openai:gpt-4o", True), ("openai:my-own", False)])
def test_with_no_earlier_run_the_forecast_uses_the_models_price(build, admin_client, model, is_priced):
    project = build(["add('w1')"], cases=word_cases(input="word " * 4000, expected="yes"))
    project.configure(evaluator={"model": model, "instructions": "SKILL.md"})

    likely = admin_client.get(reverse("experiments:index", args=[project.repository.slug])).context[
        "forecast"
    ]

    assert (0.006 < likely.usd / likely.trials < 0.025) if is_priced else likely.usd is None
    assert model in likely.basis


def test_a_holdout_that_has_judged_many_runs_is_warned_of(build, monkeypatch):
    monkeypatch.setattr(services, "WORN_AFTER", 2)
    project = build(["add('w1 w2 w3')"], holdout=0.5)

    warnings = [" ".join(project.run().warnings) for _ in range(3)]

    assert ["it judged 2 earlier runs" in each for each in warnings] == [False, False, True]
