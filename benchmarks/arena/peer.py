"""GEPA with its default settings, on the same worlds and the same number of trials."""

import random
from collections.abc import Sequence
from itertools import count
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from benchmarks.arena.simulation import World


class Adapter:
    propose_new_texts = None

    def __init__(self, world: World, seed: int) -> None:
        self._world, self._luck, self._numbers = world, random.Random(seed), count(1)
        self.sign = -1 if world.minimize else 1

    def evaluate(self, batch: Sequence[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        text = candidate["text"]
        means = self._world.means(text)
        scores = [self.sign * self._world.draw(means[case], self._luck, text, case) for case in batch]
        return EvaluationBatch(scores, scores, scores if capture_traces else None)

    def make_reflective_dataset(self, candidate: Any, batch: Any, components: Any) -> Any:
        return {"text": [{"score": score} for score in batch.scores]}

    def propose(self, candidate: dict[str, str], feedback: Any, components: Any) -> dict[str, str]:
        return {"text": self._world.edit(candidate["text"], next(self._numbers))}

    def log(self, message: str) -> None:
        pass


def optimise(world: World, trials: int, seed: int) -> tuple[str, float]:
    """Its text, and the score that it reports. Half of the cases train it and half validate."""
    adapter: Any = Adapter(world, seed)
    cases, half = list(range(world.cases)), world.cases // 2
    result: Any = optimize(
        {"text": world.start},
        trainset=cases[:half] or cases,
        valset=cases[half:],
        adapter=adapter,
        custom_candidate_proposer=adapter.propose,
        logger=adapter,
        max_metric_calls=trials,
        seed=seed,
    )
    return result.best_candidate["text"], adapter.sign * result.val_aggregate_scores[result.best_idx]
