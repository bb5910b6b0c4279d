"""A promptfoo test, with its configuration's prompts and defaults applied. No template or script is run."""

import itertools
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from apps.cases.case import MODEL_WRITTEN, as_list, as_text
from apps.cases.links import Links, is_link

VARIABLE = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}")
OTHER_SYNTAX = re.compile(r"\{\{\s*\w[^{}]*\}\}|\{%.*?%\}", re.DOTALL)
SHORTHAND = re.compile(r"((?:not-)?(?:trajectory:)?[a-z-]+)(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL)
# Any other cell is an answer that the output must equal, so unsupported types are known here too.
SHORTHAND_TYPES = re.compile(
    r"(?:not-)?(?:equals|i?contains(?:-\w+)?|is-(?:json|xml|sql|html|refusal|valid-[\w-]+)|starts-with|regex"
    r"|llm-rubric|cost|latency|skill-used|trajectory:[\w-]+|python|javascript|ruby|similar|levenshtein|webhook"
    r"|rouge-n|bleu|gleu|meteor|perplexity(?:-score)?|classifier|moderation|factuality|g-eval|answer-relevance"
    r"|context-\w+|model-graded-\w+|finish-reason|word-count|select-best|max-score|guardrails)"
)
BARE_TYPES = re.compile(r"(?:not-)?(?:is|contains)-")  # the others mean nothing without a value
OLD_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
UNSUPPORTED = (
    "transform",
    "transformVars",
    "postprocess",
    "providerOutput",
    "assertScoringFunction",
    "rubricPrompt",
)
INPUT_VARIABLES = ("input", "prompt", "query", "question", "request", "task")
MOST_COMBINATIONS = 1000


def is_test(fields: Mapping[str, Any], header: Mapping[str, Any]) -> bool:
    in_config = "tests" in header and not header.keys().isdisjoint(("prompts", "defaultTest"))
    return (
        in_config
        or isinstance(fields.get("vars"), dict)
        or any(key.lower().startswith("__expected") for key in fields)
    )


def from_shorthand(text: str) -> dict[str, Any]:
    """An assertion in one cell, such as `icontains: paris` or `latency(500)`."""
    found = SHORTHAND.fullmatch(text.strip())
    kind = OLD_NAMES.get(found[1], found[1]) if found and found[3] else found[1] if found else ""
    if (
        not found
        or not SHORTHAND_TYPES.fullmatch(kind)
        or not (found[2] or found[3] or BARE_TYPES.match(kind))
    ):
        return {"type": "equals", "value": text.strip()}
    parts = {"type": kind, "threshold": found[2], "value": (found[3] or "").strip()}
    return {key: value for key, value in parts.items() if value}


@dataclass
class Test:
    fields: Mapping[str, Any]
    header: Mapping[str, Any]
    links: Links
    linked: list[str] = field(default_factory=list)

    @property
    def is_row(self) -> bool:
        return self.fields.keys().isdisjoint(("vars", "assert", "description")) or any(
            key.startswith("__") for key in self.fields
        )

    def readings(self) -> list[dict[str, Any]]:
        """One for each prompt and each combination of listed variables. Raises ValueError."""
        own, default = self._own(), self._map(self.header.get("defaultTest"), "defaultTest")
        options = self._map(default.get("options"), "options") | self._map(own.get("options"), "options")
        if key := next((key for key in UNSUPPORTED if (default | own | options).get(key)), None):
            raise ValueError(f"promptfoo's `{key}` is not supported.")
        shared = [] if options.get("disableDefaultAsserts") else as_list(default.get("assert"))
        given = self._map(default.get("vars"), "vars") | self._map(own.get("vars"), "vars")
        # Outside a configuration, a record may be an evaluator command's own, and stays one case.
        expands = "tests" in self.header and not options.get("disableVarExpansion")
        choices = [value if expands and _is_choice(value) else [value] for value in given.values()]
        if math.prod(map(len, choices)) > MOST_COMBINATIONS:
            raise ValueError(f"its variables make more than {MOST_COMBINATIONS:,} combinations.")
        found = []
        for prompt, values in itertools.product(self._prompts() or [""], itertools.product(*choices)):
            variables = {name: self._loaded(value) for name, value in zip(given, values, strict=True)}
            asked = _rendered(prompt, variables) if prompt else self._input(variables)
            reading = {
                "input": asked and as_text(options.get("prefix")) + asked + as_text(options.get("suffix")),
                "vars": variables,
                "assert": [
                    self._assertion(each, variables) for each in (*shared, *as_list(own.get("assert")))
                ],
                "threshold": own.get("threshold", default.get("threshold")),
                "linked": sorted({*self.linked}),
            }
            found.append({key: value for key, value in reading.items() if value})
        return found

    def _input(self, variables: Mapping[str, Any]) -> str:
        own = None if self.is_row else self.fields.get("input")
        return as_text(own or variables.get(input_variable(variables)))

    def _own(self) -> dict[str, Any]:
        """In a CSV file the columns are variables, apart from those that start with __."""
        special = {key[2:].lower(): value for key, value in self.fields.items() if key.startswith("__")}
        if not self.is_row:
            return dict(self.fields)
        return {
            **special,
            "vars": {key: value for key, value in self.fields.items() if not key.startswith("__")},
            "assert": [as_text(value) for key, value in special.items() if key.startswith("expected")],
            "options": {key: special[key] for key in ("prefix", "suffix") if key in special},
        }

    def _prompts(self) -> list[str]:
        """The prompts that use a variable. One without is instructions, which come from the candidate."""
        prompts = []
        for entry in as_list(self.header.get("prompts")):
            text = entry.get("raw") or entry.get("id") or entry if isinstance(entry, dict) else entry
            is_file = is_link(text) or re.fullmatch(
                r"[\w./*-]+\.(?:txt|md|json|ya?ml|j2|py|js)", as_text(text)
            )
            for path in self.links.matches(str(text)) if is_file else [""]:
                content = self.links.value(path) if path else text
                if not isinstance(content, str):
                    raise ValueError("a prompt must be text. Chat messages are not supported.")
                if OTHER_SYNTAX.search(content):
                    prompts += content.split("\n---\n") if path.endswith(".txt") else [content]
                    self.linked += filter(None, [path])
        return prompts

    def _assertion(self, raw: Any, variables: Mapping[str, Any], depth: int = 0) -> Any:
        if isinstance(raw, dict) and "$ref" in raw:
            raw = _lookup(self.header, as_text(raw["$ref"]).removeprefix("#/").split("/")) or raw
        raw = from_shorthand(raw) if isinstance(raw, str) else raw
        if not isinstance(raw, dict) or raw.get("type") in ("python", "javascript") or depth > 10:
            return raw
        filled = json.loads(json.dumps(raw, default=str, skipkeys=True))
        if "assert" in raw:
            filled["assert"] = [
                self._assertion(each, variables, depth + 1) for each in as_list(raw["assert"])
            ]
        value = filled.get("value")
        if isinstance(value, list):
            filled["value"] = [self._filled(each, variables) for each in value]
        elif value is not None:
            filled["value"] = self._filled(value, variables)
        return filled

    def _filled(self, value: Any, variables: Mapping[str, Any]) -> Any:
        return (
            _rendered(value, variables)
            if isinstance(value, str) and not is_link(value)
            else self._loaded(value)
        )

    def _loaded(self, value: Any) -> Any:
        if not is_link(value):
            return value
        path, *others = self.links.matches(value)
        if others:
            raise ValueError(f"{value!r:.100} names several files where one value is needed.")
        self.linked.append(path)
        return self.links.value(path)

    def _map(self, value: Any, key: str) -> dict[str, Any]:
        loaded = self._loaded(value) or {}
        if not isinstance(loaded, dict):
            raise ValueError(f"`{key}` must be a map.")
        return loaded


def _is_choice(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, str) for each in value)


def input_variable(variables: Mapping[str, Any]) -> str:
    """The variable that holds the request, if one clearly does."""
    others = [name for name in variables if name not in ("id", "split", "required", MODEL_WRITTEN)]
    usual_ones = [name for usual in INPUT_VARIABLES for name in variables if str(name).lower() == usual]
    names = usual_ones or others * (len(others) == 1)
    return names[0] if names else ""


def _rendered(template: str, variables: Mapping[str, Any]) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1].startswith("env."):
            raise ValueError(f"{found[0]} would read the environment, which cases may not do.")
        return as_text(_lookup(variables, found[1].split(".")))

    if other := OTHER_SYNTAX.search(VARIABLE.sub("", template)):
        raise ValueError(f"the template syntax {other[0]!r:.60} is not supported. Only {{{{ name }}}} is.")
    return VARIABLE.sub(value, template)


def _lookup(data: Any, keys: list[str]) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data
