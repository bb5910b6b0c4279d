"""A model's wording in place of the rules'. It decides nothing, and its answer is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from apps.core.secrets import mask_secrets
from apps.core.text import one_line
from apps.corrections.consulting import FORM, ModelReader
from apps.corrections.rules.drafting import Lesson, passes_scan, render_draft
from apps.corrections.rules.opposites import contradicts
from apps.corrections.rules.topics import UNSPECIFIED, slug_of

TOPICS_SHOWN = 60
DESCRIBE = f"""A user corrected a coding agent. {FORM}
"topic": a short kebab-case name for the mistake. Reuse one of known_topics if it is the same mistake,
and never for the opposite instruction.
"summary": one sentence on what the agent did and what the user wanted."""
DRAFT = f"""A user made these corrections of one mistake by a coding agent. Improve the first draft of a
skill that prevents it. Keep to what the user said, and be concrete. {FORM}
"description": one sentence on when to use the skill. "trigger": one line.
"do" and "dont": short lists of sentences."""

Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400), AfterValidator(mask_secrets)
]


class Description(BaseModel):
    topic: Line
    summary: Line


class Wording(BaseModel):
    description: Line
    trigger: Line
    do: list[Line] = Field(min_length=1, max_length=8)
    dont: list[Line] = Field(min_length=1, max_length=8)


class Refinement(ModelReader):
    """With no model, or once it has failed, everything comes back as it was given."""

    def describe(
        self, words: str, agent_said: str, known: Mapping[str, Sequence[str]], topic: str, summary: str
    ) -> tuple[str, str]:
        shown = {label: known[label][-1] for label in [*list(known)[-TOPICS_SHOWN:], topic] if label in known}
        material = {"agent_said": agent_said, "user_said": words, "known_topics": shown}
        if not (answer := self.ask(DESCRIBE, material, Description)):
            return topic, summary
        label = answer.topic if answer.topic in known else slug_of(answer.topic)
        if not label or contradicts(words, known.get(label, ())):
            label = topic
        # The model may join a correction to a topic, but not split off one that the rules matched.
        matched = topic in known and topic != UNSPECIFIED
        refined = one_line(answer.summary)
        return topic if matched else label, refined if passes_scan(refined) else summary

    def improve(self, topic: str, lesson: Lesson, wordings: Sequence[str]) -> Lesson:
        material = {"corrections": list(wordings[-10:]), "first_draft": asdict(lesson)}
        if not (answer := self.ask(DRAFT, material, Wording)):
            return lesson
        improved = Lesson(answer.description, answer.trigger, tuple(answer.do), tuple(answer.dont))
        if passes_scan(render_draft(topic, improved)):
            return improved
        self.notes.add("The model's draft did not pass the content scan, so the rules' draft was used.")
        return lesson
