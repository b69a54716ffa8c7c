"""What every reader takes and returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...settings import MAX_VOXELS
from ...volumes import Volume

# ITK, DICOM and NRRD files count towards the left and the back; Slicer and NIfTI towards the right and the front.
FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # ITU-R BT.709


@dataclass(frozen=True)
class Source:
    """A file or DICOM folder, and which part of it to read.

    `option_prefix` starts the options that choose the part, for messages. None means that there are none.
    """

    path: Path
    frame: int | None = None
    series: str | None = None
    option_prefix: str | None = "--"

    def how_to_choose(self, option: str) -> str:
        if self.option_prefix is None:
            return "Save the one you want on its own"
        return f"Choose one with {self.option_prefix}{option}"

    def chosen_frame(self, count: int) -> int:
        if self.frame is None and count == 1:
            return 0
        if self.frame is not None and 0 <= self.frame < count:
            return self.frame
        if count == 1:
            raise InputError(f"{self.path} is a single volume, so it has no frame {self.frame}.")
        raise InputError(
            f"{self.path} has {count} frames or channels, numbered 0 to {count - 1}. {self.how_to_choose('frame')}."
        )

    def check_size(self, size: Sequence[int]) -> None:
        if not 0 < math.prod(size) <= MAX_VOXELS:
            raise InputError(
                f"{self.path} claims {' x '.join(map(str, size))} voxels; from 1 to {MAX_VOXELS:,} can be read. "
                "If the header is not damaged, crop or resample the image."
            )


@dataclass(frozen=True, eq=False)
class Contents:
    """One frame as a file holds it: voxels in (k, j, i) order, with a last axis of colours or layers if it has any."""

    voxels: np.ndarray
    ijk_to_ras: np.ndarray
    notes: tuple[str, ...] = ()
    has_size: bool = True
    has_orientation: bool = True
    segment_fields: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Scan:
    """A scalar volume, and whether its voxel size and its orientation in the patient are known or only assumed."""

    volume: Volume
    notes: tuple[str, ...] = ()
    has_size: bool = True
    has_orientation: bool = True


def luminance(colours: np.ndarray) -> np.ndarray:
    """Grey values from a last axis of grey or RGB, with or without alpha. Fully transparent voxels become NaN."""
    channels = colours.shape[-1]
    grey = colours[..., 0].astype(np.float32)
    if channels >= 3:
        # As differences from red, so that a grey picture saved in colour keeps its exact values.
        grey = grey + _LUMINANCE[1] * (colours[..., 1] - grey) + _LUMINANCE[2] * (colours[..., 2] - grey)
    if channels in (2, 4):
        grey[colours[..., -1] == 0] = np.nan
    return grey


def is_sheared(ijk_to_ras: np.ndarray) -> bool:
    axes = ijk_to_ras[:3, :3] / np.linalg.norm(ijk_to_ras[:3, :3], axis=0)
    return not np.allclose(axes.T @ axes, np.eye(3), atol=1e-4)
