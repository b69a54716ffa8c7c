"""Whether the parts of a volume, each on its own, bear a pose out.

An optimiser finds a best pose for any two images. Only a true one is also the best for each part: under a false one
the parts pull in different directions, or, where the anatomy changes slowly along an axis, all slide on along it.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..progress import Progress
from .matching import NO_DATA, Match
from .pairs import Pair
from .poses import shifts

PARTS = 16
_FEWEST_IN_PART = 100
# As a share of the radius: the least step, so that fine voxels do not make every slight distortion count.
_LEAST_STEP = 1 / 20
# The share of the overlap that must survive a step, for the step to test anything.
_LEAST_KEPT = 0.4


@dataclass(frozen=True)
class Support:
    """How many of the parts match best exactly at the pose, and how many within one `step` (in millimetres) of it."""

    exact: int
    near: int
    step: float

    @property
    def is_plain(self) -> bool:
        return 4 * self.exact >= 3 * PARTS

    @property
    def is_firm(self) -> bool:
        return 2 * self.exact >= PARTS and 8 * self.near >= 7 * PARTS

    @property
    def is_fair(self) -> bool:
        return 4 * self.near >= 3 * PARTS

    @property
    def is_plausible(self) -> bool:
        return 2 * self.near >= PARTS


def support_for(pair: Pair, pose: np.ndarray, progress: Progress) -> Support:
    """Cuts the overlap into parts, and tries each at every shift on a lattice round the pose."""
    match = pair.close
    match = match.subset(match.target.at(pose[None], match.points)[0] != NO_DATA)
    if len(match.points) < PARTS * _FEWEST_IN_PART:
        return Support(0, 0, pair.coarsest_voxel)
    step = max(pair.coarsest_voxel, _LEAST_STEP * match.radius)
    # About as many shifts in a plane as in space, so that agreeing by chance is as rare.
    lattice = np.array(list(product(range(-5, 6), repeat=2) if match.flat else product(range(-2, 3), repeat=3)))
    # Farthest first, so that a part without features, whose scores all tie, supports nothing.
    lattice = lattice[np.argsort(-np.abs(lattice).max(axis=1), kind="stable")]
    # By whole voxels of the outer volume, so that no shift gains from how the two grids happen to meet.
    voxel_edges = pair.outer.ijk_to_world[:3, : 2 if match.flat else 3].T
    strides = np.array([_stride(match, pose, edge, step) for edge in voxel_edges])
    lengths = np.linalg.norm(strides, axis=1)
    if not lengths.all():
        return Support(0, 0, step)
    poses = shifts(lattice @ strides) @ pose
    strays: list[int] = []
    for part in _parts(match.points):
        progress(len(strays) / PARTS)
        gains = match.subset(part).gains(poses, pose, _FEWEST_IN_PART)
        strays.append(np.abs(lattice[np.nanargmax(gains)]).max())
    return Support(strays.count(0), strays.count(0) + strays.count(1), float(lengths.max()))


def _stride(match: Match, pose: np.ndarray, edge: np.ndarray, step: float) -> np.ndarray:
    """A shift by whole voxel `edge`s: about `step` long, less if the overlap is thin, and zero if it allows none."""
    for count in range(int(np.ceil(step / np.linalg.norm(edge) - 0.25)), 0, -1):
        either_way = shifts(count * np.array([edge, -edge])) @ pose
        if (match.target.at(either_way, match.points) != NO_DATA).mean(axis=1).min() >= _LEAST_KEPT:
            return count * edge
    return np.zeros(3)


def _parts(points: np.ndarray) -> list[np.ndarray]:
    """Compact groups of equal size, by halving each along its longest axis."""
    parts = [np.arange(len(points))]
    while len(parts) < PARTS:
        ordered = (part[np.argsort(points[part, points[part].var(axis=0).argmax()], kind="stable")] for part in parts)
        parts = [half for part in ordered for half in np.array_split(part, 2)]
    return parts
