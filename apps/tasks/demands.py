"""What a change's tests need that nobody could guess: new names, signatures and exact texts."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from apps.tasks import source
from apps.tasks.patch import FilePatch, Patch, Role, role_of
from apps.tasks.spoilers import Spoilers

SHORTEST_TEXT = 3
SHORTEST_PHRASE = 8  # that a test's text and the code's must share, where neither holds the other
MOST_SEARCHED = 300
PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*[a-zA-Z]")
# Where a constant, a field or an attribute gets its name. A name that is only used may be a library's.
DECLARED = re.compile(
    r"(?:^[ \t]*+|\b(?:self|this|exports)\.|\b(?:as|pub) )"
    r"(?:(?:export|const|let|var|static) )*+(\w++)(?![(.])",
    re.MULTILINE,
)
# An attribute, a keyword or a key, a capitalised name, the first word of an entry, or an import.
BORROWED = re.compile(
    r"\.(\w+)|[(,{] *(\w+)(?:=|:(?!=))|\b([A-Z]\w+)|^[ \t]*(\w+)[=:,]|import (.*)", re.MULTILINE
)
CONSTRUCTORS = ("__init__", "constructor")


@dataclass(frozen=True)
class Signature:
    path: str
    definition: source.Definition
    is_new: bool


class Demands:
    def __init__(self, patch: Patch, context: str = "") -> None:
        """`context` may name more than the added lines do: the failing tests in full."""
        self._patch = patch
        self._tests = [*patch.files(Role.TEST), *patch.files(Role.TEST_DATA)]
        added = "\n".join(line for file in self._tests for line in _added_code(file))
        self._test_words = set(source.WORD.findall(f"{added}\n{context}"))

    @cached_property
    def signatures(self) -> list[Signature]:
        """Of what the tests use, and the change adds or gives other parameters."""
        found = []
        for file in self._patch.code:
            old = {
                (each.owner, each.name, each.signature) for each in source.definitions(file.path, file.before)
            }
            old_names = {(owner, name) for owner, name, _ in old}
            # Of overloads, the last covers the others.
            for key, each in {(each.owner, each.name): each for each in file.definitions}.items():
                is_new = key not in old_names
                if (*key, each.signature) not in old and self._is_used(each, file, is_new=is_new):
                    found.append(Signature(file.path, each, is_new))
        return found

    @cached_property
    def names(self) -> dict[str, str]:
        """Other new names that the tests use, such as attributes and constants, each with its file."""
        told = {word for each in self.signatures for word in source.WORD.findall(each.definition.signature)}
        used = set[str]().union(*(_outside_names(file) for file in self._tests)) & self._test_words
        declared = {
            name for file in self._patch.code for name in DECLARED.findall("\n".join(file.added_lines))
        }
        return {
            name: path for name, path in sorted(self._new_words.items()) if name in used & declared - told
        }

    @cached_property
    def texts(self) -> list[str]:
        """The messages, options and keys that the change brings in and that the tests spell out."""
        expected = {line.strip() for text in self._test_texts for line in text.split("\n")}
        made = {
            literal.text.strip()
            for file in self._patch.code
            for literal in file.literals
            if file.touches(literal.lines) and literal.text.strip() not in file.before
        }
        shared = {
            wanted
            for text in made
            for wanted in _matches(text, expected)
            if len(wanted) >= SHORTEST_TEXT and not any(wanted in file.before for file in self._patch.code)
        }
        known = self._found_in_base([text for text in shared if text.isidentifier()], *Role)
        return sorted(shared - known - self.names.keys())

    @cached_property
    def spoilers(self) -> Spoilers:
        public = "\n".join(line for file in self._patch.files(Role.CHANGELOG) for line in file.added_lines)
        made_up = self._new_words.keys() - self._test_words - set(source.WORD.findall(public))
        told = {word for each in self.signatures for word in source.WORD.findall(each.definition.signature)}
        # A new name that is also an ordinary word says nothing when prose uses it.
        names = {name for name in made_up - told if "_" in name or name[1:] != name[1:].lower()}
        lines = [line for file in self._patch.code for line in _new_statements(file)]
        return Spoilers(lines, names, [commit.name for commit in self._patch.change.commits])

    def _is_used(self, definition: source.Definition, file: FilePatch, *, is_new: bool) -> bool:
        name, owner = definition.name, definition.owner
        # These are called without being named. A new class has many, which its description covers.
        is_special = name in CONSTRUCTORS or (name.startswith("__") and owner not in self._new_words)
        if (owner if is_special else name) not in self._test_words:
            return False
        if is_new:
            is_hidden = owner in self._new_words and (owner.startswith("_") or owner not in self._test_words)
            return is_special or name in self._new_words or not is_hidden
        if name.startswith("_") and not is_special:  # a test that reaches for it depends on all its details
            return True
        # Many a signature changes in nothing but its types.
        old = [each for each in source.definitions(file.path, file.before) if each.name == name]
        old_words = {
            word for each in old if each.owner == owner for word in source.WORD.findall(each.signature)
        }
        new_words = set(source.WORD.findall(definition.signature)) - old_words
        return not file.path.endswith(".py") or bool(new_words & self._test_words)

    @cached_property
    def _test_texts(self) -> list[str]:
        texts = [each.text for file in self._tests for each in file.literals if file.touches(each.lines)]
        return texts + [line for file in self._patch.files(Role.TEST_DATA) for line in file.added_lines]

    @cached_property
    def _new_words(self) -> dict[str, str]:
        """The names in its code that no code had before, each with its file."""
        found: dict[str, str] = {}
        for file in self._patch.code:
            for word in source.words(file.path, file.after) - source.words(file.path, file.before):
                found.setdefault(word, file.path)
        asked = sorted(found, key=lambda word: (word not in self._test_words, word))[:MOST_SEARCHED]
        return {word: found[word] for word in set(asked) - self._found_in_base(asked, Role.CODE)}

    def _found_in_base(self, words: Sequence[str], *roles: Role) -> set[str]:
        if not words:
            return set()
        base = self._patch.change.base
        patterns = [part for word in words for part in ("-e", word)]
        plain = ("--no-color", "--no-line-number", "--no-column")  # whatever the user's settings
        listed = self._patch.git.ask("grep", "-IFwoz", *plain, *patterns, base, "--") or ""
        rows = {tuple(row.removeprefix(f"{base}:").split("\0")) for row in listed.split("\n") if "\0" in row}
        return {row[-1] for row in rows if role_of(row[0]) in roles}


def _outside_names(file: FilePatch) -> set[str]:
    """The names that a test takes from elsewhere. Its own variables and helpers may match by chance."""
    used = " ".join(" ".join(groups) for groups in BORROWED.findall("\n".join(_added_code(file))))
    return set(source.WORD.findall(used)) - {each.name for each in file.definitions}


def _matches(made: str, expected: Collection[str]) -> Iterable[str]:
    """The lines that the tests expect and that this text of the code's is the source of."""
    parts = [part.strip() for line in made.split("\n") for part in PLACEHOLDER.split(line)]
    phrases = [part for part in parts if len(part) >= SHORTEST_PHRASE and re.search(r"\w\W* \W*\w", part)]
    for line in expected:
        plain = re.sub(r"\\(?=\W)", "", line.strip("^$"))  # it may be a regular expression
        is_part = len(plain) >= SHORTEST_PHRASE and " " in plain and plain in made
        if line in parts or is_part or any(phrase in plain for phrase in phrases):
            yield line


def _new_statements(file: FilePatch) -> list[str]:
    """Its added lines of code, without comments, docstrings, bare strings and the lines that only moved."""
    old = {line.strip() for line in file.before.split("\n")}
    new = [line for line in _added_code(file) if line.strip() not in old]
    return [line for line in new if source.words(file.path, line) - {"f", "r"}]


def _added_code(file: FilePatch) -> list[str]:
    lines = source.without_prose(file.path, file.after).split("\n")
    return [line for number, line in enumerate(lines, 1) if number in file.added]
