"""Where the frames of DICOM files lie, and the regular grid that they make."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ....errors import InputError
from .files import DicomFile

SAME_POSITION_MM = 1e-2
# Headers round their numbers. This share of a voxel is allowed for that.
TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class Slice:
    """One frame of a file. `position` is its first pixel, and `steps` lead to the next column and row, in LPS."""

    file: DicomFile
    frame: int
    size: tuple[int, int]
    position: np.ndarray
    steps: np.ndarray

    @cached_property
    def normal(self) -> np.ndarray:
        normal = np.cross(*self.steps)
        return normal / np.linalg.norm(normal)

    @property
    def depths(self) -> list[float]:
        """The distance to the next slice and the thickness, as far as the header gives them."""
        values = (self.value("PixelMeasuresSequence", key) for key in ("SpacingBetweenSlices", "SliceThickness"))
        return [abs(float(value)) for value in values if value]

    def value(self, group: str, keyword: str) -> Any:
        return self.file.value(self.frame, group, keyword)

    def is_parallel_to(self, other: "Slice") -> bool:
        """Whether the two have the same rows and columns, but for where they start."""
        drift = np.abs(self.steps - other.steps).max() * max(self.size)
        return self.size == other.size and drift <= TOLERANCE * np.linalg.norm(self.steps, axis=1).min()


def placed_slices(file: DicomFile) -> list[Slice]:
    """The file's frames, or none if it does not say where each one lies."""
    header = file.header
    if "PerFrameFunctionalGroupsSequence" not in header and (file.frame_count > 1 or "SliceVector" in header):
        return _slices_at_offsets(file)
    slices = []
    for frame in range(file.frame_count):
        position = file.value(frame, "PlanePositionSequence", "ImagePositionPatient")
        cosines = file.value(frame, "PlaneOrientationSequence", "ImageOrientationPatient")
        steps = _steps(cosines, file.value(frame, "PixelMeasuresSequence", "PixelSpacing"))
        if not position or steps is None:
            return []
        slices.append(Slice(file, frame, (header.Columns, header.Rows), np.array(position, float), steps))
    return slices


def _steps(cosines: Any, spacing: Any) -> np.ndarray | None:
    if not (cosines and spacing):
        return None
    # PixelSpacing gives the distance between rows first, and the cosines the direction along a row first.
    steps = np.array(cosines, float).reshape(2, 3) * np.array(spacing, float)[::-1, None]
    return steps if steps.any(axis=1).all() else None


def _slices_at_offsets(file: DicomFile) -> list[Slice]:
    """Those of a dose, or of a reconstruction in nuclear medicine, which place only their first frame."""
    header = file.header
    where = (header.get("DetectorInformationSequence") or [header])[0]
    position = where.get("ImagePositionPatient") or header.get("ImagePositionPatient")
    cosines = where.get("ImageOrientationPatient") or header.get("ImageOrientationPatient")
    steps = _steps(cosines, header.get("PixelSpacing"))
    if "GridFrameOffsetVector" in header:
        offsets = np.array(header.GridFrameOffsetVector, float).ravel()
        offsets -= offsets[0]
    elif header.get("Modality") == "NM" and header.get("SpacingBetweenSlices"):
        numbers = np.ravel(header.get("SliceVector") or range(1, file.frame_count + 1))
        offsets = (numbers - 1) * float(header.SpacingBetweenSlices)  # It is negative against the normal.
    else:
        return []
    if not position or steps is None or len(offsets) != file.frame_count:
        return []
    normal = np.cross(*steps) / np.linalg.norm(np.cross(*steps))
    size = (header.Columns, header.Rows)
    return [
        Slice(file, n, size, np.array(position, float) + offset * normal, steps) for n, offset in enumerate(offsets)
    ]


def places_of(slices: list[Slice]) -> list[list[Slice]]:
    """Parallel slices, grouped by their position along the normal, which rises."""
    heights = np.array([piece.position for piece in slices]) @ slices[0].normal
    order = np.argsort(heights, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_POSITION_MM) + 1)
    return [[slices[index] for index in place] for place in places]


def stack_geometry(slices: list[Slice], origin: Path) -> np.ndarray:
    """The matrix from (i, j, k, 1) to LPS. A gantry tilt makes it sheared."""
    first = slices[0]
    offsets = np.array([piece.position for piece in slices]) - first.position
    step = offsets[-1] / (len(slices) - 1) if len(slices) > 1 else first.normal * [*first.depths, 1][0]

    def fits(step: np.ndarray) -> bool:
        in_voxels = np.linalg.solve(np.column_stack([*first.steps, step]), offsets.T).T
        return bool(np.abs(in_voxels - np.outer(range(len(slices)), (0, 0, 1))).max() <= TOLERANCE)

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
