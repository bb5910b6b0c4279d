"""What an agent must not see in its checkout, and which skills it must find there."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping

from apps.experiments.config.schema import Target

EVAL_FOLDERS = ("evals", "eval")
EVAL_SET = re.compile(
    r"(?:^|/)(?:promptfooconfig[^/]*|(?:evals?|eval[-_]set|[^/]*trigger[-_]?(?:evals?|queries|set))\.json)\Z",
    re.IGNORECASE,
)
FOLDER_NAME = re.compile(r"\w[\w.-]{0,63}")


def skill_files(paths: Iterable[str]) -> dict[str, str]:
    """By folder, which is empty for a repository that is one skill."""
    return {posixpath.dirname(path): path for path in paths if posixpath.basename(path) == "SKILL.md"}


def eval_files(paths: Collection[str], target: Target) -> list[str]:
    """Other eval sets, and the files beside them, often hold the same answers as the run's own cases."""
    homes = [posixpath.join(skill, name) for skill in skill_files(paths) for name in EVAL_FOLDERS]
    homes.append(posixpath.dirname(target.cases or ""))
    folders = tuple(f"{home}/" for home in homes if posixpath.basename(home) in EVAL_FOLDERS)
    found = [path for path in paths if path.startswith(folders) or EVAL_SET.search(path)]
    return [path for path in found if path != target.evaluator.instructions]


def owners(folders: Collection[str], paths: Iterable[str]) -> list[str]:
    """The innermost skill around each path that has one."""
    found = []
    for path in paths:
        while path and path not in folders:
            path = posixpath.dirname(path)
        found += [path] * (path in folders)
    return list(dict.fromkeys(found))


def installed_name(folder: str, declared: str) -> str:
    return declared if FOLDER_NAME.fullmatch(declared) else posixpath.basename(folder) or "skill"


def under_test(names: Mapping[str, str], concerned: Iterable[str], asked: Collection[str]) -> dict[str, str]:
    """The folder for each name. A skill that holds a `concerned` path beats a copy that is only named."""
    named = [folder for folder, name in names.items() if {name, posixpath.basename(folder)} & {*asked}]
    chosen: dict[str, str] = {}
    for folder in [*owners(names, concerned), *named]:
        chosen.setdefault(names[folder], folder)
    return chosen
