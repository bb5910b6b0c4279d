"""Which files a program opens, judged by the paths that its text spells."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from itertools import combinations

PLACEHOLDER = re.compile(r"""\$?\{[\w.\[\]'"()]*(?::\w+)?\}|%[sd]|\$\w+""")
LITERAL = re.compile(r"""(?<=["'`])[\w./*-]+(?=["'`])|(?<![\w./*-])[\w./-]+/\*[\w./*-]*""")
UNQUOTED_FILE = re.compile(r"(?<![\w./-])[\w./-]*/[\w-]+\.\w+|(?<=\s)[\w-]+\.\w+(?!\S)")
IMPORTED_MODULE = re.compile(r"\b(?:from(?= [\w.]+ import )|import) ([\w.]+)")
# The "data" of row["data"] is no folder.
DICTIONARY_KEY = re.compile(r"""(?:(?<=[\w\])}])\[|\.get\()["']\w+["']|["']\w+["']:""")
LISTS_A_FOLDER = re.compile(r"\b(?:listdir|scandir|iterdir|walk|readdir\w*)\b")


def literals(text: str) -> set[str]:
    """The quoted words that could be paths, with `*` where the program fills something in."""
    found = LITERAL.findall(PLACEHOLDER.sub("*", text))
    # What stands before a path is usually the root of the checkout.
    return {re.sub(r"^(?:[.*]*/)+", "", each).rstrip("/") for each in found} - {""}


def opened(text: str, homes: Collection[str], paths: Collection[str]) -> set[str]:
    """Those of `paths` that the text spells whole, by a pattern, or as a folder and a name apart.

    `homes` are the folders of the program's own files, where a bare name is enough.
    """
    spelled = literals(text)
    whole = [each for each in spelled if "/" in each]
    patterns = [f"*{each}" if each[0] == "." else each for each in spelled if "/" not in each]
    patterns = [each for each in patterns if "*" in each and each.strip("*.")]
    folders = set(map(posixpath.basename, spelled))
    is_listing = bool(LISTS_A_FOLDER.search(text)) or "*" in spelled

    def is_opened(path: str) -> bool:
        folder, name = posixpath.split(path)
        if name in spelled and (folder in ("", *homes) or posixpath.basename(folder) in folders):
            return True
        if posixpath.basename(folder) in folders and any(fnmatchcase(name, each) for each in patterns):
            return True
        if is_listing and folder in spelled:
            return True
        return any(fnmatchcase(f"/{path}", f"*/{each.replace('**/', '*')}") for each in whole)

    return set(filter(is_opened, paths))


def spelled_names(text: str) -> set[str]:
    """Every file, folder and module that code spells, and each run of the parts of such a path."""
    text = DICTIONARY_KEY.sub(" ", text)
    found = literals(text) | set(UNQUOTED_FILE.findall(text))
    for module in IMPORTED_MODULE.findall(text):
        found |= {module.replace(".", "/"), f"{module.replace('.', '/')}.py"}
    parts = [each.split("/") for each in found]
    return {
        "/".join(each[start:end]) for each in parts for start, end in combinations(range(len(each) + 1), 2)
    }
