"""A ledger's bytes as text. One stray byte must not hide the other rows, so this never fails."""

from contextlib import suppress

from apps.core.text import BYTE_ORDER_MARKS, Decoded

SPREADSHEET_ENCODING = "cp1252"


def decode_leniently(content: bytes) -> Decoded:
    mark, encoding = next(
        (pair for pair in BYTE_ORDER_MARKS if content.startswith(pair[0])), (b"", _unmarked(content))
    )
    body = content[len(mark) :]
    if encoding != "utf-8":
        return Decoded(body.decode(encoding, "replace"), encoding, mark)
    try:
        return Decoded(body.decode(), encoding, mark)
    except UnicodeDecodeError:
        return Decoded(decode_lines(body), encoding if mark else SPREADSHEET_ENCODING, mark)


def decode_lines(body: bytes) -> str:
    """Each line as UTF-8 if it can be, and else as Windows-1252."""
    return "".join(map(_decode_line, body.splitlines(keepends=True)))


def encode_line(line: str, encoding: str) -> bytes:
    """A line that Windows-1252 cannot hold is written as UTF-8, which loses nothing."""
    if encoding != SPREADSHEET_ENCODING:
        return line.encode(encoding)
    with suppress(UnicodeEncodeError):
        if _decode_line(narrow := line.encode(encoding)) == line:
            return narrow
    return line.encode()


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode(SPREADSHEET_ENCODING, "replace")


def _unmarked(content: bytes) -> str:
    """UTF-16 without a mark shows itself by a NUL beside each Latin letter."""
    even, odd = content[0:8:2], content[1:8:2]
    if all(even) and odd == bytes(4):
        return "utf-16-le"
    return "utf-16-be" if all(odd) and even == bytes(4) else "utf-8"
