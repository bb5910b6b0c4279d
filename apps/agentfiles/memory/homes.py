"""The memory folders outside a repository. Look for them only where a person has opted in."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from apps.agentfiles.filecache import read_text
from apps.agentfiles.memory.budgets import HERMES_CHARACTERS
from apps.core.errors import InputError
from apps.core.yamlfile import parse_yaml
from apps.repos.git import Git

LONGEST_PROJECT_NAME = 200  # Claude Code cuts a longer one there, and adds a hash
_HERMES_SETTINGS = {"MEMORY.md": "memory_char_limit", "USER.md": "user_char_limit"}


def outside_folders(root: Path) -> list[Path]:
    """Claude Code's auto memory for this repository, then Hermes's memory, as far as they exist."""
    hermes = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / "memories"
    return [folder.resolve() for folder in (*_auto_memory(root), hermes) if folder.is_dir()]


def hermes_limit(file: Path) -> int:
    """The limit in the config.yaml beside the `memories` folder, or Hermes's default."""
    name = "USER.md" if file.name.lower() == "user.md" else "MEMORY.md"
    home = file.parent.parent
    if file.parent.name == "memories" and not (home / "config.yaml").is_symlink():
        with suppress(InputError, LookupError, TypeError):
            limit = parse_yaml(read_text(home, "config.yaml"), "").data["memory"][_HERMES_SETTINGS[name]]
            if isinstance(limit, int) and limit > 0:
                return limit
    return HERMES_CHARACTERS[name]


def _auto_memory(root: Path) -> Iterator[Path]:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    # Only the user's own settings may move it: a repository must not choose what is read outside itself.
    with suppress(InputError, ValueError, LookupError, TypeError, RuntimeError):
        moved = Path(json.loads(read_text(home, "settings.json"))["autoMemoryDirectory"]).expanduser()
        if moved.is_absolute():
            yield moved
            return
    shared = Git(root).ask("rev-parse", "--path-format=absolute", "--git-common-dir") or ""
    main_checkout = shared.removesuffix("/.git") if shared.endswith("/.git") else str(root)
    name = re.sub(r"[^a-zA-Z0-9]", "-", main_checkout)
    if len(name) <= LONGEST_PROJECT_NAME:
        yield home / "projects" / name / "memory"
    elif len(cut := list(home.glob(f"projects/{name[:LONGEST_PROJECT_NAME]}-*/memory"))) == 1:
        yield cut[0]
