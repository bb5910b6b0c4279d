"""The four worlds of the arena, which lies in a folder beside the checkout."""

import importlib
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[3] / "shared" / "arena"
NAMES = ("null", "mixed", "uneven", "sparse")


def load(module: str) -> Any:
    if str(FOLDER) not in sys.path:
        sys.path.append(str(FOLDER))
    sys.dont_write_bytecode = True  # the folder is not ours
    return importlib.import_module(module)


@dataclass(frozen=True)
class ArenaWorld:
    inner: Any
    start: str
    cases: int
    minimize: bool = False

    @classmethod
    def named(cls, name: str, seed: int) -> "ArenaWorld":
        arena = load("world")
        return cls(replace(arena.WORLDS[name], seed=seed), arena.SKILL, arena.WORLDS[name].cases)

    def edit(self, text: str, number: int) -> str:
        return text + str(self.inner.propose(number))

    def means(self, text: str) -> Sequence[float]:
        return list(self.inner.pass_rates(text))

    def draw(self, mean: float, luck: random.Random, text: str, case: int) -> float:
        return float(luck.random() < mean)

    def rules(self, text: str) -> tuple[int, int]:
        return len(self.inner.effects(text)), self.inner.useless_rules(text)
