"""Registering, finding the cavity, and doing both again without what was removed."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays.shapes import grown
from ...image.scan import bounding_box
from ...progress import Progress
from ...registration.deformable import Overlay, followed, refined
from ...registration.fields import Field
from ...registration.grids import Grid
from ...registration.verdict import Agreement, judged
from .cavity import outlined, sighted
from .comparison import Comparison

_AROUND_MM = 22
_MOST_POINTS = 700_000


@dataclass(frozen=True, eq=False)
class Cavity:
    """Each point's share in the cavity."""

    grid: Grid
    shares: np.ndarray

    def on(self, grid: Grid) -> np.ndarray:
        return self.grid.interpolated(self.shares, grid) > 0.5


@dataclass(frozen=True, eq=False)
class Findings:
    """`whole` is the comparison under the final field. `searched` is false if it holds too little brain."""

    field: Field
    verdict: Agreement
    whole: Comparison
    cavity: Cavity | None
    searched: bool


def find(overlay: Overlay, anatomy: np.ndarray, progress: Progress) -> Findings:
    """`anatomy` lies on the moving level: 1 in the brain and 2 in the tumour."""
    field, stage, grid = followed(overlay, progress.part(0, 0.4)), overlay.fine, overlay.grid
    whole = Comparison.of(overlay, field, anatomy, grid)
    cavity, searched = _cavity(overlay, field, anatomy, whole, grid.step, progress.part(0.4, 0.55))
    if cavity is not None:
        removed = grown(cavity.on(grid), (grid.step,) * 3, max(grid.step, whole.blur.max() / 2))
        stage = replace(stage, fixed=np.where(removed, np.float32(np.nan), stage.fixed))
        field = refined(stage, field, 4, progress.part(0.55, 0.75))
        whole = Comparison.of(overlay, field, anatomy, grid)
        finest = float(overlay.fixed.spacing.min().clip(0.8, 1.2))
        cavity, _ = _cavity(overlay, field, anatomy, whole, finest, progress.part(0.75, 0.95))
    progress(0.95, "Checking")
    return Findings(field, judged(stage, field), whole, cavity, searched)


def _cavity(
    overlay: Overlay,
    field: Field,
    anatomy: np.ndarray,
    whole: Comparison,
    finest: float,
    progress: Progress,
) -> tuple[Cavity | None, bool]:
    progress(0, "Finding the cavity")
    found = sighted(whole)
    if found is None or not found.seeds.any():
        return None, found is not None
    progress(0.3, "Finding the cavity")
    coarse = whole.grid
    first, end = np.array([(part.start, part.stop - 1) for part in bounding_box(found.seeds)]).T
    low = np.maximum(coarse.first + first * coarse.step - _AROUND_MM, coarse.first)
    high = np.minimum(coarse.first + end * coarse.step + _AROUND_MM, coarse.last)
    step = max(
        finest,
        float(np.prod(high - low) / _MOST_POINTS) ** (1 / 3),
    )
    grid = Grid.covering(low, high, step)
    near = Comparison.of(overlay, field, anatomy, grid)
    progress(0.5, "Finding the cavity")
    shares = outlined(near, found, coarse.interpolated(found.seeds, grid) > 0.5)
    # Nothing on the faces, whose values hold beyond the grid.
    wider = Grid(grid.first - step, step, tuple(side + 2 for side in grid.shape))
    return (Cavity(wider, np.pad(shares, 1)) if (shares > 0.5).any() else None), True
