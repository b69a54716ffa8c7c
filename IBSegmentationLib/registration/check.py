"""A quick look at whether two volumes line up. It reads a fixed number of voxels, whatever their size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..image.binning import blend_of_rank_and_intensity
from ..image.padding import surrounding_value
from ..notes import Note
from ..volumes import Volume, moved
from .matching import NO_DATA, ClassMap, Match, centre_of_mass, shared
from .poses import points_within, shifts

_DRAWN = 24_000
_STRIDING = 800
_CLIMBING = 2000
_PROBING = 8000
_FEWEST = 600
_CLASSES = 8
_CATEGORIES = 15
_LATTICE = 24
# A pose counts as another one from this many voxels away, and as better or worse by these shares of the score.
_VOXELS_APART = 2
_BETTER = 1.1
_WORSE = 0.97
# A shorter move needs twice the voxels: scans are often resampled finer than they were taken or can be aligned.
_CLINICAL_MM = 2
# NMI - 1 that unrelated anatomy can reach by a lucky move.
_WEAK = 0.05

AlignmentVerdict = Literal["misaligned", "unknown", "aligned"]
_MESSAGES: dict[AlignmentVerdict, str] = {  # The worst first.
    "misaligned": "The two volumes look misaligned, which weakens the control. Register them first.",
    "unknown": "The alignment of the two volumes could not be judged: they have too little in common. Check it by eye.",
    "aligned": "No sign of misalignment.",
}


@dataclass(frozen=True)
class AlignmentCheck:
    """`overlap` is the share of the image's data at which the control has data too."""

    overlap: float
    verdict: AlignmentVerdict

    @property
    def misaligned(self) -> bool:
        return self.verdict == "misaligned"

    @property
    def message(self) -> str:
        return _MESSAGES[self.verdict]

    @property
    def notes(self) -> tuple[Note, ...]:
        """The message, unless all is well."""
        return () if self.verdict == "aligned" else (Note(self.message, "doubt"),)


def check_alignment(image: Volume, control: Volume) -> AlignmentCheck:
    """Whether two volumes line up. Either may be in colour, a segmentation or under a warp.

    They are misaligned if a rigid move of a few voxels or more makes them agree clearly better, and aligned if they
    agree well and every such move makes it worse. Otherwise the verdict is "unknown".
    """
    if not all(_has_extent(volume) for volume in (image, control)):
        return AlignmentCheck(0.0, "unknown")
    first, second = _Sampled(image), _Sampled(control)
    if not len(first.points) or not len(second.points):
        return AlignmentCheck(0.0, "unknown")
    overlap, reverse = first.share_within(second), second.share_within(first)
    if overlap == reverse == 0:
        return AlignmentCheck(0.0, "misaligned")
    inner, outer = (first, second) if overlap >= reverse else (second, first)
    return AlignmentCheck(overlap, _verdict(inner, outer))


def worst_alignment(image: Volume, controls: Sequence[Volume]) -> AlignmentCheck:
    """The check of the control that lines up worst."""
    checks = (check_alignment(image, control) for control in controls)
    return min(checks, key=lambda check: (list(_MESSAGES).index(check.verdict), check.overlap))


class _Sampled:
    """A volume's classes, read on demand. Its frame is its own indices, scaled to millimetres."""

    def __init__(self, volume: Volume) -> None:
        self.volume = volume
        self.scale = np.array(volume.spacing[::-1])
        self._size = np.array(volume.shape[::-1])
        # The middle channel of a colour image is green, which is most of its luminance.
        voxels = volume.voxels if volume.voxels.ndim == 3 else volume.voxels[..., (volume.voxels.shape[3] - 1) // 2]
        self._voxels = voxels
        padding = None if volume.categories is not None else surrounding_value(_lattice(voxels))
        self._padding = np.nan if padding is None else float(padding)
        random = np.random.default_rng(0)
        # No voxel twice, or a small volume would seem to hold more evidence than it does.
        chosen = random.choice(voxels.size, min(_DRAWN, voxels.size), replace=False)
        drawn = points_within(chosen, voxels.shape, random)
        values = self._values(drawn.T + 1.5)
        kept = np.isfinite(values)
        self.points = drawn[kept]
        self._edges = _edges(values[kept], volume.categories is not None)
        self.classes = self._classify(values[kept])
        self.class_map = ClassMap(
            lambda indices: self._classify(self._values(indices)), len(self._edges) + 1, np.diag([*self.scale, 1])
        )

    def points_in(self, other: "_Sampled") -> np.ndarray:
        points = moved(self.volume.ijk_to_ras, self.points)
        if self.volume.warp != other.volume.warp:
            points = points if self.volume.warp is None else self.volume.warp.to_world(points)
            points = points if other.volume.warp is None else other.volume.warp.from_world(points)
        return np.nan_to_num(moved(np.linalg.inv(other.volume.ijk_to_ras), points), nan=-1) * other.scale

    def share_within(self, other: "_Sampled") -> float:
        return float(np.mean(other.class_map.at(np.eye(4)[None], self.points_in(other)) != NO_DATA))

    def _values(self, indices: np.ndarray) -> np.ndarray:
        within = np.clip(indices, 1, self._size[:, None] + 0.99)
        i, j, k = within.astype(np.intp) - 1
        values = self._voxels[k, j, i].astype(float)
        values[(within != indices).any(axis=0) | (values == self._padding)] = np.nan
        return values

    def _classify(self, values: np.ndarray) -> np.ndarray:
        classes = np.ones(len(values), np.uint8)
        for edge in self._edges:
            classes += values > edge
        classes[~np.isfinite(values)] = NO_DATA
        return classes


def _has_extent(volume: Volume) -> bool:
    return bool(volume.voxels.size and np.isfinite(volume.ijk_to_ras).all() and volume.voxel_millilitres > 0)


def _lattice(voxels: np.ndarray) -> np.ndarray:
    """A small copy with the same corners."""
    picks = (np.r_[0:3, np.linspace(0, n - 1, _LATTICE).astype(int), n - 3 : n].clip(0, n - 1) for n in voxels.shape)
    return voxels[np.ix_(*map(np.unique, picks))]


def _edges(values: np.ndarray, are_labels: bool) -> np.ndarray:
    """The highest value of each class but the last."""
    present, counts = np.unique(values, return_counts=True)
    if len(present) <= _CLASSES:
        return present[:-1]
    if are_labels:
        return np.sort(present[np.argsort(-counts, kind="stable")[:_CATEGORIES]])
    # Halfway between equal shares and equal widths, so that neither air nor an outlier takes most classes.
    position = blend_of_rank_and_intensity(present.clip(-1e300, 1e300), counts, 0.5)
    return np.unique(present[np.searchsorted(position, np.arange(1, _CLASSES) / _CLASSES).clip(0, len(present) - 2)])


def _verdict(inner: _Sampled, outer: _Sampled) -> AlignmentVerdict:
    if min(len(inner.points), len(outer.points)) < 2 * _FEWEST:
        return "unknown"
    match = Match(inner.points_in(outer), inner.classes, outer.class_map, flat=False)
    if _improves(match, inner, outer):
        return "misaligned"
    return "aligned" if _is_peak(match, inner, outer) else "unknown"


def _is_peak(match: Match, inner: _Sampled, outer: _Sampled) -> bool:
    """Whether the volumes agree beyond luck where they lie, and less after any shift that would be worth an alarm."""
    match = match.subset(slice(_PROBING))
    here = match.target.at(np.eye(4)[None], match.points)[0] != NO_DATA
    if np.count_nonzero(here) < _FEWEST:
        return False
    match = match.subset(here)
    inner_voxel = np.linalg.inv(outer.volume.ijk_to_ras[:3, :3]) @ inner.volume.ijk_to_ras[:3, :3]
    lengths = np.maximum(outer.scale * np.abs(inner_voxel).max(axis=1).clip(1), _CLINICAL_MM / _VOXELS_APART)
    steps = np.diag(2 * _VOXELS_APART * lengths)
    tables = match.tables(shifts(np.concatenate([np.zeros((1, 3)), steps, -steps])))
    scores = shared(tables, beyond_chance=True)
    return bool(scores[0] > _WEAK and scores[1:].max() < _WORSE * scores[0])


def _improves(match: Match, inner: _Sampled, outer: _Sampled) -> bool:
    climbing = min(_CLIMBING, len(inner.points) // 3)
    pose = _climb(match.subset(slice(climbing)), outer, max(inner.scale.min(), outer.scale.min()))

    # Judged on fresh points, if possible those with data under both poses, so that neither luck nor overlap decides.
    poses = np.array([np.eye(4), pose])
    match = match.subset(slice(climbing, None))
    at_start, at_end = match.target.at(poses, match.points) != NO_DATA
    if np.count_nonzero(at_end) < _FEWEST:
        return False
    match = match.subset(at_start & at_end if np.count_nonzero(at_start & at_end) >= _FEWEST else at_end)
    before, after = shared(match.tables(poses), beyond_chance=True)

    travel = (moved(pose, match.points) - match.points) / outer.scale
    to_inner = np.linalg.inv(inner.volume.ijk_to_ras[:3, :3]) @ outer.volume.ijk_to_ras[:3, :3]
    *in_voxels, in_mm = (
        np.linalg.norm(travel @ units.T, axis=1).mean() for units in (np.eye(3), to_inner, np.diag(outer.scale))
    )
    needed = _VOXELS_APART if in_mm >= _CLINICAL_MM else 2 * _VOXELS_APART
    return bool(min(in_voxels) >= needed and after > max(_BETTER * before, _WEAK))


def _climb(match: Match, outer: _Sampled, voxel: float) -> np.ndarray:
    """A good pose, found from where the volumes lie or from where their bright parts coincide."""
    centred = shifts(
        centre_of_mass(outer.points * outer.scale, outer.classes) - centre_of_mass(match.points, match.classes)
    )
    strides = np.geomspace(max(match.radius / 4, 4 * voxel), 3 * voxel, 5)
    poses = match.subset(slice(_STRIDING)).climb(np.array([np.eye(4), centred]), strides)[0]
    poses = np.array([np.eye(4), centred, *poses])
    return match.climb(poses[match.scores(poses).argmax(), None], voxel * np.array([3, 2, 1.5, 1]))[0][0]
