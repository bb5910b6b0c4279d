"""Prose, bullets, checklists and tables, reduced to sentences that keep their lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from apps.agentfiles.markdown import list_marker
from apps.agentfiles.scan.statements import plain
from apps.vetting.notes.risk_terms import RISK_TERMS
from apps.vetting.notes.vocabulary import ANY_SIGNAL, LABELS, signals_labelled

LONGEST_HEADING, MOST_COLUMNS = 200, 20  # both are read again for every line below them
PASTED_BULLETS = ("– ", "· ")  # word processors make these, and Markdown does not know them
CROSS = re.compile("[❌✗✘]")
# "Dependencies: []" is an empty list, not an empty box.
UNTICKED = re.compile(rf"(?:\[[ _?-]\]|(?<!: )\[\])(?!\()|[☐⬜□⏳❓]|{CROSS.pattern}")
TICKED = re.compile(r"\[[x✓✔]\]|[☑☒✅✓✔]")
RULER = re.compile(r"[-=|:+ ]{3,}|`{3}.*")
STRUCK_OUT = r"~~[^~]{1,400}~~"
EMPHASIS = re.compile(rf"{STRUCK_OUT}|[*`\"]|(?<!\w)__?|__?(?!\w)")
LEADER = re.compile(r"(?<=\w)(?: \.{3}|\.{4})\.{0,80} ?")  # "Sandbox ...... passed"
DASH = re.compile(r" (?:[-–—=]|--|->|→) ")
FIELD = re.compile(rf"(?:{ANY_SIGNAL.pattern})(?: plan| results?)? ?[:=]")
DANGLING = re.compile("no|not|never|an?|the|in|or|and|by|any|was|is")  # no sentence ends with these
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!;] (?!none\b|nothing (?:was )?found|not found)")


@dataclass(frozen=True)
class Sentence:
    line: int
    last_line: int
    text: str  # in lower case, without markup; a table row reads "label: value"
    box: bool | None = None  # ticked, unticked, or no box
    crossed: bool = False  # marked as bad, which an empty box is not
    heading: str = ""
    answers_heading: bool = False  # the first sentence below it


@dataclass(frozen=True)
class _Passage:
    line: int
    last_line: int
    text: str
    indent: int
    is_item: bool


def sentences(notes: str) -> Iterator[Sentence]:
    # `scope` is set for a heading that is only a label: the indent at which its list has ended.
    heading, fresh, scope = "", False, None
    for row in _rows(notes):
        box = False if UNTICKED.search(row.text) else True if TICKED.search(row.text) else None
        crossed = bool(CROSS.search(row.text))
        text = " ".join(TICKED.sub(" ", UNTICKED.sub(" ", row.text)).split())
        if scope is not None and not fresh and (row.indent, row.is_item) <= scope:
            heading, scope = "", None
        title = text.strip("#:? ")
        is_title = (
            text.startswith("#") or text.endswith(":") or (title in LABELS or ANY_SIGNAL.fullmatch(title))
        )
        if is_title and box is None and ":" not in title and not _reports_risk(title):
            heading, fresh = title[-LONGEST_HEADING:], True
            scope = None if text.startswith("#") else (row.indent, row.is_item)
            continue
        if scope and scope[1] and row.indent <= scope[0]:  # the next bullet is no answer to an empty one
            heading, scope = "", None
        for part in _split(text.lstrip("# ")):
            yield Sentence(row.line, row.last_line, part, box, crossed, heading, fresh)
            fresh = False


def _reports_risk(title: str) -> bool:
    """A line such as "It needs sudo for:" heads a list and is a statement too; a bare term is not."""
    terms = RISK_TERMS.values()
    return any(term.search(title) for term in terms) and not any(term.fullmatch(title) for term in terms)


def _rows(notes: str) -> Iterator[_Passage]:
    lines = notes.split("\n")
    columns: list[str] = []
    held: list[_Passage] = []  # the lines of one wrapped paragraph
    for number, line in enumerate(lines, 1):
        flat = plain(line.replace("\t", " | ") if "\t" in line.strip() else line)
        unquoted = flat.lstrip("> ")
        bullet = unquoted[:2] if unquoted.startswith(PASTED_BULLETS) else list_marker(unquoted)
        text = LEADER.sub(": ", EMPHASIS.sub("", unquoted.removeprefix(bullet))).strip()
        row = _Passage(number, number, text, indent=len(line) - len(line.lstrip()), is_item=bool(bullet))
        cells = _cells(text, in_table=bool(columns))
        if held and not cells and _wraps(held[-1], row, line):
            held.append(row)
            continue
        yield from _joined(held)
        held = []
        if not text:
            columns = []
        elif RULER.fullmatch(flat):
            continue
        elif not cells:
            held = [row]
        elif _is_header(cells, lines[number] if number < len(lines) else ""):
            columns = cells[:MOST_COLUMNS]
        else:
            yield from (replace(row, text=each) for each in _fields(cells, columns))
    yield from _joined(held)


def _joined(rows: list[_Passage]) -> Iterator[_Passage]:
    if rows:
        yield replace(rows[0], last_line=rows[-1].line, text=" ".join(row.text for row in rows))


def _wraps(previous: _Passage, row: _Passage, typed: str) -> bool:
    if row.is_item or not row.text[:1].isalpha() or previous.text.startswith("#") or ":" in row.text[:30]:
        return False
    last_word = previous.text.rpartition(" ")[2]
    dangles = DANGLING.fullmatch(last_word) is not None
    is_full = len(previous.text) > 60 and typed.lstrip()[:1].islower() and not ANY_SIGNAL.match(row.text)
    return (dangles and ":" not in previous.text[-5:]) or (is_full and last_word[-1:] not in ".!:")


def _cells(text: str, *, in_table: bool) -> list[str]:
    first, bar, _ = text.partition("|")
    if not bar or not (in_table or not first or signals_labelled(first.strip())):
        return []
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", text.removeprefix("|").removesuffix("|"))]


def _is_header(cells: list[str], following: str) -> bool:
    if "-" in following and RULER.fullmatch(following.strip()):
        return True
    return len(cells) > 2 and all(map(signals_labelled, cells))


def _fields(cells: list[str], columns: list[str]) -> list[str]:
    if sum(bool(signals_labelled(column)) for column in columns) > 2:  # a column for each signal
        return [f"{column}: {cell or '-'}" for column, cell in zip(columns, cells, strict=False)]
    label, *values = cells[1:] if len(cells) > 2 and cells[0].isdigit() else cells
    return [f"{label}: {', '.join(filter(None, values)) or '-'}"]


def _split(text: str) -> Iterator[str]:
    for sentence in SENTENCE_END.split(text):
        label, *rest = DASH.split(sentence, maxsplit=1)
        if rest and ":" not in label and len(label) < 40:
            sentence = f"{label}: {rest[0]}"
        # Several fields may share a line: "sandbox: passed, rollback: todo".
        first_colon = sentence.find(":")
        fields = (field.start() for field in FIELD.finditer(sentence))
        starts = [start for start in fields if 0 <= first_colon < start or sentence.endswith(", ", 0, start)]
        for start, end in zip([0, *starts], [*starts, len(sentence)], strict=True):
            if part := re.sub(r"\? ", ": ", sentence[start:end]).strip(" ,.;{}"):
                yield part
