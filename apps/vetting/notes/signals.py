"""Whether a sentence supplies a signal, or only names it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from apps.vetting.notes.layout import Sentence
from apps.vetting.notes.vocabulary import ANY_SIGNAL, PENDING, SIGNAL_TERMS, signals_in, signals_labelled

NONE_IS_AN_ANSWER = ("permissions", "dependencies")
DONE = (
    r"(?:run|ran|done|tested|tried|checked|reviewed|verified|confirmed|performed|scanned|audited|documented"
    r"|recorded|listed"
    r"|known|assigned|written|defined|provided|available|completed?|started|used|approved|signed|planned"
    r"|identified|looked|possible|specified|stated|given|declared|named|examined|inspected|assessed"
    r"|evaluated|validated|analy[sz]ed|determined|established|decided|figured|worked out|set up|considered"
    r"|finished|executed|attempted|obtained|ready|know|in place|happened|installed(?!\s))"
)
NOT = r"(?:\b(?:not|never|cannot|nobody|no one)|n't)"
UNDONE = re.compile(
    rf"{NOT} (?:\w{{1,9}} ){{0,2}}?(?<!allowed to ){DONE}\b(?! (?:any|as|with)\b)"
    r"|(?<!no )\bun(?:known|clear|tested|verified|checked|reviewed|assigned|documented|available"
    r"|specified|confirmed|defined|decided|finished|able to)\b"
    r"|(?<!no )(?<!nothing )(?<!0 )\b(?:missing|skipped|failed(?! as expected)|omitted|absent|lacking"
    r"|incomplete|impossible|timed out|crashed)\b"
    r"|\bno (?:scan|review|run|test|check)(?: (?:was |has been )?(?:done|run|performed|made)|$)"
    r"|\bno (?:idea|evidence|plan)\b|\bnot sure\b"
)
EMPTY_VALUE = re.compile(
    r"[\W_]*$|<[^>:]*>$|(?:no?|nope|false|null|n/?a|nobody|no one|not applicable"
    r"|x{2,}|fail|open|requested|needed|we'll see)"
    r"(?:$| ?[,(]| yet| so far)"
    r"|(?:won't|will not) (?:do|run|test)$"
    r"|(?:none|nothing) yet|not? (?:\w{1,9} )?(?:yet|needed|required)$"
)
NONE = re.compile(
    r"\[\]$|(?:none|nothing)\b(?! (?:was |is )?"
    r"(?:found|flagged|detected|reported|unexpected|odd|suspicious|persists|left|installed|written|to undo))"
)
NOT_NEEDED = re.compile(r"(?:n/a|not (?:needed|required))$")
NEGATION_BEFORE = re.compile(
    rf"(?:{NOT}|\b(?:no|without|neither|nor|lacks?|outside|skip|instead of"
    r"|rather than|disables?|bypass(?:es)?))\b(?!,)"
    r"(?:(?! (?:in|by|from|during) (?:the|its) )[^:]){0,80}$"
)
GOOD_NEWS = re.compile(
    r"\bno (?:\w{1,12} )?(?:issues|findings|problems|errors|warnings|concerns|network(?: access)?)"
)
WANTED = re.compile(
    r"(?<!no )\b(?:needs?|requires?|please|should|must|(?:waiting|looking) for)\b|\b(?:needed|required)$"
)
TEMPLATE_HINT = re.compile(r"<!--.{0,400}?(?:-->|$)")
ASIDE = re.compile(r"(?<=\w) \((?!not |un|to|tb|pending)[^()]{0,200}\)")
NOT_DONE_HEADING = re.compile(r"(?:missing|gaps?|open (?:items|questions)|next steps|remaining|not \w+)\b")
CLAUSE_BREAK = re.compile(r",? \b(?:but|however|although|though|while|so|because)\b|(,? (?:and|or|nor) |, )")
FILLER = re.compile(r"\b(?:the|an?|its|skill|plan|steps|run|test|results?|evidence|review|list)\b|\W")


@dataclass(frozen=True)
class Claim:
    signal: str
    supplied: bool
    labelled: bool  # "Rollback: ..." says more than a sentence that happens to use the word


def claims(sentence: Sentence) -> Iterator[Claim]:
    text, heading = TEMPLATE_HINT.sub("", sentence.text), sentence.heading
    waits = sentence.box is False or bool(PENDING.match(heading) or NOT_DONE_HEADING.match(heading))
    label, value = (part.strip() for part in re.split(r"[:=]|$", text, maxsplit=1))
    named = signals_labelled(label) if label != text else []
    if named and (NEGATION_BEFORE.match(label) or PENDING.search(label)):
        named = []
    if not named and sentence.answers_heading and (named := signals_labelled(heading)):
        label, value = heading, text
    for signal in named:
        yield Claim(signal, not waits and _answers(signal, value, ticked=bool(sentence.box)), labelled=True)
    if not named and label != text and (PENDING.search(label) or UNDONE.search(label)):
        waits = True  # "Not checked: sandbox, rollback"
    for position, clause in enumerate(_clauses(value if named else text)):
        # In "Permissions: reads the source" or "Rollback: ask a reviewer" the value is about its label.
        if named and label != heading and not (position and ANY_SIGNAL.match(clause)):
            continue
        for signal in signals_in(clause):
            if signal not in named and (sentence.box is not None or waits or not _is_bare(clause)):
                yield Claim(signal, not waits and _affirms(signal, clause), labelled=sentence.box is not None)


def _answers(signal: str, value: str, *, ticked: bool) -> bool:
    if NONE.match(value) or NOT_NEEDED.match(value):
        return signal in NONE_IS_AN_ANSWER and not (PENDING.search(value) or "yet" in value)
    if EMPTY_VALUE.match(value):
        return ticked and not any(map(str.isalnum, value))
    first = next(iter(_clauses(ASIDE.sub("", value))), "")
    if signal in signals_in(first) and not _affirms(signal, first):
        return False
    return not (PENDING.search(first) or UNDONE.search(first) or PENDING.fullmatch(value.rpartition(", ")[2]))


def _affirms(signal: str, clause: str) -> bool:
    if (
        PENDING.search(clause)
        or UNDONE.search(clause)
        or clause.endswith(("?", ": no", ": none", " disabled"))
    ):
        return False
    if signal in NONE_IS_AN_ANSWER:  # "no dependencies" is an answer, and "no dependency review" is not
        return not re.search(r"\b(?:no|without) (?:\w{1,12} ){1,3}(?:review|check|audit|list)\b", clause)
    term = SIGNAL_TERMS[signal].search(clause)
    before = GOOD_NEWS.sub("", clause[max(0, term.start() - 100) : term.start()]) if term else ""
    after = clause[term.end() :] if term else ""
    if after.startswith((" escape", " violation")):
        return True
    return not (
        NEGATION_BEFORE.search(before) or WANTED.search(before) or after.endswith((" needed", " required"))
    )


def _clauses(text: str) -> list[str]:
    """Items of a list stay with their verb: "no sandbox, rollback or reviewer" is one clause."""
    pieces = CLAUSE_BREAK.split(text)
    groups: list[list[str]] = []
    open_list = False
    for joint, piece in zip([None, *pieces[1::2]], pieces[::2], strict=True):
        bare = _is_bare(piece)
        previous = groups[-1][-1] if groups else ""
        continues = bare and any(not FILLER.sub("", previous[m.end() :]) for m in _last_term(previous))
        if joint and (open_list or continues or joint.endswith("or ")):
            groups[-1] += [joint, piece]
            open_list = open_list and bare
        else:
            groups.append([piece])
            open_list = bare
    return ["".join(group).strip() for group in groups]


def _last_term(text: str) -> list[re.Match[str]]:
    return list(ANY_SIGNAL.finditer(text))[-1:]


def _is_bare(text: str) -> bool:
    rest, terms = ANY_SIGNAL.subn("", text)
    says_it_all = text.strip().endswith(("sandboxed", "only", "signed off"))
    return bool(terms) and not says_it_all and not FILLER.sub("", rest)
