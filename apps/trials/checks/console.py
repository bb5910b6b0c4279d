"""How many tests passed, failed and were skipped, read from what the common runners print.

A check is any command, such as `make test`, so Overgraft cannot ask its runner for a report.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
LONGEST_LINE = 2000  # characters that are read, so that no output makes a pattern slow
COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
COUNT = re.compile(r"(\d{1,9}) ([a-z]+)")
PYTEST_COUNT = r"\d+ (?:(?:subtests? )?(?:x?passed|x?failed|skipped)|deselected|warnings?|errors?|rerun)"
PYTEST_SUMMARY = rf"^(?:=+ )?((?:{PYTEST_COUNT}, ){{0,9}}{PYTEST_COUNT}|no tests ran) in [\d.]+s"
PYTEST_STATUS = "(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)"
UNITTEST_NAME = r"(\w+) \(([\w.]+)\)"
MEANINGS = {
    **dict.fromkeys(("passed", "passing", "pass", "ok", "xpass", "xpassed"), PASSED),
    **dict.fromkeys(("failed", "failing", "fail", "error", "errors", "cancelled"), FAILED),
    **dict.fromkeys(
        ("skipped", "skip", "pending", "todo", "ignored", "xfail", "xfailed", "expected"), SKIPPED
    ),
}


@dataclass
class Tally:
    counts: dict[str, int] = field(default_factory=lambda: {PASSED: 0, FAILED: 0, SKIPPED: 0})
    tests: dict[str, str] = field(default_factory=dict)  # the status of each test that the runner named
    outputs: dict[str, str] = field(default_factory=dict)  # why a test failed, where that is known
    unloaded: int = 0  # test files that did not import or compile, which are not among the counts
    unfinished: int = 0  # runs that began and gave no result
    whole_files: list[str] = field(default_factory=list)  # those that node:test passed without a test

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def has_failures(self) -> bool:
        return bool(self.counts[FAILED] or self.unloaded)

    @property
    def names_every_test(self) -> bool:
        return len(self.tests) == self.total

    def count(self, summary: str) -> None:
        """Takes in a text such as "1 failed, 2 passed"."""
        for number, word in COUNT.findall(summary):
            if word in MEANINGS:
                self.counts[MEANINGS[word]] += int(number)

    def add(self, other: "Tally") -> None:
        for status, number in other.counts.items():
            self.counts[status] += number
        self.tests |= other.tests
        self.outputs |= other.outputs
        self.unloaded += other.unloaded
        self.unfinished += other.unfinished
        self.whole_files += other.whole_files


def read_console(log: str) -> Tally | None:
    """The sum of every runner's results in the log, or None if no runner reported any."""
    text = "\n".join(line[:LONGEST_LINE] for line in COLOUR.sub("", log).replace("\r\n", "\n").split("\n"))
    tallies = [tally for reader in READERS for tally in reader(text)]
    if not tallies:
        return None
    total = Tally()
    for tally in tallies:
        total.add(tally)
    return total


def _lines(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(pattern, text, re.MULTILINE))


def _runs(ending: str, text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each line that ends a run of tests, after all that this run printed."""
    position = 0
    for line in _lines(ending, text):
        yield text[position : line.start()], line
        position = line.end()


def _sections(heading: str, text: str) -> Iterator[tuple[str, str]]:
    """Each heading's one group, with the text up to the next."""
    pieces = re.split(heading, text, flags=re.MULTILINE)
    return zip(pieces[1::2], pieces[2::2], strict=True)


def _pytest(text: str) -> Iterator[Tally]:
    summaries = _lines(PYTEST_SUMMARY, text)
    tally = Tally()
    for line in _lines(rf"^(\S+::.+?) {PYTEST_STATUS}\b", text):
        tally.tests[line[1]] = MEANINGS[line[2].lower()]
    for line in _lines(rf"^\[gw\d+\] \[[ \d]+%\] {PYTEST_STATUS} (\S.*?) ?$", text):
        tally.tests[line[2]] = MEANINGS[line[1].lower()]
    # A failure's section has the test's name without its file, and with a dot after its class.
    failed = {
        name.partition("::")[2].replace("::", "."): name
        for name, status in tally.tests.items()
        if status == FAILED
    }
    for title, report in _sections(r"^_+ (.+) _+$", text):
        if title in failed:
            tally.outputs[failed[title]] = re.split(r"(?m)^=+ .+ =+$", report)[0].strip()
    for line in summaries:
        tally.count(re.sub(r"\d+ errors?", "", line[1]))
        # An error is a file that did not import, or a fixture that broke. Neither says how many tests exist.
        tally.unloaded += sum(map(int, re.findall(r"(\d{1,9}) errors?", line[1])))
    begun = _lines(r"^=+ test session starts =+$", text)
    tally.unfinished = max(len(begun) - len(summaries), 0)
    if not summaries and tally.tests:  # with -qq it prints none, but its last test says 100%
        tally.counts |= Counter(tally.tests.values())
        tally.unfinished = int("[100%]" not in text)
    if summaries or begun or tally.tests:
        yield tally


def _unittest(text: str) -> Iterator[Tally]:
    for body, ending in _runs(r"^Ran (\d{1,9}) tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)(.*)", text):
        numbers = {name: int(number) for name, number in re.findall(r"(\w[a-z ]*)=(\d{1,9})", ending[2])}
        tally = Tally(tests=_unittest_names(body))
        for title, report in _sections(r"^={70}\n(?:FAIL|ERROR): (.+)$", body):
            if line := re.match(UNITTEST_NAME, title):
                tally.outputs[_unittest_id(line)] = report.strip("-\n")
        tally.unloaded = len(_lines(r"^ERROR: \S+ \(unittest\.loader\._FailedTest", body))
        ran = max(int(ending[1]) - tally.unloaded, 0)
        skipped = numbers.get("skipped", 0) + numbers.get("expected failures", 0)
        failed = max(numbers.get("failures", 0) + numbers.get("errors", 0) - tally.unloaded, 0)
        # Each failed subtest is counted as a failure, and a class whose set-up failed as one that never ran.
        named = Counter(tally.tests.values())[FAILED]
        failed = min(failed, named or failed)
        tally.unloaded += max(failed - ran, 0)
        failed = min(failed, ran)
        # A class that is skipped in its set-up is among the skips, but not among those that ran.
        passed = max(ran - failed - skipped, Counter(tally.tests.values())[PASSED])
        tally.counts = {PASSED: passed, FAILED: failed, SKIPPED: skipped}
        yield tally


def _unittest_names(body: str) -> dict[str, str]:
    """With -v each test has a line. What the test prints may stand between its name and its status."""
    tests = {}
    for line in _lines(rf"^{UNITTEST_NAME}(?:\n.*?)? \.\.\. (skipped|expected failure)?", body):
        tests[_unittest_id(line)] = SKIPPED if line[3] else PASSED
    for line in _lines(rf"^(?:FAIL|ERROR): {UNITTEST_NAME}", body):
        tests[_unittest_id(line)] = FAILED
    return {name: status for name, status in tests.items() if "._FailedTest" not in name}


def _unittest_id(line: re.Match[str]) -> str:
    """Before Python 3.11 the brackets held only the class."""
    method, place = line[1], line[2]
    return place if place.endswith(f".{method}") else f"{place}.{method}"


def _jest_and_vitest(text: str) -> Iterator[Tally]:
    for body, line in _runs(r"^ {0,8}Tests:? {2,}(\d.*(?:total|\(\d+\))|no tests)$", text):
        tally = Tally(tests=_ticked(body))
        tally.count(line[1])
        tally.unloaded = len(_lines(r"● Test suite failed to run|^ FAIL .* \[ .* \]$", body))
        yield tally


def _mocha(text: str) -> Iterator[Tally]:
    for body, ending in _runs(r"^  \d+ passing \(\w+\)(?:\n  \d+ (?:pending|failing))*", text):
        tally = Tally(tests=_ticked(body))
        for line in _lines(r"^ {2,40}(-|\d+\)) (.+)", body):
            tally.tests[line[2]] = SKIPPED if line[1] == "-" else FAILED
        tally.count(ending[0])
        yield tally


def _ticked(text: str) -> dict[str, str]:
    """The tests in a JavaScript runner's list. Vitest lists files there, each with its number of tests."""
    signs = {"✓": PASSED, "✔": PASSED, "✕": FAILED, "✖": FAILED, "\u00d7": FAILED, "○ skipped": SKIPPED}
    return {
        re.sub(r" \(?[\d.]+ ?ms\)?$", "", line[2]): signs[line[1]]
        for line in _lines(rf"^ {{0,40}}({'|'.join(signs)}) (.+)", text)
        if not re.search(r"\(\d+ tests?\b|^failing tests:$", line[2])
    }


def _node_test(text: str) -> Iterator[Tally]:
    for body, ending in _runs(r"^[#\u2139] tests \d+\n(?:[#\u2139] [a-z]+ \d+\n)+", text):
        tally = Tally(tests=_ticked(body))
        for word, number in re.findall(r"([a-z]+) (\d{1,9})", ending[0]):
            tally.count(f"{number} {word}")
        for line in _lines(r"^ {0,40}(not )?ok \d+ - (.+)", body):
            name, _, directive = line[2].partition(" # ")
            tally.tests[name] = SKIPPED if directive else FAILED if line[1] else PASSED
        # A file that reports no test, because it crashed or left early, is itself counted as one.
        for name in [name for name in tally.tests if re.fullmatch(r"\S+\.[cm]?[jt]s", name)]:
            status = tally.tests.pop(name)
            if status == PASSED:
                tally.whole_files.append(name)
            elif tally.counts[status]:
                tally.counts[status] -= 1
                tally.unloaded += 1
        yield tally


def _go(text: str) -> Iterator[Tally]:
    for body, ending in _runs(r"^(ok  |FAIL)\t(\S+)(.*)", text):
        tally = Tally()
        for line in _lines(r"^ {0,40}--- (PASS|FAIL|SKIP): (\S+)", body):
            status = MEANINGS[line[1].lower()]
            tally.tests[f"{ending[2]}::{line[2]}"] = status
            tally.counts[status] += 1
        if ending[1] == "FAIL" and not tally.counts[FAILED]:
            tally.unloaded = 1
        # Without -v a package that passes says nothing of its tests. With it, the last word is PASS.
        if ending[1] != "FAIL" and not _lines(r"^PASS$", body):
            tally.unfinished = 1
        yield tally


def _cargo(text: str) -> Iterator[Tally]:
    begun = _lines(r"^running \d+ tests?$", text)
    results = _lines(r"^test result: \w+\. (.*)", text)
    broken = _lines(r"^error: could not compile ", text)
    if not (begun or broken):
        return
    tally = Tally(unloaded=len(broken), unfinished=max(len(begun) - len(results), 0))
    for line in results:
        tally.count(line[1])
    for line in _lines(r"^test (.+?)(?: \(line \d+\))? \.\.\. (ok|FAILED|ignored)", text):
        tally.tests[line[1]] = MEANINGS[line[2].lower()]
    yield tally


READERS: tuple[Callable[[str], Iterator[Tally]], ...] = (
    _pytest,
    _unittest,
    _jest_and_vitest,
    _mocha,
    _node_test,
    _go,
    _cargo,
)
