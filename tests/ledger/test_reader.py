import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from tests.ledger.samples import HEADER, SAMPLE, ledger_of, line, parse, records
from tests.ledger.saved_forms import SAVED_FORMS


def test_numbers_are_numbers_and_dashes_are_null():
    first, second, _ = records(parse(SAMPLE))
    assert (first["metric_before"], first["failure_class"], first["metric_after"]) == (None, None, 0.5)
    assert (second["delta"], second["description"]) == (0.25, "Café, then; more")


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_rows(form):
    ledger = parse(SAVED_FORMS[form])
    assert (records(ledger), ledger.problems) == (records(parse(SAMPLE)), ())


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line(9, "keep", "high"), "metric_after is 'high', not a number"),
        (line(9, "keep", "nan"), "not a number"),
        (line(9, "keep", "1e999"), "too large"),
        (line(9, "keep", "1,234"), "could mean 1234 or 1.234"),
        (line(9, "maybe", 1), "status is 'maybe'"),
        (line(9, "keep", 1, "A\ttab"), "this row has 12"),
        (line(9, "keep", 1).replace("keep\t--", "keep"), "this row has 10"),
        ("<<<<<<< HEAD\n", "git conflict"),
    ],
)
def test_a_bad_row_is_reported_by_line_and_the_rest_is_kept(bad, cause):
    ledger = parse(SAMPLE + "\n" + bad + line(4, "keep", 1))
    [problem] = ledger.problems
    assert (problem.line, len(ledger.rows)) == (6, 4)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("72%", 0.72), ("−$0.5", -0.5), ("1E-3", 0.001), ("(2)", -2)],
)
def test_spreadsheet_spellings_of_numbers_are_read(cell, value):
    assert parse(ledger_of(("keep", cell))).rows[0].metric_after == value


def test_other_decimal_commas_settle_an_ambiguous_one():
    assert [row.score for row in parse(ledger_of(("keep", "1,234"), ("keep", "0,5"))).rows] == [1.234, 0.5]


def test_a_typed_quote_does_not_swallow_the_next_rows():
    typed = ['"Never closed', '"Verify" step', 'A 5" screen']
    ledger = parse(ledger_of(*(("keep", 1, text) for text in typed)))
    assert [row.description for row in ledger.rows] == typed


def test_two_typed_quotes_do_not_swallow_the_rows_between_them():
    typed = ['"Never closed', "Between", 'A screen of 5"']
    ledger = parse(ledger_of(*(("keep", 1, text) for text in typed)))
    assert [row.description for row in ledger.rows] == typed


def test_blanks_may_follow_a_closing_quote():
    [row] = parse(ledger_of(("keep", '"0.5" ', '"A\tb" '))).rows
    assert (row.score, row.description) == (0.5, "A\tb")


def test_a_quoted_cell_may_span_lines():
    ledger = parse(ledger_of(("keep", 1, '"Two\n""lines"""'), ("keep", 2)))
    assert [(row.line, row.description) for row in ledger.rows] == [(2, 'Two\n"lines"'), (4, "A change")]


def test_added_columns_keep_their_names():
    ledger = parse(HEADER.replace("\n", "\tSeen by\n") + line(1, "keep", 1, "A change\tops"))
    assert ledger.rows[0].record(ledger.columns)["Seen by"] == "ops"


def test_another_tools_results_get_a_clear_message():
    with pytest.raises(InputError, match=r"line 1: this looks like another tool's results\.tsv"):
        parse("commit\tloss\tstatus\tdescription\nabc\t0\tcrash\tOut of memory\n")


@given(st.binary(max_size=80) | st.text('\t\n\r",#1-', max_size=80).map(str.encode))
def test_no_bytes_at_the_end_hide_the_rows_above(junk):
    assert records(parse(SAMPLE.encode() + junk))[:3] == records(parse(SAMPLE))
