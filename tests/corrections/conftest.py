import uuid

import pytest

from apps.corrections import services
from tests.activity.transcripts import Turn, write_transcript


class Quiet:
    def progress(self, text, done=0, total=0):
        pass

    def check(self):
        pass


@pytest.fixture
def converse(tmp_path, checkout):
    """Writes a conversation: a request, the given messages, and thanks."""

    def write(*messages, agent="claude", session=None, closing=("Thanks.",)):
        session = session or str(uuid.uuid4())
        turns = [Turn("Add a greeting", reply="Added it.", edits=["app.py"]), *messages, *closing]
        return write_transcript(
            tmp_path / f"{session}.jsonl", agent, turns, cwd=checkout.root, session=session
        )

    return write


@pytest.fixture
def evolve(repository):
    def run(transcript=None, **options):
        return services.evolve(
            repository, services.gather(repository, transcript, Quiet()), Quiet(), **options
        )

    return run


@pytest.fixture
def drafted(evolve, converse):
    """Three wordings of one correction, from three agents."""
    wordings = {
        "claude": "No, use single quotes instead of double quotes.",
        "codex": "You used double quotes again.",
        "copilot": "Wrong, strings take single quotes here.",
    }
    return lambda: [evolve(converse(text, agent=agent)) for agent, text in wordings.items()][-1]
