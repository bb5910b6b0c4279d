"""What a model adds to a review. It only words things: every answer is checked, and a person approves."""

from collections.abc import Sequence

from pydantic import BaseModel

from apps.core.text import one_line, storable
from apps.corrections.consulting import FORM, ModelReader
from apps.memory.rules.draft import Rejection
from apps.memory.rules.findings import quote
from apps.memory.rules.gist import gist_of, is_specific
from apps.memory.rules.patches import Patch
from apps.memory.rules.safety import objection
from apps.providers.model import ModelSpec, Watcher

MOST_CALLS, MESSAGES_PER_CALL = 20, 25
EXTRACT = f"""These are a user's messages to a coding agent. List the lasting facts and preferences that the
user states, which will still matter in other conversations. Leave out tasks, questions and passing states.
{FORM} "facts": a list of objects with "entry", one sentence that stands alone, and "quote", the user's exact
words that it rests on. The list is often empty."""
MERGE = f"""These entries of a coding agent's memory overlap. Write one short entry that keeps every fact,
name and number in them. {FORM} "entry": that text, or "" if they are about different things."""
PATCH = f"""A coding agent used this skill, and then this trouble followed. If the skill's text is to blame,
make one small, general change to its body. {FORM} "find": text that occurs exactly once in the skill, or ""
for no change. "replace": what takes its place."""


class Stated(BaseModel):
    entry: str
    quote: str


class Extracted(BaseModel):
    facts: list[Stated]


class Merged(BaseModel):
    entry: str


class Patched(BaseModel):
    find: str
    replace: str = ""


class Adviser(ModelReader):
    """Each method gives None without a model, and after the model has failed."""

    def __init__(self, spec: ModelSpec | None, watcher: Watcher) -> None:
        super().__init__(spec, watcher, MOST_CALLS)
        self.rejections: list[Rejection] = []

    def facts(self, messages: Sequence[str]) -> list[str] | None:
        if not (answer := self.ask(EXTRACT, {"messages": list(messages)}, Extracted)):
            return None
        said = one_line(" ".join(messages))
        grounded = (fact for fact in answer.facts if one_line(fact.quote) and one_line(fact.quote) in said)
        return [one_line(fact.entry) for fact in grounded if fact.entry.strip()]

    def merge(self, entries: Sequence[str]) -> str | None:
        answer = self.ask(MERGE, {"entries": list(entries)}, Merged)
        if not answer or not (merged := one_line(answer.entry)):
            return None
        if reason := objection(merged):
            self.rejections.append(Rejection(quote(merged), reason))
            return None
        new, old = gist_of(merged), [gist_of(entry) for entry in entries]
        keeps_names = all(term in new.terms for gist in old for term in filter(is_specific, gist.terms))
        return merged if keeps_names and bool(new.refused) == any(gist.refused for gist in old) else None

    def patch(self, skill: str, trouble: str) -> Patch | None:
        answer = self.ask(PATCH, {"skill": skill, "trouble": trouble}, Patched)
        return Patch(answer.find, storable(answer.replace)) if answer and answer.find else None
