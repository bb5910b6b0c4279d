"""Short periodic duties. They run in the scheduler itself, so busy workers cannot starve them."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.db import connection

logger = logging.getLogger(__name__)


@dataclass
class PeriodicTask:
    action: Callable[[], None]
    seconds: float
    due: float = 0


_duties: list[PeriodicTask] = []


def every(seconds: float, action: Callable[[], None]) -> None:
    _duties.append(PeriodicTask(action, seconds))


def run_due() -> None:
    for duty in _duties:
        if time.monotonic() < duty.due:
            continue
        duty.due = time.monotonic() + duty.seconds
        try:
            duty.action()
        except Exception:
            logger.exception("The periodic duty %s failed", duty.action.__name__)
            connection.close()
