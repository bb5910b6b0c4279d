import re
import tarfile

import pytest
import yaml as pyyaml  # a second parser, and one that reads YAML 1.1
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.agentfiles.frontmatter import split_frontmatter
from apps.core.errors import InputError
from apps.core.text import decode
from apps.core.yamlfile import parse_yaml
from apps.documents.classes import Change, format_tags, parse_tags
from apps.documents.editing import changed
from apps.documents.reading import parsed_fields, quick_fields, read_class
from tests.documents.frontmatters import documents, tag_lists, values
from tests.needs import shared


def assert_only_this_field_changed(text, pieces, edited, field):
    old, new = split_frontmatter(text), split_frontmatter(edited)
    assert (new.opening, new.closing, new.body) == (old.opening, old.closing, old.body)
    place = next((index for index, piece in enumerate(pieces) if piece[0] == field), len(pieces))
    assert new.yaml.startswith("".join(entry for _, entry in pieces[:place]))
    assert new.yaml.endswith("".join(entry for _, entry in pieces[place + 1 :]))
    assert re.findall(r"# c\d+, \[x\];", edited) == re.findall(r"# c\d+, \[x\];", text)
    assert set(re.findall(r"\r?\n", edited)) == set(re.findall(r"\r?\n", text))
    before, after = pyyaml.safe_load(old.yaml) or {}, pyyaml.safe_load(new.yaml) or {}
    assert {**before, field: None} == {**after, field: None}
    return after.get(field)


@given(documents(), values)
def test_setting_a_status_changes_that_field_alone(document, status):
    text, pieces = document
    edited = changed(text, Change(status=status), "a.md")
    assert assert_only_this_field_changed(text, pieces, edited, "status") == status
    assert read_class(edited, "a.md").doc_class.status == status


@settings(max_examples=250)
@given(documents(), tag_lists)
def test_setting_tags_changes_that_field_alone(document, tags):
    text, pieces = document
    edited = changed(text, Change(tags=tags), "a.md")
    found = assert_only_this_field_changed(text, pieces, edited, "tags")
    assert [tag for tag in ([found] if isinstance(found, str) else found or []) if tag] == list(tags)
    assert read_class(edited, "a.md").doc_class.tags == tags


@given(tag_lists)
def test_tags_shown_in_a_form_are_read_back_the_same(tags):
    assert parse_tags(format_tags(tags)) == tags


FRAGMENTS = [
    *"a1 :#-,[]{}'\"\\|>&*!?%@~=._\t\n\xa0é",
    "null",
    "\n  ",
    "\n- ",
    "\n  - ",
    ": ",
    " #",
    "\n  k: ",
]
scraps = st.lists(st.sampled_from(FRAGMENTS), max_size=5).map("".join)
lines = st.tuples(st.sampled_from(["status: ", "tags:\n- ", "tags: [a", "k: a", "m:", "b: |\n  "]), scraps)


@settings(max_examples=400)
@given(
    st.lists(lines.map(lambda pair: "".join(pair) + "\n"), max_size=2).map("".join)
    | documents().map(lambda document: split_frontmatter(document[0]).yaml)
)
def test_the_quick_reader_agrees_with_the_parser_or_stands_back(yaml):
    quick = quick_fields(yaml)
    assert quick is None or quick == parsed_fields(yaml, "a.md")


@pytest.fixture(scope="module")
def corpus():
    with tarfile.open(shared("data/corpus.tar.gz")) as archive:
        members = [each for each in archive if each.isfile() and each.name.lower().endswith(".md")]
        return {each.name: archive.extractfile(each).read() for each in members}


def test_a_status_on_every_corpus_file_changes_one_line_or_names_the_invalid_one(corpus):
    refused = []
    for name, content in corpus.items():
        file = decode(content, name)
        try:
            edited = file.encode(changed(file.text, Change(status="checked"), name))
        except InputError as error:
            refused.append((error, split_frontmatter(file.text).yaml))
            continue
        pattern = rb"(?m)^(status: *[\"']?)checked"
        if not split_frontmatter(file.text).opening:
            block = rb"---\r?\nstatus: checked\r?\n---\r?\n"
            assert re.sub(block, b"", edited, count=1) == content, name
        elif "status" not in read_class(file.text, name).keys:
            assert re.sub(pattern + rb"\r?\n", b"", edited, count=1) == content, name
        else:
            old = read_class(file.text, name).doc_class.status.encode()
            assert re.sub(pattern, rb"\g<1>" + old if old else b"status:", edited, count=1) == content, name
    assert len(corpus) - len(refused) > 400
    for error, yaml in refused:
        assert "not valid YAML" in error.cause
        assert 2 <= error.line <= yaml.count("\n") + 2
        with pytest.raises(InputError):
            parse_yaml(yaml, "a.md")


def test_the_quick_reader_agrees_with_the_parser_on_the_corpus(corpus):
    blocks = [split_frontmatter(decode(content, name).text).yaml for name, content in corpus.items()]
    quick = {yaml: fields for yaml in blocks if (fields := quick_fields(yaml)) is not None}
    assert len(quick) > 200
    assert quick == {yaml: parsed_fields(yaml, "a.md") for yaml in quick}
