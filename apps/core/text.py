"""Text as people save it."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apps.core.errors import InputError

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_ENDED_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def encode(self, text: str) -> bytes:
        """`text` saved the way that this file was."""
        return self.mark + text.encode(self.encoding)


def decode(content: bytes, name: str | Path) -> Decoded:
    """Keeps line ends as they are, so that `encode` gives the same bytes back."""
    mark, encoding = next((pair for pair in BYTE_ORDER_MARKS if content.startswith(pair[0])), (b"", "utf-8"))
    body = content[len(mark) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError as error:
        line = body[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"this is not {encoding.upper()} text. Save the file as UTF-8.", name, line
        ) from None
    if "\0" in text:
        line = text[: text.index("\0")].count("\n") + 1
        raise InputError("this is not text (it holds a NUL byte). Save the file as UTF-8.", name, line)
    return Decoded(text, encoding, mark)


def read_bytes(path: Path, name: str | Path, *, limit: int) -> bytes:
    """`name` is what messages call the file."""
    if path.exists() and not path.is_file():
        raise InputError("this is not a file.", name)
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError("there is no such file.", name) from None
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}).", name) from None
    if len(content) > limit:
        raise InputError(f"the file is larger than the limit of {limit:,} bytes.", name)
    return content


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def ended_lines(text: str) -> list[str]:
    """Each with its own line end. `str.splitlines` would also split at a form feed and the like."""
    return _ENDED_LINE.findall(text)


def storable(text: str) -> str:
    """Databases refuse NUL and lone surrogates, which JSON and odd file names can carry."""
    return text.replace("\0", "\ufffd").encode("utf-8", "replace").decode()


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str) -> str:
    """Safe in a terminal, a commit subject or a table row: no line breaks and no control codes."""
    return " ".join(_CONTROL.sub(" ", storable(text)).split())


def capitalised(text: str) -> str:
    """Unlike str.capitalize, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
