import json

from apps.jobs import runner
from apps.jobs.context import JobContext

SKILL = ".claude/skills/tidy/SKILL.md"
VALID = "---\nname: tidy\ndescription: Tidies the changelog.\n---\nSort it.\n"
INVALID = "---\nname: tidy\n---\nSort it.\n"
SCORER = """import json, sys
known = open("words.txt").read().split()
for case in map(json.loads, sys.stdin):
    print(json.dumps({"id": case["id"], "score": float(case["id"] in known)}))
"""
MEASURED = {
    "overgraft.yaml": "editable: [words.txt]\ncases: cases.jsonl\n"
    "evaluator: {command: [python3, score.py], noisy: false}\n",
    "cases.jsonl": "".join(json.dumps({"id": each, "input": each}) + "\n" for each in "abcdefgh"),
    "score.py": SCORER,
    "words.txt": "a b c d e f",
}


def drive(run):
    runner.run(JobContext(run.job))
    return type(run).objects.get(pk=run.pk)


def branch(checkout, on_base, on_branch):
    if on_base:
        checkout.commit(on_base)
    base = checkout.head
    checkout.git("switch", "--quiet", "--create", "work")
    checkout.commit(on_branch)
    return base
