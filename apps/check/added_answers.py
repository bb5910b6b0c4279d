"""Whether a change to a data file only adds the entries of new cases."""

import csv
import json
from collections.abc import Collection
from typing import Any

from apps.core.errors import InputError
from apps.core.yamlfile import parse_yaml

GROUP_KEYS = ("answers", "cases", "labels")


def only_adds_answers(path: str, before: str, after: str, new_ids: Collection[str]) -> bool:
    """An entry belongs to a case by its key, its `id` or its first column. Any other could change a score."""
    try:
        return repr(_without(_parsed(path, before), ())) == repr(_without(_parsed(path, after), new_ids))
    except (InputError, ValueError, RecursionError, csv.Error):
        return False


def _parsed(path: str, text: str) -> Any:
    if path.endswith(".json"):
        return json.loads(text)
    if path.endswith((".jsonl", ".ndjson")):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    if path.endswith((".yaml", ".yml")):
        return parse_yaml(text, path).data
    if path.endswith((".csv", ".tsv")):
        rows = csv.reader(text.splitlines(), delimiter="," if path.endswith(".csv") else "\t")
        return [{"id": row[0], "rest": tuple(row[1:])} for row in rows if row]
    raise ValueError(path)


def _without(data: Any, ids: Collection[str]) -> Any:
    """The entries may be under a key such as `answers`. Under any other, they are part of another answer."""
    if isinstance(data, dict):
        kept = {key: value for key, value in data.items() if str(key) not in ids}
        return {key: _without(value, ids) if key in GROUP_KEYS else value for key, value in kept.items()}
    if isinstance(data, list):
        return [each for each in data if not (isinstance(each, dict) and str(each.get("id")) in ids)]
    return data
