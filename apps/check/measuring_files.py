"""The files that measure a target on the base, and that a branch changes."""

import json
import posixpath
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from apps.cases.case import Case, as_list
from apps.check.branch import Branch
from apps.core.errors import InputError
from apps.core.text import read_bytes
from apps.repos.confined import inside
from apps.targets.boundaries import SCRIPT_LIMIT, harnesses_of, surface_of
from apps.targets.harness import CODE_SUFFIXES, GRADING_NAME, IMPORT, Harness
from apps.targets.readiness import Readiness
from apps.targets.schema import Target

# Test runners and Python load these without being told, so even a new one can change a score.
LOADED_UNASKED = ("conftest.py", "pytest.ini", ".pytest.ini", "sitecustomize.py", "usercustomize.py")


def of_evaluator(branch: Branch, target: Target) -> list[str]:
    harness = harnesses_of(target, branch.git, branch.base, branch.old_paths).get("evaluator")
    if harness is None:
        return []
    surface = surface_of(target, [], branch.git, branch.base, branch.old_paths)
    subjects = {path for path in branch.old_paths | branch.paths if surface.refusal(path) is None}
    others = branch.old_paths - subjects
    folders = tuple(f"{folder}/" for folder in harness.own_folders())
    # Other Markdown steers agents or informs people, and either way is not the evaluator's.
    named = [
        path for path in harness.named(others) if not _is_markdown(path) or _is_for_grading(path, folders)
    ]
    own = {*harness.code(), *(path for path in named if _is_for_grading(path, folders))}
    own |= {path for path in others if path.startswith(folders) and not _is_markdown(path)}
    own |= {*_loaded_unasked(branch, harness)}
    # The project's own code may be the subject or the scorer. It can hide a loss only beside
    # a change to an editable file.
    if branch.changed_among(subjects):
        own |= {*named, *_imported(harness, others)}
    return _changed(branch, harness, own - subjects)


def of_setup(branch: Branch, target: Target) -> list[str]:
    """The changed files that the set-up runs, and those that are mounted: both sides read the branch's."""
    mounts = tuple(f"{posixpath.normpath(mount)}/" for mount in target.mounts)
    changed = branch.changed_among(path for path in branch.old_paths if f"{path}/".startswith(mounts))
    if harness := harnesses_of(target, branch.git, branch.base, branch.old_paths).get("setup"):
        changed += _changed(branch, harness, harness.code())
    return changed


def of_cases(branch: Branch, target: Target, cases: Sequence[Case]) -> list[str]:
    """The changed files that the cases take as input, or that their check commands run."""
    if target.evaluator.command:
        values = {
            each
            for case in cases
            for value in case.fields.values()
            for each in as_list(value)
            if isinstance(each, str)
        }
        folder = posixpath.dirname(target.cases or "")
        used = {*values, *(posixpath.join(folder, value) for value in values)} & branch.old_paths
    else:
        used = set()
        with suppress(InputError):  # then the base measures nothing with them
            for case in Readiness(target, branch.git, branch.base, branch.old_paths).cases(cases):
                used |= {*case.implied.get("sources", {}).values(), *case.implied.get("check_files", ())}
                used -= {*case.implied.get("skill_scripts", ())}
        if any(case.check for case in cases):
            used |= {path for path in branch.old_paths | branch.paths if _is_loaded_for(path, used)}
    surface = surface_of(target, [], branch.git, branch.base, branch.old_paths)
    return branch.changed_among(
        path for path in used if surface.refusal(path) and path != target.evaluator.instructions
    )


def _changed(branch: Branch, harness: Harness, paths: Collection[str]) -> list[str]:
    """Those of `paths` that the branch changes. package.json counts only if its scripts change."""
    changed = branch.changed_among(paths)
    if "package.json" in changed and "package.json" in harness.scripts:
        with suppress(InputError, ValueError, AttributeError):
            now = read_bytes(inside(branch.git.folder, "package.json"), "package.json", limit=SCRIPT_LIMIT)
            if json.loads(now).get("scripts") == json.loads(harness.read("package.json")).get("scripts"):
                changed.remove("package.json")
    return changed


def _loaded_unasked(branch: Branch, harness: Harness) -> Iterator[str]:
    """The files that Python or a test runner loads without being told to.

    One is a new module beside a script, which is imported in place of the one that the script asks for.
    """
    tests = [*harness.arguments, *(f"{folder}/" for folder in harness.folders)]
    folders = {posixpath.dirname(script) for script in harness.scripts if script.endswith(".py")}
    modules = {*sys.stdlib_module_names, *_import_words(harness)}
    for path in branch.old_paths | branch.paths:
        module = path.removesuffix(".py").removesuffix("/__init__")
        is_beside = path.endswith(".py") and posixpath.dirname(module) in folders
        if _is_loaded_for(path, tests) or (is_beside and posixpath.basename(module) in modules):
            yield path


def _is_loaded_for(path: str, tests: Collection[str]) -> bool:
    folder, name = posixpath.split(path)
    if name not in LOADED_UNASKED:
        return False
    above = f"{folder}/" if folder else ""
    return any(test.startswith(above) or (test.endswith("/") and above.startswith(test)) for test in tests)


def _imported(harness: Harness, paths: Collection[str]) -> list[str]:
    words = _import_words(harness)
    modules = {path: posixpath.splitext(path)[0] for path in paths if path.endswith(CODE_SUFFIXES)}
    return [
        path
        for path, module in modules.items()
        if posixpath.basename(module.removesuffix("/__init__").removesuffix("/index")) in words
    ]


def _import_words(harness: Harness) -> set[str]:
    lines = [line for path in harness.code() for line in IMPORT.findall(harness.read(path))]
    return set(re.findall(r"[\w-]+", "\n".join(lines)))


def _is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".mdc"))


def _is_for_grading(path: str, folders: tuple[str, ...]) -> bool:
    return path.startswith(folders) or bool(GRADING_NAME.search(posixpath.basename(path)))
