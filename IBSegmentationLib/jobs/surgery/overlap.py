"""The two scans on one grid, and what the new one would show if nothing had been done."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ...arrays.shapes import grown
from ...registration.fields import Field
from ...registration.following import Stage
from ...registration.grids import Grid, values_at
from ...registration.overlay import Overlay

_BINS = 32
_FEWEST_IN_BIN = 30
_UNEVEN_MM = 10
_CATCHING_UP = 3


@dataclass(frozen=True, eq=False)
class Overlap:
    """`new` and `old` are NaN without data. `brain` and `tumour` are the preoperative ones, carried over.

    `blank` is the new scan's padding. `blur` is the width of the new scan's voxels along each axis, in millimetres.
    """

    grid: Grid
    new: np.ndarray
    old: np.ndarray
    brain: np.ndarray
    tumour: np.ndarray
    blank: np.ndarray
    blur: np.ndarray

    @classmethod
    def of(cls, overlay: Overlay, field: Field, anatomy: np.ndarray, grid: Grid) -> "Overlap":
        """`anatomy` lies on the moving level: 1 in the brain and 2 in the tumour."""
        fixed, stage = overlay.fixed, Stage.within(overlay.fixed, overlay.moving, grid, field)
        ends = field.on(grid).ends()
        parts = values_at(anatomy, overlay.moving.ijk_to_world, ends, order=0)
        old = np.full(grid.shape, np.nan, np.float32)
        old[parts > 0] = values_at(stage.moving.values, stage.moving.ijk_to_world, ends[:, parts > 0])
        blank = np.isnan(stage.fixed) & (parts > 0)
        blank[blank] = np.isfinite(values_at(fixed.padding, fixed.ijk_to_world, grid.points()[:, blank], order=0))
        return cls(grid, stage.fixed, old, parts > 0, parts == 2, blank, overlay.blur.clip(grid.step))

    @property
    def spacing(self) -> tuple[float, ...]:
        return (self.grid.step,) * 3

    def within_blur(self, where: np.ndarray, voxels: float, millimetres: float = 1) -> np.ndarray:
        """Grown by so many of the new scan's voxels, and so many millimetres."""
        return grown(where, (self.grid.step / (voxels * self.blur + millimetres)).tolist(), 1)

    def local_mean(self, values: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Of the values at `where` within a few millimetres, and NaN where there are none."""
        cells = self.grid.with_step(2.5)
        sums = cells.gathered(np.stack([np.where(where, values, 0), where]), self.grid)
        total, weight = cells.interpolated(ndimage.gaussian_filter(sums, 0.6, axes=(1, 2, 3)), self.grid)
        return total / np.where(weight > 0, weight, np.float32(np.nan))

    def settled(self, looks_so: np.ndarray, looked_so: np.ndarray, silent: np.ndarray | None = None) -> np.ndarray:
        """What has come to look so. What did before, as a dead core or a ventricle may, goes with its surroundings."""
        looks_so = looks_so & self.brain
        changed = looks_so & ~looked_so
        against = ~looks_so if silent is None else ~(looks_so | silent)
        cells = self.grid.with_step(3)
        votes = cells.gathered(changed - np.where(self.tumour, np.float32(0.3), np.float32(1)) * against, self.grid)
        votes = ndimage.gaussian_filter(votes, 0.7) + 0.2 * ndimage.gaussian_filter(votes, 2.5)
        return changed | (looks_so & (cells.interpolated(votes, self.grid) > 0))

    @property
    def both(self) -> np.ndarray:
        return np.isfinite(self.new) & np.isfinite(self.old)


@dataclass(frozen=True, eq=False)
class Expectation:
    """The new scan's usual value, and its spread, at each `old` value. New values count after `evened`.

    `likeness` is the correlation of the two scans, and `line` the slope and offset that match their spreads and means.
    """

    old: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    likeness: float
    line: tuple[float, float]
    floor: float
    cells: Grid
    gain: np.ndarray

    @classmethod
    def learnt(cls, comparison: Overlap, unchanged: np.ndarray) -> "Expectation":
        grid, cells = comparison.grid, comparison.grid.with_step(_UNEVEN_MM)
        old, new = comparison.old[unchanged], comparison.new[unchanged]
        floor = min(float(np.quantile(new, 0.002)), 0)
        levels, usual, spread = _table(old[::3], new[::3])
        # The coils have moved, so the new scan is brighter in some places and darker in others.
        expected = np.interp(old, levels, usual)
        ordinary = np.abs(new - expected) <= 3 * np.interp(old, levels, spread)
        sums = np.zeros((2, *grid.shape), np.float32)
        sums[:, unchanged] = (np.stack([new, expected]) - floor) * ordinary
        seen, wanted = ndimage.gaussian_filter(cells.gathered(sums, grid), 1.5, axes=(1, 2, 3))
        little = 1e-3 * wanted.max() + 1e-30
        gain = (seen + little) / (wanted + little)
        new = floor + (new - floor) / cells.interpolated(gain, grid)[unchanged]
        before, after = (each.clip(*np.quantile(each, (0.01, 0.99))) for each in (old[::3], new[::3]))
        slope = float(after.std() / (before.std() or 1))
        line = slope, float(after.mean() - slope * before.mean())
        return cls(*_table(old, new), float(np.corrcoef(before, after)[0, 1]), line, floor, cells, gain)

    def evened(self, comparison: Overlap) -> Overlap:
        gain = self.cells.interpolated(self.gain, comparison.grid)
        return replace(comparison, new=self.floor + (comparison.new - self.floor) / gain)

    def at(self, old: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        usual, spread = (np.interp(old, self.old, each).astype(np.float32) for each in (self.usual, self.spread))
        if self.is_same_contrast:
            # A tumour may be brighter than anything that was left to learn from.
            beyond = (old - self.old[-1]).clip(0) * max(np.polyfit(self.old, self.usual, 1)[0], 0)
            # The table's top may be only noise, which the new scan does not repeat. So it soon returns to the line.
            slope, offset = self.line
            beyond = np.clip(slope * old + offset - usual, beyond, _CATCHING_UP * beyond)
            usual, spread = usual + beyond, spread + 0.2 * beyond
        return usual, spread

    @property
    def is_same_contrast(self) -> bool:
        return self.likeness > 0.75


def _table(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Medians and robust deviations, in bins of `old` that are narrow both in value and in share."""
    order = np.argsort(old, kind="stable")
    old, new = old[order], new[order]
    by_value = np.searchsorted(old, np.linspace(old[0], old[int(0.9995 * len(old))], _BINS))
    cuts = np.concatenate([by_value, np.linspace(0, len(old), _BINS // 2).astype(int)])
    cuts = np.unique(cuts // _FEWEST_IN_BIN * _FEWEST_IN_BIN)[1:-1]
    low, usual, high = np.array([np.quantile(part, (0.25, 0.5, 0.75)) for part in np.split(new, cuts)]).T
    return np.array([part.mean() for part in np.split(old, cuts)]), usual, np.minimum(high - usual, usual - low) / 0.675
