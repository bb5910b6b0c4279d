"""Shedding: python -m benchmarks.shed [banking | noise].

`banking` sheds the banking skill with added filler, on the embedded model. Its worked examples are the first
messages of each queue from BANKING77, and the cases are the messages that follow.
`noise` counts the outcomes for removals of known effect, on a simulated evaluator.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.banking import SKILL, banking_cases
from benchmarks.scratch import scratch_folder
from tests.repositories import commit_all
from tests.shed.coins import Coins

EXAMPLES_PER_QUEUE = 3
FILLER = {
    "History": "This skill began as a spreadsheet. It has been reorganised twice, and was once longer.",
    "Values": "We care about excellence, teamwork and continuous learning. Every day is a chance to grow.",
    "Office notes": "The kitchen is on the second floor. Plants are watered on Fridays by whoever is in.",
}
CONFIG = """\
editable: [skills/triage/SKILL.md]
cases: cases.jsonl
evaluator:
  model: local:HuggingFaceTB/SmolLM2-360M-Instruct
  instructions: skills/triage/SKILL.md
  template: "Message: {input}\\nQueue:"
"""


def build(root: Path, cases_per_queue: int) -> None:
    queues = defaultdict(list)
    for case in banking_cases():
        queues[case["expected"]].append(case)
    turns = list(zip(*queues.values(), strict=False))
    examples = [case for turn in turns[:EXAMPLES_PER_QUEUE] for case in turn]
    cases = [case for turn in turns[EXAMPLES_PER_QUEUE:][:cases_per_queue] for case in turn]
    worked = "\n\n".join(f"Message: {case['input']}\nQueue: {case['expected']}" for case in examples)
    sections = "".join(
        f"\n## {title}\n\n{text}\n" for title, text in {**FILLER, "Worked examples": worked}.items()
    )
    (root / "skills" / "triage").mkdir(parents=True)
    (root / "skills" / "triage" / "SKILL.md").write_text(SKILL + sections)
    (root / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (root / "overgraft.yaml").write_text(CONFIG)
    commit_all(root)


def banking(cases: int) -> None:
    with scratch_folder() as folder:
        build(folder / "bank", max(1, cases // 4))
        started = time.monotonic()
        command = [sys.executable, "-m", "overgraft", "shed", str(folder / "bank"), "--trust", "--json"]
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    filler = Counter(each["outcome"] for each in result["candidates"] if each["title"] in FILLER)
    for each in result["candidates"]:
        effect = "not measured" if each["contribution"] is None else f"{each['contribution']:+.3f}"
        print(f"{each['outcome']:13}{each['title'] or 'the whole file':18}{effect}")
    print(f"filler, which no case exercises: {dict(filler)}")
    print(f"score {result['baseline']:.3f} to {result['score']:.3f}; {result['tokens_saved']} tokens saved")
    print(f"{result['trials']} trials in {time.monotonic() - started:.0f} s")


def noise() -> None:
    for before, after in ((0.9, 0.9), (0.9, 0.85), (0.9, 0.8), (0.6, 0.6), (0.6, 0.5)):
        tosses = [Coins([before] * 20, [after] * 20, seed) for seed in range(100)]
        outcomes = dict(Counter(coins.outcome() for coins in tosses))
        trials = statistics.median(coins.trials_spent for coins in tosses)
        print(f"{before} to {after}: {outcomes}, median {trials:,.0f} trials")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["banking", "noise"], nargs="?", default="banking")
    parser.add_argument("--cases", type=int, default=24, help="Shared equally among the four queues.")
    arguments = parser.parse_args()
    if arguments.job == "noise":
        noise()
    else:
        banking(arguments.cases)


if __name__ == "__main__":
    main()
