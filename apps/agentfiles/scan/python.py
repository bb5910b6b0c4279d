"""Rules about what a Python script calls. Text that it only prints or compares is not a command."""

import ast
import re
from collections.abc import Iterator

from apps.agentfiles.scan import commands
from apps.agentfiles.scan.downloads import RUNS
from apps.agentfiles.scan.findings import ScanFinding, Severity
from apps.agentfiles.scan.statements import plain
from apps.agentfiles.scan.syntax import NETWORK, Value, Values, opens_file

PROCESS = re.compile(
    r"subprocess\.(?:run|call|check_|Popen|get)|os\.(?:system|popen|exec|spawn)|asyncio\.create_subprocess"
)
ALWAYS_SHELL = ("os.system", "os.popen", "subprocess.getoutput", "asyncio.create_subprocess_shell")
EVALUATORS = ("eval", "exec", "pickle.loads", "pickle.load")
INTERPRETER = re.compile(rf"^(?:{commands.SHELL}|python3?|node) ")
EVERYTHING = re.compile(commands.EVERYTHING)
STARTS_ITSELF = re.compile(f"{commands.STARTUP_FILE}|{commands.AUTOSTART}")
COPIERS = ("shutil.copy", "shutil.make_archive")

Verdict = tuple[str, Severity, str]


def scan_python(tree: ast.Module, path: str) -> Iterator[ScanFinding]:
    values = Values(tree)
    downloads: set[str] = set()
    for call in values.calls:
        arguments = [values[argument] for argument in call.args]
        options = {option.arg or "": option.value for option in call.keywords}
        given = [*arguments, *(values[option] for option in options.values())]
        switches = {key: node.value for key, node in options.items() if isinstance(node, ast.Constant)}
        body = [values[options[key]] for key in ("data", "json", "content", "params") if key in options]
        function = values[call.func]
        if function.name == "urllib.request.urlretrieve" and len(given) > 1 and given[1].text != "_":
            downloads.add(given[1].text.removeprefix("./"))
        elif PROCESS.match(function.name) and given and _program(given[0].text) in downloads:
            yield ScanFinding(RUNS.name, RUNS.severity, path, call.lineno, RUNS.message, call.end_lineno or 0)
        for rule, severity, message in (
            *_running(function.name, given[0] if given else Value(), shell=bool(switches.get("shell"))),
            *_network(function.name, given, body, verifies=switches.get("verify") is not False),
            *_files(function, given),
        ):
            yield ScanFinding(rule, severity, path, call.lineno, message, call.end_lineno or 0)


def _program(command: str) -> str:
    return INTERPRETER.sub("", command).partition(" ")[0].removeprefix("./")


def _running(name: str, program: Value, *, shell: bool) -> Iterator[Verdict]:
    starts_process = bool(PROCESS.match(name))
    if not starts_process and name not in EVALUATORS:
        return
    if starts_process:
        command = plain(program.text)
        yield from ((r.name, r.severity, r.message) for r in commands.RULES if any(r.matches(command)))
    interprets = not starts_process or shell or name in ALWAYS_SHELL
    # In `git checkout {branch}` the value is an argument, wherever it came from.
    is_whole_program = program.text.startswith("_") if interprets else program.text.endswith(" -c _")
    if is_whole_program and "network" in program.origins:
        yield "remote_code.evaluate", "high", "Runs whatever a server sends."
    elif is_whole_program and "decoded" in program.origins and not name.startswith("pickle."):
        yield "obfuscation.decoded", "high", "Decodes text and runs it, so what runs cannot be read here."
    elif not starts_process:
        yield "code.evaluate", "medium", f"Runs code that is only known when the script runs ({name})."
    elif interprets:
        yield "code.shell", "low", "Runs a command through a shell."
    else:
        yield "code.process", "info", "Starts another program."


def _network(name: str, given: list[Value], body: list[Value], *, verifies: bool) -> Iterator[Verdict]:
    if not NETWORK.match(name):
        return
    addresses = [value for value in given[:1] if "://" in value.text]
    if any("secret" in value.origins for value in given):
        yield "data_exfiltration.upload", "high", "Sends secrets or the environment to another machine."
    elif any("token" in value.origins for value in body + addresses):  # a header is how a client signs in
        yield "data_exfiltration.token", "medium", "Sends a key from the environment in an address or a body."
    elif given:
        yield "code.network", "info", "Uses the network."
    if not verifies:
        yield "disabled_safeguards.check", "medium", "Skips the check of the server's certificate."


def _files(function: Value, given: list[Value]) -> Iterator[Verdict]:
    name, texts = function.name, [value.text.lower() for value in given]
    first = given[0] if given else Value()
    place = first if name in ("open", "io.open", "os.open") or name.startswith("shutil.") else function
    writes = name.endswith((".write_text", ".write_bytes")) or (
        opens_file(name) and any(re.fullmatch(r"[wax][bt+]{0,2}", text) for text in texts)
    )
    if writes and STARTS_ITSELF.search(place.text.lower()):
        yield "persistence.autostart", "high", "Writes a file that acts at every later start or login."
    elif writes and "/etc/sudoers" in place.text:
        yield "privilege_escalation.root", "high", "Gains or hands out lasting administrator rights."
    elif not writes and "store" in place.origins and (opens_file(name) or name.startswith(COPIERS)):
        yield "credential_access.store", "high", "Reads a file that holds keys or passwords."
    if name == "shutil.rmtree" and EVERYTHING.fullmatch(place.text.lower()):
        yield "destructive_command.wipe", "high", "Erases a home folder or a system folder."
    if name in ("os.setuid", "os.seteuid"):
        yield "privilege_escalation.sudo", "medium", "Changes the user that the script runs as."
    if name == "ssl._create_unverified_context":
        yield "disabled_safeguards.check", "medium", "Skips the check of the server's certificate."
