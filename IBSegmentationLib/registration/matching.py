"""Scoring many poses at once, on a sample of one image's classes against the classes of the other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays.blocks import BLOCK, spans
from ..information.tables import efficiency, row_costs
from ..progress import SILENT, Progress
from ..volumes import moved
from .poses import shifts, turns

NO_DATA = 0
_FOR_SHAPE = 1000


@dataclass(frozen=True, eq=False)
class ClassMap:
    """An image as classes 1 to `count`, and NO_DATA.

    `read` takes indices i, j and k as the rows of an array of floats, which it may overwrite. Voxel `n` reaches from
    `n + 1` up to `n + 2`, so that truncation finds it and 0 lies outside.
    """

    read: Callable[[np.ndarray], np.ndarray]
    count: int
    ijk_to_world: np.ndarray

    @classmethod
    def of(cls, classes: np.ndarray, ijk_to_world: np.ndarray) -> "ClassMap":
        bordered = np.pad(classes, 1, constant_values=NO_DATA)
        _, rows, columns = bordered.shape
        last = np.array(bordered.shape[::-1], np.float32)[:, None] - 1

        def read(indices: np.ndarray) -> np.ndarray:
            i, j, k = np.clip(indices, 0, last, out=indices).astype(np.int32)
            k *= rows
            k += j
            k *= columns
            k += i
            return bordered.take(k, mode="clip")

        return cls(read, int(classes.max()), ijk_to_world)

    @cached_property
    def _world_to_index(self) -> np.ndarray:
        return shifts(np.full(3, 1.5)) @ np.linalg.inv(self.ijk_to_world)

    def at(self, poses: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The class at each point under each pose."""
        matrices = (self._world_to_index @ poses)[:, :3].transpose(1, 0, 2).astype(np.float32)
        columns = np.ones((4, len(points)), np.float32)
        columns[:3] = points.T
        # Not a matrix product, whose rounding can depend on the number of threads.
        indices = np.einsum("apc,cn->apn", matrices, columns)
        return self.read(indices.reshape(3, -1)).reshape(len(poses), -1)


@dataclass(frozen=True, eq=False)
class Match:
    """Points of one image in random order, their classes, and the other image, into which a pose takes them.

    A `flat` match moves only within the x-y plane.
    """

    points: np.ndarray
    classes: np.ndarray
    target: ClassMap
    flat: bool

    def subset(self, chosen: slice | np.ndarray) -> "Match":
        return Match(self.points[chosen], self.classes[chosen], self.target, self.flat)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.points.mean(axis=0)

    @cached_property
    def radius(self) -> float:
        """The root mean square distance of the points from their centre."""
        return float(np.sqrt(self.points.var(axis=0).sum()))

    def coordinates(self, poses: np.ndarray) -> np.ndarray:
        """Poses as vectors, whose distance is the root mean square distance between where they put the points."""
        variances, axes = np.linalg.eigh(np.cov(self.points[:_FOR_SHAPE].T))
        spread = poses[:, :3, :3] @ (axes * np.sqrt(np.maximum(variances, 0)))
        return np.column_stack([moved(poses, self.centre[None])[:, 0], spread.reshape(-1, 9)])

    def tables(self, poses: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        """For each pose, the joint counts of the points at which the target has data."""
        tables = []
        for span in spans(len(poses), BLOCK // 2 // len(self.points)):
            progress(span.start / len(poses))
            tables.append(self._counted(self.target.at(poses[span], self.points)))
        return np.concatenate(tables)

    def gains(self, poses: np.ndarray, base: np.ndarray, fewest: int) -> np.ndarray:
        """How much more each pose shares than `base`; NaN if under `fewest` points have data under both.

        Only those points count, so that it is the anatomy that decides, and never where the volumes end.
        """
        there, here = self.target.at(poses, self.points), self.target.at(base[None], self.points)
        both = (there != NO_DATA) & (here != NO_DATA)
        after, before = (shared(self._counted(each * both), beyond_chance=True) for each in (there, here))
        return np.where(both.sum(axis=1) >= fewest, after - before, np.nan)

    def _counted(self, targets: np.ndarray) -> np.ndarray:
        """A table for each row of the target's classes at the points."""
        height, width = int(self.classes.max()) + 1, self.target.count + 1
        cells = self.classes.astype(np.intp) * width + np.arange(len(targets))[:, None] * (height * width)
        cells += targets
        counts = np.bincount(cells.ravel(), minlength=len(targets) * height * width)
        return counts.reshape(-1, height, width)[:, 1:, 1:]

    def scores(self, poses: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        """NMI - 1 beyond chance, discounted where the overlap is small, since a sliver can match by accident."""
        tables = self.tables(poses.reshape(-1, 4, 4), progress)
        overlap = tables.sum(axis=(1, 2)) / len(self.points)
        return (shared(tables, beyond_chance=True) * np.sqrt(overlap)).reshape(poses.shape[:-2])

    def moves(self, amounts: np.ndarray) -> np.ndarray:
        """Small motions, from rows of three shifts and three turns, all in millimetres at the points."""
        variances = self.points.var(axis=0)
        levers = np.sqrt(np.maximum(variances.sum() - variances, 1e-12))
        return shifts(amounts[..., :3]) @ turns(amounts[..., 3:] / levers, self.centre)

    @property
    def freedoms(self) -> np.ndarray:
        """The unit rows for `moves`, shifts first."""
        return np.eye(6)[[0, 1, 5]] if self.flat else np.eye(6)

    def climb(self, poses: np.ndarray, steps: np.ndarray, progress: Progress = SILENT) -> tuple[np.ndarray, np.ndarray]:
        """Moves every pose uphill, once for each step length. Returns the poses and their scores."""
        freedoms, each = self.freedoms, np.arange(len(poses))
        scores = self.scores(poses)
        for done, step in enumerate(steps):
            probes = poses[:, None] @ self.moves(step * np.concatenate([freedoms, -freedoms]))
            probed = self.scores(probes, progress.part(done / len(steps), (done + 1) / len(steps)))
            ahead, behind = np.split(probed, 2, axis=1)
            leaps = poses @ self.moves(step * _summit(behind, scores[:, None], ahead) @ freedoms)
            tried = np.concatenate([poses[:, None], leaps[:, None], probes], axis=1)
            found = np.column_stack([scores, self.scores(leaps), probed])
            best = found.argmax(axis=1)
            poses, scores = tried[each, best], found[each, best]
        return poses, scores


def shared(tables: np.ndarray, beyond_chance: bool = False) -> np.ndarray:
    """Mutual information over joint entropy, which is NMI - 1 (Rigau et al. 2004, eq. 3), for a stack of tables."""
    rows, columns = tables.sum(axis=2), tables.sum(axis=1)
    total = np.maximum(rows.sum(axis=1), 1)
    first, second = row_costs(rows) / total, row_costs(columns) / total
    information = first + second - row_costs(tables.reshape(len(tables), -1)) / total
    if beyond_chance:
        freedom = (np.count_nonzero(rows, axis=1) - 1) * (np.count_nonzero(columns, axis=1) - 1)
        information -= freedom / (2 * np.log(2) * total)
    return efficiency(np.maximum(information.round(12), 0), first, second)


def centre_of_mass(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The centre of all but the darkest class, which is air if the image has any."""
    return np.average(points, axis=0, weights=classes >= min(classes.min() + 1, classes.max()))


def _summit(behind: np.ndarray, here: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Where from -1 to 1 the parabola through three values is highest."""
    slope, bend = (ahead - behind) / 2, 2 * here - ahead - behind
    return slope / np.maximum(np.maximum(bend, np.abs(slope)), 1e-12)
