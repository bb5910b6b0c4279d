"""Finds the test runner's own command in package.json, where it often stands among linters and wrappers."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from apps.environments.recipe import RunnerName, Words
from apps.environments.runners.node_arguments import runner_in, without_reporting

COMMAND = re.compile(r"""(?:"[^"]*"|'[^']*'|[^"'&|;])+""")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
MANAGERS = ("npm", "pnpm", "yarn", "bun")
SCRIPT_RUNNERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p")
# What may come before the tests without making anything that they need.
CHECKS = re.compile(
    r"lint|prettier|\b(standard|standardx|xo|biome|tsd|attw|jshint|flow|knip|cspell|audit|dprint|oxfmt)\b"
    r"|--noEmit|\b(check|fix|install)\b"
)
MOST_COMMANDS = 200


@dataclass(frozen=True)
class TestScript:
    runner: RunnerName
    command: Words
    before: list[str]  # the lines for a shell that build what it runs


def find_test_script(scripts: Mapping[str, str]) -> TestScript | None:
    others = sorted(
        (name for name in scripts if re.search("test|unit|spec", name)),
        key=lambda name: ("unit" not in name, len(name)),
    )
    for name in ("test", *others):
        before: list[str] = []
        for count, line in enumerate(_commands(scripts, name, ())):
            words = _words(line)
            if found := runner_in(words):
                return TestScript(found[0], _bare_command(words, *found), before)
            if count > MOST_COMMANDS:
                break
            if not CHECKS.search(line):
                before.append(line)
    return None


def _commands(scripts: Mapping[str, str], name: str, callers: tuple[str, ...]) -> Iterator[str]:
    """The simple commands that running the script comes to, in order."""
    if name not in scripts or name in callers or len(callers) > 8:
        return
    yield from _commands(scripts, f"pre{name}", (*callers, name))
    for line in map(str.strip, COMMAND.findall(scripts[name].replace("2>&1", ""))):
        words = _words(line)
        called, arguments = _called_scripts(words, scripts)
        assignments = " ".join(
            _quoted(word)
            for word in words[: words.index("--") if "--" in words else None]
            if ASSIGNMENT.match(word)
        )
        for script in called:
            for inner in _commands(scripts, script, (*callers, name)):
                yield f"{assignments} {inner} {shlex.join(arguments)}".strip()
        if line and not called:
            yield line
    if callers:
        yield from _commands(scripts, f"post{name}", (*callers, name))


def _called_scripts(words: list[str], scripts: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The scripts that a command runs, and the arguments that it hands on."""
    for index, word in enumerate(words):
        rest = words[index + 1 :]
        if word in SCRIPT_RUNNERS:
            return [name for pattern in rest for name in scripts if fnmatchcase(name, pattern)], []
        if word in MANAGERS or (word == "node" and rest[:1] == ["--run"]):
            rest = [
                each for each in rest if each not in ("run", "run-script", "--run", "-s", "--silent", "--")
            ]
            return (rest[:1], rest[1:]) if rest and rest[0] in scripts else ([], [])
    return [], []


def _bare_command(words: list[str], runner: RunnerName, position: int) -> Words:
    """Without the wrappers that measure coverage, and the options that choose a report."""
    wrappers, program = words[:position], words[position]
    assignments = [word for word in wrappers if ASSIGNMENT.match(word) and "$" not in word]
    if "node" in wrappers:  # as in `node --experimental-vm-modules node_modules/jest/bin/jest.js`
        start = [*wrappers[wrappers.index("node") :], program]
    else:
        start = [program if runner == "node" or program.endswith("-mocha") else runner]
    arguments = without_reporting(runner, words[position + 1 :])
    return (*(["env", *assignments] if assignments else []), *start, *arguments)


def _words(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError:
        return []
    redirected = [index for index, word in enumerate(words) if re.match(r"\d?>", word)]
    return words[: redirected[0]] if redirected else words


def _quoted(assignment: str) -> str:
    name, _, value = assignment.partition("=")
    return f"{name}={shlex.quote(value)}"
