"""From seeds to changed regions: each is grown to its own edge, and kept if it is shaped and bounded like a change."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from .change_lumps import Box, Lump, overlap, within
from .change_seeds import LEVELS, ODD, UNIQUE, Look, Windows, blur, seeds

# Lengths are in cells, and contrasts in levels.
_FEWEST_WINDOWS = {ODD: 6, UNIQUE: 3}
_SAME_LEVEL = 2
_MARGIN, _ROUNDS = 3, 8
# A voxel speaks for a change when the change explains it this many times better than the control does.
_ODDS = 3.0
# The share of a change that may be unlike the rest: while it grows, and once it has to take in its mixed rim.
_ANYTHING, _ANYTHING_AT_RIM = 0.01, 0.3
# The probability of any level of the image beside a level of the control that is not seen elsewhere, and its weight.
_UNKNOWN, _PRIOR = 0.25 / LEVELS, 40
# The log of odds that a voxel can bring, and that its neighbours within the radius bring together.
_SUREST, _NEIGHBOURS, _RADIUS = 3.0, 10.0, 0.65
# Mixed voxels and misalignment make sheets. A change is a lump: round (a ball has 1), or else thick.
_THINNEST, _THINNEST_IN_BOTH = 2.3, 3.0
_ROUND = {ODD: 0.65, UNIQUE: 0.5}
_THICK = {ODD: 7.0, UNIQUE: 4.5}
# Non-uniformity has no edge. That of a thick, unique lump may be softer.
_EDGE, _SOFT_EDGE = 6.0, 4.0
# Over this range of edges a lump may be ever flatter.
_STRONG_EDGE, _FLATTER_BY = (10, 16), 0.8
# Anatomy has its edge in both scans: the control shows at least this share of it.
_SHARED_EDGE = 0.45
# A tissue is common when this share of the rest of the image looks like it.
_COMMON = 0.003
# Growth is given up when the shape falls to this share of what is needed.
_PROMISING = 0.65


class Likeness:
    def __init__(self, cells: Windows, image: Look, controls: list[Look], included: np.ndarray | None) -> None:
        self._cells, self._image, self._controls, self._included = cells, image, controls, included
        self._shape = image.values.shape
        self._margin = np.ceil(_MARGIN * cells.side / cells.spacing).astype(int)
        self._radius = _RADIUS * cells.side / cells.spacing
        self._lengths = {axis: cells.spacing[axis] / cells.side for axis in range(3) if self._shape[axis] > 1}
        # Each lump so far, and if it was no change, the level that it was grown from.
        self._tried: list[tuple[Lump, int | None]] = []

    def changes(self, wanted: Box) -> Iterator[tuple[Box, np.ndarray]]:
        """Each change near `wanted`: a box, and from 0 to 1 for its voxels."""
        for grade, seed in self._seeds():
            if not overlap(self._widened(seed.box, _ROUNDS * self._margin), wanted):
                continue
            lump = self._grown(seed, grade)
            if lump is None:
                continue
            if not self._is_change(lump, grade):
                self._tried.append((lump, self._level(seed)))
            else:
                self._tried.append((lump, None))
                box = self._widened(lump.box, self._margin // 2)
                voxels = lump.on(box).astype(np.float32)
                yield box, (voxels + ndimage.gaussian_filter(voxels, self._radius).clip(0, 1)) / 2

    def _seeds(self) -> Iterator[tuple[int, Lump]]:
        """The surest and largest first."""
        cells, codes = self._cells, self._image.codes
        grades = np.maximum.reduce([seeds(cells, self._image, each) for each in self._controls])
        # A dark cavity and the bright tissue beside it are two changes.
        is_bright = codes > LEVELS // 2
        found = np.zeros(cells.whole_windows.shape, bool)
        for grade, bright in ((UNIQUE, False), (UNIQUE, True), (ODD, False), (ODD, True)):
            found[cells.whole_windows] = (grades >= grade) & (is_bright == bright)
            if not found.any():
                continue
            pieces = ndimage.label(found)[0]
            sizes, boxes = np.bincount(pieces[found])[1:], ndimage.find_objects(pieces)
            for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= _FEWEST_WINDOWS[grade])]:
                yield grade, Lump(*cells.voxels(boxes[index], pieces[boxes[index]] == index + 1))

    def _grown(self, seed: Lump, grade: int) -> Lump | None:
        """The voxels joined to the seed that look more like it than like the usual. None if nothing new is."""
        own = self._content(seed, _ANYTHING)
        lump, level = seed, self._level(seed)
        tried = [each for each, other in self._tried if other is None or abs(other - level) <= _SAME_LEVEL]
        for _ in range(_ROUNDS):
            if any(each.holds(lump) for each in tried):
                return None
            box = self._widened(lump.box, self._margin)
            codes = [look.scale.codes(look.values[box]) for look in (self._image, *self._controls)]
            has_data, elsewhere = self._has_data(box), self._elsewhere(box)
            grown = self._likelier(lump, box, codes, has_data, own, elsewhere)
            if grown is None or self._lumpiness(grown, grade) < _PROMISING:
                return grown
            lump, room = grown, self._widened(grown.box, np.ones(3, int))
            if overlap(room, box) == room:
                break
            # Cut short by the box, it has yet to show its shape. But part of its edge should be there.
            is_hopeful = grade == UNIQUE and self._lumpiness(lump, grade) >= 1
            if not is_hopeful and self._edge(lump, self._image) < (_SOFT_EDGE if grade == UNIQUE else _EDGE) / 2:
                return lump
        # The tissue round it says best what would be there, free of non-uniformity and of the tissues far away.
        around = self._tables(codes, has_data & ~ndimage.maximum_filter(lump.on(box), 3))
        usual = [
            near + far * (0.05 * near.sum() / max(far.sum(), 1)) for near, far in zip(around, elsewhere, strict=True)
        ]
        grown = self._likelier(lump, box, codes, has_data, self._content(lump, _ANYTHING_AT_RIM), usual)
        return None if grown is None else grown.filled()

    def _content(self, lump: Lump, anything: float) -> np.ndarray:
        """The log probability of each level in a change, which may hold a share of anything at all, less the odds."""
        counts = np.bincount(self._image.scale.codes(self._image.values[lump.box][lump.voxels]), minlength=LEVELS)
        return np.log((blur(LEVELS, 0.7) @ counts / counts.sum() + anything / LEVELS) / _ODDS)

    def _likelier(
        self,
        lump: Lump,
        box: Box,
        codes: list[np.ndarray],
        has_data: np.ndarray,
        own: np.ndarray,
        usual: list[np.ndarray],
    ) -> Lump | None:
        evidence = np.full(has_data.shape, -_SUREST, np.float32)
        for table, look, rows in zip(usual, self._controls, codes[1:], strict=True):
            table = blur(len(table), look.tolerance / 2) @ table @ blur(LEVELS, 0.7)
            table = (table + _PRIOR * _UNKNOWN) / (table.sum(axis=1, keepdims=True) + _PRIOR)
            log_odds = np.minimum(own - np.log(table), _SUREST).astype(np.float32)
            np.maximum(evidence, log_odds.take(rows.astype(np.intp) * LEVELS + codes[0]), out=evidence)
        np.copyto(evidence, -1, where=~has_data)
        share = expit(evidence)
        for _ in range(2):
            share = expit(evidence + _NEIGHBOURS * (ndimage.gaussian_filter(share, self._radius, truncate=2.5) - 0.5))
        pieces = ndimage.label((share > 0.5) & has_data)[0]
        overlaps = np.bincount(pieces[lump.on(box)])[1:]
        if not len(overlaps):
            return None
        grown = Lump.of(box, pieces == overlaps.argmax() + 1)
        is_alike = own > own.max() - _SUREST
        return grown.with_hollows(is_alike[codes[0][within(grown.box, box)]])

    def _lumpiness(self, lump: Lump, grade: int) -> float:
        """1 where it is just round or thick enough."""
        thickness, roundness = lump.shape(self._lengths)
        return max(roundness / _ROUND[grade], thickness / _THICK[grade])

    def _is_change(self, lump: Lump, grade: int) -> bool:
        lumpiness, thickness = self._lumpiness(lump, grade), lump.shape(self._lengths)[0]
        if lumpiness < _FLATTER_BY or thickness < _THINNEST:
            return False
        own = self._edge(lump, self._image)
        if lumpiness < np.interp(own, _STRONG_EDGE, (1, _FLATTER_BY)):
            return False
        other = max(self._edge(lump, look) for look in self._controls)
        needed = _SOFT_EDGE if grade == UNIQUE and thickness >= _THICK[grade] else _EDGE
        if other <= _SHARED_EDGE * own:
            return own >= needed
        # Both scans show it. It has changed only if it now looks like a common tissue, as a cavity's fluid does.
        is_distinct = grade == UNIQUE and max(own, other) >= needed and thickness >= _THINNEST_IN_BOTH
        return is_distinct and self._is_common(lump)

    def _level(self, lump: Lump) -> int:
        return int(np.median(self._image.scale.codes(self._image.values[lump.box][lump.voxels])))

    def _is_common(self, lump: Lump) -> bool:
        level = self._level(lump)
        counts = self._elsewhere(self._widened(lump.box, self._margin))[0].sum(axis=0)
        return bool(counts[max(level - 1, 0) : level + 2].sum() >= _COMMON * counts.sum())

    def _edge(self, lump: Lump, look: Look) -> float:
        """The typical step in level from just inside to just outside."""
        box = self._widened(lump.box, self._margin)
        inside, levels = lump.on(box), look.scale.codes(look.values[box]).astype(np.int16)
        has_data = self._has_data(box)
        steps = []
        for axis in self._cells.axes:
            reach = (self._cells.steps[axis] + 1) // 2
            voxels, level, known = (np.moveaxis(each, axis, 0) for each in (inside, levels, has_data))
            first, second = slice(None, -2 * reach - 1), slice(2 * reach + 1, None)
            outwards = np.diff(voxels.view(np.int8), axis=0)[reach:-reach] * (known[first] & known[second])
            steps.append(((level[second] - level[first]) * outwards)[outwards != 0])
        found = np.sort(np.concatenate([np.zeros(1), *steps]))
        if not look.tolerance:
            return LEVELS * float(np.median(found != 0))
        # Air and blood in one cavity step opposite ways. Noise has no direction either, so that counts for less.
        return max(
            abs(float(found[len(found) // 4 : len(found) - len(found) // 4].mean())),
            0.6 * float(np.median(np.abs(found))),
        )

    @cached_property
    def _samples(self) -> list[np.ndarray]:
        return [look.scale.codes(self._cells.samples(look.values)) for look in (self._image, *self._controls)]

    @cached_property
    def _everywhere(self) -> list[np.ndarray]:
        return self._tables(self._samples, self._cells.has_data)

    def _elsewhere(self, box: Box) -> list[np.ndarray]:
        cells = tuple(slice(p.start // step, p.stop // step) for p, step in zip(box, self._cells.steps, strict=True))
        here = self._tables([each[cells] for each in self._samples], self._cells.has_data[cells])
        return [whole - part for whole, part in zip(self._everywhere, here, strict=True)]

    def _tables(self, codes: list[np.ndarray], where: np.ndarray) -> list[np.ndarray]:
        """For each channel of the control, the voxels by its level and the image's."""
        columns, *all_rows = (each[where] for each in codes)
        return [
            np.bincount(rows.astype(np.intp) * LEVELS + columns, None, look.scale.count * LEVELS).reshape(-1, LEVELS)
            for rows, look in zip(all_rows, self._controls, strict=True)
        ]

    def _has_data(self, box: Box) -> np.ndarray:
        return np.ones(self._image.values[box].shape, bool) if self._included is None else self._included[box]

    def _widened(self, box: Box, margin: np.ndarray) -> Box:
        return tuple(
            slice(max(part.start - by, 0), min(part.stop + by, side))
            for part, by, side in zip(box, margin, self._shape, strict=True)
        )
