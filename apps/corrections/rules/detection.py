"""Whether a human message pushes back on what the agent has just done."""

from dataclasses import dataclass, replace
from enum import Enum

from apps.corrections.rules import cues, lookalikes, signs
from apps.corrections.rules.setting import TURN, Arrival, Exchange, Setting, answers, read_setting
from apps.corrections.rules.speech import own_sentences, spoken
from apps.corrections.rules.vocabulary import telling_terms


class Certainty(Enum):
    DOUBTFUL = 1
    CERTAIN = 2


@dataclass(frozen=True)
class Detection:
    certainty: Certainty
    reason: str
    words: str = ""  # the sentences that push back, without the thanks and requests around them


def detect(exchange: Exchange) -> Detection | None:
    sentences = own_sentences(exchange.text)
    if not sentences or not exchange.follows_agent:
        return None
    whole = " ".join(map(spoken, sentences))
    setting = read_setting(exchange, whole)
    structural = _structure(exchange.arrival, whole, setting)
    findings = [(structural, 0)] if structural else []
    kept: list[str] = []
    in_request = False
    for position, sentence in enumerate(sentences):
        words = spoken(sentence)
        in_request = in_request or bool(lookalikes.NEW_REQUEST.search(words))
        finding = _judge(words, telling_terms(sentence), setting, position, in_request=in_request)
        if finding:
            findings.append((finding, len(kept)))
        follows_up = bool(findings) and not lookalikes.NEXT_TASK.search(words)
        if finding or ((follows_up or not in_request) and not lookalikes.PRAISE.search(words)):
            kept.append(sentence)
    if weighed := _weigh(sentences, setting):
        findings.append((weighed, 0))
    if not findings:
        return None
    strongest, at = max(findings, key=lambda found: found[0].certainty.value)
    return replace(strongest, words=" ".join(kept[max(at - 1, 0) : at + 3] or sentences[:3]))


def _structure(arrival: Arrival, whole: str, setting: Setting) -> Detection | None:
    if lookalikes.RELENTING.search(whole) or lookalikes.QUESTION.search(whole):
        return None
    if arrival == Arrival.REJECTION:
        return Detection(Certainty.CERTAIN, "It is the feedback on a rejected tool call.")
    if arrival == Arrival.INTERRUPTION and cues.STEERING.search(whole):
        return Detection(Certainty.CERTAIN, "It steers the agent after an interruption.")
    if arrival == Arrival.INTERRUPTION and telling_terms(whole) & setting.done:
        return Detection(Certainty.DOUBTFUL, "It follows an interruption.")
    return None


def _judge(
    words: str, terms: frozenset[str], setting: Setting, position: int, *, in_request: bool
) -> Detection | None:
    if reported := lookalikes.REPORTED.search(words):
        words = words[: reported.start()]
    about_the_work = bool(terms & setting.done)
    praises = bool(lookalikes.PRAISE.search(TURN.split(words)[-1]))
    excused = setting.own_fault or (bool(lookalikes.ELSEWHERE.search(words)) and not about_the_work)
    is_question = bool(lookalikes.QUESTION.search(words))
    is_answer = answers(words, terms, setting)
    words = lookalikes.HARMLESS.sub(" fine", words).strip()

    if match := cues.REBUKE.search(words):
        part_of_request = in_request and not about_the_work and "you" not in words
        of_the_subject = setting.only_talked and not lookalikes.ADDRESSED.search(match[0])
        return _found(
            match[0], "rebukes the agent", sure=not (excused or praises or part_of_request or of_the_subject)
        )
    if is_question or is_answer or praises or lookalikes.AGREEMENT.search(TURN.split(words)[-1].strip()):
        return None
    prompt = about_the_work or (position <= 1 and not setting.pleased)
    if position <= 1 and not setting.was_asked and (match := cues.REFUSAL.search(words)):
        return _found(match[0], "refuses the last step", sure=not excused and not setting.pleased)
    if match := cues.REPLACEMENT.search(words):
        moves_on = bool(lookalikes.NEXT_TASK.search(words)) or (
            in_request and position > 0 and not about_the_work
        )
        return _found(match[0], "redirects the agent", sure=prompt and not excused and not moves_on)
    if match := cues.DIRECTIVE.search(words):
        if in_request and not setting.cut_short:
            return _found(match[0], "may be a term of a new request", sure=False) if about_the_work else None
        admiring = setting.pleased and "you" in match[0]
        return _found(match[0], "redirects the agent", sure=prompt and not excused and not admiring)
    if in_request or setting.pleased or excused or lookalikes.ELSEWHERE.search(words):
        return None
    if match := cues.COMPLAINT.search(words):
        only_asks = words.endswith("?") and setting.sentences == 1
        sure = (about_the_work and not only_asks and not setting.only_talked) or setting.cut_short
        return _found(match[0], "may object to the last step", sure=sure)
    match = cues.HINT.search(words)
    return _found(match[0], "may object to the last step", sure=False) if match else None


def _weigh(sentences: list[str], setting: Setting) -> Detection | None:
    terms = telling_terms(" ".join(sentences))
    words = " ".join(lookalikes.HARMLESS.sub(" fine", spoken(each)).strip() for each in sentences[:3])
    if reported := lookalikes.REPORTED.search(words):
        words = words[: reported.start()]
    if setting.pleased or setting.own_fault or answers(words, terms, setting):
        return None
    present = [sign for sign in signs.SIGNS if sign.pattern.search(words)]
    total = sum(sign.weight for sign in present) + bool(terms & setting.done) + setting.cut_short
    total -= 3 * bool(lookalikes.ELSEWHERE.search(words)) + 2 * bool(lookalikes.NEW_REQUEST.search(words))
    # The "no" that opens a reply to a question says nothing of the work.
    total -= 2 * (setting.was_asked and bool(cues.REFUSAL.search(words)))
    if total < signs.DOUBTFUL_FROM:
        return None
    meanings = [sign.meaning for sign in sorted(present, key=lambda sign: -sign.weight) if sign.weight > 0]
    sure = total >= signs.CERTAIN_FROM + 3 * setting.only_talked
    certainty = Certainty.CERTAIN if sure else Certainty.DOUBTFUL
    return Detection(certainty, f"It {' and '.join(meanings[:2])}.")


def _found(phrase: str, effect: str, *, sure: bool) -> Detection:
    reason = f"“{phrase.strip(' ,;:.!?')[:60]}” {effect}."
    return Detection(Certainty.CERTAIN if sure else Certainty.DOUBTFUL, reason)
