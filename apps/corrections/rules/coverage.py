"""Whether a skill already prevents a mistake. The bar is high, because a stray draft costs little."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from apps.agentfiles.fields import read_fields
from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.markdown import fenced_lines, heading_of, list_marker
from apps.core.similarity import containment
from apps.core.text import unix_newlines
from apps.corrections.rules.likeness import likeness, same_mistake
from apps.corrections.rules.opposites import opposed
from apps.corrections.rules.stance import Claim, Stance, read_stance
from apps.corrections.rules.topics import slug_of
from apps.corrections.rules.verbs import VERBS
from apps.corrections.rules.vocabulary import BROAD, FAINT, QUALIFIERS, with_rivals

MOST_RULES = 300
MOST_DUPLICATES = 3
LEAST_SHARE_OF_RULE = 0.25
BOLD_LABEL = re.compile(r"\*\*([^*]+)\*\*:?")  # many skills use one in place of a heading
FORBIDDING = re.compile(r"(?:don['’]?ts?|do not|never|avoid|no)\b", re.IGNORECASE)
INSTRUCTING = re.compile(r"(?:do|dos|rules?|always)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Skill:
    name: str
    text: str
    in_force: bool = True  # false for one that no agent loads, which can only be a possible duplicate


@dataclass(frozen=True)
class Coverage:
    covered_by: str | None = None
    possible_duplicates: tuple[str, ...] = ()


def check_coverage(labels: Sequence[str], wordings: Sequence[str], skills: Iterable[Skill]) -> Coverage:
    """`labels` are the topic's name and its former names."""
    own_names = {f"learned-{slug_of(label)}" for label in labels}
    corrections = [stance for stance in map(read_stance, wordings) if stance.claims]
    closeness: dict[str, float] = {}
    for skill in skills:
        if skill.in_force and skill.name in own_names:
            return Coverage(covered_by=skill.name)
        rules = [read_stance(rule) for rule in list(_rules(skill.text))[:MOST_RULES]]
        pairs = list(product(rules, corrections))
        prevented = all(any(_prevents(rule, each) for rule in rules) for each in corrections)
        if skill.in_force and corrections and prevented and not any(opposed(*pair) for pair in pairs):
            return Coverage(covered_by=skill.name)
        if close := sum(max(_closeness(rule, each) for rule in rules) for each in corrections):
            closeness[skill.name] = max(close, closeness.get(skill.name, 0))
    closest = sorted(closeness, key=closeness.__getitem__, reverse=True)
    return Coverage(possible_duplicates=tuple(closest[:MOST_DUPLICATES]))


def _prevents(rule: Stance, correction: Stance) -> bool:
    """Being about the same thing is not enough: the rule must take the user's side."""
    return same_mistake(rule, correction) and any(
        (a.terms & b.terms if a.wanted == b.wanted else (with_rivals(a.terms) - a.terms) & b.terms) - FAINT
        for a, b in product(rule.claims, correction.claims)
        if a.phrase and not _is_narrower(a, correction)
    )


def _is_narrower(rule: Claim, correction: Stance) -> bool:
    """A rule against debug comments leaves all other comments allowed."""
    named = with_rivals(correction.terms)
    return len(rule.terms - named - FAINT - BROAD - VERBS.keys()) >= len(rule.terms & named)


def _closeness(rule: Stance, correction: Stance) -> float:
    """From 0 to 1. Among many skills, most words occur in passing somewhere, and that counts as 0."""
    named = {term for claim in correction.claims for term in claim.terms} - FAINT
    shared = named & with_rivals(rule.terms)
    if not shared:
        return 0
    of_correction = containment(named, shared)
    of_rule = min(1, len(shared) / len(rule.terms))  # rivals count too, so the share could pass 1
    is_telling = bool((shared & rule.terms) - BROAD - QUALIFIERS)
    is_chance = len(shared & rule.terms) < 2 and (not is_telling or of_rule < LEAST_SHARE_OF_RULE)
    is_related = of_correction >= 0.5 or likeness(rule, correction) > 0.4
    return (of_correction + of_rule) / 2 if is_related and not is_chance else 0


def _rules(text: str) -> Iterator[str]:
    """The description, each bullet, and each line under a Do or Don't heading."""
    text = unix_newlines(text)
    yield read_fields(text).text("description")
    lines = split_frontmatter(text).body.split("\n")
    code, heading = fenced_lines(lines, unclosed=True), ""
    for index, line in enumerate(map(str.strip, lines)):
        if index in code or not line:
            continue
        marker = list_marker(line)
        rule = line.removeprefix(marker)
        if found := heading_of(line):
            heading = found.title
        elif label := BOLD_LABEL.fullmatch(line):
            heading = label[1]
        elif FORBIDDING.match(heading):
            yield rule if FORBIDDING.match(rule) else f"Don't {rule}"
        elif marker or INSTRUCTING.match(heading):
            yield rule
