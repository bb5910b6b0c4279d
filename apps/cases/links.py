"""promptfoo's file:// links, which start at the cases file's folder and stay in the repository."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.core.errors import InputError
from apps.core.text import decode, read_bytes, unix_newlines
from apps.core.yamlfile import parse_yaml
from apps.repos.confined import inside

SCHEME = "file://"
TEXT_LIMIT = 1_000_000
PROGRAMS = (".py", ".js", ".cjs", ".mjs", ".ts", ".rb")


def is_link(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(SCHEME)


@dataclass(frozen=True)
class Links:
    root: Path | None
    cases_file: str
    limit: int
    edited: Mapping[str, bytes]  # by path, in place of what is saved

    def matches(self, link: str) -> list[str]:
        """Raises ValueError, as all here do, for a link that cannot be followed."""
        written = link.removeprefix(SCHEME)
        if self.root is None:
            raise ValueError(f"{link!r:.100} can be followed only from a file in the repository.")
        if "://" in written or written.partition(":")[0].endswith(PROGRAMS):
            raise ValueError(f"{link!r:.100} is a program or an address, and only files are read.")
        folder = self._inside(posixpath.dirname(self.cases_file))
        self._inside(posixpath.join(posixpath.dirname(self.cases_file), written))
        is_plain = (folder / written).is_file() or written.startswith("/") or "*" not in written
        found = [folder / written] if is_plain else folder.glob(written)
        paths = sorted(self._inside(str(each)) for each in found)
        if files := [str(path.relative_to(self.root.resolve())) for path in paths if path.is_file()]:
            return files
        raise ValueError(f"{link!r:.100} names no file.")

    def read(self, path: str, limit: int | None = None) -> bytes:
        if path in self.edited:
            return self.edited[path]
        return read_bytes(self._inside(path), path, limit=limit or self.limit)

    def value(self, path: str) -> Any:
        """The linked file's content, parsed if it is JSON or YAML."""
        try:
            text = unix_newlines(decode(self.read(path, TEXT_LIMIT), path).text)
            if path.lower().endswith(".json"):
                return json.loads(text)
            if path.lower().endswith((".yaml", ".yml")):
                return json.loads(json.dumps(parse_yaml(text, path).data, default=str))
        except (json.JSONDecodeError, TypeError, RecursionError) as error:
            raise ValueError(f"{path} cannot be read: {error}.") from None
        except InputError as error:
            raise ValueError(str(error)) from None
        return text.strip()

    def _inside(self, path: str) -> Path:
        assert self.root is not None
        try:
            return inside(self.root, path)
        except InputError as error:
            raise ValueError(str(error)) from None
