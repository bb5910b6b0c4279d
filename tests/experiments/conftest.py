from functools import partial

import pytest

from tests.experiments.projects import Project


@pytest.fixture
def build(tmp_path, transactional_db):
    return partial(Project.build, tmp_path)
