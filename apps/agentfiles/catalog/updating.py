"""What a change to a skill means for the catalog."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from apps.agentfiles.catalog.splicing import Catalog
from apps.agentfiles.fields import read_fields

FILE_NAME = "library.yaml"
GITHUB_REMOTE = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/*$", re.IGNORECASE)
GITHUB_SOURCE = re.compile(r"https://(?:raw\.)?github(?:usercontent)?\.com/([^/]+/[^/]+)/", re.IGNORECASE)


@dataclass(frozen=True)
class SkillChange:
    path: str  # of its SKILL.md
    before: str | None  # None where there is no such skill
    after: str | None


@dataclass(frozen=True)
class Home:
    """How a catalog can point at this repository: by a GitHub address, or else by a local path."""

    root: Path
    remote: str = ""
    branch: str = "main"

    @property
    def project(self) -> str:
        return found[1] if (found := GITHUB_REMOTE.search(self.remote)) else ""

    def source_of(self, path: str) -> str:
        if self.project:
            return f"https://github.com/{self.project}/blob/{quote(self.branch)}/{quote(path)}"
        return str(self.root / path)

    def holds(self, source: str, path: str) -> bool:
        """A local source may be a colleague's checkout, so only its end is compared."""
        if found := GITHUB_SOURCE.match(source):
            if self.project and found[1].lower() != self.project.lower():
                return False
            source = unquote(source)
        return f"/{source}".endswith(f"/{path}")


def updated(catalog: Catalog, changes: Sequence[SkillChange], home: Home) -> Catalog:
    for change in changes:
        catalog = _with_change(catalog, change, home)
    return catalog


def _with_change(catalog: Catalog, change: SkillChange, home: Home) -> Catalog:
    old, new = read_fields(change.before or ""), read_fields(change.after or "")
    name = (new if change.after else old).text("name") or PurePosixPath(change.path).parent.name
    description = new.text("description")
    namesakes = [index for index, entry in enumerate(catalog.entries) if str(entry.get("name")) == name]
    # Every source ends in SKILL.md, so a skill at the root is told by its name.
    among = range(len(catalog.entries)) if "/" in change.path else namesakes
    own = [index for index in among if home.holds(str(catalog.entries[index].get("source")), change.path)]
    if change.after is None:
        return catalog.removed(own[0]) if own else catalog
    if own:
        # People often write a shorter description for the catalog. It stands until the skill's own changes.
        is_outdated = description != old.text("description") or not catalog.entries[own[0]].get("description")
        return catalog.described(own[0], description) if description and is_outdated else catalog
    if namesakes or not (name and description):
        return catalog  # this is an installed copy, and the entry describes the original
    return catalog.added({"name": name, "description": description, "source": home.source_of(change.path)})
