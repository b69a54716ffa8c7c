"""Where a displacement field is borne out.

An optimiser makes any two images agree somewhat. Only under a true field do their finest edges coincide, so that
they agree far better than they do a few voxels to either side.
"""

from dataclasses import dataclass

import numpy as np

from ..notes import Note
from .features import edge_directions, softened
from .fields import Field
from .following import Features, Stage
from .grids import Grid

_WINDOW_MM = 8
_ASIDE = 2
_SURE = 0.1
_CONFIDENT_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Agreement:
    """For each window: by how much the correlation of the edges exceeds that beside it, and whether it holds data."""

    windows: Grid
    lead: np.ndarray
    filled: np.ndarray

    @property
    def sure(self) -> np.ndarray:
        return self.filled & (self.lead >= _SURE)

    @property
    def unsure(self) -> np.ndarray:
        return self.filled & ~self.sure

    @property
    def sure_share(self) -> float:
        return int(self.sure.sum()) / max(int(self.filled.sum()), 1)

    @property
    def confident(self) -> bool:
        return self.sure_share >= _CONFIDENT_SHARE

    @property
    def notes(self) -> tuple[Note, ...]:
        if self.confident:
            return ()
        text = (
            f"Not confident: the images bear the deformation out in only {self.sure_share:.0%} of their overlap. They "
            "may show different anatomy, or have too little in common. Check the result by eye."
        )
        return (Note(text, "doubt"),)


def judged(stage: Stage, field: Field) -> Agreement:
    grid, fixed, moving = stage.grid, stage.edges, Features(*edge_directions(stage.warped(field)))
    windows = grid.with_step(_WINDOW_MM)
    beside = sum(np.roll(moving.channels, way, axis) for axis in (1, 2, 3) for way in (-_ASIDE, _ASIDE)) / 6
    both = fixed.known & moving.known
    pairs = ((fixed.channels, moving.channels - beside), (fixed.channels,) * 2, (moving.channels,) * 2)
    lead, first, second = (
        softened(windows.gathered(np.einsum("c...,c...->...", *each) * both, grid)) for each in pairs
    )
    filled = windows.gathered(both, grid) > 0.5 * (windows.step / grid.step) ** 3
    return Agreement(windows, lead / (np.sqrt(first * second) + np.float32(1e-9)), filled)
