"""Writes a correction's case, and a first overgraft.yaml where there is none."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from apps.cases.case import Case
from apps.cases.services import add_case
from apps.core.errors import InputError
from apps.core.files import write_atomically
from apps.corrections import correction_log
from apps.corrections.cases import fields as rules
from apps.corrections.cases.scene import files_as_they_were, lasting_commit, scene_of
from apps.corrections.cases.suite import Suite, mark, open_suite
from apps.corrections.models import Correction
from apps.repos.confined import inside
from apps.repos.models import Repository
from apps.repos.objects import list_paths
from apps.targets.init import services as init_services
from apps.targets.loading import is_configured
from apps.targets.schema import CONFIG_PATH

WITHOUT_INSTRUCTIONS = """\
# Enough to measure a draft skill. To run experiments too, add `editable` and `proposer`.
cases: {cases}.jsonl

evaluator:
  # It does each case in a checkout of its own, and then grades the expectations.
  agent: {agent}
  login: {login}  # true uses your subscription in place of an API key
"""


class IncompleteError(InputError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(f"The case needs a value for {', '.join(names)}.")
        self.names = names


def make_case(correction: Correction, target: str | None, supplied: Mapping[str, str]) -> tuple[Suite, Case]:
    """Gives the case that it has already, if any. `supplied` answers an earlier IncompleteError."""
    repository = correction.repository
    with correction_log.lock(repository):
        suite = open_suite(repository, target)
        case = suite.from_corrections.get(mark(correction))
        return suite, case or add_case(
            repository, suite.selected.target.cases_file, _fields(correction, suite, supplied)
        )


def configure(repository: Repository, agent: str, *, login: bool) -> None:
    """With the agent that was corrected as the subject."""
    root, git = repository.root, repository.git
    with repository.lock():
        if is_configured(repository.root):
            return
        head = git.commit_at("HEAD")
        committed = set(list_paths(git, head) if head else ())
        files = [path for path in init_services.improvable_files(root) if path in committed]
        if file := min(files, key=lambda path: path.count("/"), default=None):
            init_services.write_config(root, init_services.Choices(file, agent=agent, login=login))
        else:
            text = WITHOUT_INSTRUCTIONS.format(
                cases=init_services.NEW_CASES, agent=agent, login=json.dumps(login)
            )
            write_atomically(inside(root, CONFIG_PATH), text.encode())


def _fields(correction: Correction, suite: Suite, supplied: Mapping[str, str]) -> dict[str, Any]:
    target, scene = suite.selected.target, scene_of(correction)
    fields: dict[str, Any] = {"input": scene.request} if scene.request else {}
    fields |= rules.grading(target, suite.cases, correction.words, correction.message.agent_said)
    needed = rules.missing(target, suite.cases, fields)
    if not all(supplied.get(name, "").strip() for name in needed):
        raise IncompleteError(needed)
    fields |= {name: _like_the_others(name, supplied[name].strip(), suite) for name in needed}
    fields |= rules.provenance(suite.cases, mark(correction), scene.commit)
    git = correction.repository.git
    if not target.evaluator.agent or any(case.get("vars") for case in suite.cases):
        return fields  # to promptfoo, a further column would be a variable
    if start := lasting_commit(git, scene):
        fields["base_commit"] = start
    elif _takes_file_texts(suite):
        files = files_as_they_were(git, scene, target)
        fields |= {"files": files} if files else {}
    return fields


def _like_the_others(name: str, text: str, suite: Suite) -> Any:
    if suite.cases and not isinstance(suite.cases[0].fields.get(name, ""), str):
        with suppress(ValueError):
            return json.loads(text)
    return text


def _takes_file_texts(suite: Suite) -> bool:
    """A table has no room for them, and skill-creator could no longer read its own file."""
    is_table = (suite.selected.target.cases or "").lower().endswith((".csv", ".tsv"))
    return not is_table and not any(case.origin.key == "evals" for case in suite.cases)
