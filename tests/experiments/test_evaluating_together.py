import json

from tests.projects import Project, word_cases

MEMORY = "".join(f"- Fact {number}.\n" for number in range(150))


def project_with(folder, **second):
    cases = "".join(json.dumps(case) + "\n" for case in word_cases(1))
    files = {"evals/one.jsonl": cases, "MEMORY.md": MEMORY}
    return Project.build(folder, files=files, targets={"second": {"cases": "evals/one.jsonl", **second}})


def test_memory_alone_needs_no_configuration_and_runs_nothing(overgraft, checkout):
    checkout.write({"MEMORY.md": MEMORY})
    result = json.loads(overgraft("evaluate", checkout.root, "--memory", "--json").stdout)
    assert (result["metrics"]["capacity_utilization"], result["metrics"]["review_yield_rate"]) == (0.75, None)
    assert overgraft("evaluate", checkout.root, "--memory", "--all").returncode == 2


def test_all_targets_are_pooled_by_task_and_each_is_ledgered(overgraft, tmp_path):
    project = project_with(tmp_path)
    result = json.loads(overgraft("evaluate", project.root, "--all", "--trust", "--json").stdout)
    assert {name: each["score"] for name, each in result["targets"].items()} == {"": 0.25, "second": 1}
    assert result["score"] == result["metrics"]["task_pass_rate"] == 2 / 5
    assert result["metrics"]["capacity_utilization"] == 0.75
    assert project.statuses == ["baseline", "baseline"]


def test_a_fault_in_the_last_target_is_found_before_the_first_is_paid_for(overgraft, tmp_path):
    project = project_with(tmp_path, cases="evals/missing.jsonl")
    result = overgraft("evaluate", project.root, "--all", "--trust")
    assert (result.returncode, project.spied("trials")) == (2, [])
    assert "evals/missing.jsonl" in result.stderr
