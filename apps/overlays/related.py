"""The lesson that a new one may repeat or contradict. Shared words cannot tell which, so a person decides."""

import re
from collections.abc import Iterable

from apps.core.similarity import containment
from apps.overlays.lessons import Lesson
from apps.overlays.listing import Overlay

SHARED = 0.6  # of the new lesson's words, and of those in the old one's title or in one of its sentences
_WORD = re.compile(r"\w{3,}")
_SENTENCE_END = re.compile(r"[.!?。]\s|\n\s*\n")
_COMMON = frozenset(("the", "and", "for", "with", "that", "this", "use", "not", "don", "never", "always"))


def closest_lesson(text: str, overlays: Iterable[Overlay]) -> tuple[Overlay, Lesson] | None:
    words = _words(text)
    shares = ((_share(words, lesson), overlay, lesson) for overlay in overlays for lesson in overlay.lessons)
    best = max(shares, key=lambda each: each[0], default=None)
    return best[1:] if best and best[0] >= SHARED else None


def _share(words: set[str], lesson: Lesson) -> float:
    parts = map(_words, (lesson.title, lesson.text, *_SENTENCE_END.split(lesson.text)))
    return max(min(containment(words, part), containment(part, words)) for part in parts)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text.casefold()) if word not in _COMMON}
