"""The lasting facts and preferences in a user's messages, and their way into memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apps.agentfiles.memory.stores import Store
from apps.agentfiles.places import CLAUDE
from apps.core.text import one_line
from apps.corrections.rules.grammar import FILLER, any_of
from apps.corrections.rules.speech import own_sentences, spoken
from apps.memory.rules.draft import Draft, Rejection, is_about_repository, owner_of
from apps.memory.rules.findings import Part, Step, quote
from apps.memory.rules.gist import Gist, gist_of
from apps.memory.rules.relations import ALIKE, relation
from apps.memory.rules.safety import objection

NEW_INDEX = "MEMORY.md"
_HERE = r"(?:in|for) this (?:repo|repository|project|codebase)"
# These mark what follows as lasting, and are no part of it.
_ANNOUNCEMENT = re.compile(
    rf"^{FILLER}(?:(?:by the way|btw|no)[,:]? )?"
    r"(?:remember(?: that| this:|[,:]| to(?= always| never)|(?= (?:we|our|i|the|my) ))"
    r"|(?:keep|bear) in mind(?: that)?|for future reference|for the record|from now on|going forward"
    r"|in (?:the )?future|as a rule|fyi|note that)[,:]?\s+",
    re.IGNORECASE,
)
_OPENING = re.compile(rf"^{FILLER}(?:(?:by the way|btw|no)[,:.]? )?", re.IGNORECASE)
_LASTING = any_of(
    r"^(?:you (?:should|must) )?(?:always|never(?! mind))\b|^don't ever\b",
    r"\b(?:from now on|going forward)\b",
    r"^(?:i|we) (?:(?:always|usually|generally|strongly|really) )?prefer\b",
    r"^we (?:always|never|only|use|don't use|deploy|follow|keep|target|support)\b",
    r"^i (?:always|never) (?:want|use|like)\b",
    rf"^{_HERE},? (?:we|the|all|every|always|never|use|\w+s)\b",
    r"^this (?:repo|repository|project|codebase) (?:uses|targets|requires)\b",
    r"^our (?:[\w-]+ ){1,3}(?:is (?:called|named|hosted|on|at|in)|uses?|(?:run|live)s? (?:in|at|on))\b",
    r"^my (?:name|time ?zone|username|editor|shell) is\b",
)
_PASSING = any_of(
    r"\?$|\b(?:for now|right now|this time|today|tonight|tomorrow|yesterday)\b",
    r"\b(?:this (?:task|pr|session|one|change|bug))\b",
    r"\b(?:it|that|them|those|these)\W*$",
    r"\bthe (?:first|second|third|former|latter|other)(?: one| option)?\W*$",
    r"\boption \w\b|\bi (?:just|already)\b|\b(?:is|are) (?:failing|broken|down)\b",
    r"^never (?:seen|had|heard|saw)\b",
)


@dataclass(frozen=True)
class Fact:
    text: str
    session_id: str


def stated_facts(message: str) -> Iterator[str]:
    for sentence in own_sentences(message):
        announced = _ANNOUNCEMENT.match(sentence)
        fact = sentence[announced.end() :] if announced else _OPENING.sub("", sentence)
        words = spoken(fact)
        if len(words.split()) > 2 and (announced or _LASTING.search(words)) and not _PASSING.search(words):
            first = fact.split()[0]
            opening = fact[0].upper() if first.isalpha() and first.islower() else fact[0]
            yield opening + fact[1:] + "." * fact[-1].isalnum()


def offer_facts(draft: Draft, facts: Sequence[Fact]) -> None:
    if not facts:
        return
    known = [(store, entry, gist_of(entry.body, entry.heading)) for store, entry in draft.entries()]
    home = _home(draft)
    room = min((usage.budget.limit - usage.used for usage in home.usages), default=0) if home else 0
    for fact, gist in _latest(draft, facts):
        related = [
            (store, entry, other) for store, entry, other in known if not gist.terms.isdisjoint(other.terms)
        ]
        if any(other.covers(gist) or _rewords(other, gist) for *_, other in related):
            continue
        against = [(store, entry) for store, entry, other in related if relation(other, gist) == "opposed"]
        text = one_line(fact.text)
        if outdated := next((entry for store, entry in against if store.is_memory), None):
            change = (draft.step(outdated, outdated.marker + text),)
            draft.offer(Part("replace", "The user has since said otherwise", change, True, fact.session_id))
            continue
        title = f"The user said this, against {against[0][1].path}" if against else "The user said this"
        is_hermes = home is not None and home.kind == "hermes"
        room -= len(text) + 3
        if is_hermes and room < 0:
            title += ", and there is no room for it until another entry goes"
        step = Step(home.path if home else NEW_INDEX, "", text if is_hermes else f"- {text}")
        # No agent finds a MEMORY.md of its own accord.
        steps = (step, *(() if home else _pointer(draft)))
        draft.offer(Part("add", title, steps, not against and not (is_hermes and room < 0), fact.session_id))


def _latest(draft: Draft, facts: Sequence[Fact]) -> list[tuple[Fact, Gist]]:
    """Those that pass the scan. Of two that repeat or contradict each other, the later one stands."""
    kept: list[tuple[Fact, Gist]] = []
    for fact in reversed(facts):
        gist = gist_of(fact.text)
        if reason := objection(fact.text):
            draft.rejections.append(Rejection(quote(fact.text), reason, fact.session_id))
        elif gist.terms and not any(relation(gist, other) in ("same", "opposed") for _, other in kept):
            kept.append((fact, gist))
    return kept[::-1]


def _rewords(known: Gist, new: Gist) -> bool:
    return known.agreement(new) > ALIKE and relation(known, new) == "alike"


def _home(draft: Draft) -> Store | None:
    """Auto memory where it is read, because that is what the agent loads."""
    stores = [store for store in draft.stores.values() if is_about_repository(store) and not store.problem]
    indexes = [store for store in stores if store.kind == "index" and not owner_of(store)]
    hermes = [store for store in stores if store.kind == "hermes"]
    return next(iter(sorted(indexes, key=lambda store: not store.is_outside) + hermes), None)


def _pointer(draft: Draft) -> tuple[Step, ...]:
    told = next((draft.stores[name] for name in ("CLAUDE.md", "AGENTS.md") if name in draft.stores), None)
    if told and NEW_INDEX in told.text:
        return ()
    imports = told is None or CLAUDE in told.agents
    line = f"Read {'@' * imports}{NEW_INDEX} for what was learned in earlier conversations."
    return (Step(told.path if told else "CLAUDE.md", "", line),)
