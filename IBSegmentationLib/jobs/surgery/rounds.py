"""Registering, finding the cavity, and doing both again without what was removed."""

from dataclasses import dataclass

import numpy as np

from ...arrays.shapes import grown
from ...image.scan import bounding_box
from ...progress import Progress
from ...registration.deformable import followed, refined
from ...registration.fields import Field
from ...registration.grids import Grid
from ...registration.verdict import Agreement, judged
from .anatomy import Anatomy
from .cavity import outlined
from .overlap import Overlap
from .residual import gone
from .sighting import sighted
from .walls import walls_followed

_AROUND_MM = 16
_MOST_POINTS = 700_000
_FINDING = "Finding the cavity"


@dataclass(frozen=True, eq=False)
class Site:
    """Each point's share in the `cavity`, and in what is `gone` of the tumour besides. Both are 0 on the faces."""

    grid: Grid
    cavity: np.ndarray
    gone: np.ndarray

    def cavity_on(self, grid: Grid) -> np.ndarray:
        return self.grid.interpolated(self.cavity, grid) > 0.5


@dataclass(frozen=True, eq=False)
class Findings:
    """`whole` is the comparison under the final field. `searched` is false if it holds too little brain."""

    field: Field
    agreement: Agreement
    whole: Overlap
    site: Site | None
    searched: bool


def find(anatomy: Anatomy, progress: Progress) -> Findings:
    overlay = anatomy.overlay
    field, agreement = followed(overlay, progress.part(0, 0.45))
    grid = overlay.grid
    first = _findings(anatomy, field, agreement, grid.step, None, progress.part(0.45, 0.6, _FINDING))
    if first.site is None or not agreement.confident:
        return first
    removed = first.whole.within_blur(first.site.cavity_on(grid), 0.5)
    stage = overlay.fine.without(removed)
    field = refined(stage, field, 1, progress.part(0.6, 0.65))
    around = _around(grid, removed | first.whole.tumour)
    field = walls_followed(overlay, field, around, first.site.cavity_on, progress.part(0.65, 0.8))
    progress(0.8, "Checking")
    agreement = judged(stage, field, overlay.has_data)
    finest = float(overlay.fixed.spacing.min().clip(0.9, 1.2))
    return _findings(anatomy, field, agreement, finest, removed, progress.part(0.82, 1, _FINDING))


def _around(grid: Grid, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    part = grid.part(bounding_box(where))
    return np.maximum(part.first - _AROUND_MM, grid.first), np.minimum(part.last + _AROUND_MM, grid.last)


def _findings(
    anatomy: Anatomy, field: Field, agreement: Agreement, finest: float, earlier: np.ndarray | None, progress: Progress
) -> Findings:
    progress(0)
    coarse = anatomy.overlay.grid
    whole = Overlap.of(anatomy.overlay, field, anatomy.parts, coarse)
    progress(0.2)
    found = sighted(whole, progress.part(0.2, 0.4))
    if found is None or not found.seeds.any():
        return Findings(field, agreement, whole, None, found is not None)
    progress(0.4)
    known = found.seeds if earlier is None else found.seeds | earlier
    grid = Grid.within(*_around(coarse, known), finest, _MOST_POINTS)
    near = found.expectation.evened(Overlap.of(anatomy.overlay, field, anatomy.parts, grid))
    progress(0.6)
    cavity = outlined(near, found, progress.part(0.6, 0.9))
    if not (cavity > 0.5).any():
        return Findings(field, agreement, whole, None, True)
    progress(0.9)
    lost = gone(near, found, cavity > 0.5) if near.tumour.any() else np.zeros(grid.shape, bool)
    # With the cavity, and a little beyond the tumour, so that no thread of it is left between them on another grid.
    lost |= (cavity > 0.5) | (grown(lost | (cavity > 0.5), near.spacing, 2) & ~near.tumour)
    site = Site(grid.widened(1), np.pad(cavity, 1), np.pad(lost, 1).astype(np.float32))
    return Findings(field, agreement, whole, site, True)
