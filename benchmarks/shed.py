"""Sheds the banking skill with added filler, on the embedded model: python -m benchmarks.shed.

The skill's worked examples are the first messages of each queue in ../shared/data/banking-cases.jsonl, and
the cases are the messages that follow them. The baseline is the skill with all of its filler.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.main_job import SKILL
from benchmarks.scratch import SHARED, commit_all, scratch_folder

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
    for line in (SHARED / "data" / "banking-cases.jsonl").read_text().splitlines():
        case = json.loads(line)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases", type=int, default=48, help="Rounded down to the same number for each queue."
    )
    cases = parser.parse_args().cases
    with scratch_folder() as folder:
        build(folder / "bank", max(1, cases // 4))
        started = time.monotonic()
        command = [sys.executable, "-m", "overgraft", "shed", str(folder / "bank"), "--trust", "--json"]
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    shed = {each["title"] for each in result["candidates"] if each["outcome"] == "dead_weight"}
    for each in result["candidates"]:
        print(f"{each['outcome']:13}{each['title'] or 'the whole file':18}{each['contribution']:+.3f}")
    print(f"filler removed: {len(shed & FILLER.keys())} of {len(FILLER)}")
    print(f"score {result['baseline']:.3f} to {result['score']:.3f}; {result['tokens_saved']} tokens saved")
    print(f"{result['trials']} trials in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
