"""Joins a target's patterns with what is always fixed."""

from collections.abc import Collection, Sequence
from functools import cache

from apps.experiments.config.schema import CONFIG_PATH, Target
from apps.experiments.rules.harness import Harness
from apps.experiments.rules.placement import eval_files
from apps.experiments.rules.surface import Surface
from apps.ledger.columns import LEDGER_PATH
from apps.repos.git import Git
from apps.repos.objects import read_blobs

SCRIPT_LIMIT = 1_000_000  # a larger one is a compiled program


def surface_of(
    target: Target, cases_files: Sequence[str], git: Git, commit: str, committed: Collection[str]
) -> Surface:
    @cache
    def read(path: str) -> str:
        content = read_blobs(git, commit, [path])[path].content
        return content.decode(errors="replace") if len(content) < SCRIPT_LIMIT else ""

    harnesses = {role: Harness(committed, read).follow(command) for role, command in target.commands.items()}
    always_fixed = {
        # A person trusted each command as it was, so no script changes.
        **{path: f"the {role}'s script" for role, harness in harnesses.items() for path in harness.scripts},
        **dict.fromkeys(eval_files(committed, target) if target.agents else (), "part of an eval set"),
        **dict.fromkeys(cases_files, "a cases file"),
        LEDGER_PATH: "the ledger",
        CONFIG_PATH: "the configuration",
    }
    return Surface(
        target.editable,
        target.fixed,
        target.edit_frontmatter,
        always_fixed,
        harnesses.get("evaluator"),
        target.edit_body,
    )
