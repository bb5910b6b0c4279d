"""Turns each format of cases file into records with their line numbers."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from apps.core.errors import InputError
from apps.core.yamlfile import parse_yaml

Records = Iterator[tuple[int, Any]]
KNOWN_FIELDS = ("id", "input", "expected", "split", "required")
WRAPPED_LIST = re.compile(r'"cases"\s*:\s*\[|"(?:evals|tests)"\s*:\s*\[\s*\{')
SEPARATORS = ",;\t|"
HEADER_WITHIN = 20  # rows


def jsonl_records(text: str, name: str) -> Records:
    if text.lstrip().startswith("["):  # one JSON list, saved under the wrong name
        yield from json_records(text, name)
        return
    # Not splitlines: U+2028 is ordinary text inside a JSON string.
    for number, line in enumerate(text.split("\n"), 1):
        if content := line.lstrip("\ufeff").strip():
            yield number, _json(content, name, number)


def json_records(text: str, name: str) -> Records:
    if _is_json_lines(text):
        yield from jsonl_records(text, name)
        return
    data = _json(text, name, 1)
    opening = re.search(r'"cases"\s*:\s*\[' if isinstance(data, dict) else r"\[", text)
    position, line, counted_to = (opening.end() if opening else 0), 1, 0
    for record in _listed(data, name):
        position = max(position, text.find("{", position))
        line, counted_to = line + text.count("\n", counted_to, position), position
        yield line, record
        position = json.JSONDecoder().raw_decode(text, position)[1]


def yaml_records(text: str, name: str) -> Records:
    source = parse_yaml(text, name, as_typed=KNOWN_FIELDS)
    above = ["cases"] if isinstance(source.data, dict) else []
    for index, record in enumerate(_listed(source.data or [], name)):
        yield source.line_of([*above, index]), record


def csv_records(text: str, name: str) -> Records:
    separator, header_line = _find_header(text)
    header: list[str] = []
    for line, cells in _rows(text, separator, name):
        if line < header_line or "".join(cells).strip() in ("", "```"):
            continue
        if not header:
            header = _column_names(cells, name, line)
        elif [cell.strip() for cell in cells] != header:  # joined exports repeat it
            if any(cell.strip() for cell in cells[len(header) :]):
                cause = f"this row has {len(cells)} values for {len(header)} columns."
                raise InputError(
                    f"{cause} Put a value that holds {separator!r} in double quotes.", name, line
                )
            pairs = zip(header, cells, strict=False)
            yield line, {column: cell.strip() for column, cell in pairs if column and cell.strip()}


READERS: dict[str, Callable[[str, str], Records]] = {
    ".jsonl": jsonl_records,
    ".ndjson": jsonl_records,
    ".json": json_records,
    ".yaml": yaml_records,
    ".yml": yaml_records,
    ".csv": csv_records,
    ".tsv": csv_records,
}


def guess_suffix(text: str) -> str:
    """For pasted cases, which have no file name."""
    start = next((line.strip() for line in text.split("\n") if line.strip()[:1] not in ("", "#")), "")
    if start.startswith(("[", "{")):
        return ".jsonl" if _is_json_lines(text) else ".json"
    if start.startswith(("-", "cases:")):
        return ".yaml"
    return ".tsv" if "\t" in start else ".csv"


def _is_json_lines(text: str) -> bool:
    first = text.strip().partition("\n")[0].strip()
    return first.startswith("{") and first.endswith("}") and not WRAPPED_LIST.search(first)


def _json(text: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"this is not valid JSON: {error.msg} at column {error.colno}."
        raise InputError(cause, name, first_line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply, or holds a huge number.", name, first_line) from None


def _listed(data: Any, name: str) -> list[Any]:
    records = data.get("cases") if isinstance(data, dict) else data
    if not isinstance(records, list):
        raise InputError("it must hold a list of cases, alone or under `cases`.", name, 1)
    return records


def _find_header(text: str) -> tuple[str, int]:
    """The separator and line that give the most known column names, then the most columns."""

    def fit(choice: tuple[str, int]) -> tuple[int, int]:
        separator, number = choice
        cells = [cell.strip(' "').lower() for cell in lines[number - 1].split(separator)]
        known = sum(cell in KNOWN_FIELDS for cell in cells)
        return known, len(cells) * (known > 0 or number == first)

    lines = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    first = next((number for number, line in enumerate(lines, 1) if line.strip(SEPARATORS + " ")), 1)
    return max(((sign, number) for number in range(first, len(lines) + 1) for sign in SEPARATORS), key=fit)


def _rows(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"the double quotes in this row do not pair up ({error}).", name, line) from None


def _column_names(cells: list[str], name: str, line: int) -> list[str]:
    columns = [cell.strip() for cell in cells]
    lowered = [column.lower() for column in columns if column]
    if repeated := next((column for column in lowered if lowered.count(column) > 1), None):
        raise InputError(f"two columns are called {repeated!r}. The first row must name them.", name, line)
    return columns
