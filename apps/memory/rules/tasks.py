"""The tasks that a repository defines for npm, make and just."""

import json
import re
from contextlib import suppress
from functools import cached_property

from apps.agentfiles.filecache import read_text
from apps.core.errors import InputError
from apps.core.text import decode, unix_newlines
from apps.memory.rules.project import Project
from apps.repos.confined import inside
from apps.repos.objects import read_blobs

FILES = {"npm": ("package.json",), "make": ("Makefile", "GNUmakefile"), "just": ("justfile", ".justfile")}
VERSIONS_SEARCHED = 20
_RECIPE = re.compile(r"^(?:alias )?@?([^\s:#=][^:#\n]*):.*\n((?:[ \t].*\n)*)", re.MULTILINE)
# With any of these, a file has tasks that cannot be read off it.
_OPEN_ENDED = re.compile(
    r"^(?:[-s]?include|import|mod)\b|^%\s*:|^\.DEFAULT\s*:|^\$[({][^=\n]*:(?!=)", re.MULTILINE
)


class Tasks:
    def __init__(self, project: Project, runner: str) -> None:
        self._project, self._runner = project, runner
        self.files = sorted((path for name in FILES[runner] for path in project.present.named(name)), key=len)
        self._bodies: dict[str, str] = {}
        self._is_complete = bool(self.files) or any(map(project.former.named, FILES[runner]))
        for path in self.files:
            try:
                inside(project.root, path)
                text = read_text(project.root, path)
                self._bodies = self._parse(text) | self._bodies
                self._is_complete &= not _OPEN_ENDED.search(text)
            except (InputError, ValueError):
                self._is_complete = False

    def lacks(self, name: str) -> bool:
        if not self._is_complete or name in self._bodies:
            return False
        # A target may be a file, and `yarn run` also runs the programs of dependencies.
        return not (
            "." in name or self._project.exists(name) or self._project.exists(f"node_modules/.bin/{name}")
        )

    def had(self, name: str) -> bool:
        return any(name in version for version in self._earlier)

    def successor(self, name: str) -> str:
        """The task that now does what `name` did in an earlier commit."""
        earlier = next((version for version in self._earlier if name in version), {})
        body = earlier.get(name, "").strip()
        alike = [
            new for new, does in self._bodies.items() if body and does.strip() == body and new not in earlier
        ]
        return alike[0] if len(alike) == 1 else ""

    @cached_property
    def _earlier(self) -> list[dict[str, str]]:
        """The latest versions of the topmost file."""
        path = self.files[0] if self.files else FILES[self._runner][0]
        git, versions = self._project.git, []
        for commit in (
            git.ask("rev-list", f"--max-count={VERSIONS_SEARCHED}", "HEAD", "--", path) or ""
        ).split():
            with suppress(InputError, ValueError, KeyError):
                content = read_blobs(git, commit, [path])[path].content
                versions.append(self._parse(unix_newlines(decode(content, path).text)))
        return versions

    def _parse(self, text: str) -> dict[str, str]:
        if self._runner != "npm":
            recipes = _RECIPE.findall(f"{text}\n")
            return {name: body for names, body in recipes for name in names.split()}
        package = json.loads(text)
        if not isinstance(package, dict):
            raise ValueError("not a package")
        tables = (package.get(key) for key in ("devDependencies", "dependencies", "scripts"))
        return {
            name: str(body) for table in tables if isinstance(table, dict) for name, body in table.items()
        }
