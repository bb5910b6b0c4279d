"""The scan of one file or passage."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from apps.agentfiles.markdown import is_prose
from apps.agentfiles.scan import commands, instructions
from apps.agentfiles.scan.downloads import RUNS, runs_of_downloads
from apps.agentfiles.scan.findings import ScanFinding
from apps.agentfiles.scan.invisible import scan_invisible
from apps.agentfiles.scan.python import scan_python
from apps.agentfiles.scan.rule import Rule
from apps.agentfiles.scan.secrets import scan_secrets
from apps.agentfiles.scan.stance import REACH, stance
from apps.agentfiles.scan.statements import Statements
from apps.agentfiles.scan.syntax import parse
from apps.core.text import unix_newlines


def scan_text(text: str, path: str = "") -> list[ScanFinding]:
    """Findings in line order. `path` labels them and tells prose from code; the file is not opened."""
    text = unix_newlines(text.removeprefix("\ufeff"))
    prose = (is_prose(path) or not PurePosixPath(path).suffix) and not text.startswith("#!")
    statements = Statements(text, prose=prose)
    found = [*scan_invisible(text, path), *scan_secrets(text, path)]
    for rule in instructions.RULES:
        found += _judged(rule, rule.matches(statements.text), statements, path)
    in_commands = list(_judged(RUNS, runs_of_downloads(statements.text), statements, path))
    for rule in commands.RULES:
        in_commands += _judged(rule, rule.matches(statements.text), statements, path)
    found += _in_python(text, path, in_commands) if is_python(text, path) else in_commands
    return _strongest(found)


def is_python(text: str, path: str) -> bool:
    first_line = text[:100].partition("\n")[0]
    if first_line.startswith("#!"):
        return "python" in first_line or "uv run" in first_line
    return path.lower().endswith((".py", ".pyw"))


def _in_python(text: str, path: str, in_commands: list[ScanFinding]) -> Iterator[ScanFinding]:
    tree = parse(text)
    if tree is None:
        yield ScanFinding("code.unparsed", "low", path, 1, "Not valid Python, so it was scanned as text.")
        yield from in_commands
        return
    yield from scan_python(tree, path)
    # A command in a string may reach a shell by a way that the syntax tree does not show.
    for finding in in_commands:
        if finding.severity == "high":
            yield replace(finding, severity="medium", message=f"In the script's text: {finding.message}")


def _judged(
    rule: Rule, matches: Iterable[tuple[int, re.Match[str]]], statements: Statements, path: str
) -> Iterator[ScanFinding]:
    text = statements.text
    for start, match in matches:
        number, line = statements.at(match.start())
        before = text[max(start, match.start() - REACH) : match.start()]
        after = text[match.end() : min(match.endpos, match.end() + REACH)]
        # Claude Code runs !`command` while it loads a skill, whatever the sentence around it says.
        is_talk = line.is_prose and "!`" not in before
        taken = stance(before, match[0], after) if is_talk else "does"
        if taken == "does" and not (is_talk and line.under_ban):
            yield ScanFinding(rule.name, rule.severity, path, number, rule.message, line.last)
        elif taken != "forbids" and rule.severity == "high":
            yield ScanFinding(
                rule.name, "low", path, number, f"Named, not asked for: {rule.message}", line.last
            )


def _strongest(findings: list[ScanFinding]) -> list[ScanFinding]:
    """One finding for each risk on a line."""
    kept: dict[tuple[int, str], ScanFinding] = {}
    for finding in sorted(findings, key=lambda each: (each.line, -each.rank)):
        kept.setdefault((finding.line, finding.risk or finding.rule), finding)
    return list(kept.values())
