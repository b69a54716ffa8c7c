"""Two scans laid over each other by a rigid pose, ready to be matched place by place."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import polar

from ..errors import InputError
from ..progress import Progress
from ..volumes import moved
from .choice import Choice
from .following import Stage
from .found import Registration
from .grids import Grid, bounds, values_at
from .levels import Level
from .pairs import Pair
from .rigid import WORKING_VOXELS, posed

MOST_VOXELS = 1 << 24
# The fine grid has about this many points over the overlap, but no step below a millimetre.
_FINE_POINTS = 600_000
_FINEST_MM = 1.0
_THINNEST_MM = 12
# Two outlines are those of one body, and not of a field of view, from this Dice on.
_SAME_OUTLINE = 0.88


@dataclass(frozen=True, eq=False)
class Overlay:
    """Two scans in one frame, whose axes are those of the fixed one. The moving one lies at its rigid pose."""

    fixed: Level
    moving: Level
    frame_to_ras: np.ndarray
    rigid: Registration
    choice: Choice
    pair: Pair
    start: np.ndarray

    def nmi_under(self, found: Registration) -> float:
        # The pair's moving scan lies at the start.
        back = np.linalg.inv(self.start)
        return self.pair.nmi_under(lambda points: moved(back, found.to_moving(points)), self.choice.pose)

    @property
    def blur(self) -> np.ndarray:
        """The width of the fixed scan's voxels along each axis of the frame."""
        return np.linalg.norm(self.fixed.ijk_to_world[2::-1, :3], axis=1)

    @cached_property
    def _survey(self) -> tuple[Level, np.ndarray, np.ndarray]:
        """A small copy of the fixed scan, and on it the moving one's data and its field of view."""
        small = self.fixed.within(60_000)
        points = moved(small.ijk_to_world, np.indices(small.values.shape).reshape(3, -1).T[:, ::-1]).T[::-1]
        data, padding = (
            values_at(each, self.moving.ijk_to_world, points, order=0).reshape(small.values.shape)
            for each in (self.moving.values, self.moving.padding)
        )
        return small, np.isfinite(data), padding == 1

    @cached_property
    def grid(self) -> Grid:
        small, data, _ = self._survey
        both = data & np.isfinite(small.values)
        low, high = bounds(small, both) if both.any() else np.zeros((2, 3))
        if (high - low).min() < _THINNEST_MM:
            raise InputError(
                f"Deformable registration needs volumes that overlap by {_THINNEST_MM} mm or more in every direction."
            )
        low, high = low - small.spacing.max() - 2, high + small.spacing.max() + 2
        # On a grid finer than theirs, any two scans would agree in the pattern that interpolation leaves.
        finest = max(_FINEST_MM, self.fixed.spacing.min(), self.moving.spacing.min())
        return Grid.within(low, high, finest, _FINE_POINTS)

    @cached_property
    def shares_outline(self) -> bool:
        """Whether padding surrounds the same body in both, as it does two stripped brains."""
        small, data, padding = self._survey
        own = np.isfinite(small.values)
        differing = np.count_nonzero(own & padding) + np.count_nonzero(data & small.padding)
        both = 2 * np.count_nonzero(own & data)
        return bool(small.padding.any() and padding.any() and both >= _SAME_OUTLINE * (both + differing))

    @cached_property
    def levels(self) -> tuple[Level, Level]:
        """As they are matched. A shared outline is an edge like any other."""
        return (_outlined(self.fixed), _outlined(self.moving)) if self.shares_outline else (self.fixed, self.moving)

    @cached_property
    def fine(self) -> Stage:
        return Stage.of(*self.levels, self.grid)

    @cached_property
    def has_data(self) -> np.ndarray:
        """On the grid."""
        return np.isfinite(values_at(self.fixed.values, self.fixed.ijk_to_world, self.grid.points(), order=0))


def overlaid(fixed: Level, moving: Level, start: np.ndarray, progress: Progress) -> Overlay:
    if 1 in (*fixed.values.shape, *moving.values.shape):
        raise InputError("Deformable registration needs two 3-D volumes, but one of these is a single slice.")
    small = fixed.within(WORKING_VOXELS), moving.within(WORKING_VOXELS)
    rigid, choice, pair = posed(*small, start, progress, roughly=True)
    frame_to_ras = fixed.ijk_to_world.copy()
    frame_to_ras[:3, :3] = polar(frame_to_ras[:3, :3] / fixed.spacing[::-1])[0]
    into_frame = np.linalg.inv(frame_to_ras)
    return Overlay(
        replace(fixed, ijk_to_world=into_frame @ fixed.ijk_to_world),
        replace(moving, ijk_to_world=into_frame @ rigid.moving_to_fixed_ras @ moving.ijk_to_world),
        frame_to_ras,
        rigid,
        choice,
        pair,
        start,
    )


def _outlined(level: Level) -> Level:
    sample = level.values[::2, ::2, ::2]
    low, middle = np.quantile(sample[np.isfinite(sample)], (0.002, 0.5))
    return replace(level, values=np.where(level.padding, np.float32(low - 0.1 * (middle - low)), level.values))
