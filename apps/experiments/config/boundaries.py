"""Joins a target's patterns with what is always fixed."""

from collections.abc import Collection, Sequence

from apps.experiments.config.schema import CONFIG_PATH, Target
from apps.experiments.rules.protected import command_files, harness_patterns, scripts
from apps.experiments.rules.surface import Surface
from apps.ledger.columns import LEDGER_PATH


def surface_of(target: Target, cases_files: Sequence[str], committed: Collection[str]) -> Surface:
    always_fixed = {
        **scripts(target.commands, committed),
        **dict.fromkeys(cases_files, "a cases file"),
        LEDGER_PATH: "the ledger",
        CONFIG_PATH: "the configuration",
    }
    harness = harness_patterns(command_files(target.evaluator.command, committed))
    return Surface(target.editable, target.fixed, target.edit_frontmatter, always_fixed, harness)
