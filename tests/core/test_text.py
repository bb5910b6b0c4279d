import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.core.text import decode, decode_leniently

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@given(TEXT)
@example("✓ → ★")
@example("a\u200bb\u202e")
@example("# coding: cp1252\né")
@example("+/v8 opens UTF-7")
def test_valid_utf8_is_always_read_as_utf8(text):
    saved = decode(text.encode(), "a")
    assert (saved.text, saved.encoding, saved.mark) == (text, "utf-8", b"")


@given(TEXT, st.sampled_from(UNICODE))
def test_a_byte_order_mark_settles_the_encoding_and_is_written_back(text, encoding):
    content = f"\ufeff{text}".encode(encoding)
    saved = decode(content, "a")
    assert (saved.text, saved.encoding, saved.encode(text)) == (text, encoding, content)


@pytest.mark.parametrize("text", ["é", "ÉÉÉÉ", "±×÷", "“5 €” – Où?", "„Gruß“", "x" * 3000 + "é"], ids=len)
def test_windows_text_is_read_and_written_back(text):
    saved = decode(text.encode("cp1252"), "a")
    assert (saved.text, saved.encode(text)) == (text, text.encode("cp1252"))


@given(TEXT)
@example("Ã©")
def test_any_edit_of_a_windows_file_reads_back(text):
    assert decode(decode(b"caf\xe9", "a").encode(text), "a").text == text


@pytest.mark.parametrize(
    "content",
    [
        b"\x89PNG\r\n\x1a\n\0",
        b"\x7fELF\0",
        "ab".encode("utf-16")[:-1],
        b"\xef\xbb\xbf\xe9",
        b"\xc3\xa9\n\xe9",
    ],
    ids=["image", "program", "cut UTF-16", "marked UTF-8 with a stray byte", "two encodings"],
)
def test_binary_and_damaged_files_are_refused(content):
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        decode(content, "a")


@given(st.binary())
def test_no_bytes_spoil_the_lines_above_them_in_a_log(junk):
    assert decode_leniently("Café\n".encode() + junk).text.startswith("Café\n")
