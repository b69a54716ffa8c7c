"""What a mark is judged against: the image, where it counts, the outline so far and the earlier marks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .extents import Extent


@dataclass(frozen=True, eq=False)
class Mark:
    """A click or a stroke. `points` is (n, 3).

    In mm, `gap` is its distance from what was on its side before, and `radius` the half-width of what it means.
    """

    points: np.ndarray
    inside: bool
    gap: float = np.inf
    radius: float = 0.0


@dataclass(eq=False)
class Canvas:
    """All arrays are 3-D. Only `outline` is ever written, and it is false outside `bounds`.

    `padding` has each channel's value for no data. `zeros` are taken off what is read, to keep float32 exact.
    """

    channels: tuple[np.ndarray, ...]
    spacing: np.ndarray
    outline: np.ndarray
    mask: np.ndarray | None = None
    bounds: Extent | None = None
    marks: tuple[Mark, ...] = ()
    padding: tuple | None = None
    zeros: tuple = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.outline.shape

    @property
    def box(self) -> Extent:
        return tuple(slice(0, side) for side in self.shape)

    @property
    def axes(self) -> np.ndarray:
        """Which axes are longer than one voxel."""
        return np.array(self.shape) > 1

    @property
    def voxel(self) -> float:
        """The shortest distance between voxels."""
        return float(self.spacing[self.axes].min(initial=self.spacing.max()))

    @cached_property
    def voxels(self) -> int:
        """In the outline. It is counted once, since each mark is judged on its own copy of the canvas."""
        return 0 if self.bounds is None else int(np.count_nonzero(self.outline[self.bounds]))

    @property
    def thickness(self) -> float:
        """The largest radius that a mark inside has had, or without one about that of the outline."""
        radii = [mark.radius for mark in self.marks if mark.inside]
        if radii:
            return max(radii)
        return float(0.4 * (self.voxels * self.spacing[self.axes].prod()) ** (1 / max(self.axes.sum(), 1)))

    def counts(self, where: tuple) -> np.ndarray:
        """Which of the voxels at an index are in the mask and have data. Padding is no data."""
        return self._counted([channel[where] for channel in self.channels], where)

    def read(self, where: tuple) -> tuple[list[np.ndarray], np.ndarray]:
        """Each channel at an index, zero where it does not count, and where it does."""
        channels = [channel[where] for channel in self.channels]
        counted = self._counted(channels, where)
        values = [np.zeros(counted.shape, np.float32) for _ in channels]
        for own, channel, zero in zip(values, channels, self.zeros, strict=True):
            np.subtract(channel, np.float64(zero), out=own, where=counted, casting="same_kind")
        return values, counted

    def _counted(self, channels: list[np.ndarray], where: tuple) -> np.ndarray:
        counted = np.ones(channels[0].shape, bool) if self.mask is None else self.mask[where] != 0
        for channel in channels:
            if channel.dtype.kind == "f":
                counted &= np.isfinite(channel)
        if self.padding is not None:
            counted &= np.logical_or.reduce([a != b for a, b in zip(channels, self.padding, strict=True)])
        return counted
