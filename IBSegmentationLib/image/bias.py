"""MR non-uniformity: the smooth factor whose removal makes the histogram of the tissues sharpest.

Anatomy changes slowly too, so a field is believed only as far as it also sharpens parts of the scan that it was not
fitted to.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.spatial import KDTree

from ..arrays.blocks import for_each, slabs
from ..notes import Note
from ..settings import Settings
from .patches import Patches
from .scan import Scan

_DEGREE = 5
_FEWEST_PATCHES, _MOST_PATCHES = 400, 12_000
# In log intensity, and finer than any contrast between tissues, so that their peaks do not draw each other.
_KERNEL_WIDTH = 0.02
_STEPS = 12
# The flatter the patches, the sharper their peaks, so each grade of flatness has its own histogram.
_GRADES = 3
# The pull towards no field, on each term in proportion to its degree squared.
_STIFFNESS = 0.06
# The black and the white squares of a chessboard of this many a side each test the field fitted to the others.
_SQUARES = 4
# Nats of sharpening on unseen tissue: what a degree must add, and what a scan must show.
_GAIN_PER_DEGREE, _SHOWN = 0.005, 0.06
# It takes more where anatomy can pass for a field: with hot spots or a bright mass under the field's peak; in a crop.
_SHOWN_DESPITE_MASS, _SHOWN_IN_CROP = 0.35, 0.8
# A bright mass is at least this share of the tissue, this far in log intensity above its third quartile.
_MASS_SHARE, _MASS_ABOVE = 0.01, 0.15
# It fills half of a ball of about this radius, and its faint edge reaches this far. Both are in millimetres.
_MASS_RADIUS, _MASS_EDGE = 5, 13
# How much more the field is held to a quadratic one across a mass than to the best one elsewhere.
_BRIDGING = 3
# A field with a lower standard deviation than this moves no boundary.
_NEGLIGIBLE = 0.015
# Tissue that fills this share of its box is cut out of something larger. A whole head fills about half.
_CROP_FILL = 0.75
# A mask is wide enough to show the field if it holds about half a brain, or half of all the tissue.
_WIDE_MM3, _WIDE_SHARE = 600_000, 0.5
# The brightest thousandth of a PET is at least this many times its first quartile; in MR it is 1.3 to 4.5 times.
_HOT = 5.5


@dataclass(frozen=True, eq=False)
class BiasField:
    """The exponential of a polynomial, kept within the range that it has where there is tissue.

    `polynomials` holds, for each axis, Legendre's polynomials (rows) at each of the scan's voxels.
    """

    coefficients: np.ndarray
    polynomials: tuple[np.ndarray, ...]
    limits: tuple[float, float]
    may_be_anatomy: bool

    @property
    def range(self) -> tuple[float, float]:
        return float(np.exp(self.limits[0])), float(np.exp(self.limits[1]))

    @cached_property
    def _planes(self) -> np.ndarray:
        """For each polynomial of the layer's position, the plane that it multiplies."""
        _, rows, columns = self.polynomials
        return np.einsum("abk,bj->ajk", np.einsum("abc,ck->abk", self.coefficients, columns), rows).astype(np.float32)

    def removed_from_layers(self, values: np.ndarray, layers: slice) -> np.ndarray:
        field = np.einsum("ai,ajk->ijk", self.polynomials[0][:, layers].astype(np.float32), self._planes)
        np.exp(np.clip(field, *self.limits, out=field), out=field)
        with np.errstate(over="ignore"):
            return values[layers] / field

    def removed_from(self, values: np.ndarray) -> np.ndarray:
        corrected = np.empty(values.shape, np.result_type(values.dtype, np.float32))
        for_each(lambda layers: np.copyto(corrected[layers], self.removed_from_layers(values, layers)), slabs(values))
        return corrected


def corrected(scan: Scan, settings: Settings) -> Scan:
    """Without MR non-uniformity, if the settings insist on that, and with a note on it."""
    if settings["correct_bias"] is not True:
        return scan
    field = estimate_bias(Patches(scan))
    if field is None:
        note = "Non-uniformity was not corrected: that needs an MR scan with some hundred voxels of tissue."
        return scan.noting(Note(note))
    return _without(field, scan, "Thresholds apply to the corrected image.")


def corrected_if_shown(patches: Patches) -> Scan:
    """The patches' scan, without its non-uniformity if it shows any. A note says what was found."""
    field = estimate_bias(patches, only_if_shown=True)
    if field is None:
        return patches.scan
    if field.may_be_anatomy:
        note = "A slow change of brightness was left in, as it may be anatomy. If it is MR non-uniformity, correct it."
        return patches.scan.noting(Note(note, "chosen"))
    return _without(field, patches.scan, "That was part of refining.")


def may_be_mr(patches: Patches) -> bool:
    """Not a picture, a CT, a PET, or too small to tell."""
    tissue = _Tissue(patches)
    is_volume = min(patches.scan.values.shape) > 1 and patches.scan.voxels >= _MOST_PATCHES
    return is_volume and not (tissue.is_like_ct or tissue.has_hot_spots)


def _without(field: BiasField, scan: Scan, remark: str) -> Scan:
    low, high = field.range
    note = Note(f"Non-uniformity from {low - 1:+.0%} to {high - 1:+.0%} was removed. {remark}")
    return replace(scan, channels=(field.removed_from(scan.values),), uncorrected=scan.values).noting(note)


def estimate_bias(patches: Patches, only_if_shown: bool = False) -> BiasField | None:
    """The field on the patches' scan; None where that is too small, or has negative values as CT does.

    With `only_if_shown`, also None for a picture, and for a field that is slight or does not hold on unseen tissue.
    """
    scan = patches.scan
    if only_if_shown and min(scan.values.shape if scan.whole is None else scan.whole.values.shape) == 1:
        return None
    tissue = _Tissue(patches)
    whole = tissue if scan.whole is None else _Tissue(Patches(scan.whole))
    if whole.is_like_ct:
        return None
    is_wide = tissue.voxels * np.prod(scan.spacing) >= _WIDE_MM3 or tissue.voxels >= _WIDE_SHARE * whole.voxels
    if tissue.is_crop or not is_wide:
        tissue = whole
    sample = tissue.flat_sample()
    if sample is None:
        return None

    gains = sample.gains_on_unseen()
    degree = int(np.argmax(gains - _GAIN_PER_DEGREE * np.arange(_DEGREE)))
    if only_if_shown and gains[degree] < _SHOWN:
        return None
    weights = sample.weights(degree)
    field = weights @ sample.basis
    if only_if_shown and field.std() < _NEGLIGIBLE:
        return None
    has_mass = tissue.has_hot_spots or sample.has_mass_under(field)
    may_be_anatomy = gains[degree] < (_SHOWN_IN_CROP if tissue.is_crop else _SHOWN_DESPITE_MASS * has_mass)
    if (near := sample.near_masses(field, tissue.patches.scan.spacing)).any():
        weights = sample.weights_bridging(near, degree)
        field = weights @ sample.basis

    coefficients = np.zeros((_DEGREE + 1,) * 3)
    coefficients[tuple(sample.terms.T)] = weights
    coefficients[0, 0, 0] = -weights @ sample.centre
    source = tissue.patches.scan
    polynomials = tuple(
        _polynomials(np.arange(length) + (own.start or 0) - (fitted.start or 0), side)
        for length, own, fitted, side in zip(
            scan.values.shape, scan.crop, source.crop, source.values.shape, strict=True
        )
    )
    # Rounded, so that the last bits of the linear algebra, which vary with the thread count, cannot reach the labels.
    low, high = np.array([field.min(), field.max()]).round(6)
    return BiasField(coefficients.round(6), polynomials, (float(low), float(high)), bool(may_be_anatomy))


class _Tissue:
    """The patches of a scan that are bright enough to show a field, and what they say of the kind of scan."""

    def __init__(self, patches: Patches) -> None:
        self.patches = patches
        means = self._means = patches.values.mean(axis=0, dtype=float) - patches.scaled(np.zeros(1))
        bright = np.quantile(means, 0.95)
        self._is_tissue = means > max(0.2 * bright, 0)
        self.voxels = patches.scan.voxels * self._is_tissue.mean()
        self.is_crop = self.voxels > _CROP_FILL * patches.scan.values.size
        levels = means[self._is_tissue]
        has_negatives = not len(levels) or np.mean(means < -0.2 * np.quantile(np.abs(means), 0.8)) > 0.01
        self.is_like_ct = has_negatives or patches.scan.water is not None
        self.has_hot_spots = len(levels) > 0 and np.quantile(means, 0.999) > _HOT * np.quantile(levels, 0.25)

    def flat_sample(self) -> "_Sample | None":
        """The flatter half: a patch across an edge is no tissue's intensity."""
        patches, shape = self.patches, self.patches.scan.values.shape
        usable = np.flatnonzero(patches.whole & self._is_tissue)
        if len(usable) < _FEWEST_PATCHES:
            return None
        flat = usable[np.lexsort((self._means[usable], patches.unevenness[usable]))[: len(usable) // 2]]
        flat = flat[:: -(-len(flat) // _MOST_PATCHES)]
        positions = patches.positions[:, flat]
        powers = product(*(range(min(_DEGREE + 1, side // 4 + 1)) for side in shape))
        terms = np.array(sorted((term for term in powers if 0 < sum(term) <= _DEGREE), key=sum), int).reshape(-1, 3)
        basis = np.ones((len(terms), len(flat)))
        for axis, side in enumerate(shape):
            basis *= _polynomials(positions[axis], side)[terms[:, axis]]
        centre = basis.mean(axis=1)
        basis -= centre[:, np.newaxis]
        square = (_SQUARES * (2 * positions + 1) // (2 * np.array(shape)[:, np.newaxis])).sum(axis=0)
        return _Sample(np.log(self._means[flat]), basis, centre, terms, square % 2 == 0, positions)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Log intensities, the flattest first, and the value of each of the polynomial's `terms` at their places,
    less its mean, the `centre`.
    """

    logs: np.ndarray
    basis: np.ndarray
    centre: np.ndarray
    terms: np.ndarray
    is_white: np.ndarray
    positions: np.ndarray

    def _part(self, kept: np.ndarray) -> "_Sample":
        basis = self.basis[:, kept]
        centre = basis.mean(axis=1)
        basis -= centre[:, np.newaxis]
        logs, is_white, positions = self.logs[kept], self.is_white[kept], self.positions[:, kept]
        return _Sample(logs, basis, self.centre + centre, self.terms, is_white, positions)

    def gains_on_unseen(self) -> np.ndarray:
        """For each degree from 1, the entropy that the sample loses to fields that were fitted elsewhere."""
        fields = np.zeros((_DEGREE, len(self.logs)))
        for seen in (self.is_white, ~self.is_white):
            if np.count_nonzero(seen) >= _FEWEST_PATCHES // 8:
                weights = np.array(list(self._part(seen).weights_by_degree()))
                fields[:, ~seen] = (weights @ self.basis)[:, ~seen]
        return _entropy(self.logs) - np.array([_entropy(self.logs - field) for field in fields])

    def has_mass_under(self, field: np.ndarray) -> bool:
        """Whether what stays far brighter than the rest lies where the field is high, and so may have raised it."""
        bright = self._is_bright(field)
        return bool(bright.mean() > _MASS_SHARE and field[bright].mean() > field.std())

    def near_masses(self, field: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
        """Thick bright masses and what lies round them. A tumour fades out slowly, as a field does."""
        bright, none = self._is_bright(field), np.zeros(len(field), bool)
        if bright.mean() <= _MASS_SHARE:
            return none
        places = self.positions.T * spacing
        inside, others = places[bright], places[~bright]
        tree = KDTree(inside)
        # By the mass, the nearest normal tissue is further than several more bright patches.
        thick = KDTree(others).query(inside)[0] > np.maximum(tree.query(inside, [6])[0][:, 0], _MASS_RADIUS)
        if np.count_nonzero(thick) <= _MASS_SHARE / 2 * len(places):
            return none
        near = np.isfinite(KDTree(inside[thick]).query(places, distance_upper_bound=_MASS_RADIUS + _MASS_EDGE)[0])
        return near if near.mean() < 0.4 else none

    def weights_bridging(self, hole: np.ndarray, index: int) -> np.ndarray:
        """Fitted to the rest. Across the hole the field is about quadratic, as higher degrees would fill it at will."""
        by_degree = list(islice(self._part(~hole).weights_by_degree(), index + 1))
        within = self.basis[:, hole]
        inside = within @ within.T
        outside = self.basis @ self.basis.T - inside
        pull = _BRIDGING * inside @ (by_degree[min(index, 1)] - by_degree[-1])
        return by_degree[-1] + np.linalg.solve(_BRIDGING * inside + outside + np.eye(len(within)), pull)

    def _is_bright(self, field: np.ndarray) -> np.ndarray:
        logs = self.logs - field
        return logs > np.quantile(logs, 0.75) + _MASS_ABOVE

    def weights(self, index: int) -> np.ndarray:
        return next(islice(self.weights_by_degree(), index, None))

    def weights_by_degree(self) -> Iterator[np.ndarray]:
        """Minimises the entropy of `logs - weights @ basis` by Newton's method, taking in one degree after another."""
        basis = self.basis
        grams = np.array([grade @ grade.T for grade in np.array_split(basis, _GRADES, axis=1)])
        degrees = self.terms.sum(axis=1)
        ridge = _STIFFNESS * len(self.logs) * degrees**2
        weights = np.zeros(len(basis))
        for degree in range(1, _DEGREE + 1):
            free = slice(np.count_nonzero(degrees <= degree))
            for _ in range(_STEPS):
                grades = np.array_split(self.logs - weights[free] @ basis[free], _GRADES)
                scores, curvatures = zip(*map(_score, grades), strict=True)
                hessian = np.tensordot(curvatures, grams[:, free, free], 1) + np.diag(ridge[free])
                step = np.linalg.solve(hessian, basis[free] @ np.concatenate(scores) - (ridge * weights)[free])
                weights[free] += step
                if step @ grams[:, free, free].sum(axis=0) @ step < 2e-7 * len(self.logs):
                    break
            yield weights.copy()


def _polynomials(position: np.ndarray, side: int) -> np.ndarray:
    return legvander(np.clip((2 * position + 1) / side - 1, -1, 1), _DEGREE).T


_DISTANCE = np.arange(-32, 33) / 8
_KERNEL = np.exp(-(_DISTANCE**2) / 2)


def _densities(logs: np.ndarray, *factors: np.ndarray | float) -> list[np.ndarray]:
    """At each value, the sum over all values of a Gaussian kernel times each factor."""
    cells = ((logs - logs.min()) * (8 / _KERNEL_WIDTH)).astype(np.intp)
    counts = np.bincount(cells)
    return [np.convolve(counts, _KERNEL * factor)[32:][cells] for factor in factors]


def _entropy(logs: np.ndarray) -> float:
    """Within the grades of flatness, in nats, but for a constant."""
    return -float(np.mean([np.log(_densities(grade, 1)[0]).mean() for grade in np.array_split(logs, _GRADES)]))


def _score(logs: np.ndarray) -> tuple[np.ndarray, float]:
    """The slope of minus the log density at each value, and its mean curvature."""
    density, slope, bend = _densities(logs, 1, _DISTANCE / _KERNEL_WIDTH, (_DISTANCE**2 - 1) / _KERNEL_WIDTH**2)
    score = slope / density
    # Where peaks are narrower than the kernel, the score's variance alone would overshoot, onto another tissue's peak.
    return score, float(np.mean(score**2) + max(-np.mean(bend / density), 0))
