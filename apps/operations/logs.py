"""One JSON object a line, so that no logged text can pass for a record of its own."""

import json
import logging
from datetime import UTC, datetime

from apps.core.secrets import mask_secrets

# Django adds the request, whose address may hold a sign-in token, and Celery a copy of the traceback.
NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "request", "data"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in NOT_FIELDS},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps({name: _masked(value) for name, value in entry.items()})


def _masked(value: object) -> object:
    """Value by value, since masking the finished line could break its JSON."""
    if isinstance(value, dict):
        return {str(key): _masked(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(each) for each in value]
    return value if isinstance(value, int | float | None) else mask_secrets(str(value))
