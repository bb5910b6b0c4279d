import json
import logging
import sys

from apps.operations.logs import JsonFormatter


def test_a_record_is_one_line_of_json_whatever_it_holds():
    text = 'first\n{"level": "error"}\x1b[2J\udcff'
    try:
        raise ValueError(text)
    except ValueError:
        # Never emitted: pytest's workers cannot report captured text that holds a lone surrogate.
        record = logging.getLogger("apps.test").makeRecord(
            "apps.test", logging.ERROR, "", 0, "Job %s failed", (text,), sys.exc_info(), extra={"job": 7}
        )

    (line,) = JsonFormatter().format(record).splitlines()

    entry = json.loads(line)
    assert (entry["level"], entry["job"], entry["message"]) == ("error", 7, f"Job {text} failed")
    assert "ValueError" in entry["traceback"]
    assert line.isprintable()


def test_requests_are_logged_without_their_secrets(db, client, caplog):
    caplog.set_level(logging.DEBUG, "apps.operations")
    client.get("/sign-in/link/?token=hunter2")
    client.post("/sign-in/", {"username": "someone", "password": "hunter2"})

    lines = [JsonFormatter().format(record) for record in caplog.records]

    requests = [entry for entry in map(json.loads, lines) if entry["message"] == "Request"]
    seen = [(entry["level"], entry["method"], entry["path"]) for entry in requests]
    assert seen == [("debug", "GET", "/sign-in/link/"), ("info", "POST", "/sign-in/")]
    assert "hunter2" not in "".join(lines)
