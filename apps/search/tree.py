"""Best-first tree search: which node to work on next, and when a stage has met its criteria."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from apps.search.backend import Backend, Step
from apps.search.comparison import regressions
from apps.search.node import Mode, Node
from apps.search.scores import Measured

ABLATION_STAGE = 4


@dataclass(frozen=True)
class Tree:
    drafts: int = 3
    debug_probability: float = 0.5
    debug_depth: int = 3
    seed: int = 0

    def steps(self, backend: Backend, stage: int) -> list[Step]:
        root, proposals = backend.nodes[0], [node for node in backend.nodes if node.is_proposal]
        drafted = sum(node.mode == Mode.DRAFT and node.status != "empty" for node in proposals)
        if drafted < self.drafts:
            return [Step(root, Mode.DRAFT, stage)] * (self.drafts - drafted)
        # Drawn anew for each step, so that a resumed run chooses as an unbroken one would.
        draw = random.Random(f"{self.seed}/{len(proposals)}")
        parents = {node.parent for node in proposals}
        failing = [node for node in proposals if self.may_debug(node) and node not in parents]
        if failing and draw.random() < self.debug_probability:
            return [Step(draw.choice(failing), Mode.DEBUG, stage)]
        return [Step(backend.best, Mode.DRAFT if backend.best is root else Mode.IMPROVE, stage)]

    def may_debug(self, node: Node) -> bool:
        is_failing = node.status == "crash" and node.is_changed and self.debug_probability > 0
        return is_failing and debug_depth(node) < self.debug_depth

    def meets_criteria(self, backend: Backend, stage: int, share_spent: float) -> bool:
        direction = backend.suite.direction
        members = [node for node in backend.nodes if node.is_proposal and node.stage == stage]
        if stage == 1:
            scored = [(node.before, node.score) for node in members]
            works = any(
                old is not None and new is not None and direction.gain(old, new) >= 0 for old, new in scored
            )
            return works and sum(node.status != "empty" for node in members) >= self.drafts
        if not any(node.status == "keep" and not node.at_parity for node in members):
            return False
        if stage == 3:
            return share_spent >= 0.5
        start = best_of_stage(backend.nodes, stage - 1)
        before, after = (Measured(node.scores, node.size) for node in (start, backend.best))
        return not regressions(before, after, direction, noisy=bool(backend.noisy))


def debug_depth(node: Node) -> int:
    return 1 + debug_depth(node.parent) if node.mode == Mode.DEBUG and node.parent else 0


def best_of_stage(nodes: Sequence[Node], stage: int) -> Node:
    return next(node for node in reversed(nodes) if node.is_kept and node.stage <= stage)
