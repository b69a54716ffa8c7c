"""A connected piece of a scan, kept in its own box so that work on it costs only as much as its size."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..image.scan import bounding_box

Box = tuple[slice, ...]
# A ball's thickness, over the root of its volume.
_BALL = 0.83


@dataclass(frozen=True, eq=False)
class Lump:
    box: Box
    voxels: np.ndarray

    @classmethod
    def of(cls, box: Box, voxels: np.ndarray) -> "Lump":
        """In the smallest box."""
        tight = bounding_box(voxels)
        return cls(_moved(tight, box, 1), voxels[tight])

    def on(self, box: Box) -> np.ndarray:
        """Its voxels in a box that holds its own."""
        voxels = np.zeros([part.stop - part.start for part in box], bool)
        voxels[within(self.box, box)] = self.voxels
        return voxels

    def holds(self, other: "Lump") -> bool:
        """Whether it has most of the other's voxels."""
        shared = overlap(self.box, other.box)
        if shared is None:
            return False
        both = self.voxels[within(shared, self.box)] & other.voxels[within(shared, other.box)]
        return bool(2 * np.count_nonzero(both) > np.count_nonzero(other.voxels))

    def shape(self, lengths: dict[int, float]) -> tuple[float, float]:
        """Its thickness, and its roundness, which is 1 for a ball. `lengths` are a voxel's, by axis.

        The thickness is the mean length of a line through it, along the axis where that is least.
        """
        count = np.count_nonzero(self.voxels)
        thickness = min(
            2 * count * length / np.count_nonzero(np.diff(self.voxels, axis=axis, prepend=False, append=False))
            for axis, length in lengths.items()
        )
        volume = count * np.prod(list(lengths.values()))
        return float(thickness), float(thickness / (_BALL * volume ** (1 / len(lengths))))

    def with_hollows(self, allowed: np.ndarray) -> "Lump":
        """With the allowed voxels that it rings in some slice, such as a tumour's centre that looked like fluid."""
        ringed = np.zeros_like(self.voxels)
        for axis in range(3):
            in_slice = ndimage.generate_binary_structure(3, 1)
            np.moveaxis(in_slice, axis, 0)[::2] = False
            gaps, count = ndimage.label(~self.voxels, in_slice)
            is_closed = np.ones(count + 1, bool)
            for other in {0, 1, 2} - {axis}:
                is_closed[gaps.take([0, -1], other)] = False
            ringed |= is_closed[gaps]
        return Lump(self.box, self.voxels | ringed & allowed)

    def filled(self) -> "Lump":
        """With all that it encloses."""
        flat = np.squeeze(self.voxels)
        if flat.ndim < 2:
            return self
        gaps = ndimage.label(np.pad(~flat, 1, constant_values=True))[0]
        return Lump(self.box, (gaps != gaps.flat[0])[(slice(1, -1),) * flat.ndim].reshape(self.voxels.shape))


def overlap(first: Box, second: Box) -> Box | None:
    shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True))
    return shared if all(part.start < part.stop for part in shared) else None


def within(box: Box, outer: Box) -> Box:
    """The box as an index into the voxels of the outer one."""
    return _moved(box, outer, -1)


def _moved(box: Box, origin: Box, sign: int) -> Box:
    return tuple(slice(a.start + sign * b.start, a.stop + sign * b.start) for a, b in zip(box, origin, strict=True))
