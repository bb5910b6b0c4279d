"""Writes what an agent is asked: enough to do the task, without the answer."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from apps.agentfiles.markdown import code_span, fenced_lines, list_marker
from apps.core.similarity import edit_similarity
from apps.core.text import one_line, shorten, storable
from apps.tasks.demands import Demands
from apps.tasks.examples import rows_in
from apps.tasks.issues import Issue
from apps.tasks.patch import FilePatch, Patch, Role
from apps.tasks.proving import Proof
from apps.tasks.spoilers import Spoilers
from apps.tasks.symptoms import Symptom, symptoms_of

# The room for each part, in characters.
MESSAGE_ROOM, PROSE_ROOM, ISSUE_ROOM, NAMES_ROOM, SYMPTOMS_ROOM = 1400, 2000, 4000, 4000, 5000
CASES_ROOM = 700  # for one test
TITLE_LIMIT, VARIANT_LIMIT, TEXT_LIMIT = 200, 160, 400
MOST_VARIANTS, MOST_SIGHTINGS, MOST_EXAMPLES, MOST_ROWS = 20, 2, 3, 10
SAME_SENTENCE = 0.9
METHOD = re.compile(
    r"(?:^|(?<=[.!?] ))(?:- )?"
    r"(?:(?:The|This|My) (?:fix|solution)\b|To (?:fix|solve|address)\b|(?:Fix|Solution):"
    r"|(?:[\w']+ ){0,3}(?i:fix|solv|address|implement)\w* (?:this |it |that )?(?:by|in|with)\b)",
    re.MULTILINE,
)
# After the problem is told: the subject of a later commit in a squashed one, or what a function does now.
SEQUEL = re.compile(r"- .*|[\w.]+\(\) now [\s\S]*")
CHORE = re.compile(
    r"\b(?:typos?|lint\w*|formatting|comments?|review|feedback|changelog|readme|docs|tests?|rebase|wip)\b",
    re.IGNORECASE,
)
OPENING = "Make this change: "


def statement(patch: Patch, proof: Proof, issues: Sequence[Issue]) -> str:
    symptoms = symptoms_of(patch, proof)
    demands = Demands(patch, "\n".join(each.code for each in symptoms))
    clean = demands.spoilers.removed_from
    message = clean("\n\n".join(_as_paragraphs(commit.message) for commit in patch.change.commits))
    title, *paragraphs = message.split("\n\n")
    request = clean("\n\n".join(f"{each.title}\n\n{each.body}" for each in issues))
    changelog = clean(_added_prose(patch.files(Role.CHANGELOG)))
    behaviour = _symptoms(symptoms, demands.spoilers)
    texts = [f"- {code_span(shorten(text, TEXT_LIMIT))}" for text in demands.texts if text not in behaviour]
    sections = {
        "The request": _cut(request, ISSUE_ROOM),
        "What the changelog will say": _cut(changelog, PROSE_ROOM),
        "What the documentation will say": _cut(clean(_added_prose(patch.files(Role.DOCS))), PROSE_ROOM),
        "Names to use": _fitting(_names(demands), NAMES_ROOM, "\n"),
        "What must work, and does not yet": behaviour,
        "Some inputs with their results": _rows(patch)
        if any(each.is_new for each in demands.signatures)
        else "",
        "Texts that must come out, or be accepted, exactly so": _fitting(texts, NAMES_ROOM, "\n"),
    }
    parts = [
        OPENING + shorten(one_line(title or symptoms[0].title), TITLE_LIMIT),
        # A message is written for reviewers, and the further it goes, the more it is about the code.
        _cut(_description(title, paragraphs), MESSAGE_ROOM // 2 if request or changelog else MESSAGE_ROOM),
        *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text),
    ]
    return storable("\n\n".join(filter(None, parts)))


def title_of(statement: str) -> str:
    return statement.strip().partition("\n")[0].removeprefix(OPENING).lstrip("# ")


def _as_paragraphs(message: str) -> str:
    """Not everyone leaves a line free after the subject."""
    subject, _, body = message.strip().partition("\n")
    return f"{subject}\n\n{body}"


def _description(title: str, paragraphs: Sequence[str]) -> str:
    """Up to where it turns to the method. A line that repeats the title, or is about a chore, is left out."""
    kept: list[str] = []
    for paragraph in paragraphs:
        if any(not list_marker(each) for each in kept) and SEQUEL.fullmatch(paragraph):
            break
        method = METHOD.search(paragraph)
        text = paragraph[: method.start()].strip() if method else paragraph
        is_line = len(text) < TITLE_LIMIT // 2
        if text and not (is_line and (CHORE.search(text) or edit_similarity(text, title) > SAME_SENTENCE)):
            kept.append(text)
        if method:
            break
    return "\n\n".join(kept)


def _added_prose(files: Sequence[FilePatch]) -> str:
    return "\n\n".join(passage for file in files for passage in _added_passages(file))


def _added_passages(file: FilePatch) -> Iterator[str]:
    """Whole paragraphs and items of lists. Of code, such as a command's help, only the new lines."""
    lines = file.after.split("\n")
    fenced, old = fenced_lines(lines), one_line(file.before)
    passages: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        if (index in fenced) != (index - 1 in fenced) or (
            index not in fenced and (not line.strip() or list_marker(line))
        ):
            passages.append([])
        if line.strip():
            passages[-1].append(index)
    for passage in passages:
        added = [index for index in passage if index + 1 in file.added]
        if not added:
            continue
        is_code = passage[0] in fenced or lines[passage[0]].startswith(("    ", "\t"))
        text = "\n".join(lines[index] for index in (added if is_code else passage))
        if one_line(text) in old or text.lstrip().startswith(".. "):  # it only moved, or is for Sphinx
            continue
        if passage[0] in fenced:
            text = "\n".join(["```", *(line for line in text.split("\n") if "```" not in line), "```"])
        yield text


def _names(demands: Demands) -> Iterator[str]:
    for each in demands.signatures:
        definition = each.definition
        owner = f"`{definition.owner}` in " if definition.owner else ""
        state = "new in" if each.is_new else "changed in"
        summary = demands.spoilers.removed_from(definition.summary) if each.is_new else ""
        line = f"- {code_span(definition.signature)}, {state} {owner}{code_span(each.path)}"
        yield f"{line}: {shorten(summary, TEXT_LIMIT)}" if summary else line
    for name, path in demands.names.items():
        yield f"- `{name}`, new in {code_span(path)}"


def _symptoms(symptoms: Sequence[Symptom], spoilers: Spoilers) -> str:
    """Each test is named, and the room that is left goes to their details in turn."""
    items = [[_headline(each, spoilers)] for each in symptoms]
    details = [_details(each) for each in symptoms]
    room, told = SYMPTOMS_ROOM - sum(len(item[0]) for item in items), set()
    for turn in zip_longest(*details):
        for item, detail in zip(items, turn, strict=True):
            if detail and detail not in told and len(detail) <= room and not spoilers.are_in(detail):
                room -= len(detail)
                told.add(detail)
                item.append(detail)
    return _fitting(("\n".join(item) for item in items), 2 * SYMPTOMS_ROOM, "\n")


def _rows(patch: Patch) -> str:
    """For what does not exist yet, since no failure shows what it should give."""
    rows = chain.from_iterable(map(rows_in, patch.files(Role.TEST)))
    return _fitting((f"- {code_span(row)}" for row in islice(rows, MOST_ROWS)), PROSE_ROOM, "\n")


def _headline(symptom: Symptom, spoilers: Spoilers) -> str:
    summary = shorten(one_line(spoilers.removed_from(symptom.summary)), TEXT_LIMIT)
    return f"- {symptom.title}: {summary}" if summary else f"- {symptom.title}"


def _details(symptom: Symptom) -> list[str]:
    details = []
    for seen, variant in list(symptom.sightings.items())[:MOST_SIGHTINGS]:
        label = f"Today, for {code_span(variant)}:" if 0 < len(variant) <= VARIANT_LIMIT else "Today:"
        details.append(f"  - {label}\n{textwrap.indent(seen, ' ' * 8)}")
    details += [f"  - Wanted: {each}" for each in symptom.examples[:MOST_EXAMPLES]]
    variants = [each for each in dict.fromkeys(symptom.variants) if len(each) <= VARIANT_LIMIT]
    if len(variants) > 1:
        details.append(f"  - Cases: {_fitting(map(code_span, variants[:MOST_VARIANTS]), CASES_ROOM, '; ')}")
    return details


def _cut(text: str, room: int) -> str:
    """Between paragraphs, and never inside a block of code."""
    lines = text.split("\n")
    fenced = fenced_lines(lines)
    marked = "\n".join("\0" if not line and index not in fenced else line for index, line in enumerate(lines))
    return _fitting(marked.split("\n\0\n"), room, "\n\n").replace("\0", "") or shorten(text, room)


def _fitting(parts: Iterable[str], room: int, separator: str) -> str:
    kept = []
    for part in parts:
        if len(part) <= room:
            kept.append(part)
            room -= len(part)
    return separator.join(kept)
