"""A pytest plugin that writes a line for each test. It runs in the project's own Python and pytest."""

import json
import os

# Taken away, so that xdist's workers and any pytest that a test starts do not write to it too.
REPORT = os.environ.pop("OVERGRAFT_REPORT", None)
# Tests may patch `open` and `json`, or fake the file system.
report_file = open(REPORT, "a", encoding="utf-8", buffering=1) if REPORT else None  # noqa: PTH123, SIM115
encode = json.JSONEncoder().encode
phases = {}


def write(**record):
    if report_file:
        report_file.write(encode(record) + "\n")


def pytest_collectreport(report):
    if report.failed:
        write(file=report.nodeid.partition("::")[0], status="broken", output=str(report.longrepr))


def pytest_runtest_logreport(report):
    phases.setdefault(report.nodeid, []).append(report)
    if report.when not in ("teardown", "???"):  # the second is what xdist says when a worker crashes
        return
    reports = phases.pop(report.nodeid)
    failures = [str(each.longrepr) for each in reports if each.failed]
    if failures:
        status = "failed"
    elif any(each.when == "call" and each.passed for each in reports):
        status = "passed"
    else:
        status = "skipped"
    printed = [f"--- {title}\n{text}" for title, text in report.sections]
    file, _, name = report.nodeid.partition("::")
    write(file=file, name=name, status=status, output="\n".join(failures + printed))


def pytest_sessionfinish(exitstatus):
    # The others mean an interruption, an internal error or a wrong command line.
    if exitstatus in (0, 1, 5):
        write(end=True)


def pytest_unconfigure():
    if report_file:
        report_file.close()
