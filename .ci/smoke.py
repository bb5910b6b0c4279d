"""Uses an installed Overgraft as a newcomer would: smoke.py FOLDER, where FOLDER/venv holds it."""

import json
import re
import signal
import subprocess
import sys
import time
from importlib.metadata import files
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

place = Path(sys.argv[1])
command, project = place / "venv" / "bin" / "overgraft", place / "project"
PROJECT_FILES = {
    "SKILL.md": "# Words\n",
    "score.sh": 'echo "METRIC words=$(wc -w < SKILL.md)"\n',
    "propose.sh": "echo more >> SKILL.md; echo Add a word\n",
    "overgraft.yaml": "editable: [SKILL.md]\nevaluator: {command: [sh, score.sh]}\n"
    "proposer: {command: [sh, propose.sh]}\nbudget: {experiments: 2}\n",
}


def overgraft(*arguments: object) -> dict[str, object]:
    return json.loads(subprocess.check_output([command, *map(str, arguments), "--json"]))


def check_package() -> None:
    top_level = {path.parts[0] for path in files("overgraft") or [] if path.parts[0] != ".."}
    assert {name for name in top_level if not name.endswith(".dist-info")} == {"overgraft"}, top_level


def check_command_line() -> None:
    project.mkdir()
    for name, text in PROJECT_FILES.items():
        (project / name).write_text(text)
    git = ["git", "-C", project, "-c", "user.name=CI", "-c", "user.email=ci@example.com"]
    for step in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    result = overgraft("experiment", project, "--trust")
    assert (result["verdict"], result["baseline"], result["score"]) == ("improved", 2, 4), result
    overgraft("approve", project, result["run"])
    assert (project / "SKILL.md").read_text() == "# Words\nmore\nmore\n"


def check_server(link: str) -> None:
    browser, site = build_opener(HTTPCookieProcessor()), link.partition("/sign-in/")[0]

    def page(url: str, **form: str) -> str:
        return browser.open(url, urlencode(form).encode() if form else None).read().decode()

    assert "helpdesk" in page(link)
    assert "--accent" in page(f"{site}/static/overgraft.css")
    start = f"{site}/r/project/experiments/"
    token = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', page(start))[0]
    page(start, csrfmiddlewaretoken=token, experiments="1")
    deadline = time.monotonic() + 120
    while "Review the change" not in page(f"{start}runs/2/"):
        assert time.monotonic() < deadline, "the worker did not finish the run"
        time.sleep(0.5)


check_package()
check_command_line()
with subprocess.Popen(
    [command, "serve", "--demo", "--port", "0"], stdout=subprocess.PIPE, text=True
) as server:
    try:
        check_server(next(line.strip() for line in server.stdout or [] if "http" in line))
    finally:
        server.send_signal(signal.SIGINT)
assert server.returncode == 0
assert not list(Path().iterdir()), "Overgraft wrote into the current folder"
