from dataclasses import replace
from datetime import UTC, datetime

from apps.ledger.columns import COLUMNS, LEDGER_PATH
from apps.ledger.reader import parse_ledger
from apps.ledger.writer import Entry, append

HEADER = "\t".join(COLUMNS) + "\n"
ENTRY = Entry(
    at=datetime(2026, 4, 3, 10, 0, 5, tzinfo=UTC),
    commit="0123456789abcdef0123456789abcdef01234567",
    stage="stage-1",
    before=0.72,
    after=0.78,
    cost_usd=0.45,
    status="keep",
    failure_class=None,
    target="",
    description="Name the queues",
)


def line(number, status, after, description="A change", *, before="--", failure="--", cost="0.10"):
    cells = ("2026-05-01T09:30:00Z", f"c0ffee{number}", f"exp-{number:03d}", "stage-1", before, after)
    return "\t".join(map(str, (*cells, "--", cost, status, failure, description))) + "\n"


def ledger_of(*rows):
    """Each row is a status, a score and optionally a description."""
    return HEADER + "".join(line(number, *row) for number, row in enumerate(rows, 1))


SAMPLE = (
    HEADER
    + line(1, "baseline", 0.5, "First measurement")
    + line(2, "keep", 0.75, "Café, then; more", before=0.5).replace("0.75\t--", "0.75\t+0.25")
    + line(3, "discard", 0.25, "Drop the list", before=0.75, failure="bad_strategy")
)


def save(root, content):
    path = root / LEDGER_PATH
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def add(root, **changes):
    return append(root, replace(ENTRY, **changes), reserve=lambda _: None)


def parse(content):
    return parse_ledger(content.encode() if isinstance(content, str) else content, "ledger.tsv").ledger


def read(root):
    return parse((root / LEDGER_PATH).read_bytes())


def records(ledger):
    return [row.record(COLUMNS) for row in ledger.rows]
