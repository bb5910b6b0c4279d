"""Which rules no agent will load by itself."""

import posixpath
from collections.abc import Iterator

from apps.agentfiles.contents import WHEN_TYPED
from apps.agentfiles.inventory import AgentFile
from apps.agentfiles.places import CLAUDE, OPENCODE
from apps.core.text import shorten
from apps.repos.git import Git
from apps.shed.rules.mentions import FILE_NAME
from apps.shed.rules.scope import Tree

# Agents also read what git ignores.
LISTINGS = (("--cached",), ("--others",), ("--others", "--ignored", "--directory"))


class Reach:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._listed: dict[tuple[str, ...], Tree] = {}

    def why_unloaded(self, rule: AgentFile) -> str:
        """Empty when an agent loads it, or may."""
        if not _is_plain(rule):
            return ""
        if rule.when == WHEN_TYPED:
            return "It loads only when someone attaches it."
        if not rule.globs:
            return ""
        is_anchored = CLAUDE in rule.agents
        if any(
            tree.is_reached_by(rule.globs, rule.folder, is_anchored=is_anchored) for tree in self._trees()
        ):
            return ""
        return f"No file matches `{shorten(rule.globs, 120)}`."

    def _trees(self) -> Iterator[Tree]:
        """Tracked files settle most rules, and the others take a walk through the repository."""
        for options in LISTINGS:
            if options not in self._listed:
                self._listed[options] = Tree(
                    self._git.names("ls-files", "-z", "--exclude-standard", *options)
                )
            yield self._listed[options]


def _is_plain(rule: AgentFile) -> bool:
    """Whether its frontmatter tells the whole story, and a reference to it could be recognised."""
    return (
        not rule.errors  # an agent may load it without its broken frontmatter
        and OPENCODE not in rule.agents  # which loads what its settings list, whatever the frontmatter says
        and rule.locations == (rule.path,)  # a link gives it other readers and other names
        and bool(FILE_NAME.fullmatch(posixpath.basename(rule.path)))
    )
