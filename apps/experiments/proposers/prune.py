"""Removes one section or line, to learn whether it does anything. See also engine/pruning.py."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from apps.agentfiles.markdown import is_prose
from apps.core.text import Decoded, shorten
from apps.experiments.proposers.base import Brief, Idea
from apps.experiments.proposers.passages import Passage, removable
from apps.repos.objects import Blob
from apps.targets.surface import Surface

NAME = "prune"


@dataclass(frozen=True)
class Prune:
    surface: Surface
    baseline: Mapping[str, Blob]  # the editable files when the run began

    def propose(self, brief: Brief) -> Idea:
        tried = brief.tried
        for path, decoded in brief.texts().items():
            if unjudged_key(path, decoded.text) in tried:
                continue
            if "." in path.rpartition("/")[2].lstrip(".") and not is_prose(path):
                continue  # half of a script is only a crash
            for passage in removable(decoded.text):
                key = _key(path, decoded.text, passage)
                if key in tried or self._was_added(path, decoded, passage):
                    continue
                changes = brief.rewritten(path, _without(decoded.text, passage, decoded.newline))
                if self.surface.violation(brief.files, changes) is None:
                    return Idea(
                        NAME,
                        changes,
                        description=f"Remove the {passage.kind} “{shorten(passage.title, 80)}”",
                        reason="Text that changes no result costs tokens and attention on every use.",
                        expected_impact="The score holds with less text.",
                        keys=[key],
                    )
        return Idea(NAME)

    def _was_added(self, path: str, decoded: Decoded, passage: Passage) -> bool:
        """This run has only just measured its own examples, so they need no second look."""
        content = decoded.text[passage.start : passage.end].strip().encode(decoded.encoding)
        return passage.kind == "example" and content not in self.baseline[path].content


def passage_of(keys: Collection[str], path: str, text: str) -> Passage:
    """The passage that the idea with these keys removed from this text."""
    return next(passage for passage in removable(text) if _key(path, text, passage) in keys)


def unjudged_key(path: str, text: str) -> str:
    """An experiment with this key found that the cases cannot judge the file, for as long as it reads so."""
    return f"unjudged {hashlib.sha256(f'{path!r}{text}'.encode()).hexdigest()[:16]}"


def _key(path: str, text: str, passage: Passage) -> str:
    """With its number of copies, so that each of several equal lines gets its turn."""
    content = text[passage.start : passage.end].strip()
    return f"prune {hashlib.sha256(f'{path!r}{content}'.encode()).hexdigest()[:16]} {text.count(content)}"


def _without(text: str, passage: Passage, newline: str) -> str:
    before, after = text[: passage.start], text[passage.end :]
    if before.endswith(newline * 2):  # leave no doubled blank line behind
        return before + re.sub(r"\A\r?\n", "", after) if after else before.removesuffix(newline)
    return before + after
