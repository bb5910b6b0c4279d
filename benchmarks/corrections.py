"""Precision and recall of the correction rules, beside a plain search for the signal phrases.

python -m benchmarks.corrections [--errors] [--messages FILE]
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

from apps.corrections.rules.detection import detect
from apps.corrections.rules.setting import Exchange
from tests.corrections.labelled import MESSAGES, Labelled, group, is_kept_aside, logged, read_messages

TUNING = Path(__file__).with_name("corrections-tuning.jsonl")
LATER = Path(__file__).with_name("corrections-later.jsonl")
TOPICS = Path(__file__).with_name("corrections-topics.jsonl")
SIGNAL_PHRASES = re.compile(
    r"\b(no|wrong|not what i asked|undo|revert|wait|stop|actually|instead|rather|don't|do not)\b",
    re.IGNORECASE,
)
LATER_TOPICS = TOPICS.with_name("corrections-topics-later.jsonl")
ORDERS = 20


def logged_or_asked(exchange: Exchange) -> bool:
    return detect(exchange) is not None


def has_signal_phrase(exchange: Exchange) -> bool:
    return exchange.follows_agent and bool(SIGNAL_PHRASES.search(exchange.text))


RULES = {"logged": logged, "logged or asked": logged_or_asked, "signal phrases": has_signal_phrase}


def measure(messages: Sequence[Labelled], rule: Callable[[Exchange], bool]) -> str:
    flagged = [message.correction for message in messages if rule(message.exchange)]
    return _figures(sum(flagged), len(flagged), sum(message.correction for message in messages))


def read_mistakes(path: Path) -> dict[str, str]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {wording: row["mistake"] for row in rows for wording in row["wordings"]}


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


def show(name: str, messages: Sequence[Labelled], *, errors: bool = False) -> None:
    print(f"{name}: {len(messages)} messages")
    for label, rule in RULES.items():
        print(f"  {label:16} {measure(messages, rule)}")
    for message in messages if errors else ():
        if logged(message.exchange) != message.correction:
            print(f"    {'missed' if message.correction else 'false '} {message.exchange.text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the errors on the tuning messages")
    parser.add_argument("--messages", type=Path, help="measure another file of the same shape")
    options = parser.parse_args()
    if options.messages:
        show(options.messages.name, read_messages(options.messages), errors=options.errors)
        return
    messages = read_messages(MESSAGES)
    aside = [message for message in messages if is_kept_aside(message.exchange.text)]
    tuning = [message for message in messages if message not in aside] + read_messages(TUNING)
    show("tuning", tuning, errors=options.errors)
    show("kept aside", aside)
    show("written after tuning", read_messages(LATER))

    mistakes = read_mistakes(TOPICS)
    print(f"topics, tuning     {measure_topics(mistakes, lambda mistake: not is_kept_aside(mistake))}")
    print(f"topics, kept aside {measure_topics(mistakes, is_kept_aside)}")
    print(f"topics, later      {measure_topics(read_mistakes(LATER_TOPICS), lambda _: True)}")
    started = time.process_time()
    measure(tuning, logged)
    print(f"{len(tuning) / (time.process_time() - started):,.0f} messages per second of CPU time")


if __name__ == "__main__":
    main()
