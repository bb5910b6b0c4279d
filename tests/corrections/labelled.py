"""Model-labelled messages, and how the tests and the benchmark put them to the rules."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apps.corrections.rules.detection import Certainty, detect
from apps.corrections.rules.setting import Arrival, Exchange
from apps.corrections.rules.topics import choose_topic

MESSAGES = Path(__file__).with_name("messages.jsonl")


@dataclass(frozen=True)
class Labelled:
    exchange: Exchange
    correction: bool


def is_kept_aside(text: str) -> bool:
    return hashlib.sha256(text.encode()).digest()[0] % 2 == 1


def read_messages(path: Path) -> list[Labelled]:
    labelled = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        arrival = Arrival.TYPED if row["kind"] == "first" else Arrival(row["kind"])
        labelled.append(Labelled(Exchange(row["text"], arrival, row["agent"]), row["correction"]))
    return labelled


def logged(exchange: Exchange) -> bool:
    finding = detect(exchange)
    return finding is not None and finding.certainty == Certainty.CERTAIN


def group(wordings: Sequence[str]) -> dict[str, list[str]]:
    topics: dict[str, list[str]] = {}
    for wording in wordings:
        topics.setdefault(choose_topic(wording, topics), []).append(wording)
    return topics
