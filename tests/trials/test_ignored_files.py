"""What an agent produced is on record, whether git ignores it or not."""

from apps.trials.subjects import ignored
from apps.trials.subjects.agent import attempt
from apps.trials.subjects.staging import staged
from tests.trials.stages import workspace_for

WORK = """\
mkdir -p dist/__pycache__ node_modules/a
echo report > dist/report.txt; seq 100 > dist/large.txt; touch dist/__pycache__/a.pyc node_modules/a/a.js
echo done
"""


def test_ignored_work_is_kept_and_what_is_left_out_is_named(tmp_path, db, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_BYTES", 100)
    cases = [{"input": "Go", "expected": "done", "files": {"dist/given.txt": "given"}}]
    subject = {"agent": {"command": ["sh", "-c", WORK]}}
    workspace = workspace_for(tmp_path, {".gitignore": "dist/\nnode_modules/\n"}, cases, evaluator=subject)

    with staged(workspace, workspace.base_commit, workspace.cases[0]) as stage:
        record = attempt(workspace, workspace.base_commit, workspace.cases[0], lambda: stage).record

    assert [(file.path, file.change, file.size) for file in record.files] == [("dist/report.txt", "added", 7)]
    too_large, caches = record.notes
    assert "dist/large.txt" in too_large
    assert "dist/__pycache__/" in caches
    assert "node_modules/" in caches
