"""Reads safetensors files with numpy. The safetensors package needs torch for bfloat16."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
LENGTH_BYTES = 8


@dataclass(frozen=True)
class Tensor:
    path: Path
    kind: str
    shape: tuple[int, ...]
    offset: int

    def read(self) -> Floats:
        if self.kind not in STORED_AS:
            raise ValueError(f"{self.path.name} holds {self.kind} weights, not BF16, F16 or F32")
        count = math.prod(self.shape)
        values = np.fromfile(self.path, STORED_AS[self.kind], count, offset=self.offset)
        if values.size < count:
            raise ValueError(f"{self.path.name} is cut short")
        if self.kind == "BF16":
            # A bfloat16 is the upper half of a float32.
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False).reshape(self.shape)


def list_tensors(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        start = LENGTH_BYTES + int.from_bytes(file.read(LENGTH_BYTES), "little")
        if start > path.stat().st_size:
            raise ValueError(f"{path.name} is not a safetensors file (a Git LFS pointer, perhaps)")
        header = json.loads(file.read(start - LENGTH_BYTES))
    return {
        name: Tensor(path, entry["dtype"], tuple(entry["shape"]), start + entry["data_offsets"][0])
        for name, entry in header.items()
        if name != "__metadata__"
    }
