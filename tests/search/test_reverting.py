import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.search.reverting import without_change


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        (b"a\n", b"a\nb\n", b"a\nb\nc\n", b"a\nc\n"),
        (b"a\r\n", b"a\r\nb\r\n", b"z\r\na\r\nb\r\nc\r\n", b"z\r\na\r\nc\r\n"),
        (b"a\nb\nc\n", b"a\nB\nc\n", b"a\nB\nC\n", b"a\nb\nC\n"),
        (b"a\nb\nc\n", b"a\nc\n", b"a\nc\nd\n", b"a\nb\nc\nd\n"),
        (b"Be kind.\n", b"Be very kind.\n", b"Be very kind and brief.\n", b"Be kind and brief.\n"),
        (b"a\n", b"a\nb\n", b"a\nrewritten\n", None),
    ],
)
def test_one_change_comes_out_and_the_later_ones_stay(before, after, now, expected):
    assert without_change(before, after, now) == expected


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.integers(0, 30), min_size=2, max_size=8), st.data())
def test_any_inserted_line_can_be_taken_out_again(places, data):
    versions = [[b"title\n"]]
    for number, place in enumerate(places):
        versions.append([*versions[-1][:place], b"rule %d\n" % number, *versions[-1][place:]])
    chosen = data.draw(st.integers(0, len(places) - 1))

    result = without_change(*(b"".join(versions[index]) for index in (chosen, chosen + 1, -1)))

    assert result == b"".join(line for line in versions[-1] if line != b"rule %d\n" % chosen)
