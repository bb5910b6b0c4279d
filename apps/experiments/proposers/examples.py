"""Adds failing search cases to the instructions as worked examples."""

import random
from dataclasses import dataclass

from apps.agentfiles.markdown import headings, is_prose
from apps.cases.case import Case
from apps.cases.template import PLACEHOLDER, fill
from apps.core.secrets import find_secrets
from apps.core.text import counted, unix_newlines
from apps.experiments.proposers.base import Brief, Failure, Idea
from apps.targets.surface import editable_spans
from apps.trials.diagnosis import diagnose

NAME = "examples"
HEADING = "## Worked examples"
MOST_AT_ONCE, LONGEST_EXAMPLE = 8, 2000


@dataclass(frozen=True)
class Examples:
    template: str
    preferred_file: str | None = None

    def propose(self, brief: Brief) -> Idea:
        texts = brief.texts()
        paths = [path for path in texts if path == self.preferred_file or is_prose(path)]
        paths.sort(key=lambda path: (path != self.preferred_file, not path.endswith("SKILL.md")))
        path = next((path for path in paths if editable_spans(texts[path].text)), None)
        chosen = self._choose(brief, unix_newlines(texts[path].text)) if path else []
        if path is None or not chosen:
            return Idea(NAME)
        text = _inserted(texts[path].text, [self._render(each.case) for each in chosen], texts[path].newline)
        answers = ", ".join(each.case.answers[0][:30] for each in chosen)
        return Idea(
            NAME,
            brief.rewritten(path, text),
            description=f"Add {counted(len(chosen), 'worked example')}: {answers}",
            failure_class=diagnose(each.result for each in chosen)[0][0],
            expected_impact="Cases like these get the answer shown, in the form shown.",
            keys=[_key(each.case) for each in chosen],
        )

    def _choose(self, brief: Brief, text: str) -> list[Failure]:
        """One for each answer: several of one kind would tilt the model towards it."""
        tried, needed = brief.tried, {*PLACEHOLDER.findall(self.template)}
        failures = [failure for failure in brief.failures if not failure.is_private]
        random.Random(f"{brief.seed}/{brief.number}").shuffle(failures)
        chosen: dict[str, Failure] = {}
        for failure in failures:
            case = failure.case
            if not case.answers or not needed <= case.fields.keys() or _key(case) in tried:
                continue
            example = self._render(case)
            if len(example) <= LONGEST_EXAMPLE and example not in text and not find_secrets(example):
                chosen.setdefault(case.answers[0].casefold(), failure)
        return list(chosen.values())[:MOST_AT_ONCE]

    def _render(self, case: Case) -> str:
        prompt = unix_newlines(fill(self.template, case))
        if not prompt[-1:].isspace():
            prompt += "\n" if self.template.endswith("}") else " "
        return f"{prompt}{case.answers[0]}".strip()


def _key(case: Case) -> str:
    return f"example {case.id}"


def _inserted(text: str, examples: list[str], newline: str) -> str:
    """At the end of the examples' section, or else of the last stretch that may change."""
    spans = editable_spans(text)
    heading = text.find(HEADING)
    home = next((span for span in spans if span[0] <= heading < span[1]), None)
    start, end = home or spans[-1]
    if home:
        lines = text[heading:end].split("\n")
        following = next((index for index, each in headings(lines) if index and each.level <= 2), None)
        if following is not None:
            end = heading + sum(len(line) + 1 for line in lines[:following])
    block = "\n\n".join(examples if home else [HEADING, *examples])
    before = text[:start] + text[start:end].rstrip("\r\n")
    gap = ""
    if before:
        gap = "\n" if before.endswith("\n") else "\n\n"
    ending = "\n\n" if end < len(text) else "\n"
    return before + f"{gap}{block}{ending}".replace("\n", newline) + text[end:]
