import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from apps.environments.checkout_files import cleared
from apps.environments.runners.base import REPORTERS, Invocation, Report, Runner

MOST_FUNCTIONS = 500  # pytest looks each one up by itself, so whole files are then quicker


def _settings(invocation: Invocation) -> dict[str, str]:
    return {
        "OVERGRAFT_REPORT": str(invocation.report_file),
        "PYTHONHASHSEED": "0",  # parameters that are drawn from a set would swap their ids
    }


@contextmanager
def _importable(invocation: Invocation, reporter: str, is_preloaded: bool, roots: list[str]) -> Iterator[str]:
    """Puts the reporter on the venv's path, since a command may set PYTHONPATH itself.

    Gives the module's name, which is new each time, so that no file of the checkout can stand in for it.
    """
    checkout, module = invocation.checkout, f"overgraft_{invocation.scratch.name.replace('-', '_')}"
    shutil.copyfile(REPORTERS / reporter, invocation.scratch / f"{module}.py")
    lines = [str(invocation.scratch), *(str(checkout / root) for root in roots)]
    lines += [f"import {module}"] if is_preloaded else []
    files = [
        site.relative_to(checkout) / f"{module}.pth" for site in checkout.glob(".venv/lib/*/site-packages")
    ]
    for file in files:
        cleared(checkout, file).write_text("\n".join(lines), encoding="utf-8")
    try:
        yield module
    finally:
        for file in files:
            cleared(checkout, file)


class Pytest(Runner):
    usual_command = ("pytest",)
    suffixes = (".py", ".rst", ".md", ".txt", ".yml", ".yaml")  # plugins find tests in the others

    def run(self, invocation: Invocation) -> Report:
        functions = {test.partition("[")[0] for test in invocation.asked if "::" in test}
        chosen = sorted(name for name in functions if name.partition("::")[0] in invocation.file_arguments)
        if all("::" in each for each in invocation.asked) and 0 < len(chosen) <= MOST_FUNCTIONS:
            report = self._run(invocation, chosen)
            if report.is_complete:  # one name that is not there makes pytest refuse them all
                return report
            cleared(invocation.checkout, invocation.report_file.relative_to(invocation.checkout))
        return self._run(invocation, invocation.file_arguments)

    def _run(self, invocation: Invocation, tests: list[str]) -> Report:
        options = [
            *("-p", "no:randomly", "-o", f"cache_dir={invocation.scratch}/cache"),
            *(f"--rootdir={invocation.checkout}", "--continue-on-collection-errors", "--maxfail=0"),
        ]
        with _importable(invocation, "overgraft_pytest.py", is_preloaded=False, roots=[]) as plugin:
            command = [*invocation.recipe.command, "-p", plugin, *options, *tests]
            invocation.execute(command, _settings(invocation))
        return invocation.read_own_report()


class Unittest(Runner):
    usual_command = ("python", "-m", "unittest")
    suffixes = (".py",)

    def run(self, invocation: Invocation) -> Report:
        command, roots = list(invocation.recipe.command), []
        if invocation.files and "discover" in command:
            # Discovery takes no files. Its tests may import their neighbours by their bare names.
            start = command.index("discover")
            roots = [word for word in command[start + 1 :] if (invocation.checkout / word).is_dir()]
            del command[start:]
        modules = [_module(file, roots) for file in invocation.files]
        with _importable(invocation, "overgraft_unittest.py", is_preloaded=True, roots=roots):
            invocation.execute([*command, *modules], _settings(invocation))
        report = invocation.read_own_report()
        if report.broken:
            files = invocation.files or self.all_files(invocation.checkout)
            report.broken = {_file_of(name, list(files)): output for name, output in report.broken.items()}
        return report


def _module(file: str, roots: list[str]) -> str:
    root = next((root for root in roots if file.startswith(f"{root}/")), "")
    return file.removeprefix(f"{root}/").removesuffix(".py").replace("/", ".")


def _file_of(module: str, files: list[str]) -> str:
    """For a module that it cannot import, unittest gives only the end of the name."""
    ending = f"/{module.replace('.', '/')}.py"
    return next((file for file in files if f"/{file}".endswith(ending)), module)
