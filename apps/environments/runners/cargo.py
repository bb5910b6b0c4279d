"""Compiles the test targets, and runs each one that compiles with libtest's JSON output."""

import json
import os
import re
from collections.abc import Sequence

from apps.environments.commit_files import strings, table
from apps.environments.results import Status
from apps.environments.runners.base import Invocation, Report, Runner, json_lines

STATUSES: dict[str, Status] = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
# Starts each test program, after naming it. On stable Rust, the variable unlocks libtest's JSON.
STARTER = """printf '\\n{"program": "%s"}\\n' "${0##*/}"
RUSTC_BOOTSTRAP=1 exec "$0" "$@" -Z unstable-options --format json"""


class Cargo(Runner):
    usual_command = ("cargo", "test")
    suffixes = (".rs",)

    def run(self, invocation: Invocation) -> Report:
        command = list(invocation.recipe.command)
        end = command.index("--") if "--" in command else len(command)
        command, for_tests = command[:end], command[end:]
        report, files, selectors = self._compile(invocation, command)
        starter = f"target.'cfg(all())'.runner = {json.dumps(['sh', '-c', STARTER])}"
        for selector in selectors:
            outcome = invocation.execute(
                [*command, *selector, "--no-fail-fast", "--config", starter, *for_tests], {}
            )
            _read_events(outcome.stdout, outcome.stderr, files, report)
        return report

    def readable(self, log: str) -> str:
        lines = []
        for line in log.split("\n"):
            event = next(json_lines(line), None)
            if event is None:
                lines.append(line)
            elif event.get("type") == "test" and event.get("event") != "started":
                lines.append(
                    f"test {event.get('name')} ... {event.get('event')}\n{event.get('stdout', '')}".strip()
                )
            elif "message" in event:
                lines.append(str(table(event, "message").get("rendered")))
        return "\n".join(lines)

    def _compile(
        self, invocation: Invocation, command: list[str]
    ) -> tuple[Report, dict[str, str], list[Sequence[str]]]:
        """What does not compile, the source file of each test program, and the options that run those."""
        names = [re.fullmatch(r"(?:.*/)?tests/([\w-]+)\.rs", file) for file in invocation.files]
        chosen = [word for name in names if name for word in ("--test", name[1])]
        # Unlike `cargo test`, `cargo build` can go on after an error.
        building = ["build" if word == "test" else word for word in command]
        building += [
            "--keep-going",
            "--message-format=json",
            *([] if "--release" in command else ["--profile=test"]),
        ]
        outcome = invocation.execute([*building, *(chosen if names and all(names) else ["--tests"])], {})
        if "no test target named" in outcome.stderr:  # the file is a module of another target
            outcome = invocation.execute([*building, "--tests"], {})
        report, files, selectors = Report(), {}, set[tuple[str, ...]]()
        for event in json_lines(outcome.stdout):
            target, message = table(event, "target"), table(event, "message")
            file = os.path.relpath(str(target.get("src_path", ".")), invocation.checkout)
            report.is_complete |= event.get("reason") == "build-finished"
            if message.get("level") == "error":
                report.broken[file] = report.broken.get(file, "") + str(message.get("rendered"))
            elif event.get("executable") and table(event, "profile").get("test"):
                files[str(event["executable"]).rpartition("/")[2]] = file
                kind = "".join(strings(target.get("kind"))[:1])
                is_named = kind in ("test", "bin", "example", "bench")
                selectors.add((f"--{kind}", str(target.get("name"))) if is_named else ("--lib",))
        report.is_complete &= not outcome.status or bool(report.broken)
        return report, files, [*sorted(selectors)]


def _read_events(stdout: str, stderr: str, files: dict[str, str], report: Report) -> None:
    file, running = "", set()
    for event in json_lines(stdout):
        name = str(event.get("name"))
        if "program" in event:
            file = files.get(str(event["program"]), "")
        elif event.get("type") == "test" and event.get("event") == "started":
            running.add((file, name))
        elif event.get("type") == "test" and event.get("event") in STATUSES:
            running.discard((file, name))
            report.add(file, name, STATUSES[event["event"]], str(event.get("stdout", "")))
    for file, name in sorted(running):  # the program died under them
        report.add(file, name, "failed", stderr)
