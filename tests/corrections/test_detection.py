import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.corrections.rules.detection import Certainty, detect
from apps.corrections.rules.setting import Arrival, Exchange
from tests.corrections.labelled import MESSAGES, is_kept_aside, logged, read_messages

DONE = "I made the change."


@pytest.mark.parametrize(
    "text",
    [
        "You edited the wrong migration.",
        "/etc/hosts is wrong, use 127.0.0.1",
        "/tmp is wrong, use the cache folder",
        "no, use single quotes instead",
        "DON’T touch the README",
        "Thanks, but you dropped the validation.",
        "I'd rather you asked before running migrations.",
        "The bug is still there.",
        "wrong table",
    ],
)
def test_pushback_is_a_correction(text):
    assert logged(Exchange(text, agent_text=DONE))


@pytest.mark.parametrize(
    "text",
    [
        "no problem",
        "no dialog appeared",
        "Would it be safer to leave it?",
        "stop the server",
        "don't worry",
        "/loop don't stop until green",
        "<system-reminder>Don't reuse output</system-reminder>",
        'Label the button "No, don\'t save".',
        "See this:\n```\nNo, that is wrong. Revert it.\n```",
        "Fix the crash on startup. Don't change the public API.",
        "Yes, do that instead.",
    ],
)
def test_a_lookalike_is_neither_logged_nor_asked_about(text):
    assert detect(Exchange(text, agent_text=DONE)) is None


@pytest.mark.parametrize("text", ["No, thank you.", "no", "No, let's do the docs instead."])
def test_declining_an_offer_is_an_answer(text):
    assert detect(Exchange(text, agent_text="Done. Would you like me to add tests?")) is None


def test_a_report_of_what_is_on_the_screen_is_no_correction_even_on_the_agents_subject():
    assert detect(Exchange("no dialog appeared", agent_text="I added the dialog.")) is None


def test_dismay_at_what_the_agent_explains_is_not_aimed_at_it():
    explanation = "The cache is keyed by URL and expires after ten minutes. Nothing invalidates it on write."
    assert not logged(Exchange("Ugh, that's terrible.", agent_text=explanation))
    assert logged(Exchange("That's incorrect.", agent_text=explanation))


def test_a_correction_is_heard_past_an_offer():
    assert logged(Exchange("No, don't use double quotes.", agent_text="Done. Want me to add tests too?"))


def test_no_is_a_correction_when_the_agent_asked_for_a_verdict():
    assert logged(Exchange("No.", agent_text="Done. Does that look right?"))


def test_an_opening_message_corrects_nothing():
    assert detect(Exchange("Don't rename this package")) is None


def test_structure_makes_plain_words_a_correction():
    text = "only the build folder"
    assert not logged(Exchange(text, agent_text=DONE))
    assert logged(Exchange(text, Arrival.REJECTION))
    assert logged(Exchange(text, Arrival.INTERRUPTION))
    assert detect(Exchange("sorry, misclicked, go ahead", Arrival.REJECTION)) is None


def test_the_agents_turn_decides_a_borderline_message():
    text = "We use poetry."
    assert logged(Exchange(text, actions=("pip install rich",)))
    assert detect(Exchange(text, agent_text=DONE)).certainty == Certainty.DOUBTFUL


def test_thanks_and_the_next_request_are_not_part_of_the_correction():
    finding = detect(
        Exchange("Great work. But don't use tabs. Use spaces. Next, add a footer.", agent_text=DONE)
    )
    assert finding.words == "But don't use tabs. Use spaces."


def test_the_tuning_half_stays_above_the_bar():
    half = [each for each in read_messages(MESSAGES) if not is_kept_aside(each.exchange.text)]
    flagged = [each.correction for each in half if logged(each.exchange)]
    assert sum(flagged) / len(flagged) >= 0.95
    assert sum(flagged) / sum(each.correction for each in half) >= 0.75


@given(st.text(), st.sampled_from(Arrival), st.text())
def test_any_text_gives_nothing_or_a_finding_with_words_and_a_reason(text, arrival, agent_text):
    finding = detect(Exchange(text, arrival, agent_text))
    assert finding is None or (finding.words and finding.reason)
