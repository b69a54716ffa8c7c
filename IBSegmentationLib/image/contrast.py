"""Which intensity is which tissue in an MR brain, told from anatomy: white matter is deep and calm, cortex is not."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..arrays.shapes import closed, distance_to, filled, grown, grown_within
from ..errors import InputError
from ..notes import Note
from .cells import Cells, local_mean

FLUID, GREY_MATTER, WHITE_MATTER = 1, 2, 3
# The tissues by rising intensity. Proton density is like T2, and diffusion like FLAIR.
_ORDERS = {"T1": (1, 2, 3), "T2": (3, 2, 1), "FLAIR": (1, 3, 2)}
# In any brain, white matter is within these shares of grey and white together.
_WHITE_SHARES = (0.25, 0.54)
# The `_sharpness` of MR is 0.5 to 0.8, and that of a PET with a resolution of 6 to 10 mm is 0.35 to 0.2.
_LEAST_SHARPNESS = 0.38


class BrainContrast:
    """Of the voxels of `brain`. Brightness is relative to that of grey and white matter nearby; depths are in mm."""

    def __init__(self, values: np.ndarray, brain: np.ndarray, spacing: Sequence[float]) -> None:
        self._values, self._brain, self._spacing = values, brain, spacing
        cells = self._cells = Cells(values.shape, spacing, 2, cubic=min(values.shape) > 1)
        means = cells.means(values, ~brain)
        inside = np.isfinite(means)
        depth = _depth_in(inside, cells.spacing)
        if not np.any(depth > 14):
            raise InputError(
                "The mask is too thin to tell the tissues of a brain in it. Give all of the brain, or none."
            )
        self._floor = min(float(np.quantile(means[inside], 0.005)), 0)
        means = np.where(inside, means - self._floor, 0)
        self._usual = float(np.median(means[depth > 4]))
        if np.ptp(means[depth > 4]) == 0 or self._usual <= 0:
            raise InputError("The image is constant in most of the brain, so it shows no tissues.")
        # What is far brighter than usual is fluid, unless that is dark: an MP2RAGE's white matter is twice its grey.
        darkest, upper = np.quantile(means[depth > 10], (0.01, 0.75))
        top = max(1.6 * self._usual, 1.25 * upper * (darkest < 0.35 * self._usual))
        level = local_mean(means, (depth > 3) & (means > 0.54 * self._usual) & (means < top), cells.spacing, 25)
        relative = np.divide(means, level, out=means)
        solid = (relative > 0.6) & (relative < 1.5) & (depth > 3)
        self._measure(relative, solid, depth)
        self._odd, self._bounds = self._odd_in(relative, depth), self._bounds_in(relative[solid])
        # These are held all through the fit of the classes.
        self._level, self._depth = (level / np.float32(self._usual)).astype(np.float16), depth.astype(np.float16)

    def _measure(self, relative: np.ndarray, solid: np.ndarray, depth: np.ndarray) -> None:
        axes = [axis for axis in range(3) if relative.shape[axis] > 1]
        rough = ndimage.uniform_filter(sum(np.abs(np.gradient(relative, axis=axis)) for axis in axes), 3)
        deep, rim, inner = solid & (depth > 14), solid & (depth < 9), solid & (depth > 6)
        if not deep.any() or not rim.any():
            raise InputError("The image shows no grey and white matter in the brain. Check that it is an MR scan.")
        self._white = float(np.median(relative[deep & (rough <= np.quantile(rough[deep], 0.3))]))
        self._cortex = float(np.median(relative[rim]))
        ranks = np.quantile(relative[inner], (0.15, 0.4, 0.6, 0.85))
        darker, brighter = (
            np.median(rough[inner & (relative >= low) & (relative <= high)]) + 1e-6 for low, high in ranks.reshape(2, 2)
        )
        if _sharpness(relative, depth > 0, axes) < _LEAST_SHARPNESS:
            raise InputError(
                "The image looks like a PET or a SPECT scan, and grey and white matter are told apart in MR only. "
                "Give an MR scan of the head, or find classes."
            )
        self._darkest, middle, self._brightest = np.quantile(relative[depth > 8], (0.01, 0.5, 0.99))
        low, usual, high = np.quantile(relative[(depth > 5) & (depth < 14)], (0.1, 0.5, 0.9))
        # Only in T1 is the deep tissue the bright one, and the bright tissue the calm one.
        evidence = 3 * (self._white - 1.03) + np.log(darker / brighter)
        # Ventricles and sulci are the tail on one side.
        has_dark_fluid = middle - self._darkest > 0.4 and usual - low > 0.9 * (high - usual)
        self.kind = "T1" if evidence > 0 else "FLAIR" if has_dark_fluid else "T2"
        self.tissue_of_class = _ORDERS[self.kind]
        self.notes = [Note(f"The contrast was taken to be like {self.kind}.", "chosen")]
        if self.kind == "FLAIR":
            self.notes.append(
                Note("FLAIR shows little difference between grey and white matter. T1 shows more.", "doubt")
            )
        if abs(evidence) < 0.1:
            self.notes.append(Note("It is unclear which tissue is white matter. Check the names.", "doubt"))
        if max(self._spacing) > 2.9:
            self.notes.append(Note("The slices are thicker than the cortex, so the volumes are rough.", "doubt"))

    def usual(self) -> np.ndarray:
        """The voxels that are like some tissue. What is beyond all three would take a class."""
        return self._brain & ~self._cells.smoothly(self._odd)

    def _odd_in(self, relative: np.ndarray, depth: np.ndarray) -> np.ndarray:
        if self.kind != "T2":
            return relative > 1.3 * max(self._white, self._cortex)
        # Proton density has little contrast, and its fluid is not much brighter than tissue.
        return (depth > 0) & (relative < self._white - (0.18 if self._brightest < 1.5 else 0.25))

    @property
    def bounds(self) -> list[float]:
        """The intensities that `labels` parts the tissues at, where the brain is of its usual brightness."""
        return sorted(self._floor + self._usual * bound for bound in self._bounds)

    def labels(self) -> np.ndarray:
        """Cut midway between the brightness of the tissues where anatomy says that they are."""
        fluid, white = self._bounds
        relative = self._cells.interpolated(self._level.astype(np.float32) * np.float32(self._usual))
        np.divide(self._values - np.float32(self._floor), relative, out=relative)
        relative[~self._brain] = self._cortex
        ndimage.gaussian_filter(relative, [0.8 / size for size in self._spacing], output=relative, truncate=2.5)
        labels = GREY_MATTER + (relative > white if self.kind == "T1" else relative < white).view(np.uint8)
        labels[relative > fluid if self.kind == "T2" else relative < fluid] = FLUID
        return labels * self._brain

    def tidy(self, labels: np.ndarray) -> None:
        """Mends what intensity gets wrong near the surface."""
        cells, spacing, depth = self._cells, self._cells.spacing, self._depth
        odd, white = self._odd, cells.means(labels == WHITE_MATTER)
        if self.kind == "T1":
            # Fat beside the cortex is as bright as white matter, but is not joined to it. A bright brain stem is.
            real = grown_within((white > 0.2) & (depth > 8) & ~odd, white > 0.2, spacing, 20)
            labels[(labels == WHITE_MATTER) & cells.nearest(~grown(real, spacing, 2.5) & (depth < 3))] = 0
            odd = odd & ~real
        # At the surface, what is like no tissue is bone, fat or a vessel.
        labels[cells.smoothly(grown_within(odd & (depth < 4), odd, spacing, 4))] = 0
        # Dura and marrow look like tissue, but fluid parts them from the brain.
        solid = cells.means(labels > FLUID) > 0.75
        joined = grown(grown_within(solid & (depth > 8), solid, spacing, 6), spacing, 2.9)
        labels[(labels != FLUID) & ~cells.smoothly(joined | (depth > 8))] = 0
        if self.kind != "T1":
            # Cortex looks like white matter where it is blurred with something dark: bone, or fluid in FLAIR.
            clear = (white > 0.5) & (depth >= 3)
            if self.kind == "FLAIR":
                clear &= ~grown((cells.means(labels == FLUID) > 0.3) & (depth < 14), spacing, 2.5)
            real = grown(grown_within(clear & (depth > 10), clear, spacing, 14), spacing, 2.5) | (depth > 14)
            labels[(labels == WHITE_MATTER) & ~cells.nearest(real)] = GREY_MATTER

    def _bounds_in(self, solid: np.ndarray) -> tuple[float, float]:
        """Of fluid, and of white matter, from the brightness of the cells of tissue."""
        shares = np.array([0.3, 0.5])
        limits = np.quantile(solid, np.sort(1 - shares) if self.kind == "T1" else shares)
        white = float(np.clip((self._white + self._cortex) / 2, *limits))
        if self.kind == "T2":
            grey = max(self._cortex, white) + 0.1
            return max(grey + 0.25 * (self._brightest - grey), white + 0.05), white
        darker = min(self._cortex, self._white, white)
        return min(0.6 * darker + 0.4 * self._darkest, white - 0.05), white


def _sharpness(relative: np.ndarray, inside: np.ndarray, axes: list[int]) -> float:
    """How much of the brain's variation over 12 mm shows over 4 mm already. Thick slices lower it along one axis."""
    shares = []
    for axis in axes:
        values, counts = np.moveaxis(relative, axis, 0), np.moveaxis(inside, axis, 0)
        where = np.nonzero(counts[12:] & counts[6:-6] & counts[:-12])
        if len(where[0]):
            at = [values[where[0][::5] + 6 + step, where[1][::5], where[2][::5]] for step in (0, -2, 2, -6, 6)]
            near, far = (np.abs(at[first] + at[first + 1] - 2 * at[0]).mean() for first in (1, 3))
            shares.append(near / (far + 1e-9))
    return float(np.median(shares)) if shares else 1.0


def _depth_in(brain: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """Up to 16 mm, from the outer surface: not from that of ventricles which a mask has left out."""
    margins = [int(side > 1) for side in brain.shape]
    outside = ~np.pad(filled(closed(brain, spacing, 6)), np.transpose([margins, margins]))
    inner = tuple(slice(margin, margin + side) for margin, side in zip(margins, brain.shape, strict=True))
    return distance_to(outside, spacing, 16)[inner] * brain


def is_plausible(sizes: np.ndarray) -> bool:
    """Whether these could be the voxels of fluid, grey and white matter. If not, two tissues have shared a class."""
    fluid, grey, white = sizes
    return bool(_WHITE_SHARES[0] < white / (grey + white) < _WHITE_SHARES[1] and fluid < 0.35 * sizes.sum())
