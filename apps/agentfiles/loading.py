"""Which agent loads which file: by its place, by the agents' settings, and through @ imports."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from os.path import isfile
from pathlib import Path

from pathspec import GitIgnoreSpec

from apps.agentfiles.places import CLAUDE, CODEX, FILE_NAMES, GEMINI, OPENCODE, Classification, classify
from apps.agentfiles.settings import configured_names
from apps.agentfiles.walk import Found, agent_file_candidates, follow

MOST_HOPS = {CLAUDE: 4, GEMINI: 5}
# The agent skips the first file where the second is beside it.
HIDDEN_BY = {"AGENTS.md": ("AGENTS.override.md", CODEX), "CLAUDE.md": ("AGENTS.md", OPENCODE)}
BEHIND_A_CLOSED_FOLDER = ("SKILL.md", "*/SKILL.md", "skills/*/SKILL.md", "*.md", "*.mdc", "*.json")


@dataclass(frozen=True)
class FileReference:
    """One way in which a file is reached. A file can have several."""

    found: Found
    classification: Classification
    imported_by: str = ""


def file_references(root: Path) -> list[FileReference]:
    gemini_names = configured_names(root, ".gemini/settings.json", "context", "fileName") or ["GEMINI.md"]
    names = FILE_NAMES | {name.lower() for name in gemini_names}
    candidates = list(agent_file_candidates(root, names))
    locations = {found.location for found in candidates}
    seen = []
    for found in candidates:
        folder, _, name = found.location.rpartition("/")
        classification = classify(found.location)
        if classification and classification.kind == "instructions":
            rival, hidden = HIDDEN_BY.get(name, ("", GEMINI))
            if name == "GEMINI.md" or (rival and posixpath.join(folder, rival) in locations):
                classification = replace(
                    classification, agents=tuple(agent for agent in classification.agents if agent != hidden)
                )
        if classification:
            seen.append(FileReference(found, classification))
        elif found.problem:
            seen += _behind_closed_folder(found)
        if name in gemini_names:
            seen.append(FileReference(found, Classification("instructions", (GEMINI,), folder)))
    return [*seen, *_opencode_instructions(root)]


def imported(
    root: Path, start: FileReference, imports_of: Callable[[FileReference], tuple[str, ...]]
) -> list[FileReference]:
    """The repository's files that `start` pulls in, directly or through others."""
    reached = []
    for agent in MOST_HOPS.keys() & start.classification.agents:
        level, visited = [start], {start.found.path}
        for _ in range(MOST_HOPS[agent]):
            importers, level = level, []
            for importer in importers:
                for found in _existing(root, importer.found.path, imports_of(importer)):
                    if found.path not in visited:
                        visited.add(found.path)
                        classification = Classification("instructions", (agent,), start.classification.folder)
                        level.append(FileReference(found, classification, importer.found.path))
            reached += level
    return reached


def import_location(importer: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), name.replace("\\ ", " ")))


def _existing(root: Path, importer: str, imports: tuple[str, ...]) -> Iterator[Found]:
    for name in imports:
        found = follow(root, import_location(importer, name))
        if not found.problem and isfile(root / found.path):  # noqa: PTH113 (never raises)
            yield Found(found.path, found.path)


def _behind_closed_folder(found: Found) -> list[FileReference]:
    """A folder that cannot be entered is listed as the files that an agent would look for in it."""
    for pattern in BEHIND_A_CLOSED_FOLDER:
        location = f"{found.location}/{pattern}"
        if (classification := classify(location)) and classification.agents:
            return [FileReference(Found(location, location, found.problem), classification)]
    return []


def _opencode_instructions(root: Path) -> Iterator[FileReference]:
    patterns: list[str] = []
    for settings in ("opencode.json", "opencode.jsonc"):
        for pattern in configured_names(root, settings, "instructions"):
            with suppress(ValueError):
                anchored = ["/" + pattern.removeprefix("./")]
                GitIgnoreSpec.from_lines(anchored)  # a pattern that cannot be read names nothing
                patterns += anchored
    if patterns:
        wanted = GitIgnoreSpec.from_lines(patterns)
        for found in agent_file_candidates(root, None):
            if wanted.match_file(found.location):
                classification = classify(found.location)
                yield FileReference(
                    found,
                    Classification(
                        classification.kind if classification else "instructions", (OPENCODE,), ""
                    ),
                )
