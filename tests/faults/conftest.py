from contextlib import ExitStack

import pytest

from tests.faults.installation import installed
from tests.faults.project import Project


@pytest.fixture
def install(tmp_path, ready_data_folder):
    """Gives an installation with these roles running, and a repository of that kind in it."""
    with ExitStack() as stack:

        def start(roles, kind, **variables):
            project = Project.build(tmp_path / "project", kind, tmp_path / "record")
            variables = {"OVERGRAFT_HOME": str(ready_data_folder), **variables}
            return stack.enter_context(installed(tmp_path, roles, [project], variables)), project

        yield start
