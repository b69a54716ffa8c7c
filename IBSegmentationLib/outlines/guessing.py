"""A guess at what a mark means: first in a wide, coarse window, then in one that fits it."""

import numpy as np

from ..image.scan import bounding_box
from .canvas import Canvas, Mark
from .clues import Clues
from .extents import around, ends
from .lattice import joined_to
from .weights import CLUES
from .window import Window

_ROUGH_CELLS, _FINE_CELLS = 27_000, 50_000
# The rough window reaches this many radii from the mark, and at least this many voxels.
_REACH, _LEAST_REACH = 5, 10


class Guess:
    """`belief` is the log-odds that a cell belongs on the mark's side; `taken` the likely cells joined to the mark.

    `stage` is "rough" or "fine", and `kind` is "first", "add" or "remove".
    """

    def __init__(self, clues: Clues, stage: str, kind: str) -> None:
        self.clues, self.window, self.stage, self.kind = clues, clues.window, stage, kind
        self.belief = np.zeros(self.window.shape, np.float32)
        for name, weight in CLUES[stage, kind].items():
            self.belief += weight * getattr(clues, name)
        self.taken = self._above(0)

    @property
    def voxels(self) -> float:
        return np.count_nonzero(self.taken) * float(self.window.steps.prod())

    @property
    def overflow(self) -> np.ndarray:
        """(2, 3): whether it reaches the low and the high face of its window, where the image goes on."""
        (low, high), (first, last) = ends(self.window.box), ends(bounding_box(self.taken))
        return np.array([(first == 0) & (low > 0), (last == self.window.shape) & (high < self.window.canvas.shape)])

    @classmethod
    def rough(cls, canvas: Canvas, mark: Mark, kind: str) -> "Guess":
        reach = max(_REACH * mark.radius, _LEAST_REACH * canvas.voxel)
        box = around(mark.points, reach / canvas.spacing + 1, canvas.shape)
        return cls(Clues(Window(canvas, mark, box, _ROUGH_CELLS)), "rough", kind)

    def refined(self) -> "Guess":
        """The bins are counted again under this guess. The window follows it, so a long structure can outgrow it."""
        canvas, mark = self.window.canvas, self.window.mark
        margin = np.maximum(0.7 * mark.radius / canvas.spacing, 4)
        box = self.window.voxels_round(bounding_box(self._above(-1.5)), margin)
        low, high = ends(box)
        # Where the guess was cut off by its window, the next reaches half as far again.
        further = self.overflow * ((high - low) * canvas.spacing).max() / 2 / canvas.spacing
        box = around(np.array([low - further[0].astype(int), high - 1 + further[1].astype(int)]), 0, canvas.shape)
        window = Window(canvas, mark, box, _FINE_CELLS)
        return Guess(Clues(window, self.window.spread(self.belief, box, window.shape)), "fine", self.kind)

    def _above(self, belief: float) -> np.ndarray:
        cells = (self.belief > belief) & self.window.open
        cells[self.window.seeds] = True
        return joined_to(cells, self.window.seeds)
