"""A workspace for an agent's cases, without a run."""

import json

from apps.experiments.preflight import Preflight
from apps.experiments.rehearsals import planned_workspace
from apps.repos import registry
from apps.targets.loading import load_config
from overgraft.output import StepNotes
from tests.repositories import Checkout


def project_for(folder, files, cases, **config):
    settings = {"cases": "evals/cases.json", "evaluator": {"agent": {"command": ["true"]}}, **config}
    own = {"overgraft.yaml": json.dumps(settings), "evals/cases.json": json.dumps(cases)}
    return Checkout.create(folder / "project", {**own, **files})


def workspace_of(project):
    repository, config = registry.register_path(project.root, "tester"), load_config(project.root)
    plan = Preflight(repository.git, config, config.choose(None)).plan(searching=False)
    return planned_workspace(repository, plan, StepNotes())


def workspace_for(folder, files, cases, **config):
    return workspace_of(project_for(folder, files, cases, **config))
