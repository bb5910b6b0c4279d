"""Makes unittest write a line for each test. The project's own Python loads it as it starts."""

import os


def report_to(path):
    import json
    import sys
    import unittest

    # Tests may patch these, or change the working directory.
    append, encode, root = open, json.JSONEncoder().encode, os.getcwd()  # noqa: PTH109
    start, stop = unittest.TestResult.startTest, unittest.TestResult.stopTest
    run = unittest.TextTestRunner.run
    runners, marks = [], {}

    def write(**record):
        with append(path, "a", encoding="utf-8") as file:
            file.write(encode(record) + "\n")

    def lists(result):
        return (
            result.errors,
            result.failures,
            result.unexpectedSuccesses,
            result.skipped,
            result.expectedFailures,
        )

    def is_outermost(result):
        """A test may run tests of its own, to look at their result."""
        return len(runners) == 1 and isinstance(result, unittest.TextTestResult)

    def start_test(result, test):
        marks[id(test)] = [len(each) for each in lists(result)]
        start(result, test)

    def stop_test(result, test):
        stop(result, test)
        before = marks.pop(id(test), None)
        if not is_outermost(result) or before is None:
            return
        errors, failures, surprises, skips, expected = (
            each[before[index] :] for index, each in enumerate(lists(result))
        )
        output = "\n".join(text for _, text in errors + failures)
        if type(test).__name__ == "_FailedTest":
            write(file=test._testMethodName, status="broken", output=output)
            return
        is_skipped = expected or any(skipped is test for skipped, _ in skips)
        status = "failed" if errors or failures or surprises else "skipped" if is_skipped else "passed"
        module = type(test).__module__
        file = os.path.relpath(getattr(sys.modules.get(module), "__file__", None) or module, root)
        name = test.id()
        if name.startswith(module + "."):
            name = name[len(module) + 1 :].replace(".", "::", 1)
        write(file="doctest" if module == "doctest" else file, name=name, status=status, output=output)

    def run_tests(runner, tests):
        runners.append(runner)
        try:
            result = run(runner, tests)
        finally:
            runners.pop()
        if not runners:
            # A failure of setUpClass or setUpModule belongs to no test, and those tests never start.
            for holder, text in result.errors:
                if type(holder).__name__ == "_ErrorHolder":
                    module = holder.id().partition("(")[2].rstrip(")")
                    module = module if module in sys.modules else module.rpartition(".")[0]
                    write(file=module, status="broken", output=text)
            write(end=True)
        return result

    unittest.TestResult.startTest, unittest.TestResult.stopTest = start_test, stop_test
    unittest.TextTestRunner.run = run_tests


# Taken away, so that a Python that a test starts does not write to it too.
if "OVERGRAFT_REPORT" in os.environ:
    report_to(os.environ.pop("OVERGRAFT_REPORT"))
