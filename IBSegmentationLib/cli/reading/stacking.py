"""Orders DICOM slices into volumes, and refuses those that lie on no regular grid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError

_SAME_POSITION_MM = 1e-3
# Headers round their numbers. This share of a voxel is allowed for that.
_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class Slice:
    """One frame of a file. `position` is its first pixel, and `steps` lead to the next column and row, in LPS."""

    path: Path
    frame: int
    uid: str
    number: int
    size: tuple[int, int]
    position: np.ndarray
    steps: np.ndarray
    thickness: float

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(*self.steps)
        return normal / np.linalg.norm(normal)


def volumes_of(slices: list[Slice], origin: Path) -> list[list[Slice]]:
    """Slices in the order of their positions: one list for each time point or echo, by instance number."""
    first = slices[0]
    allowed_drift = _TOLERANCE * np.linalg.norm(first.steps, axis=1).min() / max(first.size)
    for piece in slices:
        if piece.size != first.size or np.abs(piece.steps - first.steps).max() > allowed_drift:
            raise InputError(
                f"The slices in {origin} differ in size or direction ({first.path.name} and {piece.path.name}). "
                "Move those that do not belong, such as a localiser, to another folder."
            )
    # A file that was copied twice counts once.
    slices = list({(piece.uid, piece.number, piece.frame, *piece.position): piece for piece in slices}.values())
    heights = np.array([piece.position for piece in slices]) @ first.normal
    order = np.argsort(heights)
    places = np.split(order, np.flatnonzero(np.diff(heights[order]) > _SAME_POSITION_MM) + 1)
    if len({len(place) for place in places}) > 1:
        raise InputError(
            f"Some slice positions in {origin} occur more often than others. Keep one complete acquisition there."
        )
    repeats = [sorted((slices[i] for i in place), key=lambda piece: (piece.number, piece.frame)) for place in places]
    return [list(volume) for volume in zip(*repeats, strict=True)]


def stack_geometry(slices: list[Slice], origin: Path) -> np.ndarray:
    """The matrix from (i, j, k, 1) to LPS. A gantry tilt makes it sheared."""
    first = slices[0]
    offsets = np.array([piece.position for piece in slices]) - first.position
    step = offsets[-1] / (len(slices) - 1) if len(slices) > 1 else first.normal * first.thickness

    def fits(step: np.ndarray) -> bool:
        in_voxels = np.linalg.solve(np.column_stack([*first.steps, step]), offsets.T).T
        return bool(np.abs(in_voxels - np.outer(range(len(slices)), (0, 0, 1))).max() <= _TOLERANCE)

    upright = first.normal * (step @ first.normal)
    for candidate in (upright, step):
        if fits(candidate):
            return np.vstack([np.column_stack([*first.steps, candidate, first.position]), (0, 0, 0, 1)])
    gaps = np.diff(offsets @ first.normal)
    tilt = np.degrees(np.arctan2(np.linalg.norm(step - upright), np.linalg.norm(upright)))
    raise InputError(
        f"The slices in {origin} lie on no regular grid: the gaps are {gaps.min():.1f} to {gaps.max():.1f} mm"
        + (f", with a gantry tilt of {tilt:.1f} degrees" if tilt >= 0.05 else "")
        + ". If no file is missing, load the series in Slicer's DICOM module, harden its acquisition transform, "
        "and save it as NRRD."
    )
