"""The skills that could already cover a topic: the repository's, its drafts and the user's own."""

from collections.abc import Iterator
from pathlib import Path

from apps.activity.agents import AGENTS, agent_home
from apps.agentfiles.fields import read_fields
from apps.agentfiles.inventory import find_skills
from apps.core.errors import InputError
from apps.core.text import decode, read_bytes
from apps.corrections.folder import DRAFT_BYTES, DRAFTS, Folder
from apps.corrections.rules.coverage import Skill

OTHER_HOMES = (".agents", ".cursor", ".gemini", ".config/opencode")


def known_skills(folder: Folder, *, opted_in: bool) -> list[Skill]:
    """The user's own skills are in the agents' home folders, which are read only after the opt-in."""
    files = [*_in_repository(folder), *(_at_home() if opted_in else ())]
    return [skill for path, in_force in files if (skill := _read(path, in_force))]


def _in_repository(folder: Folder) -> Iterator[tuple[Path, bool]]:
    for skill in find_skills(folder.root):
        if not skill.path.startswith(f"{folder.location}/"):
            yield folder.root / skill.path, bool(skill.agents)
    for slug in folder.draft_slugs():
        yield folder.path(DRAFTS) / slug / "SKILL.md", True


def _at_home() -> Iterator[tuple[Path, bool]]:
    for home in (*map(agent_home, AGENTS), *(Path.home() / name for name in OTHER_HOMES)):
        for path in sorted(home.glob("skills/*/SKILL.md")):
            yield path, True


def _read(path: Path, in_force: bool) -> Skill | None:
    try:
        text = decode(read_bytes(path, path, limit=DRAFT_BYTES), path).text
    except InputError:
        return None  # a skill that cannot be read covers nothing; the Skills page says why
    return Skill(read_fields(text).text("name") or path.parent.name, text, in_force)
