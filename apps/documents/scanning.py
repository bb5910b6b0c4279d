"""Finds a repository's Markdown, and sums each file up for the index."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from apps.core.errors import InputError
from apps.core.text import one_line, shorten, storable
from apps.documents.classes import LONGEST_VALUE, MOST_TAGS
from apps.documents.files import is_markdown, open_document
from apps.documents.reading import read_class
from apps.repos.git import Git

SEARCHED = 1_000_000  # characters of each document
TITLE_WITHIN = 2_000
HEADING = re.compile(r"^(?:# +(\S.*)|```|~~~)", re.MULTILINE)  # a fence ends the search: # is a comment there


@dataclass(frozen=True)
class Summary:
    words: str
    version: str = ""
    title: str = ""
    type: str = ""
    status: str = ""
    tags: str = ""
    warning: str = ""
    error: str = ""


def signatures(root: Path) -> dict[str, str]:
    """Every Markdown file that git does not ignore, with a mark that changes when the file does."""
    found = {}
    names = Git(root).names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    folder = os.open(root, os.O_RDONLY)
    try:
        for name in filter(is_markdown, names):
            try:
                facts = os.stat(name, dir_fd=folder)
                mark = f"{facts.st_ino}:{facts.st_size}:{facts.st_ctime_ns}"
            except OSError:
                if not (root / name).parent.is_dir() or not os.path.lexists(root / name):
                    continue
                mark = "broken link"
            found[name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")] = mark
    finally:
        os.close(folder)
    return found


def search_words(text: str) -> list[str]:
    return list(dict.fromkeys(unicodedata.normalize("NFC", storable(text)).casefold().split()))


def summarise(root: Path, relative: str) -> Summary:
    """A broken file gets a summary too, which holds its error."""
    words = " ".join(search_words(relative))
    try:
        opened = open_document(root, relative)
        words = " ".join(search_words(f"{relative} {opened.text[:SEARCHED]}"))
        reading = read_class(opened.text, relative)
    except InputError as error:
        if "\\x" in relative and not os.path.lexists(root / relative):
            return Summary(words, error="Its name is not UTF-8. Rename the file.")
        return Summary(
            words, error=one_line(f"Line {error.line}: {error.cause}" if error.line else error.cause)
        )
    found, heading = reading.doc_class, HEADING.search(reading.parts.body[:TITLE_WITHIN])
    return Summary(
        words,
        opened.version,
        title=label(heading[1] or "") if heading else "",
        type=label(found.type),
        status=label(found.status),
        tags="\n".join(dict.fromkeys(filter(None, map(label, found.tags[:MOST_TAGS])))),
        warning=" ".join(reading.warnings),
    )


def label(value: str) -> str:
    """A value as the index holds it."""
    return shorten(value if value.isprintable() else one_line(value), LONGEST_VALUE)
