import json
import random
import re
from itertools import combinations

from django.urls import reverse

from apps.experiments.report.story import Story
from apps.experiments.report.tree_chart import tree_chart
from apps.search.node import Node
from tests.model_server import model_server
from tests.projects import Project, word_cases

BREAKS = "if 'BROKEN' in skill: sys.exit('cannot read ' + skill.split()[-1])"
STAGED = ["add('w1')", "add('idle')", "add('w2 and more')", "add('w3')", "add('w4')"]


def lineage(run):
    return [(row.mode, row.parent.number, row.status) for row in run.experiments.filter(number__gt=0)]


def page(client, name, run, **query):
    return client.get(reverse(f"experiments:{name}", args=[run.repository.slug, run.pk]), query)


def test_a_tree_search_drafts_from_the_baseline_and_completes_its_four_stages(build, admin_client):
    project = build(STAGED, cases=word_cases(6), strategy="tree", budget={"experiments": 8})

    run = project.run()

    assert lineage(run)[:5] == [
        ("draft", 0, "keep"),
        ("draft", 0, "discard"),
        ("draft", 0, "discard"),
        ("improve", 1, "keep"),
        ("improve", 4, "keep"),
    ]
    stages = list(dict.fromkeys(row["stage"] for row in project.ledger))
    assert stages == ["baseline", "stage-1", "stage-2", "stage-3", "stage-4"]
    assert (run.stopped, run.verdict, run.can_resume) == ("complete", "improved", False)
    brief = project.spied("briefs")[3]
    assert "Stage 1 tried 3 changes" in brief["summary"]
    assert run.experiments.get(number=1).lesson in brief["lessons"]

    tree = page(admin_client, "tree", run)
    assert [stage.state for stage in tree.context["story"].stages] == ["met"] * 4
    assert all(f'href="{row.get_absolute_url()}"' in tree.text for row in run.experiments.all())
    heat = dict(page(admin_client, "heat-map", run, only="kept").context["rows"])
    assert [cell.mean for cell in heat["c3"]] == [0, 0, 1, 1]
    pair = page(admin_client, "pair", run, a=3, b=4, show="changed")
    assert [(row.case.id, row.gain) for row in pair.context["page"]] == [("c2", -1), ("c1", 1), ("c3", 1)]
    assert (pair.context["diffs"][0].added, pair.context["diffs"][0].removed) == (2, 1)
    assert "has no experiment ²" in page(admin_client, "pair", run, a="²").text


def test_a_crash_is_debugged_with_its_fault_and_only_to_the_depth_limit(build):
    steps = ["add('BROKEN one')", "add('two')", "add('three')", "add('w1')"]
    tree = {"drafts": 1, "debug_probability": 1, "debug_depth": 2}
    project = build(steps, custom=BREAKS, strategy="tree", tree=tree)

    run = project.run()

    crashes = [("draft", 0, "crash"), ("debug", 1, "crash"), ("debug", 2, "crash")]
    assert lineage(run)[:4] == [*crashes, ("draft", 0, "keep")]
    briefs = project.spied("briefs")
    assert [brief["mode"] for brief in briefs] == ["draft", "debug", "debug", "draft"]
    assert "cannot read two" in briefs[2]["fault"]
    assert briefs[3]["fault"] is None


def test_the_same_seed_repeats_a_run(tmp_path, transactional_db):
    steps = ["add('BROKEN')", "add('w1')", *["swap('BROKEN', ''); add('w2')"] * 2]
    options = {"custom": BREAKS, "strategy": "tree", "tree": {"drafts": 2}}
    projects = [Project.build(tmp_path / name, steps, **options) for name in "ab"]

    first, second = (project.run(seed=7) for project in projects)

    assert lineage(first) == lineage(second)
    assert "debug" in [mode for mode, _, _ in lineage(first)]
    seeds = [sorted(trial["seed"] for trial in project.spied("trials")) for project in projects]
    assert seeds[0] == seeds[1]


def test_a_judge_chooses_between_tied_drafts_and_advises_on_stages(build, admin_client):
    def reply(request):
        asked = json.dumps(request["messages"])
        if "Several drafts" in asked:
            return json.dumps({"experiment": 3, "reason": "It reads <b>best</b>."})
        return json.dumps({"complete": "Stage 1 tried 3" not in asked, "focus": "Try <i>verbs</i>."})

    with model_server(reply) as server:
        judge = {"model": "openai:test-model", "base_url": server.base_url}
        project = build(STAGED, cases=word_cases(6), strategy="tree", judge=judge)
        run = project.run()

    kept = run.experiments.get(number=3)
    assert (kept.status, run.experiments.get(number=1).status) == ("keep", "discard")
    assert "The judge chose experiment 3" in kept.explanation
    assert [(brief["stage"], "verbs" in brief["summary"]) for brief in project.spied("briefs")[3:]] == [
        ("stage-1", True),
        ("stage-2", True),
    ]
    assert "held it open. Try &lt;i&gt;verbs" in page(admin_client, "tree", run).text


def test_ablation_drops_a_superseded_change_and_the_approval_says_so(build, admin_client):
    project = build(["swap('# Words', 'w1\\n# Words')", "add('w1 w2')"])

    run = project.run()

    story = Story(run)
    assert [(change.experiment.number, change.fate) for change in (*story.dropped, *story.kept)] == [
        (1, "dropped"),
        (2, "needed"),
    ]
    assert project.git("show", f"{run.branch}:SKILL.md").count("w1") == 1
    assert (len(story.tried), story.plot.total) == (2, 3)
    assert "1 dropped by ablation" in admin_client.get(run.proposal.get_absolute_url()).text


def test_the_approval_names_a_change_that_ablation_could_not_test(build, admin_client):
    run = build(["add('w1')", "swap('w1', 'w2 w3')"]).run()

    assert Story(run).kept[0].fate == "not tested"
    assert "ablation: not tested" in admin_client.get(run.proposal.get_absolute_url()).text


def test_any_tree_is_drawn_whole_with_no_node_on_another():
    for seed in range(20):
        draw, nodes = random.Random(seed), [Node(0, None, 0, status="baseline")]
        for number in range(1, 80):
            parent = draw.choice([nodes[0], nodes[-1], draw.choice(nodes)])
            nodes.append(Node(number, parent, 0, status=draw.choice(["keep", *["discard", "crash"] * 4])))

        chart = tree_chart(nodes, draw.choice(nodes))

        assert sorted(mark.node.number for mark in chart.marks) == list(range(80))
        assert all(abs(a.x - b.x) > 42 or abs(a.y - b.y) > 20 for a, b in combinations(chart.marks, 2))
        assert all(mark.x < chart.width and mark.y + 10 < chart.height for mark in chart.marks)


def test_under_noise_no_lesson_or_best_line_rests_on_luck(build):
    coin = "import random\nscore = lambda case: float(random.Random(case['seed']).random() < 0.5)"
    project = build(["add('idle')"], custom=coin, evaluator={"noisy": True})
    project.configure(budget={"experiments": 1, "trials": 60})
    run = project.run()
    run.experiments.filter(number=0).update(score=1)

    story = Story(run)

    assert "it had no clear effect" in run.experiments.get(number=1).lesson
    start, later = re.findall(r"[ V]([\d.]+)", story.plot.best_path)
    assert float(later) > float(start)  # further down the page
