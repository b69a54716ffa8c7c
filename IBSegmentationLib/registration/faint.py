"""Following the tissue where no part of the scans can speak for itself, as between ultrasound and MR.

All voxels count alike, the search is for one shift of the whole at full detail, and the field stays stiff.
"""

import numpy as np
from scipy import fft

from ..progress import Progress
from .features import dot, edge_directions
from .fields import Field, relaxed
from .following import Stage
from .grids import values_at

_NODES_MM = 8
_STEPS = 8
_BENDING, _STRETCHING = 45.0, 0.003
# The best shift must stand this many deviations above the others.
_DISTINCT = 2.5
# Such evidence is good to about this, in voxels, so a smaller move is as likely to spoil the start as to mend it.
_WORTH_MOVING = 1.2


def faintly_followed(stage: Stage, reach_mm: float, progress: Progress) -> Field:
    """Zero unless there is a clearly better place."""
    grid, fixed = stage.grid, stage.edges
    still = Field.zero(grid.with_step(_NODES_MM))
    shift = _best_shift(stage, round(reach_mm / grid.step), progress.part(0, 0.3))
    if shift is None:
        return still
    field = Field(still.nodes, still.vectors + shift.astype(np.float32).reshape(3, 1, 1, 1))
    firmness = field.nodes.gathered(fixed.slope_products, grid) / np.float32(grid.step**2)
    for step in range(_STEPS):
        progress(0.3 + 0.7 * step / _STEPS)
        moving, known = edge_directions(stage.warped(field))
        gain = max(dot(fixed.channels, moving).sum() / (dot(fixed.channels, fixed.channels)[known].sum() + 1e-9), 0.01)
        residual = (np.float32(gain) * fixed.channels - moving) * known
        pull = field.nodes.gathered(np.stack([dot(each, residual) for each in fixed.slopes]), grid) / np.float32(
            grid.step
        )
        # About half of the slopes are noise, which the other scan does not share.
        field = relaxed(field, np.float32(gain / 2) * firmness, pull, _BENDING, _STRETCHING)
    lengths = np.linalg.norm(field.on(grid).vectors[:, fixed.known], axis=0)
    return field.unfolded() if lengths.mean() >= _WORTH_MOVING * grid.step else still


def _best_shift(stage: Stage, reach: int, progress: Progress) -> np.ndarray | None:
    around = stage.grid.widened(reach)
    moving = edge_directions(values_at(stage.moving.values, stage.moving.ijk_to_world, around.points()))[0]
    shape = [fft.next_fast_len(side, real=True) for side in around.shape]
    spectrum = np.zeros((), np.complex64)
    for done, (first, second) in enumerate(zip(stage.edges.channels, moving, strict=True)):
        progress(done / len(moving))
        spectrum = spectrum + fft.rfftn(first, shape).conj() * fft.rfftn(second, shape)
    scores = fft.irfftn(spectrum, shape)[(slice(2 * reach + 1),) * 3]
    best = np.array(np.unravel_index(scores.argmax(), scores.shape)) - reach
    # A best shift on the rim of the search is on its way to somewhere else.
    if scores.max() - scores.mean() <= _DISTINCT * scores.std() or np.abs(best).max() == reach:
        return None
    return best * stage.grid.step
