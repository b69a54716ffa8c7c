"""Finding the brain in an MR head of any contrast, from anatomy alone.

The brain is the largest calm tissue in the head, and the skull round it is dark in every sequence. So the cheapest
surface between the middle of that tissue and the skin, when dark is cheap to cut, follows the skull, and closes its
openings by the shortest way. Lengths are in millimetres, and brightness is relative to that of the brain nearby.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..arrays.blocks import spans
from ..arrays.cuts import cheapest_enclosure
from ..arrays.shapes import closed, distance_to, filled, grown, grown_within, largest_piece, pieces_of, shrunk
from ..errors import InputError
from ..progress import Progress
from .cells import Cells, between, local_mean
from .scan import bounding_box

_CELL_MM = 2
# The brightness of bone, the most that dark fluid has, that of grey and white matter, and the least that fat has.
_BONE, _DARK, _TISSUE, _FAT = 0.2, 0.4, (0.55, 1.5), 1.7
# In the cost of cutting through 4 by 4 mm of tissue: what a 4 mm cube is worth, and the least that its side costs.
_TISSUE_GAIN, _DARK_GAIN, _FAT_GAIN, _LEAST_COST = 0.04, -0.2, -0.03, 0.05
# The brain may run out of the scan, at this share of the cost of cutting it.
_FACE_COST = 0.3
# No brain is nearer than this to the skin, or further than this from its own middle.
_SCALP_MM, _REACH_MM = 7, 125
_MILLILITRES = (250, 2600)
# Scalp and skull are more than the rest of a head, even in a slab or a child.
_STRIPPED_SHARE = 0.73
_SLAB_CELLS, _OVERLAP_CELLS = 20, 5


class _NoBrainError(Exception):
    """With the reason."""


def find_brain(
    values: np.ndarray, body: np.ndarray, in_air: bool, spacing: Sequence[float], name: str, progress: Progress
) -> np.ndarray:
    """With its ventricles and sulci. `body` is the patient's voxels or, unless `in_air`, all that have data."""
    box = bounding_box(body)
    extents = [(part.stop - part.start) * size for part, size in zip(box, spacing, strict=True)]
    try:
        if min(body[box].shape) < 4 or min(extents) < 40 or math.prod(extents) > 500**3:
            raise _NoBrainError(f"it covers {' by '.join(f'{each:,.0f}' for each in extents)} mm")
        cells = Cells(body[box].shape, spacing, _CELL_MM, cubic=True)
        head = _Head(cells.means(values[box], ~body[box]), in_air, cells.spacing)
        progress(0.25)
        is_stripped = head.is_stripped()
        inside = grown(head.inside, cells.spacing, 3) if is_stripped else head.brain(progress.part(0.3, 0.9))
        _check_shape(head.inside if is_stripped else inside, cells.spacing)
    except _NoBrainError as reason:
        raise InputError(
            f"No brain was found in {name}: {reason}. "
            "Check that it is a 3-D MR scan of a head, with its spacing in millimetres, or give a mask of the brain."
        ) from None
    brain = np.zeros(body.shape, bool)
    brain[box] = cells.smoothly(ndimage.gaussian_filter(inside.astype(np.float32), 0.7)) & body[box]
    progress(1)
    return brain


class _Head:
    """In cells. `means` are NaN outside the body."""

    def __init__(self, means: np.ndarray, in_air: bool, spacing: Sequence[float]) -> None:
        inside = np.isfinite(means)
        if not inside.any():
            raise _NoBrainError("its data is scattered")
        # A scan that has been standardised has its air below zero.
        darkest = float(np.quantile(means[inside], 0.01))
        floor = min(darkest, 0)
        self._means, self._spacing = np.where(inside, means - floor, 0), spacing
        if not in_air:
            # The air is padding, or else the darkest that there is.
            air = floor if inside.mean() < 0.8 else darkest
            inside &= means > air + 0.2 * (np.median(means[means >= means[inside].mean()]) - air)
        self.inside = largest_piece(filled(closed(inside, spacing, 8)))
        self._depth = distance_to(~self.inside, spacing, 30)
        deep = self._depth > 15
        usual = np.median(self._means[deep]) if deep.any() else 0
        if not usual > 0:
            raise _NoBrainError("nothing in it is as thick as a head")
        level = local_mean(np.minimum(self._means, 2 * usual), deep & (self._means > 0.3 * usual), spacing, 30)
        self._relative = self._means / level
        tissue = deep & (self._relative > 0.5)
        from_middle = _distance_from_calmest(self._relative, tissue, spacing)
        self._relative /= np.median(self._relative[tissue & (from_middle < 55)])
        self._core = (from_middle < 40) & (self._depth > 19) & (self._relative > 0.7)
        self._far = from_middle > _REACH_MM

    def is_stripped(self) -> bool:
        """Whether the brain, if it may reach the surface, is nearly all that there is."""
        if _millilitres(self.inside, self._spacing) > _MILLILITRES[1]:
            return False
        brain = filled(_enclosure(self._relative, self._core, ~self.inside, ~self.inside, 2))
        return bool(np.count_nonzero(brain) > _STRIPPED_SHARE * np.count_nonzero(self.inside))

    def brain(self, progress: Progress) -> np.ndarray:
        spacing, skin, scalp = self._spacing, self._depth < 3, self._depth < _SCALP_MM
        cranium = _enclosure(self._relative, self._core, skin | self._far, scalp, 2)
        # Each cut tells better how bright the brain is at each place. The last moves by single cells.
        for done, inwards, outwards, stride in ((0.25, 12, 20, 2), (0.5, 6.5, 3, 1)):
            progress(done)
            relative = self._relative_to(cranium)
            inner, outer = shrunk(cranium, spacing, inwards), grown(cranium, spacing, outwards)
            enclose = _enclosure if stride > 1 else _enclosure_by_slabs
            cranium = enclose(relative, inner, skin | ~outer, scalp, stride)
        # Where grey and white matter differ little, fluid is not much darker than they are.
        lower, upper = np.quantile(relative[cranium], (1 / 3, 2 / 3)) if cranium.any() else (1, 1)
        tissue = cranium & (relative > np.clip(lower - 1.5 * (upper - lower), _TISSUE[0], 0.7))
        tissue &= ~_bright_islands(cranium & (relative > (lower + upper) / 2), cranium, spacing)
        tissue = largest_piece(grown_within(shrunk(tissue, spacing, 3), tissue, spacing, 5))
        brain = filled(closed(tissue, spacing, 8))
        self._check_is_in_a_skull(brain, relative)
        return brain

    def _relative_to(self, cranium: np.ndarray) -> np.ndarray:
        """With the darker of grey and white matter at about 0.9."""
        tissue = cranium & (self._relative > _DARK) & (self._relative < _FAT)
        if not tissue.any():
            raise _NoBrainError("it has no large, even tissue")
        relative = self._means / local_mean(self._means, tissue, self._spacing, 20)
        return relative * np.float32(0.9 / np.quantile(relative[tissue], 0.3))

    def _check_is_in_a_skull(self, brain: np.ndarray, relative: np.ndarray) -> None:
        surface = brain & ~shrunk(brain, self._spacing, 1.2 * _CELL_MM)
        dark = ~brain & (relative < 0.5)
        # In T2, bright fluid may lie between.
        dark |= grown_within(
            grown(dark & (self._depth > 5), self._spacing, 3), ~brain & (relative > 1.4), self._spacing, 8
        )
        by_bone = np.count_nonzero(surface & grown(dark, self._spacing, 6.5))
        under_skin = np.count_nonzero(surface & (self._depth < 28))
        if by_bone <= 0.6 * np.count_nonzero(surface) or under_skin <= 0.55 * np.count_nonzero(surface):
            raise _NoBrainError("nothing in it lies within a skull and a scalp")


def _bright_islands(bright: np.ndarray, cranium: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """Marrow, fat and arteries: small bright pieces that lie wholly at the surface, with their blurred edges."""
    pieces, sizes = pieces_of(bright)
    outermost, deep = ~shrunk(cranium, spacing, 1.2 * _CELL_MM), shrunk(cranium, spacing, 10)
    at_surface, within = (np.bincount(pieces[each], minlength=len(sizes)) > 0 for each in (outermost, deep))
    millilitres = sizes * math.prod(spacing) / 1000
    return grown((at_surface & ~within & (millilitres > 0.06) & (millilitres < 5))[pieces], spacing, 1.2 * _CELL_MM)


def _check_shape(brain: np.ndarray, spacing: Sequence[float]) -> None:
    millilitres = _millilitres(brain, spacing)
    if not _MILLILITRES[0] < millilitres < _MILLILITRES[1]:
        raise _NoBrainError(f"what is most like one measures {millilitres:,.0f} mL")
    cut = sum(np.count_nonzero(brain.take([0, -1], axis)) for axis in range(3))
    surface = cut + np.count_nonzero(brain & ~shrunk(brain, spacing, 1.2 * _CELL_MM))
    if cut > 0.6 * surface:
        raise _NoBrainError("what is most like one runs out of the scan on most sides")
    # Counted like this, the surface of a ball is 3.9 times its volume to the power 2/3, and that of a brain up to 5.
    # A slab is flatter, so its cut faces count for less.
    if surface - cut / 4 > 5.6 * np.count_nonzero(brain) ** (2 / 3):
        raise _NoBrainError("what is most like one is not rounded as a brain is")


def _millilitres(cells: np.ndarray, spacing: Sequence[float]) -> float:
    return int(np.count_nonzero(cells)) * math.prod(spacing) / 1000


def _distance_from_calmest(relative: np.ndarray, tissue: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """From where the tissue is most even. The face and neck are streaked with fat."""
    unevenness = sum(np.abs(np.gradient(relative, axis=axis)[tissue]) for axis in range(3)) / relative[tissue]
    calm = tissue.copy()
    calm[tissue] = unevenness <= np.quantile(unevenness, 0.4)
    cells = Cells(calm.shape, spacing, 6)
    density = ndimage.gaussian_filter(cells.means(calm), [25 / size for size in cells.spacing], mode="constant")
    middle = (np.array(np.unravel_index(density.argmax(), density.shape)) + 0.5) * cells.spacing
    offsets = ((np.arange(side) + 0.5) * size - at for side, size, at in zip(calm.shape, spacing, middle, strict=True))
    first, second, third = np.ix_(*(np.square(each, dtype=np.float32) for each in offsets))
    return np.sqrt(first + second + third)


def _enclosure_by_slabs(
    relative: np.ndarray, inside: np.ndarray, outside: np.ndarray, scalp: np.ndarray, stride: int
) -> np.ndarray:
    """In a thin shell, distant parts of the cut do not affect each other. A slab at a time needs far less memory."""
    axis = int(np.argmax(relative.shape))
    side, enclosed = relative.shape[axis], np.empty(relative.shape, bool)
    for slab in spans(side, _SLAB_CELLS):
        start = max(slab.start - _OVERLAP_CELLS, 0)
        wider = (slice(None),) * axis + (slice(start, slab.stop + _OVERLAP_CELLS),)
        part = _enclosure(relative[wider], inside[wider], outside[wider], scalp[wider], stride)
        np.moveaxis(enclosed, axis, 0)[slab] = np.moveaxis(part, axis, 0)[slab.start - start : slab.stop - start]
    return enclosed


def _enclosure(
    relative: np.ndarray, inside: np.ndarray, outside: np.ndarray, scalp: np.ndarray, stride: int
) -> np.ndarray:
    """Cuts between cells `stride` apart, at the cost of the cheapest step between them, so that a thin skull counts."""
    solidity = np.clip((relative - _BONE) / 0.7, 0, 1) ** 2
    gains = np.select(
        [scalp | (relative < _DARK), relative > _FAT, (relative > _TISSUE[0]) & (relative < _TISSUE[1])],
        list(map(np.float32, (_DARK_GAIN, _FAT_GAIN, _TISSUE_GAIN))),
    )
    nodes = (slice(None, None, stride),) * 3
    gains, costs = ndimage.uniform_filter(gains, 2 * stride - 1)[nodes] * (stride / 2), []
    for axis in range(3):
        lines = (*nodes[:axis], slice(None), *nodes[axis + 1 :])
        solid, bright = (np.moveaxis(each[lines], axis, 0) for each in (solidity, relative))
        steps = np.minimum(solid[1:], solid[:-1]) / (1 + (np.diff(bright, axis=0) / 0.25) ** 2)
        if stride == 2:
            steps = np.minimum(steps[:-1:2], steps[1::2])
        costs.append(np.moveaxis(steps + _LEAST_COST, 0, axis))
        np.moveaxis(gains, axis, 0)[[0, -1]] -= _FACE_COST * solid[[0, -1]] + _LEAST_COST
    enclosed = cheapest_enclosure(inside[nodes], outside[nodes], gains, costs)
    if stride == 1:
        return enclosed
    for axis, side in enumerate(relative.shape):
        enclosed = between(enclosed, np.arange(side) / stride, axis)
    return enclosed > 0.4
