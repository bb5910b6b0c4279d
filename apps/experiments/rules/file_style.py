from apps.core.errors import InputError
from apps.core.text import decode
from apps.repos.objects import Blob


def in_style_of(before: Blob | None, after: Blob | None) -> Blob | None:
    """Gives an edited file its BOM and CRLF back.

    Scripts lose them without meaning to. That would change every line, and pass for a simplification.
    """
    if not (before and after and before.is_file and after.is_file):
        return after
    try:
        old, new = decode(before.content, ""), decode(after.content, "")
    except InputError:
        return after
    text = new.text
    if 0 < old.text.count("\n") == old.text.count("\r\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return Blob(old.encode(text), after.mode)
