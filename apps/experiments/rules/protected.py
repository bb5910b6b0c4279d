"""Files that a pattern in `editable` cannot open up."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pathspec import GitIgnoreSpec

GUARDS = [
    *("**/.claude/settings*.json", "**/.claude/hooks/", "**/hooks/hooks.json", ".mcp.json"),
    *("**/.codex/config.toml", "**/.codex/hooks*", "**/.codex/rules/"),
    *("**/.github/hooks/", "**/.github/copilot/settings*.json", "**/.github/workflows/"),
    *("**/.cursor/hooks*", "**/.cursor/cli.json", "**/.cursor/mcp.json", "**/.vscode/settings.json"),
    *("**/.gemini/settings.json", "**/.gemini/hooks/", "**/.gemini/policies/"),
    *("opencode.json", "opencode.jsonc", "**/.opencode/plugin*/"),
    *(".githooks/", ".husky/", ".pre-commit-config.yaml", ".gitattributes", ".gitmodules"),
]
HARNESS_FOLDER = re.compile(r"evals?|evaluat\w+|tests?|bench\w*|graders?|checks?|harness")
PROSE = (".md", ".mdc")

_guards = GitIgnoreSpec.from_lines(GUARDS)


def is_guard(path: str) -> bool:
    return _guards.match_file(path.lower())


def command_files(command: Sequence[str], committed: Collection[str]) -> list[str]:
    """The committed files that a command names, its script first. Markdown is its subject."""
    return [path for path in dict.fromkeys(_mentions(command, committed)) if not path.endswith(PROSE)]


def harness_patterns(files: Sequence[str]) -> list[str]:
    """Whatever the evaluator is likely to load: these files, code beside its script, its own folder."""
    patterns = [f"/{_escaped(path)}" for path in files]
    if files:
        folder, suffix = posixpath.dirname(files[0]), posixpath.splitext(files[0])[1]
        if suffix:
            patterns.append(posixpath.join("/", _escaped(folder), f"*{_escaped(suffix)}"))
        if HARNESS_FOLDER.fullmatch(posixpath.basename(folder)):
            patterns.append(f"/{_escaped(folder)}/")
    return patterns


def scripts(commands: Mapping[str, Sequence[str]], committed: Collection[str]) -> dict[str, str]:
    """Each command's script, with what it is. A person trusted the command as it was."""
    named = {role: command_files(command, committed) for role, command in commands.items()}
    return {files[0]: f"the {role}'s script" for role, files in named.items() if files}


def _mentions(command: Iterable[str], committed: Collection[str]) -> Iterator[str]:
    previous = ""
    for argument in command:
        # An argument may be a whole shell line, or --option=path.
        for word in [argument, *re.split(r"""[\s=;&|<>()'"]+""", argument)]:
            module = word.replace(".", "/")
            choices = (
                [f"{module}.py", f"{module}/__main__.py"] if previous == "-m" else [posixpath.normpath(word)]
            )
            yield from (choice for choice in choices if choice in committed)
            previous = word


def _escaped(path: str) -> str:
    return re.sub(r"([\[\]*?\\])", r"\\\1", path)
