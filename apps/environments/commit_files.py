"""The files of one commit, read without a checkout."""

import configparser
import json
import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from apps.core.text import decode_leniently
from apps.environments.paths import kind_of
from apps.repos.git import Git
from apps.repos.objects import EXECUTABLE, FILE, LINK, SUBMODULE, load_entries, tree_entries

FILES_AT_ONCE = 500


class CommitFiles:
    """A file that is missing or malformed reads as empty. The installer then says what is wrong with it."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git, self.commit = git, commit
        self._entries = tree_entries(git, "--full-tree", commit)
        self._texts: dict[str, str] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._entries

    @property
    def paths(self) -> Iterable[str]:
        return self._entries

    @cached_property
    def tests(self) -> list[str]:
        return [path for path in self._entries if kind_of(path) == "test"]

    @cached_property
    def day(self) -> date:
        header = self._git.text("cat-file", "commit", self.commit).partition("\n\n")[0]
        committer = next(line for line in header.split("\n") if line.startswith("committer "))
        try:
            return datetime.fromtimestamp(int(committer.split()[-2]), UTC).date()
        except (ValueError, OverflowError, OSError):
            return datetime.now(UTC).date()

    def names(self, paths: Iterable[str]) -> dict[str, str]:
        """Git's name for the content of each of these that exists."""
        return {path: self._entries[path][1] for path in paths if path in self._entries}

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of these files that exist, read in one call of git."""
        found = [path for path in paths if self._entries.get(path, ("",))[0] in (FILE, EXECUTABLE)]
        unread = {path: self._entries[path] for path in found if path not in self._texts}
        for path, blob in load_entries(self._git, unread).items():
            self._texts[path] = decode_leniently(blob.content).text
        return {path: self._texts[path] for path in found}

    def text(self, path: str) -> str:
        return self.texts([path]).get(path, "")

    def toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except (ValueError, RecursionError):
            return {}

    def json(self, path: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.text(path)))
        except (ValueError, RecursionError):
            return {}

    def ini(self, path: str) -> dict[str, dict[str, str]]:
        return read_ini(self.text(path))

    def export(self, folder: Path) -> None:
        """Unlike `git archive`, this leaves nothing out, and unlike a checkout it runs no filter."""
        entries = [entry for entry in self._entries.items() if _is_plain(entry[0])]
        links = {}
        folder.mkdir(parents=True)
        for start in range(0, len(entries), FILES_AT_ONCE):
            for path, blob in load_entries(self._git, dict(entries[start : start + FILES_AT_ONCE])).items():
                file = folder / path
                file.parent.mkdir(parents=True, exist_ok=True)
                if blob.mode == LINK:
                    links[file] = os.fsdecode(blob.content)
                elif blob.mode != SUBMODULE:
                    file.write_bytes(blob.content)
                    file.chmod(0o755 if blob.mode == EXECUTABLE else 0o644)
        # Links come last, so that nothing is written through one.
        for file, target in links.items():
            with suppress(OSError, ValueError):
                file.symlink_to(target)


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one where people wrote something else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [each for each in values if isinstance(each, str)]


def read_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    return {}


def _is_plain(path: str) -> bool:
    return not {"", ".", "..", ".git"}.intersection(path.lower().split("/"))
