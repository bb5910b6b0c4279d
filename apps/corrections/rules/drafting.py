"""A draft skill from the user's own words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.scan.content import scan_text
from apps.core.text import one_line, shorten
from apps.corrections.rules.instructions import Instruction, instruction_for
from apps.corrections.rules.stance import Claim, read_stance
from apps.corrections.rules.topics import contradicts, slug_of
from apps.corrections.rules.vocabulary import COUNTERPARTS, FAINT, QUALIFIERS, RIVALS_OF, named_terms

MOST_BULLETS, MOST_WORDINGS = 4, 30
STATUS_LINE = re.compile(r"^status:[ \t]*['\"]?draft['\"]?[ \t]*\r?\n", re.MULTILINE)
PLAIN_YAML = re.compile(r"[^\W\d_](?:(?!: | #)[^\n])*[^:\s]")


@dataclass(frozen=True)
class Lesson:
    description: str
    trigger: str
    do: tuple[str, ...]
    dont: tuple[str, ...]


def passes_scan(text: str) -> bool:
    return all(finding.severity == "info" for finding in scan_text(text, "SKILL.md"))


def lesson_from(wordings: Sequence[str], areas: Sequence[str]) -> Lesson | None:
    """None when no wording is both concrete and safe to hand to an agent."""
    safe = [wording for wording in map(one_line, wordings) if passes_scan(wording)][-MOST_WORDINGS:]
    claims = [claim for wording in safe for claim in read_stance(wording).claims if claim.terms - FAINT]
    if not claims:
        return None
    frequency = Counter(term for wording in safe for term in read_stance(wording).terms)
    # What was said once, beside the correction, is not part of the lesson.
    recurring = [
        claim for claim in claims if any(frequency[term] > 1 for term in claim.terms - FAINT)
    ] or claims
    instructions = _instructions(recurring, safe)
    # "Create a new one" names nothing that recurs, and is still what to do.
    remedies = _instructions([claim for wording in safe for claim in read_stance(wording).claims], safe)
    do = _distinct(each.text for each in instructions if not each.forbids)
    do = do or _distinct(each.text for each in remedies if not each.forbids)[:1]
    dont = _distinct(each.text for each in instructions if each.forbids)
    quote = shorten(max(safe, key=lambda each: len(read_stance(each).terms & recurring[0].terms)), 200)

    occasion = f"a task involves {_subjects(recurring, frequency)}"
    places = [f"`{area}`" for area, _ in Counter(areas).most_common(3) if "." in area or "/" in area]
    where = f", as in {', '.join(places)}" if places and passes_scan(" ".join(places)) else ""
    rule = instructions[0].text if instructions else quote
    return Lesson(
        description=f"Use when {occasion}; {rule[0].lower()}{rule[1:]}",
        trigger=f"When {occasion}{where}.",
        do=do or (f'Before you finish, check your work against what the user said: "{quote}"',),
        dont=dont or _refused_rivals(recurring) or (f'Don\'t wait to be told again: "{quote}"',),
    )


def render_draft(topic: str, lesson: Lesson, possible_duplicates: Sequence[str] = ()) -> str:
    slug, description = slug_of(topic), shorten(one_line(lesson.description), 1_000)
    if not PLAIN_YAML.fullmatch(description):
        description = json.dumps(description, ensure_ascii=False)
    lines = [
        "---",
        f"name: learned-{slug}",
        f"description: {description}",
        "status: draft",
        "---",
        "",
        f"# Learned: {topic.replace('-', ' ').capitalize()}",
        "",
        f"Invoke `/learned-{slug}` when the trigger below applies.",
        "",
        "## Trigger",
        one_line(lesson.trigger),
        "",
        "## Do",
        *(f"- {one_line(each)}" for each in lesson.do),
        "",
        "## Don't",
        *(f"- {one_line(each)}" for each in lesson.dont),
        "",
        "## Source",
        "Drafted by /self-evolve from 3+ corrections in .omp/self-evolve/log.md.",
        f"Promote to active by moving this directory to .github/skills/learned-{slug}/.",
        *(f"possible-duplicate-of: {one_line(name)}" for name in possible_duplicates),
    ]
    return "\n".join(lines) + "\n"


def promoted(text: str) -> str:
    """A live skill is no draft, and needs no advice on how to promote it."""
    parts = split_frontmatter(text)
    body = re.sub(r"(?m)^Promote to active by moving this directory to .*\n?", "", parts.body)
    return replace(parts, yaml=STATUS_LINE.sub("", parts.yaml)).head + body


def _instructions(claims: Iterable[Claim], wordings: Sequence[str]) -> list[Instruction]:
    """One that goes against a correction was misread, and is left out."""
    found = filter(None, map(instruction_for, claims))
    return [each for each in found if passes_scan(each.text) and not contradicts(each.text, wordings)]


def _subjects(claims: Sequence[Claim], frequency: Counter[str]) -> str:
    """The one or two things that the corrections keep naming, in the user's spelling."""
    found: dict[frozenset[str], str] = {}
    for claim in claims:
        named = named_terms(" ".join(claim.words))
        common = {term: word for term, word in named.items() if frequency[term] > 1} or named
        # A skill about single quotes must fire whenever quotes are written, whichever kind.
        general = {term: word for term, word in common.items() if term not in QUALIFIERS}
        found.setdefault(frozenset(general), " ".join(list(general.values())[:4]).replace("-", " "))
    fullest = [words for terms, words in found.items() if not any(terms < other for other in found)]
    return " or ".join(fullest[:2]) or " ".join(claims[0].words)


def _refused_rivals(claims: Sequence[Claim]) -> tuple[str, ...]:
    """Who asks for single quotes has refused double quotes, even without saying so."""
    for claim in claims:
        for term, word in named_terms(" ".join(claim.words)).items():
            if claim.wanted and term in COUNTERPARTS and len(claim.terms & RIVALS_OF.keys()) == 1:
                words = (COUNTERPARTS[term] if each == word else each for each in claim.words)
                return (f"Don't use {' '.join(words)}.",)
    return ()


def _distinct(sentences: Iterable[str]) -> tuple[str, ...]:
    """Of two sentences where one says all that the other does, keeps the fuller."""
    kept: dict[frozenset[str], str] = {}
    for sentence in sentences:
        kept.setdefault(frozenset(named_terms(sentence)), sentence)
    return tuple(text for terms, text in kept.items() if not any(terms < other for other in kept))[
        :MOST_BULLETS
    ]
