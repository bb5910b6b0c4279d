"""Precision and recall of the correction rules, beside a plain search for the signal phrases.

python -m benchmarks.corrections [--errors] [--messages FILE]
"""

import argparse
import hashlib
import json
import random
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from apps.corrections.rules.detection import Arrival, Certainty, Exchange, detect
from apps.corrections.rules.topics import choose_topic

MESSAGES = Path(__file__).with_name("corrections-messages.jsonl")
TOPICS = Path(__file__).with_name("corrections-topics.jsonl")
SIGNAL_PHRASES = re.compile(
    r"\b(no|wrong|not what i asked|undo|revert|wait|stop|actually|instead|rather|don't|do not)\b",
    re.IGNORECASE,
)
ORDERS = 20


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


def logged_or_asked(exchange: Exchange) -> bool:
    return detect(exchange) is not None


def has_signal_phrase(exchange: Exchange) -> bool:
    return exchange.follows_agent and bool(SIGNAL_PHRASES.search(exchange.text))


def measure(messages: Sequence[Labelled], rule: Callable[[Exchange], bool]) -> str:
    flagged = [message.correction for message in messages if rule(message.exchange)]
    return _figures(sum(flagged), len(flagged), sum(message.correction for message in messages))


def group(wordings: Sequence[str]) -> dict[str, list[str]]:
    topics: dict[str, list[str]] = {}
    for wording in wordings:
        topics.setdefault(choose_topic(wording, topics), []).append(wording)
    return topics


def measure_topics(mistakes: dict[str, str], scored: Callable[[str], bool]) -> str:
    """Over pairs of wordings. A topic depends on what came before, so several orders are summed."""
    right = joined = alike = 0
    for seed in range(ORDERS):
        order = random.Random(seed).sample(list(mistakes), len(mistakes))
        topic = {wording: label for label, members in group(order).items() for wording in members}
        for one, other in combinations(mistakes, 2):
            if scored(mistakes[one]):
                together, same = topic[one] == topic[other], mistakes[one] == mistakes[other]
                right, joined, alike = right + (together and same), joined + together, alike + same
    return _figures(right, joined, alike)


def _figures(right: int, flagged: int, true: int) -> str:
    return (
        f"precision {right / max(flagged, 1):.3f} ({right}/{flagged})  "
        f"recall {right / max(true, 1):.3f} ({right}/{true})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the errors, of the tuning half only")
    parser.add_argument("--messages", type=Path, default=MESSAGES, help="another file of the same shape")
    options = parser.parse_args()
    messages = read_messages(options.messages)
    rows = map(json.loads, TOPICS.read_text(encoding="utf-8").splitlines())
    mistakes = {wording: row["mistake"] for row in rows for wording in row["wordings"]}
    rules = {"logged": logged, "logged or asked": logged_or_asked, "signal phrases": has_signal_phrase}

    for name, aside in (("tuning half", False), ("half kept aside", True)):
        half = [message for message in messages if is_kept_aside(message.exchange.text) == aside]
        print(f"{name}: {len(half)} messages")
        for label, rule in rules.items():
            print(f"  {label:16} {measure(half, rule)}")
        scored = is_kept_aside if aside else lambda mistake: not is_kept_aside(mistake)
        print(f"  {'topic pairs':16} {measure_topics(mistakes, scored)}")
        if options.errors and not aside:
            for message in half:
                if logged(message.exchange) != message.correction:
                    print(f"    {'missed' if message.correction else 'false '} {message.exchange.text!r}")
            for topic, members in group([each for each in mistakes if scored(mistakes[each])]).items():
                print(f"    {topic}: {members}")
    print(f"all messages       {measure(messages, logged)}")
    started = time.process_time()
    measure(messages, logged)
    print(f"{len(messages) / (time.process_time() - started):,.0f} messages per second of CPU time")


if __name__ == "__main__":
    main()
