"""A skill and 160 cases from the test split of BANKING77 (PolyAI; Casanueva et al., 2020; CC BY 4.0)."""

import csv
import hashlib
import io
import random
import sys
from urllib.request import urlopen

from tests import PROJECT

COMMIT = "9d081458ff52e53cf7e848f414e6e9344e4e6696"
URL = f"https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/{COMMIT}/banking_data/test.csv"
SHA256 = "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"
SAVED = PROJECT / ".cache" / "banking77-test.csv"
QUEUES = {
    "card_arrival": "delivery",
    "exchange_rate": "rates",
    "change_pin": "pin",
    "request_refund": "refund",
}
SKILL = """\
---
name: triage
description: Sends a bank customer's message to the right queue.
---

# Triage

Send each customer message to one queue: delivery, rates, pin or refund.
Answer with the name of the queue alone.
"""


def banking_cases() -> list[dict[str, str]]:
    """Every message of four of its labels, in a fixed random order."""
    table = csv.DictReader(io.StringIO(_test_split().decode(), newline=""))
    rows = [row for row in table if row["category"] in QUEUES]
    random.Random(0).shuffle(rows)
    return [
        {"id": f"b{number:03}", "input": row["text"], "expected": QUEUES[row["category"]]}
        for number, row in enumerate(rows, start=1)
    ]


def _test_split() -> bytes:
    if not SAVED.exists():
        SAVED.parent.mkdir(exist_ok=True)
        try:
            with urlopen(URL, timeout=60) as answer:
                SAVED.write_bytes(answer.read())
        except OSError as error:
            sys.exit(f"BANKING77 cannot be downloaded ({error}). Save {URL} as {SAVED}.")
    content = SAVED.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        sys.exit(f"{SAVED} is not the test split of BANKING77. Delete it, and it is downloaded again.")
    return content
