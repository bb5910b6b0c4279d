"""The paths and commands that an entry names as things that exist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from apps.agentfiles.memory.entries import Entry, fenced_lines
from apps.corrections.rules.grammar import any_of

Form = Literal["link", "span", "prose", "listing"]

_EXTENSIONS = """
md mdc mdx rst txt py pyi ipynb js jsx mjs cjs ts tsx mts vue svelte json jsonc jsonl yaml yml toml ini cfg
conf xml html css scss sql sh bash zsh ps1 bat go rs rb java kt kts swift c h cc cpp hpp cs csproj php ex exs
lua dart scala tf proto graphql prisma gradle cmake nix csv tsv lock
"""
EXTENSIONS = frozenset(_EXTENSIONS.split())
_PIECE = re.compile(
    r"`(?P<span>[^`]{1,400})`|\[[^\[\]]{0,300}\]\(<?(?P<link>[^()\s<>]{1,400})>?(?: \"[^\"]*\")?\)"
    r"|(?P<word>[^\s`\[]+)"
)
_PATH = re.compile(r"(?:\.\.?/)*(?:\.?\w[\w.+-]*/)*(?:\.?\w[\w.+-]*)?")
_POSITION = re.compile(r"(?:::|#|:L?\d|:[A-Za-z_]\w*(?:\(\))?$).*")
_PLACEHOLDER = any_of(
    r"(?:^|[/_.-])(?:foo|bar|baz|qux|x{3,}|y{3,}|z{3}|n{3,}|xyz|abc|my|your|some|mm|dd)(?:$|[/_.-])",
    r"path/to|\.\.\.|(?:^|/)(?:my|your)[a-z]+|(?:file|module|feature|component|package|test)[_-]?name",
    r"(?:^|/)(?:test_)?(?:file|name|example|new[_-]\w+)\.\w+$",
)
# The sentence does not claim that what it names is there.
_NO_CLAIM = any_of(
    r"\b(?:e\.g\.|for example|for instance|such as|examples?:|like\b|say\b)",
    r"\b(?:if|unless|when|where|whether)\b[^.,;]{0,80}\b(?:exists?|present|missing|available|found|has|have)\b",
    r"\b(?:no longer|used to|formerly|previously|was|were|removed|deleted|renamed|moved|replaced|deprecated)\b",
    r"\b(?:there(?: is|'s) no|no such|doesn't exist|not exist|optional(?:ly)?|planned|todo)\b",
    r"\b(?:creat(?:e[sd]?|ing)|generate[sd]?|outputs?|produces?|emits?|save[sd]?|writes|written)\b",
    r"\b(?:gitignored?|git-ignored|untracked|upstream|(?:a?n?other|separate|sibling) repo\w*)\b",
    r"\b(?:add|write|make) (?:an?|new|it to|them to)\b|\bwill (?:be|live|go)\b|\b(?:mkdir|touch)\b|\s>>?\s",
)
_REFUSED = re.compile(
    r"\b(?:not|never|no|instead of|rather than|don't|avoid)(?: use| add| run)?(?: an?)? \W{0,3}$", re.I
)
_EXAMPLES = re.compile(r"\b(?:examples?|templates?|history|changelog|roadmap|planned|todo)\b", re.I)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?]\s+(?=[A-Z*`])")
_COMMAND = re.compile(
    r"(?:^|&& |; )\s*(?:\$ )?(?:[A-Z_]+=\S+ )*(?:(?P<runner>npm|pnpm|yarn|bun) run|(?P<tool>make|just)) "
    r"(?P<name>\w[\w:.-]*)(?=$|[\s;])(?P<rest>[^#&;]*)"
)
_IN_PROSE = re.compile(r"\b(?P<runner>npm|pnpm|yarn|bun) run (?P<name>\w[\w:-]*\w)(?![\w:<{*-])")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console")


@dataclass(frozen=True)
class Mention:
    line: int
    text: str  # as it is written
    form: Form
    runner: str = ""  # npm, make or just, when `text` is the name of one of their tasks

    @property
    def path(self) -> str:
        return unquote(self.text) if self.form == "link" else self.text.replace("\\", "/")


def mentions_in(entry: Entry) -> list[Mention]:
    lines = entry.text.split("\n")
    code = fenced_lines(lines)
    if _EXAMPLES.search(entry.heading):
        return []
    found: list[Mention] = []
    language = ""
    for index, line in enumerate(lines):
        number = entry.line + index
        if index in code and line.lstrip().startswith(("```", "~~~")):
            language = line.strip(" \t`~").lower()
        elif index in code:
            if language in _SHELLS and not re.search(r"[├└│]", line) and not _NO_CLAIM.search(line):
                found += _in_code(line.partition("#")[0].strip(), number, "listing")
        elif re.search(r"[/\\`]|\w\.[a-z]| run ", line):
            # A sentence may have begun on the line above.
            above = lines[index - 1] if index and not line.lstrip().startswith(("-", "*")) else ""
            lead = "" if above.rstrip().endswith(".") else _SENTENCE_END.split(above)[-1]
            for sentence in _SENTENCE_END.split(line):
                if not _NO_CLAIM.search(re.sub(r"`[^` ]*`|\S*/\S*", "…", f"{lead} {sentence}")):
                    found += _in_prose(sentence, number)
                lead = ""
    return list(dict.fromkeys(found))


def has_extension(path: str) -> bool:
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    return bool(stem) and extension.lower() in EXTENSIONS


def _in_prose(sentence: str, line: int) -> Iterator[Mention]:
    for piece in _PIECE.finditer(sentence):
        if _REFUSED.search(sentence, max(0, piece.start() - 30), piece.start()):
            continue
        if piece["span"]:
            yield from _in_code(piece["span"], line, "span")
        elif piece["link"]:
            target = piece["link"].partition("#")[0]
            if _is_path(unquote(target).replace(" ", "_")):
                yield Mention(line, target, "link")
        elif command := _IN_PROSE.match(sentence, piece.start()):
            yield Mention(line, command["name"], "prose", "npm")
        elif "/" in piece["word"] or "." in piece["word"].rstrip("."):
            word = piece["word"].removeprefix("**").lstrip("(\"'").rstrip(".,;:!?)\"'").removesuffix("**")
            is_import = word.startswith("@") and word.lower().endswith(".md")
            word = _POSITION.sub("", word.removeprefix("@") if is_import else word)
            if _is_path(word) and (has_extension(word) or word.startswith("./") or word.endswith("/")):
                yield Mention(line, word, "link" if is_import else "prose")


def _in_code(code: str, line: int, form: Form) -> Iterator[Mention]:
    for command in _COMMAND.finditer(code):
        if not re.search(r"\s(?:-[Cfw]|--(?:prefix|workspace|filter|directory|if-present))", command["rest"]):
            yield Mention(line, command["name"], form, command["tool"] or "npm")
    words = code.split()
    for place, word in enumerate(words):
        word = _POSITION.sub("", word.strip("\"',"))
        is_output = place and words[place - 1] in ("-o", "--out", "--output")
        if _is_path(word.replace("\\", "/")) and not is_output and ("/" in word or has_extension(word)):
            yield Mention(line, word, form)


def _is_path(word: str) -> bool:
    named = any(map(str.isalpha, word)) and len(word) < 300
    return named and bool(_PATH.fullmatch(word)) and not _PLACEHOLDER.search(word)
