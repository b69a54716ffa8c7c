"""A series of DICOM images as a volume.

SimpleITK's series reader is not used. It spaces slices evenly whatever their positions, ignores a gantry tilt, and
casts every slice to the type of the first, although each can have its own rescaling. highdicom's takes no tilt either.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ....errors import InputError
from ....notes import Note
from ....volumes import FLIP_RAS_LPS
from ..source import DicomOrigin, FileVolume, Source, is_sheared
from .files import DicomFile
from .kinds import stacks_of
from .pixels import declared_padding, stored_frames, values_of
from .stacking import placed_slices, stack_geometry

_FILM_KEYWORDS = ("FrameTime", "FrameTimeVector", "AngularViewVector", "TimeSliceVector", "TimeSlotVector")


def read_series(source: Source, files: list[DicomFile]) -> FileVolume:
    name = source.name
    if "MOSAIC" in (files[0].header.get("ImageType") or ()):
        raise InputError(f"{source.path} holds its slices as a mosaic. Convert it to NIfTI first, as dcm2niix does.")
    if "TotalPixelMatrixRows" in files[0].header:
        raise InputError(f"{source.path} is a tiled microscope slide. Export the region that you want as a TIFF.")
    placed = [piece for file in files for piece in placed_slices(file)]
    if not placed:
        return _read_unplaced(source, files)
    stacks, strays = stacks_of(placed, source.path)
    strays += sum(file.frame_count for file in files) - len(placed)
    stack = stacks[source.chosen_frame(len(stacks), [each.name for each in stacks])]
    slices = stack.slices
    source.check_size((*slices[0].size, len(slices)))
    ijk_to_ras = FLIP_RAS_LPS @ stack_geometry(slices, source.path)
    frames = [(piece.file, piece.frame) for piece in slices]
    voxels, notes = _voxels(frames, source)
    if strays:
        notes.append(
            Note(
                f"{strays} of the images in {name} lie outside its stack, as a localiser does, and were left out.",
                "excluded",
            )
        )
    if stack.name:
        notes.append(Note(f"Frame {source.frame} of {name} is: {stack.name}.", "chosen"))
    if any(len(each.slices) > len(slices) and each.slices[0].is_parallel_to(slices[0]) for each in stacks):
        notes.append(
            Note(f"Frame {source.frame} of {name} has fewer slices than another. A file may be missing.", "doubt")
        )
    if len(slices) == 1 and source.path == files[0].path:
        notes.append(Note(f"{name} is one slice. To segment its whole series, give the folder."))
    if is_sheared(ijk_to_ras):
        notes.append(Note(f"{name} has a gantry tilt; the result lies on the same sheared grid."))
    has_size = len(slices) > 1 or bool(slices[0].depths)
    return FileVolume(voxels, ijk_to_ras, notes=tuple(notes), has_size=has_size, dicom=_origin(frames))


def _read_unplaced(source: Source, files: list[DicomFile]) -> FileVolume:
    """A picture, a film, or a volume that does not say where it lies."""
    if len(files) > 1:
        raise InputError(f"The images in {source.path} have no positions, so they form no volume. Give one file.")
    (file,), name = files, source.name
    header = file.header
    source.check_size((header.Columns, header.Rows, file.frame_count))
    frames = [(file, frame) for frame in range(file.frame_count)]
    is_planar = header.get("Modality") == "NM" and not header.get("SpacingBetweenSlices")
    if is_planar or any(keyword in header for keyword in _FILM_KEYWORDS):
        frames = [frames[source.chosen_frame(len(frames))]]
    else:
        source.chosen_frame(1)
    voxels, notes = _voxels(frames, source)
    pixel, gap, thickness = (
        file.value(0, "PixelMeasuresSequence", key)
        for key in ("PixelSpacing", "SpacingBetweenSlices", "SliceThickness")
    )
    has_size = bool(len(frames) > 1 and pixel and (gap or thickness))
    height, width = pixel or header.get("ImagerPixelSpacing") or (1, 1)
    spacing = np.abs(np.array([width or 1, height or 1, gap or thickness or 1, 1], float))
    if len(frames) > 1:
        notes.append(Note(f"{name} does not record the position of each slice; they were taken in the file's order."))
    return FileVolume(
        voxels,
        FLIP_RAS_LPS @ np.diag(spacing),
        notes=tuple(notes),
        has_size=has_size,
        has_orientation=False,
        is_picture=not has_size,
        dicom=_origin(frames),
    )


def _origin(frames: Sequence[tuple[DicomFile, int]]) -> DicomOrigin:
    return DicomOrigin([file.header for file, _ in frames], [frame for _, frame in frames])


def _voxels(frames: Sequence[tuple[DicomFile, int]], source: Source) -> tuple[np.ndarray, list[Note]]:
    """The frames' values, with NaN for padding."""
    wanted: dict[DicomFile, dict[int, int]] = defaultdict(dict)
    for k, (file, frame) in enumerate(frames):
        wanted[file][frame] = k
    voxels, is_padded = np.empty(0), False
    for file, places in wanted.items():
        for (frame, k), stored in zip(places.items(), stored_frames(file, list(places)), strict=True):
            values = values_of(file, frame, stored)
            padding = None if source.keeps_padding else declared_padding(file, stored)
            dtype = values.dtype if padding is None else np.result_type(values, np.float32)
            if not voxels.size:
                voxels = np.zeros((len(frames), *values.shape), dtype)
            if values.shape != voxels.shape[1:]:
                raise InputError(f"{source.path} mixes grey slices with coloured ones. Give those of one kind.")
            voxels = voxels.astype(np.result_type(voxels, dtype), copy=False)
            voxels[k] = values
            if padding is not None:
                np.copyto(voxels[k], np.nan, where=padding)
                is_padded = True
    return voxels, [Note(f"{source.name} declares a padding value, which was read as NaN.", "excluded")] * is_padded
