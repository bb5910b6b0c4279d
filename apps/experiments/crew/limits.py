"""How many calls may be in flight at once. None leaves it to the workers' slots."""

from apps.providers.model import DEFAULT_CONCURRENCY
from apps.targets.schema import Target


def evaluator_limit(target: Target, sandbox: str, *, inline: bool) -> int | None:
    config = target.evaluator
    if config.is_embedded:
        return 1  # one call already uses every core
    if config.concurrency:
        # For a hosted model it counts requests, and each call makes its own side by side.
        return max(1, config.concurrency // config.batch_size) if config.spec else config.concurrency
    # A whole suite's metric is often a time. Unisolated commands may share ports and files.
    is_unisolated = sandbox == "worktree" and (not config.spec or target.checks)
    return 1 if inline or target.cases is None or is_unisolated else None


def proposer_limit(target: Target, sandbox: str, *, inline: bool) -> int | None:
    config = target.proposer
    if config is None or config.concurrency:
        return config.concurrency if config else 1
    if not config.spec and sandbox == "worktree":
        return 1
    return DEFAULT_CONCURRENCY if inline else None
