"""Open models write their reasoning into the reply, unless their server takes it out."""

import re

OPENING, CLOSING = "<think>", "</think>"
CLOSING_LINE = re.compile(rf"^{CLOSING}\r?$", re.MULTILINE)


def without_reasoning(text: str) -> str:
    """The answer alone, which is empty if the reasoning never ended. Tags inside an answer stay."""
    # Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
    closing = CLOSING_LINE.search(text)
    if closing and OPENING not in text[: closing.start()]:
        text = text[closing.end() :].lstrip()
    while text.lstrip().startswith(OPENING):
        text = text.partition(CLOSING)[2].lstrip()
    return text
