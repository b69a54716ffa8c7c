"""Deciding each voxel's class from its own intensity, its neighbours and the control.

The tissue model places the classes. Intensities are then put on a ladder on which class `k` is centred at `k` and ends
at `k + 0.5`. There a voxel is averaged with its neighbours, the more the noisier the step between its two nearest
classes is. No step loops over the classes, so their number does not affect the time.
"""

import numpy as np

from ..arrays.blocks import index_type
from ..arrays.tiles import Tile, for_each_tile
from ..image.bias import corrected_if_shown, may_be_mr
from ..image.binning import Bins
from ..image.patches import NEAR, Patches, neighbour_weights
from ..image.scan import Scan
from ..progress import SILENT, Progress
from .ct_model import CtModel
from .fusion import Fusion
from .tissue_model import MOST_TISSUES, TissueModel

# The prior on tissue: how strongly a voxel's place on the ladder is tied to each neighbour's, as a precision. The
# voxel's own intensity counts with the squared contrast-to-noise ratio, which is measured.
_COHESION = 6.0
# One pass averages seven voxels. Classes that lie within a few times the noise need more: a voxel takes part in each
# pass whose entry here is above its precision.
_PASS_BELOW = (np.inf, 14.0, 4.0, 2.0)
# Averaging narrows the noise, so the odds that an averaged place gives are this much sharper.
_SHARPENING = 4.0
# For the tissue model, a voxel is averaged with those of its patch that are within about this many times the noise.
_ALIKE = 2.5
_MOST_CATEGORIES = 8


class ClassRefiner:
    """Holds what is measured once for a scan, whatever the classes.

    With `may_correct`, non-uniformity is removed if the scan shows it, and `notes` says so. With `guided`, the control
    is a segmentation, and classes that tell its segments apart are preferred.
    """

    def __init__(self, scan: Scan, control: Bins | None, may_correct: bool = False, guided: bool = False) -> None:
        patches = Patches(scan)
        self._scan = corrected_if_shown(patches) if may_correct else scan
        self.notes = self._scan.notes[len(scan.notes) :]
        self._patches = patches if self._scan.values is scan.values else Patches(self._scan)
        patches, self._weights = self._patches, neighbour_weights(scan.values.shape, scan.spacing)
        values = patches.values
        noise = patches.noise(values.mean(axis=0))
        self._fusion = None if control is None else Fusion(patches, values, noise, control)
        if self._fusion is not None:
            values = self._fusion.patch_values
        levels, categories = _denoised(values, noise), None
        if control is not None and guided:
            categories = _categories(control.codes.take(patches.indices[patches.centre]), levels)
        slopes = patches.gradient(values)
        is_mr = may_be_mr(patches)
        self._model = TissueModel(levels, slopes, noise, categories, is_mr)
        self._has_bright_surface = is_mr and scan.included is not None and _has_bright_surface(patches)
        self._ct = None
        if scan.water is not None and categories is None:
            ct = CtModel(patches.unscaled(values.mean(axis=0, dtype=float)) - scan.water, slopes, scan.water)
            self._ct = ct if ct.applies else None
        patches.release()

    @property
    def suggested(self) -> int:
        return (self._ct or self._model).suggested

    def ladder(self, start: np.ndarray) -> np.ndarray:
        """The intensities at 1, 1.5, 2...: the classes' centres and boundaries. `start` guesses the centres."""
        if self._ct is not None and len(start) <= MOST_TISSUES:
            return self._ct.ladder(len(start))
        return self._patches.unscaled(self._model.ladder(self._patches.scaled(start.astype(float))))

    def labels(self, ladder: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        labels = np.zeros(self._scan.values.shape, index_type(len(ladder) // 2 + 1))
        self._fill(labels, ladder, progress)
        return labels

    def confidence(self, ladder: np.ndarray) -> np.ndarray:
        """The probability of each voxel's class against the next best, from 0.5 to 1."""
        confidence = np.zeros(self._scan.values.shape, np.float32)
        self._fill(confidence, ladder, SILENT)
        return confidence

    def _fill(self, volume: np.ndarray, ladder: np.ndarray, progress: Progress) -> None:
        scan, fusion, scaled = self._scan, self._fusion, self._patches.scaled
        everywhere = np.broadcast_to(True, scan.values.shape)
        knots = np.pad(scaled(ladder), 1, "reflect", reflect_type="odd")
        rungs, centres, count = np.arange(1, len(knots) + 1) / 2, knots[1::2], len(knots) // 2
        noise = self._patches.noise(centres) ** 2
        contrast = np.clip(np.diff(centres) ** 2 / ((noise[:-1] + noise[1:]) / 2 + 1e-18), 1e-3, 1e6)
        passes = sum(contrast.min() < below for below in _PASS_BELOW)
        precision_of_step = np.pad(contrast, 1, "edge").astype(np.float32)

        def refine(tile: Tile) -> None:
            if scan.included is not None and not scan.included[tile.core].any():
                return
            included = tile.read(everywhere if scan.included is None else scan.included, False)
            steps = list(tile.steps(self._weights))
            values = np.where(included, scaled(tile.read(scan.values, 0)), 0).astype(np.float32, copy=False)
            if self._has_bright_surface:
                _undim_surface(values, included, steps)
            borrowed = None if fusion is None else fusion.fuse(values, tile.read(fusion.codes, fusion.count), steps)
            own = np.interp(values, knots, rungs).astype(np.float32)
            del values
            precision = precision_of_step.take(own.astype(np.intp), mode="clip")
            if borrowed is not None:
                precision /= 1 - borrowed
            place = _averaged(own, precision, included, steps, passes)
            if volume.dtype.kind == "f":
                odds = np.abs(place - np.clip(np.floor(place), 1, count - 1) - 0.5) * precision * _SHARPENING
                tile.write(included / (1 + np.exp(-np.minimum(odds, 30))), volume)
            else:
                tile.write(np.clip(place + np.float32(0.5), 1, count).astype(volume.dtype) * included, volume)

        margin = passes + (fusion is not None) + 2 * self._has_bright_surface
        for_each_tile(refine, scan.values.shape, self._weights, margin, progress)


def _has_bright_surface(patches: Patches) -> bool:
    """Whether the outermost voxels are mostly among the brightest, as the fluid round a brain is in T2 and PD."""
    means, whole = patches.values.mean(axis=0), patches.whole
    return bool(0 < whole.mean() < 1 and np.median(means[~whole]) > np.quantile(means[whole], 0.6))


def _undim_surface(values: np.ndarray, included: np.ndarray, steps: list[tuple[int, float]]) -> None:
    """An outermost voxel that is darker than those within it is mixed with bone, and no darker tissue. In place."""
    inner, near = included.copy(), [step for step, weight in steps if weight > NEAR]
    for step in near:
        inner[step:] &= included[:-step]
        inner[:-step] &= included[step:]
    sums, weights = np.zeros((2, len(values)), np.float32)
    for total, part in ((sums, values * inner), (weights, inner)):
        for step in near:
            total[step:] += part[:-step]
            total[:-step] += part[step:]
    surface = np.flatnonzero(included & ~inner & (weights > 0))
    values[surface] = np.maximum(values[surface], sums[surface] / weights[surface])


def _denoised(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The centre of each patch. Unlike the patch's mean, this leaves a thin structure its own intensity."""
    centre = values[len(values) // 2]
    differences = values - centre
    distances = np.minimum(np.abs(differences) / (_ALIKE * noise + 1e-9).astype(np.float32), 9)
    weights = np.exp(distances * distances / -2)
    return centre + (weights * differences).sum(axis=0, dtype=float) / weights.sum(axis=0, dtype=float)


def _categories(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The segments from 0, by rising intensity. Of many, those of like intensity share a number."""
    _, segment = np.unique(codes, return_inverse=True)
    ranks = np.argsort(np.argsort(np.bincount(segment, levels) / np.bincount(segment), kind="stable"))
    return (ranks * min(_MOST_CATEGORIES, len(ranks)) // len(ranks))[segment]


def _averaged(
    own: np.ndarray, precision: np.ndarray, included: np.ndarray, steps: list[tuple[int, float]], passes: int
) -> np.ndarray:
    """Each voxel's place after its neighbours have pulled on it.

    The pull grows up to a distance of one class (more, if the noise is wider than that) and is gone at twice that, so
    that an edge between distant classes does not grow a shell of those between.
    """
    reach = 2 * np.maximum(1.5 / np.sqrt(precision), 1)
    cohesion = np.float32(_COHESION * (1 + 2 * sum(weight for _, weight in steps)))
    place = own
    for below in _PASS_BELOW[:passes]:
        pull = precision * (own - place)
        for step, weight in steps:
            gap = place[step:] - place[:-step]
            limit = np.minimum(reach[step:], reach[:-step])
            limit *= included[step:] & included[:-step]
            size = np.abs(gap)
            limit -= size
            np.minimum(size, limit, out=size)
            np.copysign(np.maximum(size, 0, out=size), gap, out=gap)
            gap *= np.float32(_COHESION * weight)
            pull[:-step] += gap
            pull[step:] -= gap
            del gap, limit, size
        pull /= precision + cohesion
        pull *= precision < below
        place = np.add(place, pull, out=pull)
    return place
