"""Cuts a volume along its own slices, and turns each cut the way a radiologist expects it."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from PIL import Image

from ...volumes import Volume


@dataclass(frozen=True)
class View:
    """`right` and `down` are the screen's directions in RAS. `sides` names its left, top, right and bottom."""

    name: str
    right: tuple[int, int, int]
    down: tuple[int, int, int]
    sides: str


_VIEWS = (
    View("Axial", (-1, 0, 0), (0, -1, 0), "RALP"),
    View("Coronal", (-1, 0, 0), (0, 0, -1), "RSLI"),
    View("Sagittal", (0, -1, 0), (0, 0, -1), "ASPI"),
)
_MARGIN = 1.12


@dataclass(frozen=True, eq=False)
class Plane:
    """One slice. `to_screen` takes (column, row) steps to millimetres right and down.

    `centre` (column, row) and `span_mm` frame the segmented part.
    """

    view: View
    voxels: np.ndarray
    labels: np.ndarray
    to_screen: np.ndarray
    centre: np.ndarray
    span_mm: float

    def drawn(self, values: np.ndarray, side: int, span_mm: float, resampling: Image.Resampling) -> np.ndarray:
        """An array of the slice's shape as a square picture `side` pixels and `span_mm` millimetres wide."""
        to_slice = np.linalg.inv(self.to_screen) * span_mm / side
        corner = self.centre - to_slice @ (side / 2, side / 2)
        coefficients = np.column_stack([to_slice, corner]).ravel().tolist()
        return np.asarray(
            Image.fromarray(values).transform((side, side), Image.Transform.AFFINE, coefficients, resampling)
        )


def planes_through(volume: Volume, labels: np.ndarray, focus: np.ndarray | None) -> list[Plane]:
    """The three slices that halve the focus or else the segmented part, or the only slice of a 2-D image."""
    steps = volume.ijk_to_ras[:3, 2::-1].T  # One row for each of the array's axes.
    included = labels > 0 if focus is None else focus
    profiles = [included.sum(axis=others, dtype=np.int32) for others in ((1, 2), (0, 2), (0, 1))]
    bounds = np.array([np.flatnonzero(profile)[[0, -1]] + (0, 1) for profile in profiles])
    if focus is not None:
        bounds = np.array([(0, side) for side in labels.shape])
    planes = []
    for view, axis in zip(_VIEWS, _axes_across_views(steps), strict=True):
        if 1 in labels.shape and axis != labels.shape.index(1):
            continue
        index = int(np.searchsorted(np.cumsum(profiles[axis]), profiles[axis].sum() / 2))
        column_and_row = [other for other in (2, 1, 0) if other != axis]
        to_screen = _screen_axes(view, steps[column_and_row]) @ steps[column_and_row].T
        box = bounds[column_and_row]
        span_mm = _MARGIN * float((np.abs(to_screen) @ (box[:, 1] - box[:, 0])).max())
        voxels, cut_labels = (np.moveaxis(array, axis, 0)[index] for array in (volume.voxels, labels))
        planes.append(Plane(view, voxels, cut_labels, to_screen, box.mean(axis=1), span_mm))
    return planes


def _axes_across_views(steps: np.ndarray) -> tuple[int, ...]:
    """For each view, the array axis that comes closest to pointing at the viewer."""
    normals = np.cross([view.right for view in _VIEWS], [view.down for view in _VIEWS])
    closeness = np.abs(normals @ steps.T) / np.linalg.norm(steps, axis=1)
    return max(permutations(range(3)), key=lambda axes: closeness[range(3), axes].sum())


def _screen_axes(view: View, steps: np.ndarray) -> np.ndarray:
    """The perpendicular unit vectors in the slice that are nearest to the view's right and down."""
    basis = np.linalg.qr(steps.T).Q
    left, _, right = np.linalg.svd(np.array([view.right, view.down]) @ basis)
    return left @ right @ basis.T
