"""A repository with planted dead weight. A case passes when any of its guidance holds the case's word."""

from apps.shed import services
from apps.targets.loading import load_config
from tests.projects import Project, finish

GUIDANCE = """
import glob, random
paths = glob.glob("**/*.md", recursive=True, include_hidden=True)
skill = " ".join(open(path, encoding="utf-8").read() for path in sorted(paths))
def passes(case):
    return case["word"] in skill.split() and "forget-" + case["word"] not in skill
"""
EXACT = GUIDANCE + "def score(case):\n    return float(passes(case))\n"
NOISY = (
    GUIDANCE
    + "def score(case):\n    return float(passes(case) != (random.Random(case['seed']).random() < 0.05))\n"
)

SECTIONS = {
    "Words": "Know w0 and w1",
    "History": "The team once kept a mascot, and painted the office green.",
    "Tone": "Answer every quiz politely.",
    "Release": "Publish with `./scripts/release.sh`.",
    "Safety": "Never delete customer data.",
}
FILES = {
    "SKILL.md": "---\nname: words\ndescription: Knows words.\n---\nw2\n",
    "CLAUDE.md": "# Guide\n\n" + "\n".join(f"## {title}\n\n{text}\n" for title, text in SECTIONS.items()),
    ".claude/rules/first.md": "When somebody asks, the answer is always w3\n",
    ".claude/rules/second.md": "When somebody asks, the answer is always w3\n",
    ".claude/skills/fax/SKILL.md": "---\nname: fax\ndescription: Faxes.\n---\n# Dial\nDial.\n# Send\nSend.\n",
}
EXPECTED = {
    "SKILL.md": "needed",
    "CLAUDE.md": "needed",
    "“Words” in CLAUDE.md": "needed",
    "“History” in CLAUDE.md": "untested",
    "“Tone” in CLAUDE.md": "dead_weight",
    "“Release” in CLAUDE.md": "dead_weight",
    "“Safety” in CLAUDE.md": "untested",
    ".claude/rules/first.md": "needed",
    ".claude/rules/second.md": "dead_weight",
    ".claude/skills/fax/SKILL.md": "untested",
    "“Dial” in .claude/skills/fax/SKILL.md": "untested",
    "“Send” in .claude/skills/fax/SKILL.md": "untested",
}
# What every case grades. It exercises these lines, and they change no score.
RUBRIC = "Answer this quiz politely, with no chatter about nothing and no more talk."


def quiz(count=4, words=4):
    asked = [f"w{index % words}" for index in range(count)]
    return [
        {"id": f"c{at}", "word": word, "expected": word, "rubric": RUBRIC} for at, word in enumerate(asked)
    ]


def plant(folder, files=None, *, custom=EXACT, cases=None, **config):
    config = {"editable": ["*.md"], "proposer": None, "budget": {}, "holdout": 0.3, **config}
    project = Project.build(folder, files=files or FILES, custom=custom, cases=cases or quiz(), **config)
    script = project.read("evals/score.py")  # so that the evaluator survives without SKILL.md
    project.commit({"evals/score.py": script.replace('open("SKILL.md", encoding="utf-8").read()', '""', 1)})
    return project


def start(project, **options):
    options = {"by": "tester", "grant_trust": True, "inline": True, "seed": 1, **options}
    return services.start(project.repository, load_config(project.root), "", **options)


def shed(project, **options):
    return finish(start(project, **options))


def outcomes(run):
    return {str(removal): removal.outcome for removal in run.removals.all()}
