"""Working on a volume in overlapping tiles, so that memory stays bounded and the work stays in cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..progress import Progress
from .blocks import for_each, spans

_TILE_VOXELS = 1 << 18


@dataclass(frozen=True)
class Tile:
    """A block of a volume with a margin round it. Its arrays are flat: a neighbour is a fixed step away."""

    core: tuple[slice, ...]
    margins: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(side.stop - side.start + 2 * margin for side, margin in zip(self.core, self.margins, strict=True))

    def steps(self, weights: np.ndarray) -> Iterator[tuple[int, float]]:
        """The step to the next voxel along each axis that has neighbours, and their weight."""
        _, height, width = self.shape
        steps = (height * width, width, 1)
        return (
            (step, float(weight)) for step, weight, margin in zip(steps, weights, self.margins, strict=True) if margin
        )

    def read(self, volume: np.ndarray, beyond: float) -> np.ndarray:
        block = np.full(self.shape, beyond, volume.dtype)
        source, target = [], []
        for side, margin, length in zip(self.core, self.margins, volume.shape, strict=True):
            start, stop = max(side.start - margin, 0), min(side.stop + margin, length)
            source.append(slice(start, stop))
            target.append(slice(start - side.start + margin, stop - side.start + margin))
        block[tuple(target)] = volume[tuple(source)]
        return block.reshape(-1)

    def write(self, flat: np.ndarray, volume: np.ndarray) -> None:
        inner = tuple(slice(margin, side - margin) for side, margin in zip(self.shape, self.margins, strict=True))
        volume[self.core] = flat.reshape(self.shape)[inner]


def for_each_tile(
    work: Callable[[Tile], None], shape: tuple[int, ...], weights: np.ndarray, margin: int, progress: Progress
) -> None:
    """Axes whose neighbours weigh next to nothing get no margin."""
    margins = tuple(margin if weight > 0.01 else 0 for weight in weights)
    pieces = [1, 1, 1]
    while np.prod(np.divide(shape, pieces)) > _TILE_VOXELS:
        pieces[int(np.argmax(np.divide(shape, pieces) / np.add(margins, 0.1)))] += 1
    sides = [spans(length, -(-length // count)) for length, count in zip(shape, pieces, strict=True)]
    for_each(work, [Tile(core, margins) for core in product(*sides)], progress)
