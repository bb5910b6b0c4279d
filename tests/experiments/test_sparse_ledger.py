import pytest

from apps.core.errors import InputError
from apps.experiments import comparisons
from apps.ledger.columns import LEDGER_PATH
from apps.targets.loading import load_config
from tests.ledger.samples import HEADER
from tests.projects import SKILL, Project


def test_a_ledger_outside_the_sparse_cone_stops_only_the_runs_that_would_add_to_it(tmp_path, db):
    project = Project.build(tmp_path, ["add('w1')"], files={LEDGER_PATH: HEADER})
    project.commit({"SKILL.md": SKILL + "w1\n"})
    project.git("sparse-checkout", "set", "evals", "tools")
    config = load_config(project.root)

    with pytest.raises(InputError, match="outside this sparse checkout"):
        project.start()

    options = {"by": "tester", "base": "HEAD~1", "other": "HEAD", "grant_trust": True, "inline": True}
    assert not comparisons.start(project.repository, config, config.choose(None), **options).writes_ledger
