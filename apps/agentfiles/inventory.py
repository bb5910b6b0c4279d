"""Everything that a repository tells its agents. Only the repository is read, never a home folder."""

from dataclasses import dataclass
from pathlib import Path

from apps.agentfiles.fields import read_fields
from apps.agentfiles.filecache import read_text
from apps.agentfiles.places import AGENTS, Kind, place_of
from apps.agentfiles.specification import Violation, check_skill, check_yaml
from apps.agentfiles.tokens import estimate_tokens
from apps.agentfiles.walk import Found, agent_file_candidates
from apps.core.errors import InputError


@dataclass(frozen=True)
class AgentFile:
    kind: Kind
    path: str
    locations: tuple[str, ...]
    name: str
    description: str
    agents: tuple[str, ...]
    tokens: int
    violations: tuple[Violation, ...]


def inventory(root: Path) -> list[AgentFile]:
    root = root.resolve()
    groups: dict[tuple[Kind, str], list[Found]] = {}
    for found in agent_file_candidates(root):
        if place := place_of(found.location):
            groups.setdefault((place.kind, found.path), []).append(found)
    return [_describe(root, kind, path, group) for (kind, path), group in sorted(groups.items())]


def find_skills(root: Path) -> list[AgentFile]:
    return [file for file in inventory(root) if file.kind == "skill"]


def _describe(root: Path, kind: Kind, path: str, group: list[Found]) -> AgentFile:
    locations = tuple(sorted(found.location for found in group))
    loading = {agent for each in locations if (place := place_of(each)) for agent in place.agents}
    agents = tuple(agent for agent in AGENTS if agent in loading)
    file = root / path
    name = file.parent.name if kind == "skill" else file.name
    try:
        if group[0].problem:
            raise InputError(group[0].problem)
        text = read_text(root, path)
    except InputError as error:
        return AgentFile(kind, path, locations, name, "", agents, 0, (Violation(1, error.cause),))
    fields = read_fields(text)
    found = (
        check_skill(text, folder_name=name, file_name=file.name) if kind == "skill" else check_yaml(fields)
    )
    name, description = fields.text("name") or name, fields.text("description")
    return AgentFile(kind, path, locations, name, description, agents, estimate_tokens(text), tuple(found))
