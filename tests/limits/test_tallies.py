import time

import pytest

from apps.activity import duties, services
from apps.activity.hooks import receiving, tokens
from apps.activity.models import EventTally

DAY = 24 * 3600
NOON = time.time() // DAY * DAY - DAY / 2


def tallies():
    columns = ("day", "tool", "events", "first_at", "last_at")
    rows = EventTally.objects.order_by("day", "tool").values_list(*columns)
    return [
        (tool, events, first.timestamp() - NOON, last.timestamp() - NOON)
        for _, tool, events, first, last in rows
    ]


@pytest.fixture
def received(repository):
    token = tokens.find(tokens.issue(repository, "tester"))
    event = {"agent": "claude", "session_id": "s", "name": "PostToolUse"}
    for batch in (
        [(5, "Bash"), (6, "Edit")],
        [(5, "Bash"), (1, "Bash"), (9, "Bash")],
        [(-100 * DAY, "Bash")],
        [],
    ):
        receiving.receive(
            token, [{**event, "key": f"{abs(at):032}", "at": NOON + at, "tool": tool} for at, tool in batch]
        )
    return [("Bash", 1, -100 * DAY, -100 * DAY), ("Bash", 3, 1, 9), ("Edit", 1, 6, 6)]


def test_events_are_counted_once_in_whatever_order_they_come(received):
    assert tallies() == received


def test_tallies_go_when_their_events_do(received, repository):
    duties.clear_leftovers()
    assert tallies() == received[1:]

    services.delete_all(repository, "tester")
    assert tallies() == []
