"""Reads a DICOM file or folder: headers with pydicom, pixels with SimpleITK, which has the decoders.

SimpleITK's series reader is not used. It spaces slices evenly whatever their positions, ignores a gantry tilt, and
casts every slice to the type of the first, although each can have its own rescaling.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk

from ...errors import InputError
from ...notes import Note
from ...volumes import FLIP_RAS_LPS
from ...volumes.itk import geometry_of
from .itk import header_of, is_dicom, itk_name
from .source import DicomOrigin, FileVolume, HeaderQuotingError, Source, is_sheared
from .stacking import Slice, stack_geometry, volumes_of


@dataclass(frozen=True, eq=False)
class _File:
    path: Path
    header: pydicom.Dataset

    @property
    def frame_count(self) -> int:
        return int(self.header.get("NumberOfFrames") or 1)

    def value(self, frame: int, group: str, keyword: str) -> Any:
        """An attribute from the frame's own functional group, from the shared one, or from the top level."""
        own = self.header.get("PerFrameFunctionalGroupsSequence") or []
        for groups in (*own[frame : frame + 1], *(self.header.get("SharedFunctionalGroupsSequence") or [])):
            if groups.get(group) and keyword in groups[group][0]:
                return groups[group][0].get(keyword)
        return self.header.get(keyword)


def read_dicom(source: Source) -> FileVolume:
    files = _chosen_series(source)
    first = files[0]
    if "MOSAIC" in (first.header.get("ImageType") or ()):
        raise InputError(f"{source.path} holds its slices as a mosaic. Convert it to NIfTI first, as dcm2niix does.")
    slices = [piece for file in files for piece in _placed_slices(file)]
    if len(slices) < sum(file.frame_count for file in files):
        return _read_unplaced(source, files)
    volumes = volumes_of(slices, source.path)
    slices = volumes[source.chosen_frame(len(volumes))]
    source.check_size((*slices[0].size, len(slices)))
    ijk_to_ras = FLIP_RAS_LPS @ stack_geometry(slices, source.path)
    wanted = {piece.path for piece in slices}
    pixels = {file.path: _pixels(file) for file in files if file.path in wanted}
    notes = []
    if len(slices) == 1 and source.path.is_file():
        notes.append(f"{source.path.name} is one slice. To segment its whole series, give the folder.")
    if is_sheared(ijk_to_ras):
        notes.append(f"{source.path.name} has a gantry tilt; the result lies on the same sheared grid.")
    return FileVolume(
        np.stack([pixels[piece.path][piece.frame] for piece in slices]),
        ijk_to_ras,
        notes=tuple(map(Note, notes)),
        dicom=DicomOrigin(
            [{f.path: f.header for f in files}[piece.path] for piece in slices], [piece.frame for piece in slices]
        ),
    )


def _chosen_series(source: Source) -> list[_File]:
    paths = [source.path]
    if source.path.is_dir():
        visible = (path for path in sorted(source.path.iterdir()) if path.is_file() and path.name[0] != ".")
        paths = [path for path in visible if is_dicom(path)]
    by_uid = defaultdict(list)
    for path in paths:
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if "Rows" in header:
            by_uid[header.get("SeriesInstanceUID")].append(_File(path, header))
        elif not kind or "Image Storage" in kind.name:
            raise InputError(f"{path} is incomplete or damaged. Copy or export it again.")
    if not by_uid:
        raise InputError(f"{source.path} holds no DICOM image. Give an image file, or the folder that has the slices.")
    numbers = {uid: str(files[0].header.get("SeriesNumber")) for uid, files in by_uid.items()}
    matches = [uid for uid in by_uid if source.series in (None, uid, numbers[uid])]
    if len(matches) == 1:
        return by_uid[matches[0]]
    numbers_differ = len(set(numbers.values())) == len(numbers)
    listed = "; ".join(
        f"{numbers[uid] if numbers_differ else uid} ({_described(files)})" for uid, files in by_uid.items()
    )
    problem = f"{len(matches)} series" if matches else f"no series {source.series}"
    message = f"{source.path} holds {problem}. {source.how_to_choose('series')}"
    raise HeaderQuotingError(f"{message}: {listed}.", f"{message}; 'ibseg histogram' on this folder lists them.")


def _described(files: list[_File]) -> str:
    header = files[0].header
    parts = (header.get("Modality"), header.get("SeriesDescription"), f"{len(files)} file{'s' * (len(files) > 1)}")
    return ", ".join(str(part) for part in parts if part)


def _placed_slices(file: _File) -> list[Slice]:
    """The file's frames, or none if it does not say where each one lies."""
    header = file.header
    if file.frame_count > 1 and "PerFrameFunctionalGroupsSequence" not in header:
        return []
    slices = []
    for frame in range(file.frame_count):
        position = file.value(frame, "PlanePositionSequence", "ImagePositionPatient")
        cosines = file.value(frame, "PlaneOrientationSequence", "ImageOrientationPatient")
        spacing, gap, thickness = (
            file.value(frame, "PixelMeasuresSequence", keyword)
            for keyword in ("PixelSpacing", "SpacingBetweenSlices", "SliceThickness")
        )
        if not (position and cosines and spacing):
            return []
        slices.append(
            Slice(
                file.path,
                frame,
                uid=str(header.get("SOPInstanceUID") or file.path),
                number=int(header.get("InstanceNumber") or 0),
                size=(header.Columns, header.Rows),
                position=np.array(position, float),
                # PixelSpacing gives the distance between rows first, and the cosines the direction along a row first.
                steps=np.array(cosines, float).reshape(2, 3) * np.array(spacing, float)[::-1, None],
                thickness=abs(float(gap or thickness or 1)),
            )
        )
    return slices


def _read_unplaced(source: Source, files: list[_File]) -> FileVolume:
    """A picture, a film, or an older kind of multi-frame volume, whose geometry SimpleITK finds where there is any."""
    if len(files) > 1:
        raise InputError(f"The images in {source.path} have no positions, so they form no volume. Give one file.")
    (file,) = files
    header = file.header
    source.check_size((header.Columns, header.Rows, file.frame_count))
    offsets = np.array(header.get("GridFrameOffsetVector") or [], float)
    if offsets.size > 2 and not np.allclose(np.diff(offsets), offsets[1] - offsets[0], rtol=0.01):
        raise InputError(f"{source.path} has uneven gaps between its slices. Resample it to an even grid first.")
    voxels = _pixels(file)
    if "FrameTime" in header or "FrameTimeVector" in header:
        voxels = voxels[source.chosen_frame(len(voxels))][None]
    else:
        source.chosen_frame(1)
    has_size = len(voxels) > 1 and bool(file.value(0, "PixelMeasuresSequence", "PixelSpacing"))
    note = f"{source.path.name} does not record the position of each slice; they were taken in the file's order."
    ijk_to_ras = geometry_of(header_of(file.path, "GDCMImageIO"))
    notes = (Note(note),) * (len(voxels) > 1)
    return FileVolume(
        voxels, ijk_to_ras, notes=notes, has_size=has_size, has_orientation=False, is_picture=not has_size
    )


def _pixels(file: _File) -> np.ndarray:
    """Rescaled values, by frame."""
    try:
        voxels = sitk.GetArrayFromImage(sitk.ReadImage(itk_name(file.path), imageIO="GDCMImageIO"))
    except RuntimeError as error:
        raise InputError(f"Cannot decode {file.path}: it is incomplete or damaged. Export it again.") from error
    rescalings = {
        tuple(
            file.value(frame, "PixelValueTransformationSequence", key) for key in ("RescaleSlope", "RescaleIntercept")
        )
        for frame in range(file.frame_count)
    }
    if len(rescalings) > 1:
        raise InputError(f"The frames of {file.path} are scaled differently. Convert it to NIfTI first.")
    return voxels
