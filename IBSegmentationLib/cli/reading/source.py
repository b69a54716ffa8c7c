"""What every reader takes and returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...errors import InputError
from ...notes import Note
from ...settings import MAX_VOXELS
from ...volumes import Volume
from ...volumes.outlines import Outline
from ...volumes.resampling import same_grid

# What a file is read for. A control may be a scan or a segmentation.
Role = Literal["scan", "control", "labels"]

_MOST_LISTED = 12
# As a factor. Units differ by 10 at least.
_SIMILAR_SPACING = 3


class HeaderQuotingError(InputError):
    """Its message quotes a file's header, which may name the patient. What is saved must use `without_quotes`."""

    def __init__(self, message: str, without_quotes: str) -> None:
        super().__init__(message)
        self.without_quotes = without_quotes


@dataclass(frozen=True)
class Source:
    """A file or DICOM folder, and which part of it to read.

    `option_prefix` starts the options that choose the part, for messages. None means that there are none.
    Unless it `keeps_padding`, what a DICOM header declares as padding is read as NaN.
    """

    path: Path
    frame: int | None = None
    series: str | None = None
    option_prefix: str | None = "--"
    keeps_padding: bool = False

    @property
    def name(self) -> str:
        """For notes, which are saved. It has only what was typed, since a folder is often named after the patient."""
        return self.path.name or "the current folder"

    def how_to_choose(self, option: str) -> str:
        if self.option_prefix is None:
            return "Give the one you want as a file or folder of its own"
        return f"Choose one with {self.option_prefix}{option}"

    def chosen_frame(self, count: int, names: Sequence[str] = ()) -> int:
        if self.frame is None and count == 1:
            return 0
        if self.frame is not None and 0 <= self.frame < count:
            return self.frame
        if count == 1:
            raise InputError(f"{self.path} is a single volume, so it has no frame {self.frame}.")
        message = (
            f"{self.path} has {count} frames or channels, numbered 0 to {count - 1}. {self.how_to_choose('frame')}"
        )
        listed = "; ".join(f"{index} ({name})" for index, name in enumerate(names[:_MOST_LISTED]) if name)
        raise InputError(
            f"{message}{': ' * bool(listed)}{listed}{'; and so on' * bool(listed and count > _MOST_LISTED)}."
        )

    def check_size(self, size: Sequence[int]) -> None:
        if not 0 < math.prod(size) <= MAX_VOXELS:
            raise InputError(
                f"{self.path} claims {' x '.join(map(str, size))} voxels; from 1 to {MAX_VOXELS:,} can be read. "
                "If the header is not damaged, crop or resample the image."
            )


def sources(paths: Sequence[Path], frames: Sequence[int], series: Sequence[str], prefix: str) -> tuple[Source, ...]:
    """One source for each channel. Of paths, frames and series, one serves every channel, or each has its own."""
    count = max(len(paths), len(frames), len(series)) if paths else 0
    columns: list[list[Any]] = [list(given) or [None] for given in (paths, frames, series)]
    if count and any(len(column) not in (1, count) for column in columns):
        raise InputError(f"Give {prefix}frame and {prefix}series once for all the channels, or once for each.")
    path, frame, number = (column * count if len(column) == 1 else column for column in columns)
    return tuple(Source(path[index], frame[index], number[index], prefix) for index in range(count))


@dataclass(frozen=True, eq=False)
class DicomOrigin:
    """For each slice its file's header, which names the patient, and the index of its frame there."""

    headers: Sequence[Any]
    frames: Sequence[int]


@dataclass(frozen=True, eq=False, kw_only=True)
class FileVolume(Volume):
    """One frame of a file, and whether its voxel size and its orientation in the patient are known or only assumed.

    A picture has no place in the patient, and its pixel size is at best that of a screen or a printer. A segmentation
    has `outlines`, by ID. `members` are the files that it was read from, where a folder was given. The last three
    fields are what it takes to write a file that lies on this one.
    """

    notes: tuple[Note, ...] = ()
    has_size: bool = True
    has_orientation: bool = True
    is_picture: bool = False
    outlines: Mapping[str, Outline] = field(default_factory=dict)
    members: Sequence[Path] = field(default=(), repr=False)
    ijk_to_ras_in_nibabel: np.ndarray | None = None
    nrrd_unit: tuple[str, float] | None = None  # Its name and its millimetres.
    nifti_placement: Mapping[str, np.ndarray] | None = None
    dicom: DicomOrigin | None = field(default=None, repr=False)

    def laid_on(self, image: "FileVolume") -> "FileVolume":
        """A picture on the image's grid, pixel for pixel. Any other volume stays where its file puts it."""
        if not self.is_picture:
            return self
        if self.shape != image.shape:
            own_size, size = (" x ".join(map(str, each.shape[::-1])) for each in (self, image))
            raise InputError(
                f"{self.name} records no position, so it must match {image.name} pixel for pixel, but their sizes are "
                f"{own_size} and {size}. Save it at the image's size, or as a NRRD file that lies in the right place."
            )
        note = Note(f"{self.name} records no position; it was laid on {image.name} pixel for pixel.")
        return replace(self.placed(image.ijk_to_ras), notes=self.notes if image.is_picture else (*self.notes, note))

    def placed(self, ijk_to_ras: np.ndarray) -> "FileVolume":
        """Somewhere else than its file says."""
        layers = {each.layer: replace(each.layer, ijk_to_ras=ijk_to_ras) for each in self.outlines.values()}
        outlines = {key: replace(each, layer=layers[each.layer]) for key, each in self.outlines.items()}
        return replace(self, ijk_to_ras=ijk_to_ras, outlines=outlines, nifti_placement=None, dicom=None)

    def drawn_on(self, image: "FileVolume") -> "FileVolume":
        """Labels that nibabel saved on the image's voxels stay on them, though it places the image differently."""
        theirs = image.ijk_to_ras_in_nibabel
        if theirs is None or same_grid(self, image) or not same_grid(self, Volume(image.voxels, theirs)):
            return self
        note = Note(f"{self.name} lies where nibabel puts {image.name}, so it was laid on it voxel for voxel.")
        return replace(self.placed(image.ijk_to_ras), notes=(*self.notes, note))

    def in_units_of(self, image: "FileVolume") -> "FileVolume":
        """Slicer ignores a NRRD file's unit, so what was drawn there on `image` has its numbers but not its unit."""
        if not image.nrrd_unit or self.nrrd_unit or self.is_picture:
            return self
        unit, millimetres = image.nrrd_unit
        excess = math.log(self.voxel_millilitres / image.voxel_millilitres) / 3
        if abs(excess + math.log(millimetres)) > math.log(_SIMILAR_SPACING):
            return self
        note = Note(f"{self.name} names no unit; it was taken to be in {unit}, as {image.name} is.")
        return replace(self.placed(np.diag([*[millimetres] * 3, 1]) @ self.ijk_to_ras), notes=(*self.notes, note))


def is_sheared(ijk_to_ras: np.ndarray) -> bool:
    axes = ijk_to_ras[:3, :3] / np.linalg.norm(ijk_to_ras[:3, :3], axis=0)
    return not np.allclose(axes.T @ axes, np.eye(3), atol=1e-4)
