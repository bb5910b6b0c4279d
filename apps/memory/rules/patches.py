"""Targeted find-and-replace changes to a skill's body."""

import re
from dataclasses import dataclass, replace

from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.memory.entries import Entry, markdown_entries
from apps.core.text import decode, unix_newlines
from apps.corrections.rules.instructions import instruction_for
from apps.corrections.rules.stance import read_stance
from apps.memory.rules.gist import Gist, gist_of
from apps.memory.rules.relations import relation
from apps.memory.rules.troubles import Trouble
from apps.proposals.edits import Edit
from apps.repos.objects import Blob
from apps.targets.surface import fixed_text

LONGEST_FIND = 1000  # a patch is no rewrite


@dataclass(frozen=True)
class Patch:
    find: str
    replace: str

    def applied_to(self, text: str) -> str | None:
        """None unless it names one place, outside the frontmatter and the text that markers fix."""
        if text.count(self.find) != 1 or self.find == self.replace or len(self.find) > LONGEST_FIND:
            return None
        patched = text.replace(self.find, self.replace)
        keeps_head = split_frontmatter(patched).head == split_frontmatter(text).head
        return patched if keeps_head and fixed_text(patched) == fixed_text(text) else None


def patched(blob: Blob | None, path: str, patch: Patch) -> Edit | None:
    saved = blob and decode(blob.content, path)
    if not blob or not saved or not (text := patch.applied_to(unix_newlines(saved.text))):
        return None
    return Edit(path, blob, replace(blob, content=saved.encode(text.replace("\n", saved.newline))))


def patch_for(text: str, trouble: Trouble) -> Patch | None:
    patches = _for_correction(text, trouble.words) if trouble.words else _for_failure(text, trouble)
    return next((patch for patch in patches if patch.applied_to(text)), None)


def _for_failure(text: str, trouble: Trouble) -> list[Patch]:
    """Only a command that the skill itself gives is the skill's fault."""
    whole = re.compile(rf"(?<![\w./-]){re.escape(trouble.command)}(?![\w/:-]|\.\w)")
    if not trouble.remedy or "\n" in trouble.remedy:
        return []
    lines = [line for line in text.split("\n") if whole.search(line) and f"`{trouble.remedy}`" not in line]
    return [Patch(line, trouble.remedy.join(whole.split(line))) for line in lines]


def _for_correction(text: str, words: str) -> list[Patch]:
    instructions = filter(None, map(instruction_for, read_stance(words).claims))
    sentences = list(dict.fromkeys(each.text for each in instructions))[:2]
    rule = " ".join(sentences)
    gist = gist_of(rule)
    entries = [(entry, gist_of(entry.body, entry.heading)) for entry in markdown_entries(text, "")]

    def is_said(part: Gist) -> bool:
        return any(part.wanted <= said.wanted and part.refused <= said.refused for _, said in entries)

    # A learned skill has the two halves of a rule apart, under Do and Don't.
    if not gist.terms or is_said(gist) or all(is_said(gist_of(each)) for each in sentences):
        return []
    against = [entry for entry, said in entries if relation(said, gist) == "opposed"]
    # The rule goes beside the entry on its subject, or else at the end.
    entries.sort(key=lambda pair: (len(pair[1].terms & gist.terms), pair[0].line), reverse=True)
    replacements = [Patch(entry.text, entry.marker + rule) for entry in against]
    return replacements + [_after(entry, rule) for entry, _ in entries if not entry.text.startswith("|")]


def _after(entry: Entry, rule: str) -> Patch:
    marker = entry.marker
    if marker.strip() in ("-", "*", "+"):
        return Patch(entry.text, f"{entry.text}\n{marker}{rule}")
    # Under a numbered step, so that the numbers stay.
    lead = f"\n{' ' * len(marker)}- " if marker.strip() else "\n\n"
    return Patch(entry.text, entry.text + lead + rule)
