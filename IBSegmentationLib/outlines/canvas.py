"""What a mark is judged against: the image, where it counts, the outline so far and the earlier marks."""

from dataclasses import dataclass

import numpy as np

from .extents import Extent


@dataclass(frozen=True, eq=False)
class Mark:
    """A click or a stroke. `points` is (n, 3), and `radius` the half-width in mm of what it was taken to mean."""

    points: np.ndarray
    inside: bool
    radius: float = 0.0


@dataclass(eq=False)
class Canvas:
    """All arrays are 3-D. Only `outline` is ever written, and it is false outside `bounds`."""

    channels: tuple[np.ndarray, ...]
    spacing: np.ndarray
    outline: np.ndarray
    mask: np.ndarray | None = None
    bounds: Extent | None = None
    marks: tuple[Mark, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.outline.shape

    def counts(self, where: tuple) -> np.ndarray:
        """Which of the voxels at an index are in the mask and have data."""
        counted = np.logical_and.reduce([np.isfinite(channel[where]) for channel in self.channels])
        return counted if self.mask is None else counted & (self.mask[where] != 0)
