"""Outlining one structure by clicks and strokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.masks import mask_on, selected
from ..image.padding import surrounding_value
from ..image.scan import checked_array
from ..outlines.canvas import Canvas, Mark
from ..outlines.correcting import correct
from ..outlines.extents import Extent, between, ends, joined, occupied, shifted
from ..settings import MAX_CHANNELS
from ..volumes import Volume


@dataclass(frozen=True, eq=False)
class _OutlineStep:
    """What undoes a step: the voxels that it flipped in `box`, eight to a byte, and the marks before it."""

    box: Extent | None
    flipped: np.ndarray
    marks: tuple[Mark, ...]


class Outliner:
    """The outline of one structure, which each click or stroke corrects near itself.

    Parameters
    ----------
    image : array
        2-D or 3-D. It is read at each click and never copied or changed.
    spacing : sequence of float, optional
        The voxel's size in mm along each axis of the array.
    mask : array, "brain" or "body", optional
        Only its non-zero voxels are looked at, added or removed.
    channel_axis : int, optional
        The axis that holds aligned channels. With 0, `image` may be a list of arrays, which is not stacked.
    outline : array, optional
        A segmentation to go on from.

    Attributes
    ----------
    changed : tuple of slice, or None
        The smallest box round the voxels that the last step changed; None if it changed none.

    Examples
    --------
    >>> image = np.zeros((40, 50))
    >>> image[10:20, 15:30] = 100
    >>> outliner = Outliner(image)
    >>> int(outliner.add((15, 22)).sum()), outliner.changed
    (150, (slice(10, 20, None), slice(15, 30, None)))
    """

    def __init__(
        self,
        image: Any,
        spacing: Sequence[float] | None = None,
        mask: Any = None,
        channel_axis: int | None = None,
        outline: Any = None,
    ) -> None:
        channels = _channels(image, channel_axis)
        self.shape: tuple[int, ...] = channels[0].shape
        self.changed: Extent | None = None
        sizes = np.ones(len(self.shape)) if spacing is None else np.asarray(spacing)
        is_numbers = sizes.dtype.kind in "iuf" and sizes.shape == (len(self.shape),)
        if not is_numbers or not np.all(np.isfinite(sizes) & (sizes > 0)):
            raise InputError(f"spacing must be {len(self.shape)} positive numbers, one for each axis, not {spacing!r}.")
        volumes = tuple(_in_3d(channel) for channel in channels)
        self._canvas = Canvas(
            volumes, np.append(sizes.max(), sizes)[-3:].astype(float), np.zeros(volumes[0].shape, bool)
        )
        padding = tuple(surrounding_value(volume) for volume in volumes)
        self._canvas.padding = None if None in padding else padding
        self._steps: list[_OutlineStep] = []
        self.set_mask(mask)
        if outline is not None:
            self.set_outline(outline)
            self._steps, self.changed = [], None

    @property
    def outline(self) -> np.ndarray:
        """A new boolean array. Only the outline's own box is written, so it costs little on a large scan."""
        canvas = self._canvas
        voxels = np.zeros(canvas.shape, bool)
        if canvas.bounds is not None:
            voxels[canvas.bounds] = canvas.outline[canvas.bounds]
        return voxels.reshape(self.shape)

    def add(self, points: Any) -> np.ndarray:
        """Mark one index, or a list of them for a stroke, as inside. Returns the outline, which loses no voxel."""
        return self._mark(points, inside=True)

    def remove(self, points: Any) -> np.ndarray:
        """Mark one index, or a list of them for a stroke, as outside. Returns the outline, which gains no voxel."""
        return self._mark(points, inside=False)

    def undo(self) -> np.ndarray:
        """Take back the last `add`, `remove` or `set_outline`, if there is one. Returns the outline."""
        self.changed = None
        if self._steps:
            step = self._steps.pop()
            self._canvas.marks = step.marks
            if step.box is not None:
                part = self._canvas.outline[step.box]
                part ^= np.unpackbits(step.flipped, count=part.size).view(bool).reshape(part.shape)
                self.changed = step.box[-len(self.shape) :]
        return self.outline

    def set_outline(self, voxels: Any, corner: Sequence[int] | None = None) -> None:
        """Go on from the non-zero `voxels`, and forget the marks that they contradict.

        With `corner`, `voxels` is only a box of the image, whose first voxel has that index. The outline is empty
        outside it, and what of it lies beyond the image is ignored. Handing over the present outline is no step.
        """
        canvas = self._canvas
        if corner is None:
            given, low = self._on_grid(voxels, "the outline"), np.zeros(3, int)
        else:
            given, low = np.asarray(voxels), self._indices(corner, "corner")[0]
            if given.ndim != len(self.shape):
                raise InputError(f"The image has {len(self.shape)} axes, but the outline has shape {given.shape}.")
            given = _in_3d(given)[between(np.maximum(-low, 0), np.maximum(canvas.shape - low, 0))]
            low = np.maximum(low, 0)
        given = given if given.dtype == bool else selected(given)
        filled = occupied(given)
        box = canvas.bounds if filled is None else joined(canvas.bounds, shifted(filled, low))
        self.changed = None
        if box is None:
            return
        flipped = canvas.outline[box].copy()
        if filled is not None:
            flipped[shifted(filled, low - ends(box)[0])] ^= given[filled]
        if flipped.any():
            self._flip(box, flipped)

    def set_mask(self, mask: Any) -> None:
        """From now on look at and change only the non-zero voxels of `mask`, or all if it is None."""
        if isinstance(mask, str):
            first = Volume(self._canvas.channels[0], np.diag([*self._canvas.spacing[::-1], 1]))
            self._canvas.mask = mask_on(first, mask, "the image")[0]
            return
        voxels = None if mask is None else self._on_grid(mask, "the mask")
        self._canvas.mask = selected(voxels) if voxels is not None and voxels.dtype.kind == "f" else voxels

    def _mark(self, points: Any, inside: bool) -> np.ndarray:
        canvas = self._canvas
        mark = Mark(self._usable(points), inside)
        box, flipped, radius = correct(canvas, mark)
        self._flip(box, flipped)
        canvas.marks += (replace(mark, radius=radius),)
        return self.outline

    def _flip(self, box: Extent, flipped: np.ndarray) -> None:
        canvas, tight = self._canvas, occupied(flipped)
        if tight is None:
            self._steps.append(_OutlineStep(None, np.empty(0), canvas.marks))
            self.changed = None
            return
        box, flipped = shifted(tight, ends(box)[0]), flipped[tight]
        self._steps.append(_OutlineStep(box, np.packbits(flipped), canvas.marks))
        canvas.outline[box] ^= flipped
        canvas.bounds = joined(canvas.bounds, box)
        obeyed = (replace(m, points=m.points[canvas.outline[tuple(m.points.T)] == m.inside]) for m in canvas.marks)
        canvas.marks = tuple(mark for mark in obeyed if len(mark.points))
        self.changed = box[-len(self.shape) :]

    def _usable(self, points: Any) -> np.ndarray:
        """The points at which there is something to outline. A stroke may run off the image or the mask."""
        indices = np.unique(self._indices(points, "A mark"), axis=0)
        inside = indices[np.all((indices >= 0) & (indices < self._canvas.shape), axis=1)]
        if not len(inside):
            first = tuple(indices[0, -len(self.shape) :].tolist())
            raise InputError(f"The mark at {first} is outside the image, whose shape is {self.shape}.")
        counted = inside[replace(self._canvas, padding=None).counts(tuple(inside.T))]
        if not len(counted):
            mask = self._canvas.mask
            if mask is not None and not mask[tuple(inside.T)].any():
                raise InputError("The mark is outside the mask, where nothing may change.")
            raise InputError("The image has no data at the mark: it is NaN or infinite there.")
        return counted

    def _indices(self, points: Any, name: str) -> np.ndarray:
        """(n, 3) whole numbers, from one index or several."""
        axes = len(self.shape)
        try:
            array = np.atleast_2d(np.asarray(points, float))
        except (TypeError, ValueError):
            array = np.empty(0)
        if array.ndim != 2 or array.shape[1] != axes or not array.size or not np.all(np.abs(array) < 2**31):
            raise InputError(f"{name} must be an index of {axes} numbers, or a list of them, not {points!r}.")
        return np.pad(np.rint(array).astype(np.intp), ((0, 0), (3 - axes, 0)))

    def _on_grid(self, array: Any, name: str) -> np.ndarray:
        voxels = checked_array(array, name)
        if voxels.shape != self.shape:
            raise InputError(f"The image has shape {self.shape}, but {name} has shape {voxels.shape}.")
        return _in_3d(voxels)


def _channels(image: Any, channel_axis: int | None) -> list[np.ndarray]:
    if channel_axis is None:
        return [checked_array(image, "the image")]
    if not (isinstance(image, list | tuple) and channel_axis == 0):
        array = np.asanyarray(image)
        if not isinstance(channel_axis, Integral) or not -array.ndim <= channel_axis < array.ndim:
            raise InputError(f"channel_axis is {channel_axis!r}, but the image has {array.ndim} axes.")
        image = np.moveaxis(array, channel_axis, 0)
    if not 1 <= len(image) <= MAX_CHANNELS:
        raise InputError(f"The image has {len(image)} channels; from 1 to {MAX_CHANNELS} are possible.")
    channels = [checked_array(channel, "the image") for channel in image]
    if len({channel.shape for channel in channels}) > 1:
        raise InputError(f"The channels must have one shape, not {[channel.shape for channel in channels]}.")
    return channels


def _in_3d(array: np.ndarray) -> np.ndarray:
    return array if array.ndim == 3 else array[np.newaxis]
