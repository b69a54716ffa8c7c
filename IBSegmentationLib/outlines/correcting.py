"""The voxels that one mark moves into the outline, or out of it."""

from dataclasses import replace

import numpy as np

from .canvas import Canvas, Mark
from .extents import Extent, around
from .finishing import voxels_taken, with_cut_off
from .guessing import Guess
from .scale import gap_to_side, likeliest, radii_to_try

_ROUNDS = 2


def correct(canvas: Canvas, mark: Mark) -> tuple[Extent, np.ndarray, float]:
    """A box, the voxels in it that change sides, and the radius in mm that the mark was taken to have."""
    wrong = mark.points[canvas.outline[tuple(mark.points.T)] != mark.inside]
    if not len(wrong):
        box = around(mark.points[:1], 0, canvas.shape)
        return box, np.zeros((1, 1, 1), bool), canvas.voxel
    mark = replace(mark, points=wrong)
    if not canvas.counts(tuple(wrong.T)).all():
        # What fills the corners is data after all, such as the air in a lung or a cold centre on PET.
        canvas = replace(canvas, padding=None)
    gap = gap_to_side(canvas, mark)
    kind = "remove" if not mark.inside else "add" if np.isfinite(gap) else "first"
    radii = radii_to_try(canvas, mark, gap)
    guess = likeliest([Guess.rough(canvas, replace(mark, radius=float(radius)), kind) for radius in radii], gap)
    for _ in range(_ROUNDS):
        guess = guess.refined()
    mark = guess.window.mark
    return *with_cut_off(canvas, mark, *voxels_taken(guess)), mark.radius
