"""Best-first tree search: which node to work on next, and when a stage has met its criteria."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from apps.core.numbers import format_score
from apps.core.text import counted, shorten
from apps.search.backend import Ask, Lab, Mode, Node
from apps.search.comparison import regressions
from apps.search.decision import Measured

ABLATION_STAGE = 4
STAGES = {
    1: ("Make it work", "A draft scores at least as well as the baseline."),
    2: ("Make it right", "The score is better than stage 1's best, and no case is worse."),
    3: ("Make it better", "The score is better than stage 2's best, and half of the budget is used."),
    4: ("Prove it works", "Every kept change is needed: the score falls without it."),
}
LISTED = 8


@dataclass(frozen=True)
class Tree:
    drafts: int = 3
    debug_probability: float = 0.5
    debug_depth: int = 3
    seed: int = 0

    def asks(self, lab: Lab, stage: int) -> list[Ask]:
        root, proposals = lab.nodes[0], [node for node in lab.nodes if node.is_proposal]
        drafted = sum(node.mode == Mode.DRAFT and node.status != "empty" for node in proposals)
        if drafted < self.drafts:
            return [Ask(root, Mode.DRAFT, stage)] * (self.drafts - drafted)
        # Drawn anew for each step, so that a resumed run chooses as an unbroken one would.
        draw = random.Random(f"{self.seed}/{len(proposals)}")
        parents = {node.parent for node in proposals}
        failing = [node for node in proposals if self.may_debug(node) and node not in parents]
        if failing and draw.random() < self.debug_probability:
            return [Ask(draw.choice(failing), Mode.DEBUG, stage)]
        return [Ask(lab.best, Mode.DRAFT if lab.best is root else Mode.IMPROVE, stage)]

    def may_debug(self, node: Node) -> bool:
        is_failing = node.status == "crash" and node.is_changed and self.debug_probability > 0
        return is_failing and debug_depth(node) < self.debug_depth

    def meets_criteria(self, lab: Lab, stage: int, share_spent: float) -> bool:
        direction = lab.suite.direction
        members = [node for node in lab.nodes if node.is_proposal and node.stage == stage]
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
        start = best_of_stage(lab.nodes, stage - 1)
        before, after = (Measured(node.scores, node.size) for node in (start, lab.best))
        return not regressions(before, after, direction, noisy=bool(lab.noisy))


def debug_depth(node: Node) -> int:
    return 1 + debug_depth(node.parent) if node.mode == Mode.DEBUG and node.parent else 0


def best_of_stage(nodes: Sequence[Node], stage: int) -> Node:
    return next(node for node in reversed(nodes) if node.is_kept and node.stage <= stage)


def summary(nodes: Sequence[Node], stage: int) -> str:
    """What a stage learnt, for the next one's proposals."""
    members = [node for node in nodes if node.is_proposal and node.stage == stage and node.status != "empty"]
    best = best_of_stage(nodes, stage)
    opening = f"Stage {stage} tried {counted(len(members), 'change')}."
    sentences = [f"{opening} Its best is {best.name}, at {format_score(best.score, digits=3)}."]
    for status, title in (("keep", "Worked"), ("discard", "Was not kept"), ("crash", "Crashed")):
        listed = [shorten(node.description, 120) for node in members if node.status == status][-LISTED:]
        sentences += [f"{title}: {'; '.join(listed)}."] * bool(listed)
    return " ".join(sentences)
