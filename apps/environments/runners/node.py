import glob
import json
import os
import posixpath

from apps.environments.checkout_files import OWN_FOLDER
from apps.environments.commit_files import strings, table
from apps.environments.results import Status
from apps.environments.runners.base import Invocation, Report, Runner
from apps.environments.runners.node_arguments import split_command

# With CI set, a missing snapshot fails, where it would otherwise be written and pass.
SETTINGS = {"CI": "true", "NO_COLOR": "1"}
STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}


class NodeRunner(Runner):
    suffixes = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")


class Jest(NodeRunner):
    usual_command = ("jest",)

    def run(self, invocation: Invocation) -> Report:
        start, patterns = split_command("jest", invocation.recipe.command)
        options = [
            *("--json", f"--outputFile={invocation.report_file}", "--coverage=false", "--bail=0"),
            f"--cacheDirectory={invocation.checkout / OWN_FOLDER}/jest",
            *("--watchman=false", "--passWithNoTests", "--forceExit"),
        ]
        tests = ["--runTestsByPath", *invocation.file_arguments] if invocation.files else patterns
        invocation.execute([*start, *options, *tests], SETTINGS)
        return _read_jest_report(invocation)


class Vitest(NodeRunner):
    usual_command = ("vitest",)

    def run(self, invocation: Invocation) -> Report:
        start, patterns = split_command("vitest", invocation.recipe.command)
        options = ["--reporter=default", "--reporter=json", f"--outputFile={invocation.report_file}"]
        tests = invocation.file_arguments or patterns
        invocation.execute([*start, *tests, *options, "--run", "--passWithNoTests"], SETTINGS)
        return _read_jest_report(invocation)


class Mocha(NodeRunner):
    usual_command = ("mocha",)

    def run(self, invocation: Invocation) -> Report:
        start, patterns = split_command("mocha", invocation.recipe.command)
        reporter = str(invocation.reporter("mocha.cjs"))
        tests = _as_built(invocation, patterns) or patterns
        settings = {**SETTINGS, "OVERGRAFT_REPORT": str(invocation.report_file)}
        outcome = invocation.execute([*start, "--reporter", reporter, *tests], settings)
        report = invocation.read_own_report()
        report.is_complete |= not invocation.files and "No test files found" in outcome.stderr
        return report


class NodeTest(NodeRunner):
    usual_command = ("node", "--test")

    def run(self, invocation: Invocation) -> Report:
        start, patterns = split_command("node", invocation.recipe.command)
        options = [
            *("--test-reporter=spec", "--test-reporter-destination=stdout"),
            f"--test-reporter={invocation.reporter('node_test.mjs').as_uri()}",
            f"--test-reporter-destination={invocation.report_file}",
        ]
        # A script has a shell to expand its patterns. Node itself does that only from version 21.
        tests = _as_built(invocation, patterns) or _expanded(invocation, patterns) or patterns
        invocation.execute([*start, *options, *tests], SETTINGS)
        return invocation.read_own_report()


def _expanded(invocation: Invocation, patterns: list[str]) -> list[str]:
    root = invocation.checkout
    found = (glob.glob(pattern, root_dir=root, recursive=True) for pattern in patterns)  # noqa: PTH207
    return sorted(
        {posixpath.normpath(path) for paths in found for path in paths if "node_modules" not in path}
    )


def _as_built(invocation: Invocation, patterns: list[str]) -> list[str]:
    """A project may compile its tests and run the results, which have the same names in another folder."""
    if not invocation.recipe.build:
        return invocation.file_arguments
    usual = _expanded(invocation, [*patterns, *(f"{pattern}/**/*js" for pattern in patterns)])
    chosen = []
    for file in invocation.file_arguments:
        stem = posixpath.splitext(posixpath.basename(file))[0]
        built = [path for path in usual if posixpath.splitext(posixpath.basename(path))[0] == stem]
        chosen += [file] if file in usual or not built else built
    return chosen


def _read_jest_report(invocation: Invocation) -> Report:
    """Vitest writes the same format."""
    try:
        files = json.loads(invocation.read(invocation.report_file))["testResults"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return Report()
    report = Report(is_complete=True)
    for entry in map(table, files if isinstance(files, list) else ()):
        file = os.path.relpath(str(entry.get("name") or "."), invocation.checkout)
        tests = [table(test) for test in entry.get("assertionResults") or ()]
        for test in tests:
            name = " > ".join(filter(None, [*strings(test.get("ancestorTitles")), str(test.get("title"))]))
            status = STATUSES.get(str(test.get("status")), "skipped")
            report.add(file, name, status, "\n".join(strings(test.get("failureMessages"))))
        if entry.get("status") == "failed" and not any(test.get("status") == "failed" for test in tests):
            report.broken[file] = str(entry.get("message"))
    return report
