"""Writes what an agent is asked: enough to do the task, without the answer."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from apps.agentfiles.markdown import code_span, fenced_lines, list_marker
from apps.core.similarity import edit_similarity
from apps.core.text import one_line, shorten, storable
from apps.tasks.demands import Demands
from apps.tasks.issues import Issue
from apps.tasks.patch import FilePatch, Patch, Role
from apps.tasks.proving import Proof
from apps.tasks.spoilers import Spoilers
from apps.tasks.symptoms import Symptom, sighting, symptoms_of

# The room for each part, in characters.
PROSE_ROOM, ISSUE_ROOM, NAMES_ROOM, SYMPTOMS_ROOM = 2500, 4000, 4000, 8000
TITLE_LIMIT, TEXT_LIMIT = 200, 400
MOST_VARIANTS, MOST_SIGHTINGS = 8, 2
SAME_SENTENCE = 0.9
OPENING = "Make this change: "


def statement(patch: Patch, proof: Proof, issues: Sequence[Issue]) -> str:
    broken = [text for file, text in proof.before.broken.items() if file not in proof.after.broken]
    failed = [
        proof.before.results[test].output for test in proof.fail_to_pass if test in proof.before.results
    ]
    demands = Demands(patch, "\n".join(sighting(text, set()) for text in [*broken, *failed]))
    clean = demands.spoilers.removed_from
    symptoms = symptoms_of(patch, proof)
    message = clean("\n\n".join(_as_paragraphs(commit.message) for commit in patch.change.commits))
    title, *paragraphs = message.split("\n\n")
    description = "\n\n".join(each for each in paragraphs if not _repeats(each, title))
    request = clean("\n\n".join(f"{each.title}\n\n{each.body}" for each in issues))
    sections = {
        "The request": _cut(request, ISSUE_ROOM),
        "What the changelog will say": _cut(clean(_added_prose(patch.files(Role.CHANGELOG))), PROSE_ROOM),
        "What the documentation will say": _cut(clean(_added_prose(patch.files(Role.DOCS))), PROSE_ROOM),
        "Names to use": _fitting(_names(demands), NAMES_ROOM, "\n"),
        "Exact texts to use": _fitting(
            (f"- {code_span(shorten(text, TEXT_LIMIT))}" for text in demands.texts), NAMES_ROOM, "\n"
        ),
        "What must work, and does not yet": _symptoms(symptoms, demands.spoilers),
    }
    parts = [
        OPENING + shorten(one_line(title or symptoms[0].title), TITLE_LIMIT),
        _cut(description, PROSE_ROOM),
        *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text),
    ]
    return storable("\n\n".join(filter(None, parts)))


def title_of(statement: str) -> str:
    return statement.strip().partition("\n")[0].removeprefix(OPENING).lstrip("# ")


def _as_paragraphs(message: str) -> str:
    """Not everyone leaves a line free after the subject."""
    subject, _, body = message.strip().partition("\n")
    return f"{subject}\n\n{body}"


def _repeats(paragraph: str, title: str) -> bool:
    """A pull request's title often says again what its one commit says."""
    return len(paragraph) < TITLE_LIMIT and edit_similarity(paragraph, title[:TITLE_LIMIT]) > SAME_SENTENCE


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
    """Where there is no room for what each test sees, at least each test is named."""
    told: set[str] = set()
    short = [_symptom(each, spoilers) for each in symptoms]
    room = SYMPTOMS_ROOM - sum(map(len, short))
    items = []
    for symptom, item in zip(symptoms, short, strict=True):
        fresh = [seen for seen in symptom.sightings if seen not in told and not spoilers.are_in(seen)]
        for seen in fresh[:MOST_SIGHTINGS]:
            if len(seen) <= room:
                room -= len(seen)
                told.add(seen)
                variant = symptom.sightings[seen]
                item += (
                    f"\n  Today, for {code_span(shorten(variant, TITLE_LIMIT))}:" if variant else "\n  Today:"
                )
                item += f"\n{textwrap.indent(seen, '      ')}"
        items.append(item)
    return _fitting(items, 2 * SYMPTOMS_ROOM, "\n")


def _symptom(symptom: Symptom, spoilers: Spoilers) -> str:
    summary = shorten(one_line(spoilers.removed_from(symptom.summary)), TEXT_LIMIT)
    item = f"- {symptom.title}: {summary}" if summary else f"- {symptom.title}"
    named = [each for each in dict.fromkeys(symptom.variants) if re.search(r"[^\W\d]", each)]
    if len(named) > 1:
        item += "".join(
            f"\n  - For {code_span(shorten(each, TITLE_LIMIT))}" for each in named[:MOST_VARIANTS]
        )
    return item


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
