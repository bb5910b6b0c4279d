"""Writes a first overgraft.yaml, from what a repository holds and what a person chose."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from apps.agentfiles.inventory import inventory
from apps.agentfiles.places import place_of
from apps.core.errors import InputError
from apps.core.files import write_atomically
from apps.core.text import decode, unix_newlines
from apps.experiments.cases.case import Case
from apps.experiments.cases.discovery import EvalSet, Kind, kind_of
from apps.experiments.cases.formats import READERS, guess_suffix
from apps.experiments.cases.reading import load_cases, parse_cases
from apps.experiments.cases.template import template_fault
from apps.experiments.config.first import Outline, render
from apps.experiments.config.loading import parse_config
from apps.experiments.config.schema import CONFIG_PATH
from apps.experiments.grading.faults import require_gradable
from apps.experiments.grading.skills import is_skill
from apps.experiments.proposers.examples import DEFAULT_TEMPLATE
from apps.providers.agents.spec import PRODUCTS
from apps.repos.confined import inside

EMBEDDED_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
NEW_CASES = "evals/cases"
PASTED = "the pasted cases"


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str = PASTED


@dataclass(frozen=True)
class Choices:
    """What is left empty is chosen to suit the cases."""

    file: str
    cases: str | Upload | None = None  # a path in the repository, new cases, or none yet
    goal: str = ""
    model: str = ""
    base_url: str = ""
    template: str = ""
    agent: str = ""
    login: bool = False


@dataclass(frozen=True)
class Written:
    files: list[str]
    outline: Outline

    @property
    def advice(self) -> list[str]:
        """What must happen before a run can start."""
        outline, lines = self.outline, []
        agent = parse_config(render(outline)).targets[""].evaluator.agent_spec
        if agent and not shutil.which(agent.name):
            lines.append(f"{agent.title} is not installed. Run: npm install -g {agent.product.package}")
        if agent and not agent.login and agent.key_variable not in os.environ:
            login = (
                "" if agent.base_url else ", or set `login: true` twice in the file to use your subscription"
            )
            lines.append(f"{agent.title} needs a key. Set {agent.key_variable}{login}.")
        return lines


def improvable_files(root: Path, sets: Sequence[EvalSet] = ()) -> list[str]:
    """Skills first, and first among them those that have cases."""
    measured = {each.skill for each in sets if not each.fault}
    found = [each for each in inventory(root) if each.kind != "hook" and each.path.isprintable()]
    found.sort(key=lambda each: (each.kind != "skill", each.path not in measured, each.path))
    return [each.path for each in found]


def write_config(root: Path, choices: Choices, sets: Sequence[EvalSet] = ()) -> Written:
    """Checks everything first. A trigger set among `sets` becomes a second target."""
    if os.path.lexists(root / CONFIG_PATH):
        raise InputError("the file exists already, and is left as it is.", CONFIG_PATH)
    if not inside(root, choices.file).is_file():
        raise InputError("there is no such file in the repository.", choices.file)
    if choices.template and (fault := template_fault(choices.template)):
        raise InputError(f"The template cannot be used: {fault}.")
    new_files, cases_path, cases = {}, f"{NEW_CASES}.jsonl", []
    if isinstance(choices.cases, Upload):
        suffix = _suffix(choices.cases)
        cases, cases_path = (
            parse_cases(choices.cases.content, choices.cases.name, suffix),
            _free_path(root, suffix),
        )
        new_files[cases_path] = choices.cases.content
    elif choices.cases:
        cases, cases_path = load_cases(root, choices.cases), choices.cases
    outline = _outline(choices, str(inside(root, choices.file).relative_to(root)), cases_path, cases, sets)
    require_gradable(cases, outline.template)
    text = render(outline)
    try:
        parse_config(text)
    except InputError as error:
        raise InputError(error.cause) from None  # its line is in a file that nobody has seen
    new_files[CONFIG_PATH] = text.encode()
    for path, content in new_files.items():
        write_atomically(inside(root, path), content)
    return Written(list(new_files), outline)


def likely_agent(file: str) -> str:
    """One that is installed, that has its key, and that loads the file where it is."""
    place = place_of(file)

    def fit(name: str) -> tuple[bool, ...]:
        product = next(product for key, product in PRODUCTS.items() if key == name)
        loads = place is not None and product.title.removesuffix(" CLI") in place.agents
        return bool(shutil.which(name)), product.key_variable in os.environ, loads

    return max(PRODUCTS, key=fit)


def _outline(
    choices: Choices, file: str, path: str, cases: Sequence[Case], sets: Sequence[EvalSet]
) -> Outline:
    kind = kind_of(cases)
    is_plain = kind == Kind.ANSWERS or (not cases and not choices.agent)
    agent = choices.agent or ("" if choices.model or is_plain else likely_agent(file))
    model = choices.model or ("" if agent else EMBEDDED_MODEL)
    can_trigger = is_skill(file) and not model.startswith("local:")
    has_triggers = any(case.should_trigger is not None for case in cases)
    own = (each for each in sets if each.kind == Kind.TRIGGERS and each.skill == file and not each.fault)
    return Outline(
        file,
        path,
        kind if cases else Kind.ANSWERS if is_plain else Kind.TASKS,
        choices.goal,
        agent,
        model,
        choices.base_url,
        choices.login,
        choices.template or (DEFAULT_TEMPLATE if is_plain and not agent else "{input}"),
        edits_description=can_trigger and (has_triggers or (not cases and not is_plain)),
        triggers=next((each.path for each in own), "") if can_trigger and not has_triggers else "",
    )


def _suffix(upload: Upload) -> str:
    suffix = PurePosixPath(upload.name).suffix.lower()
    return (
        suffix if suffix in READERS else guess_suffix(unix_newlines(decode(upload.content, upload.name).text))
    )


def _free_path(root: Path, suffix: str) -> str:
    path, number = f"{NEW_CASES}{suffix}", 1
    while os.path.lexists(root / path):
        number += 1
        path = f"{NEW_CASES}-{number}{suffix}"
    inside(root, path)
    return path
