from apps.environments.runners.base import Invocation, Report, Runner


def _settings(invocation: Invocation, *import_roots: str) -> dict[str, str]:
    return {
        "OVERGRAFT_REPORT": str(invocation.report_file),
        "PYTHONPATH": ":".join([str(invocation.scratch), *import_roots]),
        "PYTHONHASHSEED": "0",  # parameters that are drawn from a set would swap their ids
    }


class Pytest(Runner):
    usual_command = ("pytest",)
    suffixes = (".py", ".rst", ".md", ".txt", ".yml", ".yaml")  # plugins find tests in the others

    def run(self, invocation: Invocation) -> Report:
        invocation.reporter("overgraft_pytest.py")
        options = [
            *("-p", "overgraft_pytest", "-p", "no:randomly", "-o", f"cache_dir={invocation.scratch}/cache"),
            *(f"--rootdir={invocation.checkout}", "--continue-on-collection-errors", "--maxfail=0"),
        ]
        command = [*invocation.recipe.command, *options, *invocation.file_arguments]
        invocation.execute(command, _settings(invocation))
        return invocation.read_own_report()


class Unittest(Runner):
    usual_command = ("python", "-m", "unittest")
    suffixes = (".py",)

    def run(self, invocation: Invocation) -> Report:
        invocation.reporter("overgraft_unittest.py", as_name="sitecustomize.py")
        command, roots = list(invocation.recipe.command), []
        if invocation.files and "discover" in command:
            # Discovery takes no files. Its tests may import their neighbours by their bare names.
            start = command.index("discover")
            roots = [word for word in command[start + 1 :] if (invocation.checkout / word).is_dir()]
            del command[start:]
        modules = {_module(file, roots): file for file in invocation.files}
        roots = [str(invocation.checkout / root) for root in roots]
        invocation.execute([*command, *modules], _settings(invocation, *roots))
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
