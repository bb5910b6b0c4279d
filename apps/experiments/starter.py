"""Writes a first overgraft.yaml, from what a repository holds and what a person chose."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from apps.agentfiles.inventory import inventory
from apps.core.errors import InputError
from apps.core.files import write_atomically
from apps.core.text import decode, unix_newlines
from apps.experiments.cases.formats import READERS, guess_suffix
from apps.experiments.cases.reading import load_cases, parse_cases
from apps.experiments.cases.template import template_fault
from apps.experiments.config.loading import parse_config
from apps.experiments.config.schema import CONFIG_PATH
from apps.experiments.grading.faults import require_gradable
from apps.experiments.proposers.examples import DEFAULT_TEMPLATE
from apps.experiments.rules.harness import escaped
from apps.repos.confined import inside
from apps.repos.git import Git

EMBEDDED_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
NEW_CASES = "evals/cases"
PASTED = "the pasted cases"
CASES_NAME = re.compile(r"cases|evals?|examples|dataset|tests?\b", re.IGNORECASE)
MOST_FILES_TRIED = 40

CONFIG = """\
# What better means. Proposers read this.
goal: {goal}

# The files that experiments may change, as gitignore-style patterns. Everything else is fixed.
editable: [{pattern}]

# Each case has an `input` and the `expected` answer. The file may be .jsonl, .json, .yaml or .csv.
cases: {cases}

# This share of the cases is hidden from the proposer, and scored once at the end for the verdict.
holdout: 0.3

evaluator:
  # local:ORG/NAME runs on this machine with no key; openai:NAME takes an optional `base_url`.
  # To score with your own script, replace these keys with: command: [python3, evals/score.py]
  model: {model}{base_url}
  instructions: {file}
  # What the model is asked. A case passes when the answer matches its `expected`.
  template: {template}

proposer:
  # `examples` adds failing cases as worked examples, and `prune` tries the file without a line.
  # Instead of `builtin`, a `model: openai:NAME` or a `command: [...]` can propose the changes.
  builtin: [examples, prune]

# A run ends at the first limit that it meets. `trials` and `usd` can be limited too.
budget:
  experiments: 12
  minutes: 8
"""


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str = PASTED


@dataclass(frozen=True)
class Choices:
    file: str
    cases: str | Upload | None = None  # a path in the repository, new cases, or none yet
    goal: str = ""
    model: str = EMBEDDED_MODEL
    base_url: str = ""
    template: str = DEFAULT_TEMPLATE


def improvable_files(root: Path) -> list[str]:
    """Skills first."""
    found = [each for each in inventory(root) if each.kind != "hook" and each.path.isprintable()]
    return [each.path for each in sorted(found, key=lambda each: (each.kind != "skill", each.path))]


def usable_cases_files(root: Path) -> list[str]:
    paths = Git(root).names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    likely = [
        path for path in paths if PurePosixPath(path).suffix.lower() in READERS and CASES_NAME.search(path)
    ]
    likely.sort(key=lambda path: ("cases" not in path.lower(), path.count("/"), path))
    return [path for path in likely[:MOST_FILES_TRIED] if path.isprintable() and _is_usable(root, path)]


def nearest(paths: Sequence[str], to: str) -> str | None:
    return max(paths, key=lambda path: len(os.path.commonpath([path, to])), default=None)


def write_config(root: Path, choices: Choices) -> list[str]:
    """Checks everything first, and returns the files written."""
    if os.path.lexists(root / CONFIG_PATH):
        raise InputError("the file exists already, and is left as it is.", CONFIG_PATH)
    if not inside(root, choices.file).is_file():
        raise InputError("there is no such file in the repository.", choices.file)
    if fault := template_fault(choices.template):
        raise InputError(f"The template cannot be used: {fault}.")
    new_files, cases_path = {}, f"{NEW_CASES}.jsonl"
    if isinstance(choices.cases, Upload):
        cases_path = _free_path(root, _checked_suffix(choices.cases, choices.template))
        new_files[cases_path] = choices.cases.content
    elif choices.cases:
        cases_path = choices.cases
        require_gradable(load_cases(root, cases_path), choices.template)
    text = _render(choices, str(inside(root, choices.file).relative_to(root)), cases_path)
    try:
        parse_config(text)
    except InputError as error:
        raise InputError(error.cause) from None  # its line is in a file that nobody has seen
    new_files[CONFIG_PATH] = text.encode()
    for path, content in new_files.items():
        write_atomically(inside(root, path), content)
    return list(new_files)


def _is_usable(root: Path, path: str) -> bool:
    try:
        require_gradable(load_cases(root, path))
    except InputError:
        return False
    return True


def _checked_suffix(upload: Upload, template: str) -> str:
    suffix = PurePosixPath(upload.name).suffix.lower()
    if suffix not in READERS:
        suffix = guess_suffix(unix_newlines(decode(upload.content, upload.name).text))
    require_gradable(parse_cases(upload.content, upload.name, suffix), template)
    return suffix


def _free_path(root: Path, suffix: str) -> str:
    path, number = f"{NEW_CASES}{suffix}", 1
    while os.path.lexists(root / path):
        number += 1
        path = f"{NEW_CASES}-{number}{suffix}"
    inside(root, path)
    return path


def _render(choices: Choices, file: str, cases: str) -> str:
    # Unanchored, a bare name would also match files of that name in every folder.
    pattern = escaped(file if re.match(r"[^#!]+/", file) else f"/{file}")
    return CONFIG.format(
        goal=_scalar(choices.goal or f"Make {file} give the expected answer to each case."),
        pattern=_scalar(pattern),
        cases=_scalar(cases),
        model=_scalar(choices.model),
        base_url=f"\n  base_url: {_scalar(choices.base_url)}" if choices.base_url else "",
        file=_scalar(file),
        template=_scalar(choices.template),
    )


def _scalar(text: str) -> str:
    """Quoted as JSON, which YAML reads, unless it is plainly a path or a name."""
    is_plain = re.fullmatch(r"[A-Za-z./][\w./-]*(:[\w./-]+)*", text) and re.search(r"[/:]|\.md$", text)
    return text if is_plain else json.dumps(text, ensure_ascii=not text.replace("\n", "").isprintable())
