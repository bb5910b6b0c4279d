"""Takes apart the command lines of Node's test runners."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from apps.environments.recipe import RunnerName

# The options that take the next word as their value. Every other bare word names tests.
WITH_VALUE: dict[RunnerName, str] = {
    "jest": r"-[ctw]|--(config|env|maxWorkers|reporters|rootDir|cacheDirectory|roots|projects|selectProjects"
    r"|outputFile|test(Environment|Match|Regex|Timeout|NamePattern|PathIgnorePatterns)"
    r"|coverage\w+|setupFiles\w*)",
    "vitest": r"-[crt]|--(config|root|dir|environment|project|mode|pool|reporter|outputFile|exclude"
    r"|testTimeout)",
    "mocha": r"-[rRtsugfOnj]|--(require|import|loader|reporter|reporter-options?|timeout|slow|ui|grep"
    r"|fgrep|file|config|opts|extension|ignore|exclude|globals?|compilers|retries|node-option|jobs|package)",
    "node": r"-[rC]|--(require|import|(experimental-)?loader|conditions|env-file|tsconfig"
    r"|test-(reporter|reporter-destination|name-pattern|skip-pattern|concurrency|timeout|coverage-\w+))",
}
REPORTING = re.compile(
    r"-[RO]|-b|--(bail|watch(All)?|ui|json|typecheck|update(Snapshot)?|outputFile|reporters?|reporter-options?"
    r"|(collectC|c)overage[\w.]*|test-reporter(-destination)?|experimental-test-coverage|test-coverage-\w+)"
)
# Vitest refuses an option that is given twice.
ALWAYS_ADDED = re.compile(r"--(run|passWithNoTests|forceExit|(no-)?watchman|cacheDirectory)")


def runner_in(words: Sequence[str]) -> tuple[RunnerName, int] | None:
    """The runner that a command starts, and the position of its program."""
    for position, word in enumerate(words):
        program = re.sub(r"\.[cm]?js$", "", posixpath.basename(word))
        if program == "jest":
            return "jest", position
        if program == "vitest":
            return "vitest", position
        if program in ("mocha", "_mocha", "ts-mocha"):
            return "mocha", position
        if program in ("node", "tsx") and "--test" in words[position:]:
            return "node", position
    return None


def without_reporting(runner: RunnerName, arguments: Sequence[str]) -> list[str]:
    kept = []
    for group in _groups(runner, arguments):
        option = group[0].partition("=")[0]
        is_interface = runner == "mocha" and option == "--ui"  # to Vitest, that is a web page
        is_mode = runner == "vitest" and option in ("watch", "dev", "typecheck")
        if is_interface or not (REPORTING.fullmatch(option) or is_mode or option == "--"):
            kept += group
    return kept


def split_command(runner: RunnerName, command: Sequence[str]) -> tuple[list[str], list[str]]:
    """The program with its options, and the words that name tests. An unknown program is left whole."""
    found = runner_in(command)
    if found is None:
        # npm hands arguments to a script only after this sign.
        return [*command, *(["--"] if command[0] == "npm" and "--" not in command else [])], []
    start, tests = list(command[: found[1] + 1]), []
    for group in _groups(runner, without_reporting(runner, command[found[1] + 1 :])):
        if ALWAYS_ADDED.fullmatch(group[0].partition("=")[0]):
            continue
        if group[0].startswith("-") or (runner == "vitest" and group[0] == "run"):
            start += group
        else:
            tests += group
    return start, tests


def _groups(runner: RunnerName, arguments: Sequence[str]) -> Iterator[list[str]]:
    """Each option with its value, and each other word alone."""
    waiting = list(arguments)
    while waiting:
        size = 2 if re.fullmatch(WITH_VALUE[runner], waiting[0]) else 1
        yield waiting[:size]
        del waiting[:size]
