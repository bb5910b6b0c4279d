"""A repository's document settings. They live in a file, so that `overgraft doc` needs no database."""

import hashlib
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from apps.core.errors import InputError
from apps.core.files import write_atomically
from apps.core.text import decode, one_line, read_bytes, shorten
from apps.core.yamledit.keys import parse_mapping, set_keys
from apps.core.yamledit.scalars import Value
from apps.documents.classes import DocClass, checked
from apps.repos.confined import inside
from apps.repos.content import require_content

SETTINGS_FILE = ".overgraft/documents.yaml"
LARGEST_FILE = 100_000
HEADING = "# Document classes for Overgraft. A key that is left out keeps its default.\n"
SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Settings:
    types: tuple[str, ...] = ("article", "note", "theorem", "whitepaper", "draft")
    statuses: tuple[str, ...] = ("draft", "review", "final")
    stamp: bool = True
    stamp_type: str = "note"
    stamp_status: str = "draft"
    stamp_tags: tuple[str, ...] = ()
    handoff: bool = True
    # Agents load these files, and the Agent Skills specification has no such keys.
    backfill_skips: tuple[str, ...] = (
        ".*/",
        "SKILL.md",
        "AGENTS.md",
        "AGENTS.override.md",
        "CLAUDE.md",
        "CLAUDE.local.md",
        "GEMINI.md",
    )

    @property
    def stamp_class(self) -> DocClass:
        return DocClass(self.stamp_type, self.stamp_status, self.stamp_tags)

    @property
    def birth_class(self) -> DocClass:
        """The switch is about new documents: a backfill stamps whatever it says."""
        return self.stamp_class if self.stamp else DocClass()

    def warnings(self, doc_class: DocClass) -> list[str]:
        fields = (("type", doc_class.type, self.types), ("status", doc_class.status, self.statuses))
        return [
            f"The {field} “{shorten(one_line(value), 60)}” is not one of this repository's: "
            f"{', '.join(known) or 'it lists none'}."
            for field, value, known in fields
            if value and value not in known
        ]


def load_settings(root: Path) -> Settings:
    return _parse(decode(_content(root), SETTINGS_FILE).text)


def settings_version(root: Path) -> str:
    return hashlib.sha256(_content(root)).hexdigest()


def save_settings(root: Path, settings: Settings, version: str) -> None:
    """Writes only the keys that change, so comments in the file stay."""
    if settings_version(root) != version:
        raise InputError("the file has changed since this page was loaded. Reload the page.", SETTINGS_FILE)
    file = decode(_content(root), SETTINGS_FILE)
    old = asdict(_parse(file.text))
    if values := {key: value for key, value in asdict(settings).items() if value != old[key]}:
        text = set_keys(file.text or HEADING, values, SETTINGS_FILE, file.newline)
        require_content(root, SETTINGS_FILE)
        write_atomically(inside(root, SETTINGS_FILE), file.encode(text))


def _content(root: Path) -> bytes:
    path = inside(root, SETTINGS_FILE)
    return read_bytes(path, SETTINGS_FILE, limit=LARGEST_FILE) if path.exists() else b""


def _parse(text: str) -> Settings:
    root, defaults = parse_mapping(text, SETTINGS_FILE).root, asdict(Settings())
    values: dict[str, Any] = {}
    for key, node in root.value if root else ():
        name, line = str(key.value), key.start_mark.line + 1
        if name not in defaults:
            nearest = get_close_matches(name.lower(), list(defaults), 1, 0)[0]
            raise InputError(f"there is no key “{name}”. Did you mean “{nearest}”?", SETTINGS_FILE, line)
        try:
            values[name] = _value(node, defaults[name])
        except InputError as error:
            raise InputError(f"{name}: {error.cause}", SETTINGS_FILE, line) from None
    return Settings(**values)


def _value(node: Node, default: Value) -> Value:
    if isinstance(default, str):
        return _word(node)
    if isinstance(default, bool):
        if (switch := SWITCHES.get(_word(node).lower())) is None:
            raise InputError("write true or false.")
        return switch
    if isinstance(node, SequenceNode):
        return tuple(dict.fromkeys(filter(None, map(_word, node.value))))
    if "," in (word := _word(node)):
        raise InputError(f"write a list in brackets: [{word}].")
    return (word,) if word else ()


def _word(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise InputError("one value is expected here, not a list or a map.")
    return "" if node.tag == "tag:yaml.org,2002:null" else checked(node.value, "value")
