"""Two volumes as classes, ready to be matched coarsely and closely."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..image.foreground import find_foreground
from ..progress import Progress
from ..volumes import moved
from .levels import Level
from .matching import NO_DATA, ClassMap, Match, shared
from .poses import points_within
from .quantising import FEW_CLASSES, Quantiser, classify

_MORE_CLASSES = 10
_BODY_POINTS = 4000
_POINTS = 48_000
# The coarse voxel, as a share of the inner volume's radius.
_COARSE_VOXEL = 1 / 14
_SURVEYED_VOXELS = 1 << 15


@dataclass(frozen=True, eq=False)
class Pair:
    """Poses take points of the smaller, `inner` volume into the `outer` one, so that most of them land on data.

    In `coarse` padding is a class, since a stripped brain is best found by its outline. In `close` it is no data.
    The bodies are points drawn from each volume's anatomy.
    """

    inner: Level
    outer: Level
    fixed_is_inner: bool
    coarse: Match
    close: Match
    inner_body: np.ndarray
    outer_body: np.ndarray
    inner_classes: ClassMap

    @property
    def coarsest_voxel(self) -> float:
        return float(max(self.inner.spacing.max(), self.outer.spacing.max()))

    def nmi_under(self, to_moving: Callable[[np.ndarray], np.ndarray], pose: np.ndarray) -> float:
        """Of the close classes, under any map from fixed to moving points. `pose` is a rigid one near it."""
        fixed = self.close
        if not self.fixed_is_inner:
            fixed = _match(moved(pose, fixed.points), fixed.target, self.inner_classes, fixed.flat)
        return 1 + float(shared(replace(fixed, points=to_moving(fixed.points)).tables(np.eye(4)[None]))[0])


def pair_up(fixed: Level, moving: Level, flat: bool, quantiser: Quantiser, progress: Progress) -> Pair:
    sides: list[_Side] = []
    for level in (fixed, moving):
        progress(len(sides) / 2)
        sides.append(_Side(level, flat, quantiser))
    inner, outer = sorted(sides, key=lambda side: side.extent)
    voxel = _COARSE_VOXEL * np.sqrt(inner.body.var(axis=0).sum())
    coarse_inner, coarse_outer = (side.level.with_voxels_of(voxel) for side in (inner, outer))
    points = _draw(inner.near_body(coarse_inner, 2 * voxel), coarse_inner.ijk_to_world, _POINTS)
    coarse = _match(points, inner.few_classes(coarse_inner), outer.few_classes(coarse_outer), flat)
    classes = inner.more_classes()
    close = _match(points, classes, outer.more_classes(), flat)
    return Pair(inner.level, outer.level, inner is sides[0], coarse, close, inner.body, outer.body, classes)


class _Side:
    def __init__(self, level: Level, flat: bool, quantiser: Quantiser) -> None:
        self.level = level
        self._few, self._more = quantiser(level, (FEW_CLASSES, _MORE_CLASSES))
        survey = level.within(_SURVEYED_VOXELS)
        self._has_air = find_foreground(level.values, np.isnan(level.values), level.spacing.tolist()) is not None
        body = self._body(survey)
        self.body = _draw(body, survey.ijk_to_world, _BODY_POINTS)
        self.extent = np.count_nonzero(body) * survey.spacing[int(flat) :].prod()

    def few_classes(self, level: Level) -> ClassMap:
        return ClassMap.of(self._outlined(level), level.ijk_to_world)

    def more_classes(self) -> ClassMap:
        return ClassMap.of(classify(self.level.values, self._more), self.level.ijk_to_world)

    def near_body(self, level: Level, millimetres: float) -> np.ndarray:
        near = ndimage.maximum_filter(self._body(level), 2 * np.rint(millimetres / level.spacing).astype(int) + 1)
        return near & (self._outlined(level) != NO_DATA)

    def _outlined(self, level: Level) -> np.ndarray:
        classes = classify(level.values, self._few)
        classes[level.padding] = 1
        return classes

    def _body(self, level: Level) -> np.ndarray:
        """The data, without the air round it."""
        classes = classify(level.values, self._few)
        return classes > self._has_air if classes.max() > 1 else classes != NO_DATA


def _match(points: np.ndarray, inner: ClassMap, outer: ClassMap, flat: bool) -> Match:
    classes = inner.at(np.eye(4)[None], points)[0]
    return Match(points, classes, outer, flat).subset(classes != NO_DATA)


def _draw(where: np.ndarray, ijk_to_world: np.ndarray, count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    return moved(ijk_to_world, points_within(random.choice(np.flatnonzero(where), count), where.shape, random))
