"""Following the tissue from one scan to the other on one grid: a wide search by blocks, and small exact steps."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import ndimage

from ..arrays.shapes import shrunk
from ..progress import Progress
from .features import detail, dot, edge_directions, gradient, softened
from .fields import ENTRIES, Field, relaxed
from .grids import Grid, as_sharp_as, cropped, values_at
from .levels import Level

# What roughness costs, against the evidence of the voxels.
_BENDING, _STRETCHING = 30.0, 0.005
# The share of a feature's variance that is taken to be noise even where the scans agree fully.
_NOISE = 0.05
# Central differences understate slopes, so full steps would overshoot.
_STEP = 0.9
_EDGE_WEIGHT = 3
_BLOCK = 3
_SPARE_MM = 6


@dataclass(frozen=True, eq=False)
class Stage:
    """The fixed scan on a grid, NaN where it does not count, and the moving one about as sharp."""

    grid: Grid
    fixed: np.ndarray
    moving: Level

    @classmethod
    def of(cls, fixed: Level, moving: Level, grid: Grid) -> "Stage":
        fixed, moving = as_sharp_as(fixed, moving, grid.step), as_sharp_as(moving, fixed, grid.step)
        return cls(grid, values_at(fixed.values, fixed.ijk_to_world, grid.points()), moving)

    @classmethod
    def within(cls, fixed: Level, moving: Level, grid: Grid, field: Field) -> "Stage":
        """`of`, from only so much of the scans as a small grid needs under this field."""
        reach = np.abs(field.vectors).max() + _SPARE_MM
        fixed = cropped(fixed, grid.first - _SPARE_MM, grid.last + _SPARE_MM)
        return cls.of(fixed, cropped(moving, grid.first - reach, grid.last + reach), grid)

    def without(self, where: np.ndarray) -> "Stage":
        return Stage(self.grid, np.where(where, np.float32(np.nan), self.fixed), self.moving)

    def warped(self, field: Field) -> np.ndarray:
        """The moving scan where the fixed one counts."""
        wanted = np.flatnonzero(np.isfinite(self.fixed))
        ends = field.on(self.grid).ends().reshape(3, -1).take(wanted, axis=1)
        values = np.full(self.grid.shape, np.nan, np.float32)
        values.reshape(-1)[wanted] = values_at(self.moving.values, self.moving.ijk_to_world, ends)
        return values

    @cached_property
    def edges(self) -> "Features":
        return Features(*edge_directions(self.fixed))

    @cached_property
    def details(self) -> "Features":
        return Features(*detail(self.fixed))


@dataclass(frozen=True, eq=False)
class Features:
    channels: np.ndarray
    known: np.ndarray

    @cached_property
    def slopes(self) -> np.ndarray:
        return gradient(self.channels) * shrunk(self.known, (1, 1, 1), 1)

    @cached_property
    def slope_products(self) -> np.ndarray:
        return np.stack([dot(self.slopes[a], self.slopes[b]) for a, b in ENTRIES])


def correlation(fixed: Features, moving: Features, grid: Grid, windows: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Round each point of `windows`: how the two correlate, and the gain that takes the fixed to the moving."""
    pairs = ((fixed, moving), (fixed, fixed), (moving, moving))
    both = fixed.known & moving.known
    joint, first, second = (windows.gathered(dot(a.channels, b.channels) * both, grid) for a, b in pairs)
    # A window with little in it is evidence of nothing.
    little = np.float32(0.05 * first.max() + 1e-9)
    return joint / np.sqrt((first + little) * (second + little)), joint / (first + little)


def stepped(stage: Stage, field: Field, stiffness: float = 1, slack: np.ndarray | None = None) -> Field:
    """One Gauss-Newton step. Each place counts by how well the scans agree round it, so a cavity hardly does."""
    grid, warped = stage.grid, stage.warped(field)
    windows = grid.with_step(_BLOCK * grid.step)
    sums = np.zeros((9, *grid.shape), np.float32)
    for fixed, describe, signed in ((stage.edges, edge_directions, False), (stage.details, detail, True)):
        moving = Features(*describe(warped))
        agreement, gain = correlation(fixed, moving, grid, windows)
        if not signed:
            agreement, gain = agreement.clip(0), gain.clip(0)
        weight = (1 if signed else _EDGE_WEIGHT) * agreement / (1 + _NOISE - agreement**2)
        weight, gain = windows.interpolated(np.stack([weight, gain]), grid)
        weight *= moving.known
        residual = gain * fixed.channels - moving.channels
        sums[:6] += np.abs(weight * gain) / np.float32(_STEP) * fixed.slope_products
        for axis in range(3):
            sums[6 + axis] += weight * np.float32(grid.step) * dot(fixed.slopes[axis], residual)
    sums = field.nodes.gathered(sums, grid) / np.float32(grid.step**2)
    return relaxed(field, sums[:6], sums[6:], stiffness * _BENDING, stiffness * _STRETCHING, slack)


def searched(stage: Stage, field: Field, reach: int, width: float, progress: Progress) -> Field:
    """Tries every shift of up to `reach` voxels for each block, and lets blocks within `width` mm agree on one."""
    grid, block = stage.grid, _BLOCK
    blocks = Grid(
        grid.first + grid.step * (block - 1) / 2, block * grid.step, tuple(-(-n // block) for n in grid.shape)
    )
    spare = [(0, 0), *((0, block * count - n) for count, n in zip(blocks.shape, grid.shape, strict=True))]
    fixed = np.pad(stage.edges.channels, spare)
    around = Grid(grid.first, grid.step, fixed.shape[1:]).widened(reach)
    moving = edge_directions(values_at(stage.moving.values, stage.moving.ijk_to_world, field.on(around).ends()))[0]
    offsets = np.array(list(product(range(2 * reach + 1), repeat=3)))

    def score(offset: np.ndarray) -> np.ndarray:
        products = dot(fixed, moving[(slice(None), *map(slice, offset, offset + fixed.shape[1:]))])
        products = products[0::3] + products[1::3] + products[2::3]
        products = products[:, 0::3] + products[:, 1::3] + products[:, 2::3]
        return products[..., 0::3] + products[..., 1::3] + products[..., 2::3]

    scores = softened(np.stack(list(map(score, offsets))))
    progress(0.6)
    deviation = width / blocks.step
    shifts = ((offsets - reach) * grid.step).astype(np.float32)
    peaks = scores.max(axis=0) - scores.mean(axis=0)
    scores /= np.float32(np.quantile(peaks[peaks > 0], 0.75) if peaks.any() else 1)
    # From the shift that suits the whole, each block may stray less and less from where its neighbours have gone.
    overall = shifts[(scores.sum(axis=(1, 2, 3)) * (1 - 1e-4 * (shifts**2).sum(axis=1))).argmax()]
    vectors = np.broadcast_to(overall.reshape(3, 1, 1, 1), (3, *blocks.shape))
    side = np.unique(shifts)
    for freedom in (24, 16, 12, 8, 6):
        z, y, x = ((side.reshape(-1, 1, 1, 1) - each) ** 2 / np.float32(freedom**2) for each in vectors)
        tied = scores - (z[:, None, None] + y[:, None] + x).reshape(scores.shape)
        best = tied.argmax(axis=0)
        weights = (np.take_along_axis(scores, best[None], 0)[0] - scores.mean(axis=0)).clip(0, 1) ** 2
        total = ndimage.gaussian_filter(weights, deviation) + np.float32(1e-4)
        chosen = np.moveaxis(shifts[best], -1, 0) - overall.reshape(3, 1, 1, 1)
        vectors = ndimage.gaussian_filter(chosen * weights, deviation, axes=(1, 2, 3)) / total + overall.reshape(
            3, 1, 1, 1
        )
    return Field(field.nodes, field.vectors + blocks.interpolated(vectors, field.nodes))
