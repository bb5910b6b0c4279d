"""Tells a check that cannot run from one that fails because the work is not done."""

import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from apps.cases.case import Case
from apps.environments import is_dependency_file, kind_of
from apps.trials.checkouts.pool import Checkout
from apps.trials.checks.command import CheckCommand, CheckRun
from apps.trials.workspace import Workspace

NOT_STARTED = (126, 127)
LOOK_SECONDS = 120
LOOK_FOR = 'for name; do command -v "$name" >/dev/null || echo "$name"; done'
INSTALL = "Install it, have `setup` install it, or list its folder in `mounts`."
INSTALLED = ("/", ".venv/", "venv/", "node_modules/")
NOT_FOUND = re.compile(r"(?m)([^\s:]{1,200}): (?:(?:command )?not found|No such file or directory)$")
PYTHON_MODULE = re.compile(r"No module named '?([\w.]+)")
NODE_PACKAGE = re.compile(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)")
PYTHON_FRAME = re.compile(r'(?m)^ *File "([^"\n]+)", line \d+|^([\w./-]+\.py):\d+: ')
PYTHON_TOOLS = ("pytest", "_pytest", "pluggy", "coverage", "tox", "nox", "mypy", "ruff", "flake8", "pylint")
DOWNLOAD = re.compile(
    r"npm (?:error|ERR!) (?:code (?:ENOTFOUND|EAI_AGAIN|ENOTCACHED)|network)"
    r"|error: [Ff]ailed to (?:get|fetch|download) |(?m:^go: .*dial tcp|\.go:\d+:\d+: .*dial tcp)"
    r"|Could not (?:resolve dependencies|transfer artifact)"
)
HIDDEN_FOLDERS = {"evals", "graders", "hidden"}
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "SKILL.md", "copilot-instructions.md")
PROJECT_HOME = r"(?:((?:[^/]+/){0,2}(?:src|lib|python))/)?"


def absent_programs(workspace: Workspace, checkout: Checkout, names: Sequence[str]) -> list[str]:
    """Those that the sandbox lacks. A missing ./program may be one that the subject has to write."""
    names = [name for name in names if _is_installed_program(name)]
    if not names:
        return []
    call = workspace.call(["sh", "-c", LOOK_FOR, "sh", *names], checkout, LOOK_SECONDS)
    outcome = workspace.sandbox.run(replace(call, programs=[*call.programs, *names]), workspace.watcher.check)
    return [name for name in outcome.stdout.splitlines() if name in names]


def missing_tool(workspace: Workspace, checkout: Checkout, command: CheckCommand, run: CheckRun) -> str:
    """Completes "The check ...", where no work could have made it pass. Otherwise it is empty."""
    outcome = run.outcome
    if not outcome.status:
        return ""
    absent = (
        absent_programs(workspace, checkout, command.certain_programs)
        if outcome.status in NOT_STARTED
        else []
    )
    if not run.tally:
        named = [name for name in NOT_FOUND.findall(outcome.log) if name in command.programs]
        absent += filter(_is_installed_program, named)
    if absent:
        return lacks_program(absent[0])
    for name in PYTHON_MODULE.findall(outcome.log):
        if name in PYTHON_TOOLS and name in command.called and not run.tally:
            return f"cannot run: Python in the sandbox has no module {name}. {INSTALL}"
    return ""


def lacks_program(name: str) -> str:
    return f"cannot run: the sandbox has no program `{name}`. {INSTALL}"


def missing_import(command: CheckCommand, run: CheckRun, checkout: Checkout, task: str) -> str:
    """As `missing_tool`, for the untouched checkout only. After the work, an import may be the subject's."""
    log = run.outcome.log
    if not run.outcome.status:
        return ""
    for name, importer in _missing_modules(log, str(checkout.root)):
        source = re.compile(rf"{PROJECT_HOME}{name}(?:\.py|/.*\.py)")
        homes = filter(None, map(source.fullmatch, sorted(command.committed)))
        # A case that starts from an old commit may be about writing what is there today.
        if home := next((each for each in homes if (checkout.root / each[0]).exists()), None):
            if not (is_named(name, task) and "import" in task.lower()):
                return (
                    f"cannot import the project: Python does not find `{name}`, which is in {home[0]}. "
                    "Have `setup` install the project, or put "
                    f"`PYTHONPATH={home[1] or '.'}` before the command."
                )
        elif name in PYTHON_TOOLS or (
            not is_named(name, task) and (_is_project_code(importer, command) or _declares(command, name))
        ):
            return lacks_dependency(name)
    for name in NODE_PACKAGE.findall(log):
        if name.lower() not in task.lower() and _declares(command, f'"{name}"'):
            return lacks_dependency(name)
    if DOWNLOAD.search(log):
        return "cannot download what it needs, since a check has no network. Have `setup` download it."
    return ""


def graders_imports(command: CheckCommand, run: CheckRun, checkout: Checkout) -> list[str]:
    """The modules that a grader did not find. The subject cannot see it, so it has to be told of them."""
    log = run.outcome.log if run.outcome.status else ""
    modules = [name for name, path in _missing_modules(log, str(checkout.root)) if is_grader(path, command)]
    graders = [command.read(path) for path in command.harness.scripts if is_grader(path, command)]
    return modules + [
        name
        for name in NODE_PACKAGE.findall(log)
        if any(re.search(rf"[\"']{re.escape(name)}[\"'/]", text) for text in graders)
    ]


def is_grader(path: str, command: CheckCommand) -> bool:
    is_hidden = bool(HIDDEN_FOLDERS.intersection(path.split("/")[:-1]))
    return path in command.committed and (
        is_hidden or (path in command.harness.scripts and not kind_of(path))
    )


def is_named(name: str, text: str) -> bool:
    spelled = re.escape(name).replace("_", "[-_ ]")
    return bool(re.search(rf"(?i)(?<![\w-]){spelled}(?![\w-])", text))


def all_it_is_told(cases: Sequence[Case], command: CheckCommand) -> str:
    """The texts from which the subject may learn what to call its work."""
    paths = {path for path in command.committed if posixpath.basename(path) in INSTRUCTIONS}
    paths.update(path for case in cases for path in case.implied.get("sources", {}).values())
    texts = [text or "" for case in cases for text in (case.input, *case.files.values())]
    return "\n".join([*texts, *map(command.read, paths)])


def _missing_modules(log: str, root: str) -> Iterator[tuple[str, str]]:
    """Each top-level module, with the file that imported it. A package that lacks a part was found."""
    position = 0
    for found in PYTHON_MODULE.finditer(log):
        frames = PYTHON_FRAME.findall(log[position : found.start()])
        position = found.end()
        if "." not in found[1] and found[1] not in sys.stdlib_module_names:
            yield found[1], "".join(frames[-1]).removeprefix(f"{root}/") if frames else ""


def lacks_dependency(name: str) -> str:
    return (
        f"cannot import the project: `{name}` is not installed in the sandbox. {INSTALL} "
        "If the agent is to write or add it, name it in the case's input."
    )


def _is_project_code(path: str, command: CheckCommand) -> bool:
    return path in command.committed and not kind_of(path) and not is_grader(path, command)


def _declares(command: CheckCommand, name: str) -> bool:
    """A distribution may differ from its module by a prefix, as PyYAML and python-dateutil do."""
    spelled = re.escape(name).replace("_", "[-_]")
    pattern = re.compile(rf"(?im)(?<!name = )(?:^|[\"' ])(?:py|python-)?{spelled}(?:$|[\"':\[;]| *[<>=~!])")
    manifests = [path for path in command.committed if "/" not in path and is_dependency_file(path)]
    return any(pattern.search(command.read(path)) for path in manifests)


def _is_installed_program(name: str) -> bool:
    is_plain = bool(re.fullmatch(r"\w[\w.+-]*", name)) and not name.isdigit()
    return is_plain or posixpath.normpath(name).startswith(INSTALLED)
