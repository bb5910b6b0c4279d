"""The experiment to run when a skill says the right thing, and the correction keeps coming."""

import json
from pathlib import PurePosixPath
from typing import Any

from apps.corrections.rules.topics import slug_of
from apps.targets.pages import SelectedTarget
from apps.targets.participants import AGENT_KEYS


def improving_target(selected: SelectedTarget, skill_path: str) -> str | None:
    """The name of a configured target that edits the skill alone."""
    return next(
        (name for name, each in selected.config.targets.items() if each.editable == [skill_path]), None
    )


def suggested_target(selected: SelectedTarget, skill_path: str) -> str:
    """An entry for `targets:` that improves the skill on the same cases and subject as `selected`."""
    subject, named = selected.target.evaluator, selected.config.source.data.get("targets") or {}
    keys: dict[str, Any] = {
        **next((own or {} for name, own in named.items() if str(name) == selected.name), {}),
        "editable": [skill_path],
        "edit_frontmatter": ["description"],
    }
    if subject.instructions:
        keys["evaluator"] = {**keys.get("evaluator", {}), "instructions": skill_path}
    if selected.target.proposer is None and subject.agent:
        keys["proposer"] = subject.model_dump(include=set(AGENT_KEYS), exclude_defaults=True)
    elif selected.target.proposer is None:
        keys["proposer"] = {"builtin": ["examples", "prune"]}
    lines = (
        f"    {key}: {json.dumps(value, ensure_ascii=False, default=str)}" for key, value in keys.items()
    )
    return "\n".join([f"  improve-{slug_of(PurePosixPath(skill_path).parent.name)}:", *lines])
