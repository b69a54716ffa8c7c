"""Using the control to take noise out of the image, as far as the image bears the control out.

Each bin of the control predicts an intensity of the image. A voxel moves towards that prediction by the share of their
difference that the image's noise explains. So a control that is misaligned, or says little, gets little weight, and
where a whole neighbourhood contradicts it, none.
"""

import numpy as np

from ..image.binning import Bins
from ..image.patches import Patches

# The weight of each face neighbour, against 1 for the voxel itself, when differences are averaged.
_NEIGHBOUR_SHARE = 1 / 6
# An averaged difference of this many standard deviations halves the control's weight.
_TOLERANCE = 3.5
_LEAD = 2
_OUTLYING = 3.0
_FEWEST_SAMPLES = 5


class Fusion:
    """`values` are the patches' intensities, and `noise_at` the noise in each patch."""

    def __init__(self, patches: Patches, values: np.ndarray, noise_at: np.ndarray, control: Bins) -> None:
        codes, count = self.codes, self.count = control.codes, control.count
        places = np.append(patches.centre, patches.faces)
        code, value = codes.take(patches.indices[places]).astype(np.intp), values[places]
        expected, variance = _robust_moments(code.ravel(), value.ravel(), count + 1)
        difference = np.where(code < count, value - expected[code], 0)
        averaged = difference[0] + _NEIGHBOUR_SHARE * difference[1:].sum(axis=0)
        offset, averaged_variance = _robust_moments(code[0], averaged, count + 1)
        averaged_variance += offset**2

        samples = np.bincount(code[0], minlength=count + 1)
        noise = np.bincount(code[0], noise_at**2, count + 1) / np.maximum(samples, 1)
        averaged_noise = noise * (1 + _NEIGHBOUR_SHARE**2 * len(patches.faces))
        # Averaging shrinks noise but not a misalignment, so the second ratio finds what the first is too kind to.
        share = np.minimum(noise / (variance + 1e-12), averaged_noise / (averaged_variance + 1e-12))
        share = np.minimum(share, 1)
        # Part of each scan's error is texture, which the neighbours do not average away: so the better scan leads.
        share = share**_LEAD / (share**_LEAD + (1 - share) ** _LEAD)
        weight = np.minimum(share, 0.95) * samples / (samples + _FEWEST_SAMPLES)
        weight[count] = 0
        self._expected, self._weight = expected.astype(np.float32), weight.astype(np.float32)
        self._strictness = (1 / (_TOLERANCE**2 * averaged_variance + 1e-6)).astype(np.float32)

        weights, code = self._weights(code[0], averaged), patches.of(codes)
        self.patch_values = values - weights * np.where(code < count, values - expected[code], 0)

    def fuse(self, values: np.ndarray, codes: np.ndarray, steps: list[tuple[int, float]]) -> np.ndarray:
        """Moves a tile's `values` in place, and returns the control's weight at each voxel."""
        code = codes.astype(np.intp)
        difference = values - self._expected.take(code, mode="clip")
        difference *= codes < self.count
        averaged = difference.copy()
        for step, weight in steps:
            weighted = difference * np.float32(_NEIGHBOUR_SHARE * weight)
            averaged[step:] += weighted[:-step]
            averaged[:-step] += weighted[step:]
        weights = self._weights(code, averaged)
        difference *= weights
        values -= difference
        return weights

    def _weights(self, code: np.ndarray, averaged: np.ndarray) -> np.ndarray:
        excess = np.square(averaged)
        excess *= self._strictness.take(code, mode="clip")
        np.minimum(excess, 1e3, out=excess)
        excess *= excess * excess
        excess += 1
        return self._weight.take(code, mode="clip") / excess


def _robust_moments(groups: np.ndarray, values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean and variance without its far values, such as a cavity's, where the control is dropped."""
    kept = np.ones(len(values))
    for _ in range(4):
        sizes = np.maximum(np.bincount(groups, kept, count), 1)
        mean = np.bincount(groups, values * kept, count) / sizes
        squares = np.square(values - mean[groups])
        variance = np.bincount(groups, squares * kept, count) / sizes
        kept = (squares <= (_OUTLYING**2 * variance)[groups]).astype(float)
    return mean, variance
