"""iEvo's format, written. Each function takes a file's text and keeps every line that it does not touch."""

import re
from dataclasses import dataclass
from datetime import datetime

from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.ievo import END, START
from apps.agentfiles.markdown import has_open_fence, headings
from apps.core.errors import InputError
from apps.core.text import Decoded, ended_lines, one_line, shorten, storable, unix_newlines
from apps.core.yamledit.scalars import render
from apps.overlays.lessons import LESSON_LEVEL, Lesson, parse_overlay
from apps.overlays.targets import classify

MOST_CHARACTERS, MOST_TITLE_CHARACTERS, TITLE_WORDS = 10_000, 120, 10
DEFAULT_TRIGGER = "user-defined convention"


@dataclass(frozen=True)
class NewLesson:
    text: str
    title: str = ""
    trigger: str = ""

    def __post_init__(self) -> None:
        if not one_line(self.text):
            raise InputError("The lesson is empty.")
        if len(unix_newlines(self.text)) > MOST_CHARACTERS:
            raise InputError(f"A lesson can have at most {MOST_CHARACTERS:,} characters.")
        if max(len(self.title), len(self.trigger)) > MOST_TITLE_CHARACTERS:
            raise InputError(f"A title or a trigger can have at most {MOST_TITLE_CHARACTERS} characters.")

    @property
    def heading(self) -> str:
        first_line = one_line(self.text.strip().split("\n")[0]) or one_line(self.text)
        sentence = re.split(r"(?<=[.!?]) ", first_line)[0]
        words = " ".join(sentence.split()[:TITLE_WORDS])
        return one_line(self.title) or shorten(words.removesuffix(".") or words, MOST_TITLE_CHARACTERS)


def new_overlay(path: str, now: datetime) -> str:
    scope, name = classify(path)
    if scope == "project":
        return "# Project — Evolution Overlay\n"
    name = name.removesuffix(".md")
    fields = (
        f"target: {scope.removesuffix('s')}\ntarget_name: {render(name)}\ncreated: {now:%Y-%m-%dT%H:%M:%SZ}\n"
    )
    return f"---\n{fields}---\n\n# {name} — Evolution Overlay\n"


def with_lesson(text: str, lesson: NewLesson, now: datetime) -> str:
    lines = unix_newlines(storable(lesson.text)).strip("\n").rstrip().split("\n")
    for index, heading in headings(lines):
        if heading.level <= LESSON_LEVEL:  # it would start another lesson
            lines[index] = "\\" + lines[index].lstrip()
    trigger = one_line(lesson.trigger) or DEFAULT_TRIGGER
    section = [f"## {now:%Y-%m-%d %H:%M} UTC — {lesson.heading}", f"**Trigger:** {trigger}", "", *lines]
    if has_open_fence(lines):
        raise InputError("The lesson opens a code fence and never closes it.")
    result = _appended(text, section)
    if len(parse_overlay(result).lessons) != len(parse_overlay(text).lessons) + 1:
        raise InputError("The overlay has a code fence that is never closed. Close it, then add the lesson.")
    return result


def without_lesson(text: str, lesson: Lesson) -> str:
    lines = ended_lines(text)
    before, after = lines[: lesson.line - 1], lines[lesson.last_line :]
    if not after and before and not before[-1].strip():
        before.pop()
    return "".join(before + after)


def with_block(text: str, overlay: str) -> str:
    """At the end of the project's instructions, or after the frontmatter of a skill or an agent."""
    order = f"Read `{overlay}` if it exists, and follow every lesson in it as well as these instructions."
    block = [START, order, END]
    parts = split_frontmatter(text)
    if classify(overlay)[0] == "project" or not parts.body:
        return _appended(text, block)
    newline = Decoded(text).newline
    gap = "" if parts.body.startswith(newline) else newline
    return parts.head + newline.join([*([""] if parts.head else []), *block, gap]) + parts.body


def _appended(text: str, lines: list[str]) -> str:
    newline = Decoded(text).newline
    while text and not unix_newlines(text[-4:]).endswith("\n\n"):
        text += newline
    return text + newline.join([*lines, ""])
