"""Following the walls of a cavity, which fall in over a shorter distance than the brain sags."""

from collections.abc import Callable

import numpy as np

from ...arrays.shapes import grown
from ...progress import Progress
from ...registration.deformable import refined
from ...registration.features import softened
from ...registration.fields import Field
from ...registration.following import Stage
from ...registration.grids import Grid
from ...registration.overlay import Overlay

_NODES_MM, _FINEST_MM, _MOST_POINTS = 4, 1.15, 450_000
_STEPS, _STIFFNESS = 5, 0.45
# Nothing in a cavity resists, so opposite walls may close on each other.
_SLACK = 0.97


def walls_followed(
    overlay: Overlay,
    field: Field,
    around: tuple[np.ndarray, np.ndarray],
    cavity_on: Callable[[Grid], np.ndarray],
    progress: Progress,
) -> Field:
    """The field, matched again in finer detail between two corners, and without the cavity."""
    progress(0)
    field = field.on(overlay.grid.with_step(_NODES_MM))
    box = field.nodes.box_of(*around)
    before = field.on(nodes := field.nodes.part(box))
    finest = max(_FINEST_MM, overlay.fixed.spacing.min(), overlay.moving.spacing.min())
    grid = Grid.within(nodes.first, nodes.last, finest, _MOST_POINTS)
    cavity = cavity_on(grid)
    mixed = grown(cavity, (grid.step / (0.5 * overlay.blur.clip(grid.step) + 1)).tolist(), 1)
    stage = Stage.within(*overlay.levels, grid, before).without(mixed)
    slack = _SLACK * (nodes.gathered(cavity, grid) * np.float32(grid.step / nodes.step) ** 3).clip(0, 1)
    after = refined(stage, before, _STEPS, progress.part(0.1, 1), _STIFFNESS, slack)
    taper = softened(np.pad(np.ones(np.array(nodes.shape) - 2, np.float32), 1))
    vectors = field.vectors.copy()
    vectors[(slice(None), *box)] += taper * (after.vectors - before.vectors)
    return Field(field.nodes, vectors).unfolded()
