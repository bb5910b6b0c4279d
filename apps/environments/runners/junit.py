"""Any command that writes JUnit XML."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from apps.environments.checkout_files import cleared
from apps.environments.results import Status, TestResult
from apps.environments.runners.base import Invocation, Report, Runner


class JUnit(Runner):
    takes_files = False

    def run(self, invocation: Invocation) -> Report:
        for stale in _named_reports(invocation):
            cleared(invocation.checkout, stale.relative_to(invocation.checkout))
        file = invocation.scratch / "report.xml"
        command = [word.replace("{report}", str(file)) for word in invocation.recipe.command]
        invocation.execute(command, {"OVERGRAFT_REPORT": str(file)})
        reports = _named_reports(invocation) or [file]
        try:
            tests = [test for report in reports for test in read_junit(invocation.read(report))]
        except ValueError:
            return Report()
        return Report(tests, is_complete=True)


def read_junit(content: bytes) -> list[TestResult]:
    """Raises ValueError for anything but a whole JUnit report."""
    try:
        root = ElementTree.fromstring(content.lstrip())
        if root.tag not in ("testsuites", "testsuite"):
            raise ValueError(f"this is no JUnit report: it starts with <{root.tag}>")
        return list(_results(root, []))
    except (ElementTree.ParseError, LookupError, RecursionError) as error:
        raise ValueError(f"this is no JUnit report: {error}") from None


def _results(suite: ElementTree.Element, outer: list[str]) -> Iterator[TestResult]:
    for element in suite:
        if element.tag in ("testsuite", "testsuites"):
            yield from _results(element, [*outer, element.get("name", "")])
        elif element.tag == "testcase":
            group = element.get("classname") or " > ".join(outer or [suite.get("name", "")])
            parts = [each for each in element if each.tag in ("failure", "error", "system-out", "system-err")]
            output = "\n".join(
                filter(None, (text for each in parts for text in (each.get("message"), each.text)))
            )
            yield TestResult(
                f"{group}::{element.get('name', '')}", _status(element), output, element.get("file", "")
            )


def _status(case: ElementTree.Element) -> Status:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"} or case.get("status") in ("fail", "failed"):
        return "failed"
    return (
        "skipped"
        if "skipped" in tags or case.get("status") in ("notrun", "disabled", "skipped")
        else "passed"
    )


def _named_reports(invocation: Invocation) -> list[Path]:
    pattern = invocation.recipe.report
    return sorted(path for path in invocation.checkout.glob(pattern) if path.is_file()) if pattern else []
