"""A project whose subject is a small program of the test's own, run as an agent."""

from tests.projects import PYTHON

PRELUDE = """\
import json, os, sys
task = sys.stdin.read()
def ran(command):
    print(json.dumps({"ran": command}), flush=True)
def write(path, content):
    with open(path, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
"""


def with_agent(project, script, concurrency=1, **config):
    program = project.root.parent / "agent.py"
    program.write_text(PRELUDE + script)
    agent = {"command": [*PYTHON, str(program)]}
    project.configure(evaluator={"agent": agent, "noisy": False, "concurrency": concurrency}, **config)
    return project
