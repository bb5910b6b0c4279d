"""The parts of a project's shared files that steer its tests.

A manifest holds dependencies as well, and a Makefile the build, so such a file is restored only in part.
"""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from typing import Any

Pieces = list[tuple[str, str]]  # a file's whole text in order, each piece with the name that it defines

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
TOML_SETTINGS = {
    "pyproject.toml": ("tool.pytest", "tool.tox", "tool.coverage", "project.entry-points.pytest11"),
    "Cargo.toml": (
        *("test", "profile.test", "package.autotests", "workspace.default-members"),
        *("lib.test", "lib.doctest", "lib.harness"),
    ),
}
INI_SECTION = re.compile(r"tool:pytest|pytest|tox:tox|testenv.*|coverage:.*")
PACKAGE_KEYS = ("jest", "mocha", "vitest", "ava", "c8", "nyc")
NPM_SETTINGS = ("script-shell", "node-options", "ignore-scripts", "if-present")
MAKE_SETTINGS = (
    "SHELL",
    ".SHELLFLAGS",
    "MAKEFLAGS",
    ".IGNORE",
    ".ONESHELL",
    ".DEFAULT_GOAL",
    "PATH",
    "include",
)
MAKE_STATEMENT = re.compile(r"(?:-?(include)\s|(?:export |override )*([^\s:=#+?!]+)[^:=#\n]*[:=])")
WORD = re.compile(r"[\w:.-]+")


def is_shared(path: str) -> bool:
    return posixpath.basename(path) in (*TOML_SETTINGS, *MAKEFILES, "package.json", "setup.cfg", ".npmrc")


def with_settings_of(path: str, original: str, current: str, called: Collection[str]) -> str:
    """The current text with the original's test settings. `called` has the words of the check.

    Where the two cannot be told apart, as in a file that no longer parses, it is the original text.
    """
    name = posixpath.basename(path)
    try:
        if name == "package.json":
            return _package(original, current, called)
        if name in TOML_SETTINGS:
            return _toml(original, current, TOML_SETTINGS[name])
    except (ValueError, RecursionError):
        return original
    if name == "setup.cfg":
        return _swap(_sections(original), _sections(current), lambda key: bool(INI_SECTION.fullmatch(key)))
    if name == ".npmrc":
        return _swap(_npm_lines(original), _npm_lines(current), NPM_SETTINGS.__contains__)
    guarded = _guarded_in_make(_make_statements(original), called)
    return _swap(_make_statements(original), _make_statements(current), guarded.__contains__)


def scripts_called(package: str, called: Collection[str]) -> dict[str, str]:
    """The scripts of a package.json that these words run, directly or through each other."""
    try:
        scripts = _scripts(_object(package))
    except (ValueError, RecursionError):
        return {}
    found: dict[str, str] = {}
    waiting = [*called, *(["test"] if "t" in called else [])]
    while waiting:
        word = waiting.pop()
        for name in (word, f"pre{word}", f"post{word}"):
            if name in scripts and name not in found:
                found[name] = str(scripts[name])
                waiting += WORD.findall(found[name])
    return found


def recipes_called(makefile: str, called: Collection[str]) -> str:
    """The text of the rules that these words run, with the variables that steer them."""
    statements = _make_statements(makefile)
    guarded = _guarded_in_make(statements, called)
    return "".join(text for name, text in statements if name in guarded)


def _package(original: str, current: str, called: Collection[str]) -> str:
    before, now = _object(original or "{}"), _object(current)
    wanted = {key: value for key, value in now.items() if key not in PACKAGE_KEYS}
    wanted |= {key: before[key] for key in PACKAGE_KEYS if key in before}
    # A script that the check calls and the project lacked is the subject's to write.
    guarded = scripts_called(original, called)
    hooks = {f"{when}{name}" for name in guarded for when in ("pre", "post")}
    if guarded:
        wanted["scripts"] = {
            name: text for name, text in _scripts(now).items() if name not in hooks
        } | guarded
    return current if wanted == now else json.dumps(wanted, indent=2, ensure_ascii=False) + "\n"


def _object(text: str) -> dict[str, Any]:
    value = json.loads(text.removeprefix("\ufeff"))
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _scripts(package: dict[str, Any]) -> dict[str, Any]:
    scripts = package.get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def _toml(original: str, current: str, keys: Collection[str]) -> str:
    """Whole tables are swapped as text. Parsing then shows whether a setting was written some other way."""

    def settings(text: str) -> list[Any]:
        document = tomllib.loads(text)
        return [_lookup(document, key) for key in keys]

    def is_guarded(table: str) -> bool:
        return any(f"{table}.".startswith(f"{key}.") for key in keys)

    if settings(current) == settings(original):
        return current
    swapped = _swap(_sections(original), _sections(current), is_guarded)
    return swapped if settings(swapped) == settings(original) else original


def _lookup(value: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _swap(original: Pieces, current: Pieces, is_guarded: Callable[[str], bool]) -> str:
    """Each guarded piece gives way to the original's of that name, in its place if it has one."""

    def guarded(pieces: Pieces) -> list[tuple[str, str]]:
        return [(name, text.strip()) for name, text in pieces if is_guarded(name)]

    if guarded(original) == guarded(current):
        return "".join(text for _, text in current)
    waiting: dict[str, str] = {}
    for name, text in original:
        if is_guarded(name):
            waiting[name] = waiting.get(name, "") + _ended(text)
    kept = [waiting.pop(name, "") if is_guarded(name) else _ended(text) for name, text in current]
    return "".join([*kept, *waiting.values()])


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


def _sections(text: str) -> Pieces:
    pieces = []
    for piece in re.split(r"(?m)^(?=[ \t]*\[\[?[\w\"' .:-]+\]\]?[ \t]*(?:[#;].*)?\r?$)", text):
        header = re.match(r"[ \t]*\[\[?([^\]]+)\]", piece)
        pieces.append((re.sub(r"[\"' ]", "", header[1]) if header else "", piece))
    return pieces


def _npm_lines(text: str) -> Pieces:
    lines = text.splitlines(keepends=True)
    return [(line.partition("=")[0].strip().strip("\"'").replace("_", "-").lower(), line) for line in lines]


def _make_statements(text: str) -> Pieces:
    """A rule goes with its recipe, under the name of its first target."""
    pieces: Pieces = []
    for line in re.findall(r"(?:.*\\\r?\n)*.*\n?", text):
        if pieces and (line.startswith("\t") or not line.strip()):
            pieces[-1] = (pieces[-1][0], pieces[-1][1] + line)
        else:
            statement = MAKE_STATEMENT.match(line.lstrip(" "))
            pieces.append((statement[1] or statement[2] if statement else "", line))
    return pieces


def _guarded_in_make(statements: Pieces, called: Collection[str]) -> set[str]:
    """The targets that are called, those for tests that they lead to, and the variables that steer them.

    What only builds the code, such as a list of objects, is the subject's to change.
    """
    rules = [name for name, text in statements if re.match(r"[^=\n]*:(?![:=])", text) and name[:1].isalnum()]
    waiting = [name for name in rules if name in called] or rules[:1]
    guarded = {*MAKE_SETTINGS}
    while waiting:
        name = waiting.pop()
        if name not in guarded:
            guarded.add(name)
            waiting += (used for each, text in statements if each == name for used in _steering(text))
    return guarded


def _steering(statement: str) -> Iterator[str]:
    yield from (word for word in re.findall(r"[\w-]+", statement) if re.search("test|check", word, re.I))
    yield from re.findall(r"(?m)^\t[@+-]*\$[({](\w+)[)}]", statement)  # a variable that names the program
