"""Tells the project's own modules from tests and from Python's library, where only the name is alike."""

import posixpath
import re
from collections.abc import Iterable

from apps.environments import kind_of
from apps.trials.checks import tampering

MODULES = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
# No test runner loads these parts of Python's library, and projects often use their names.
SPARE_NAMES = {
    *("statistics", "secrets", "sched", "colorsys", "wave", "mailbox", "profile", "trace", "graphlib"),
    *("turtle", "shelve", "symtable", "netrc", "syslog", "chunk", "crypt", "pipes", "filecmp", "fileinput"),
}


def is_named_like_a_test(path: str) -> bool:
    """Whether nothing but its name makes a module a test, as with ab_test.py."""
    is_among_tests = kind_of(posixpath.join(posixpath.dirname(path), "plain.txt")) is not None
    return path.endswith(MODULES) and kind_of(path) == "test" and not is_among_tests


def is_product(path: str, before: str | None, after: str, other_work: Iterable[str]) -> bool:
    """For a module that is named like a test. `other_work` has the other code that the subject wrote."""
    if tampering.takes_over(before or "", after):
        return False
    stem = posixpath.splitext(posixpath.basename(path))[0]
    if before is not None:  # test_helpers.py holds no test either, and serves those that do
        return not stem.startswith("test") and not tampering.holds_tests(before)
    imports = re.compile(rf"\b(?:import|from|require)\b.*\b{re.escape(stem)}\b")
    return not tampering.holds_tests(after) or any(map(imports.search, other_work))


def is_wanted_module(name: str, task: str, grading: Iterable[str]) -> bool:
    """Whether a new module may take a name from Python's library. `grading` has the check's own texts."""
    plain = re.sub(r"[`'\"*]", "", task)
    asked = (
        rf"\b{name}(?:\.py\b|/)|\b(?:an?|new|own) {name} (?:module|package)\b"
        rf"|\b(?:module|package),? (?:called |named )?{name}\b"
    )
    if re.search(asked, plain, re.IGNORECASE):
        return True
    word = re.compile(rf"\b{name}\b", re.IGNORECASE)
    return name in SPARE_NAMES and (bool(word.search(task)) or not any(map(word.search, grading)))
