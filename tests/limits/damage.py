"""Strategies that spoil a valid input in one place, which reaches far deeper than random text does."""

from hypothesis import strategies as st

PIECES = [
    *"\n\r\t\"'`,;:|#*&!-[]{}§\\ \ufeff\u2028語",
    "---\n",
    "```",
    "- ",
    "1e999",
    "null",
    "\\ud800",
    "9" * 5000,
]
ODD = [
    None,
    True,
    -1,
    1.5,
    10**400,
    "",
    "\ud800",
    "{{",
    "file://gone",
    "(",
    [],
    [None],
    [[]],
    [{}],
    {},
    {"": None},
]


@st.composite
def damaged(draw, *texts):
    text = draw(st.sampled_from(texts))
    start = draw(st.integers(0, len(text)))
    pieces = draw(st.lists(st.sampled_from(PIECES), max_size=3))
    return text[:start] + "".join(pieces) + text[start + draw(st.integers(0, 8)) :]


def retyped(*values):
    """One of `values`, with something odd in the place of one of its parts."""
    spots = [(value, place) for value in values for place in _places(value)]
    return st.builds(lambda spot, odd: _with(*spot, odd), st.sampled_from(spots), st.sampled_from(ODD))


def _places(value):
    yield ()
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    yield from ((key, *place) for key in keys for place in _places(value[key]))


def _with(value, place, odd):
    if not place:
        return odd
    copy = value.copy()
    copy[place[0]] = _with(value[place[0]], place[1:], odd)
    return copy
