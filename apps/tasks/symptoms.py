"""What the failing tests are about and what they see, in words and values, without their code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePosixPath

from apps.core.text import capitalised, shorten
from apps.tasks.examples import examples_in
from apps.tasks.patch import FilePatch, Patch, Role
from apps.tasks.proving import Proof
from apps.tasks.source import end_of_block

MOST_LINES, LINE_LIMIT = 14, 300
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
NOISE = re.compile(
    r"\s*(?:at .*[:(]|File \"|Traceback |=== |--- (?:FAIL|PASS)|FAIL\b|goroutine \d|created by |exit status"
    r"|>?\s*\d*\s\||\?[\s^+-]*$|Use -v|Full diff|Omitting \d|Skipping \d|\.\.\.Full output|Hint: |#|\[signal"
    r"|/\S+\.go:\d+|[\w./*()-]+\((?:0x|\{0x|\.\.\.).*\)$|note: run with|Error Trace:|Test:\s)"
)
PLACE = re.compile(r"^\s*[\w./-]+\.\w+:\d+(?::\d+)?: ")
UNSTEADY = re.compile(r" (?:object )?at 0x[0-9a-f]+| \(/[^\s()]+\)| from '/[^\s']+'")
TITLED = re.compile(r"\s*(?:await )?(?:\w+\.)?(?:test|it)\b")
FIXTURE = re.compile(r"^\w+ = (?:<(?!class )|\w*Path\()|0x[0-9a-f]{6}|/tmp/")
ABSOLUTE_PATH = re.compile(r"(?<![\w.:/])/(?:tmp|home|root|var|Users|private|work)/[^\s'\"]*/")


@dataclass
class Symptom:
    """One test with all its variants."""

    title: str
    summary: str = ""
    is_new: bool = False
    examples: list[str] = field(default_factory=list)
    code: str = ""  # searched for the names that it uses, and never shown
    variants: list[str] = field(default_factory=list)
    sightings: dict[str, str] = field(
        default_factory=dict
    )  # what is seen today, with the variant that saw it


def symptoms_of(patch: Patch, proof: Proof) -> list[Symptom]:
    """Where a whole file fails to load, only the tests that the change wrote or edited are about it."""
    files = patch.files(Role.TEST)
    code = {line.strip() for file in files for line in file.after.split("\n")}
    found: dict[str, Symptom] = {}
    bystanders: dict[str, Symptom] = {}
    for test in proof.fail_to_pass:
        name, variant = _split(test)
        result = proof.before.results.get(test)
        if name not in found and name not in bystanders:
            edited = _edited_test(name, [file for file in files if _may_hold(file, test)])
            (found if edited or result else bystanders)[name] = edited or Symptom(_in_words(name))
        symptom = found.get(name) or bystanders[name]
        # In a file that did not load, the old variants of a test have failed along with the new.
        if variant and (result or symptom.is_new):
            variant = (result and _parameters(result.output)) or variant
            symptom.variants.append(variant)
        if result and (seen := sighting(result.output, code)):
            symptom.sightings.setdefault(seen, variant)
    return list((found or bystanders).values())


def sighting(output: str, code: set[str]) -> str:
    """A failure's message, without stack frames, lines of `code`, and what differs from run to run."""
    lines = COLOUR.sub("", output).split("\n")
    explained = [line[1:] for line in lines if line.startswith("E ")]  # pytest marks its explanations
    kept = []
    for line in explained or lines:
        if line.strip() and not NOISE.match(line) and (explained or line.strip() not in code):
            line = ABSOLUTE_PATH.sub("…/", UNSTEADY.sub("", PLACE.sub("", line))).strip()
            kept.append(shorten(re.sub(r"^(?:AssertionError: )?assert ", "Not true: ", line), LINE_LIMIT))
    return "\n".join(list(dict.fromkeys(kept))[:MOST_LINES])


def _parameters(output: str) -> str:
    """pytest lists a test's arguments above its code. They say more than a variant's id, such as `case3`."""
    header = takewhile(lambda line: not line.startswith((" ", ">", "E ")), output.split("\n"))
    arguments = [each for line in header for each in re.split(r", (?=\w+ = )", line) if " = " in each]
    return ", ".join(each for each in arguments if not FIXTURE.search(each))


def _split(test: str) -> tuple[str, str]:
    """A test's name without its file, and the parameters or the subtest that make it a variant."""
    name = test.partition("::")[2] or test
    match = re.fullmatch(r"([\w:]+)\[(.*)\]|(Test\w*|Example\w*)/(.*)", name, re.DOTALL)
    return (match[1] or match[3], match[2] or match[4] or "") if match else (name, "")


def _may_hold(file: FilePatch, test: str) -> bool:
    """An id starts with its file, or in Go with its folder."""
    place = test.partition("::")[0]
    return place in (file.path, str(PurePosixPath(file.path).parent)) or "::" not in test


def _edited_test(name: str, files: Sequence[FilePatch]) -> Symptom | None:
    """None unless the change wrote or edited it. It is a function, or a call that is given a title."""
    last = name.rpartition("::")[2]
    for file in files:
        places = [(each.name, each.summary, each.lines) for each in file.definitions if each.name == last]
        lines = file.after.split("\n")
        for title in sorted(file.literals, key=lambda each: -len(each.text)):
            start = title.lines.start
            if title.text and last.endswith(title.text) and TITLED.match(lines[start - 1]):
                places.append((title.text, "", range(start, end_of_block(lines, start - 1) + 2)))
        for written, summary, span in places:
            if file.touches(span):
                summary = summary.removeprefix(last).strip()
                code = "\n".join(lines[span.start - 1 : span.stop - 1])
                return Symptom(
                    _in_words(name), summary, written not in file.before, examples_in(file, span), code
                )
    return None


def _in_words(name: str) -> str:
    if " " in name:
        return capitalised(name.replace("::", ": "))
    parts = [re.sub(r"^(?:test|Test)_?", "", part).replace("_", " ") for part in name.split("::")]
    return capitalised(": ".join(filter(None, parts)))
