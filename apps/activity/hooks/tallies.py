"""Counts events as they come in, so that no page has to read them all."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import connection

from apps.activity.models import EventTally, HookEvent

KEY = "repository_id, session_id, agent, name, tool, automatic, day"
# The ORM's upsert can replace a value, and cannot add to it.
ADD = f"""
    INSERT INTO {EventTally._meta.db_table} AS old ({KEY}, events, first_at, last_at)
    VALUES ({", ".join(["%s"] * 10)})
    ON CONFLICT ({KEY}) DO UPDATE SET
        events = old.events + excluded.events,
        first_at = CASE WHEN excluded.first_at < old.first_at THEN excluded.first_at ELSE old.first_at END,
        last_at = CASE WHEN excluded.last_at > old.last_at THEN excluded.last_at ELSE old.last_at END
"""


def add(events: Iterable[HookEvent]) -> None:
    """Call in the transaction that stores them."""
    times: dict[tuple[Any, ...], list[datetime]] = defaultdict(list)
    for each in events:
        key = (each.repository_id, each.session_id, each.agent, each.name, each.tool, each.automatic)
        times[*key, connection.ops.adapt_datefield_value(each.at.date())].append(each.at)
    stored = connection.ops.adapt_datetimefield_value
    # In one order, so that two requests cannot deadlock.
    rows = [(*key, len(ats), stored(min(ats)), stored(max(ats))) for key, ats in sorted(times.items())]
    with connection.cursor() as cursor:
        cursor.executemany(ADD, rows)
