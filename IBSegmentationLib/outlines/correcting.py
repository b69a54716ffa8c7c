"""The voxels that one mark moves into the outline, or out of it."""

from dataclasses import replace

import numpy as np

from .canvas import Canvas, Mark
from .choosing import likeliest
from .extents import Extent, around
from .finishing import voxels_taken, with_cut_off
from .guessing import Guess
from .radii import gap_to_side, radii_to_try

# Refining goes on while it makes the guess this much larger.
_GROWTH = 1.15
_MOST_ROUNDS = {"first": 5, "add": 2, "remove": 2}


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
    canvas = replace(canvas, zeros=tuple(channel[tuple(wrong[0])] for channel in canvas.channels))
    mark = replace(mark, gap=gap_to_side(canvas, mark))
    kind = "remove" if not mark.inside else "add" if np.isfinite(mark.gap) else "first"
    marks = [replace(mark, radius=float(radius)) for radius in radii_to_try(canvas, mark)]
    guess = likeliest([Guess.rough(canvas, each, kind) for each in marks]).refined()
    for _ in range(_MOST_ROUNDS[kind]):
        before, guess = guess.voxels, guess.refined()
        if guess.voxels < _GROWTH * before:
            break
    mark = guess.window.mark
    return *with_cut_off(canvas, mark, *voxels_taken(guess)), mark.radius
