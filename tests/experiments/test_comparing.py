import json

import pytest
from django.urls import reverse

from apps.experiments import comparisons, services
from apps.experiments.models import Run
from apps.jobs import runner
from apps.targets.loading import load_config
from tests.model_server import model_server
from tests.projects import SKILL, Project, finish, word_cases


def compare(project, **options):
    config = load_config(project.root)
    options = {"by": "tester", "grant_trust": True, "inline": True, **options}
    return finish(comparisons.start(project.repository, config, "", **options))


def test_the_command_compares_refs_and_the_working_tree_and_writes_nothing(
    tmp_path, ready_data_folder, overgraft
):
    project = Project.build(tmp_path)
    project.commit({"SKILL.md": SKILL + "w1\n"})
    project.write({"SKILL.md": SKILL.replace("w0", ""), "new.txt": "untracked\n"})
    before = project.status, project.git("branch", "--all"), project.read("SKILL.md")

    refs = overgraft("compare", project.root, "HEAD~1", "main", "--trust", "--json")
    working = overgraft("compare", project.root, "HEAD", "--json")
    missing = overgraft("compare", project.root, "HEAD", "nowhere")

    found = [json.loads(each.stdout) for each in (refs, working)]
    assert [(each["baseline"], each["score"], each["verdict"]) for each in found] == [
        (0.25, 0.5, "improved"),
        (0.5, 0, "worse"),
    ]
    assert [(each["mended"], each["broken"]) for each in found] == [(1, 0), (0, 2)]
    assert "Likely cost: about 8 trials, dollars unknown, time unknown" in refs.stderr
    assert "From 1 earlier run" in working.stderr
    assert missing.returncode == 2
    assert "no branch, tag or commit called 'nowhere'" in missing.stderr
    assert (project.status, project.git("branch", "--all"), project.read("SKILL.md")) == before


def test_the_page_asks_for_trust_and_measures_the_working_tree(build, admin_client):
    project = build()
    project.write({"SKILL.md": SKILL + "w1\n", "keys.txt": "hunter2"})
    url = reverse("experiments:measure", args=[project.repository.slug])
    fields = {"trust": admin_client.get(url).context["selected"].digest, "base": "HEAD"}

    assert "other things than the page" in admin_client.post(url, {**fields, "trust": "yes"}).text
    assert not project.repository.grants.exists()
    assert "no branch, tag or commit" in admin_client.post(url, {**fields, "base": "--all"}).text
    assert not Run.objects.exists()
    address = admin_client.post(url, fields).url
    runner.work(Run.objects.get().job_id)

    shown = admin_client.get(address, {"show": "changed"})
    assert [row.case.id for row in shown.context["page"]] == ["c1"]
    assert [line.text for line in shown.context["diffs"][0].lines if line.kind == "added"] == ["w1"]
    assert ("keys.txt" in shown.text, "hunter2" in shown.text) == (True, False)


def test_every_trial_of_a_noisy_case_is_shown(build, admin_client):
    coin = "import random\nscore = lambda case: float(random.Random(case['seed']).random() < 0.5)"
    project = build(cases=word_cases(3), custom=coin, evaluator={"noisy": True}, budget={"trials": 24})
    project.write({"SKILL.md": SKILL + "idle\n"})

    run = compare(project, seed=1)

    shown = admin_client.get(run.get_absolute_url())
    rows = shown.context["page"]
    assert sum(len(side.trials) for row in rows for side in (row.before, row.after)) == run.trials_spent
    assert sum(row.after.score for row in rows) / 3 == pytest.approx(run.score)
    assert shown.text.count("said c1") > 4


@pytest.mark.parametrize("kind", ["experiment", "comparison"])
def test_a_long_outage_pauses_a_run_which_then_resumes(build, admin_client, kind):
    away = [True]

    def reply(request):
        is_changed = "w1" in json.dumps(request["messages"])
        return (529, "Overloaded") if is_changed and away else "yes" if is_changed else "no"

    with model_server(reply) as server:
        model = {"model": "openai:test-model", "base_url": server.base_url, "outage_minutes": 0}
        cases = [{"id": name, "input": name, "expected": "yes"} for name in "ab"]
        project = build(["add('w1')"], cases=cases)
        project.configure(evaluator={**model, "instructions": "SKILL.md", "noisy": False})
        project.write({"SKILL.md": SKILL + "w1\n"})
        run = project.run() if kind == "experiment" else compare(project)

        assert (run.state, run.stopped, run.verdict) == ("paused", "interrupted", "")
        shown = admin_client.get(run.get_absolute_url()).text
        assert "Paused by an outage" in shown
        assert "529" in shown
        assert ("Not settled: Experiment 1" in shown) == (kind == "experiment")
        away.clear()
        unfinished = services.latest_unfinished(project.repository, "", kind)
        run = finish(services.resume(unfinished, by="tester", inline=True))

    assert (run.state, run.score, run.error) == ("improved", 1, "")
    assert not run.experiments.filter(status__in=("crash", "measuring")).exists()
