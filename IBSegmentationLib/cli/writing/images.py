"""Writes labels and other volumes in the format that a file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volumes import FLIP_RAS_LPS, Volume
from ...volumes.segments import MAX_SEGMENTS, Segment
from ..reading.source import is_sheared
from ..terminal import silenced
from .nrrd import write_nrrd

VOLUME_SUFFIXES = (".nrrd", ".nii", ".nii.gz", ".mha")
SUFFIXES = (".seg.nrrd", *VOLUME_SUFFIXES, ".png")


def suffix_of(path: Path, allowed: Sequence[str] = SUFFIXES) -> str:
    name = path.name.lower()
    for suffix in allowed:
        if name.endswith(suffix) and (suffix == ".seg.nrrd" or not name.endswith(".seg.nrrd")):
            return suffix
    but = ", and not in .seg.nrrd" * (".nrrd" in allowed and name.endswith(".seg.nrrd"))
    raise InputError(f"Cannot write {path}: its name must end in {' or '.join(allowed)}{but}.")


def check_format_holds(path: Path, grid: Volume, count: int = 1) -> None:
    """Refuse a format that cannot hold `count` labels on this grid."""
    suffix = suffix_of(path)
    if suffix == ".seg.nrrd" and count > MAX_SEGMENTS:
        problem = f"{count:,} segments are too many for Slicer (the most is {MAX_SEGMENTS:,})"
    elif suffix == ".png" and (grid.shape[0] > 1 or count > np.iinfo(np.uint16).max):
        problem = "a PNG holds only one slice, of up to 65,535 labels"
    elif suffix.startswith(".nii") and is_sheared(grid.ijk_to_ras):
        problem = "the grid is sheared, as by a gantry tilt, and Slicer would misplace that in a NIfTI file"
    elif suffix.startswith(".nii") and max(grid.shape) > np.iinfo(np.int16).max:
        problem = "a NIfTI file holds up to 32,767 voxels along an axis"
    else:
        return
    raise InputError(f"Cannot write {path}: {problem}. Write a plain .nrrd file instead.")


def write_image(volume: Volume, path: Path, segments: Sequence[Segment] = ()) -> None:
    suffix = suffix_of(path)
    if suffix.endswith(".nrrd"):
        write_nrrd(volume, path, segments if suffix == ".seg.nrrd" else ())
    elif suffix.startswith(".nii"):
        _write_nifti(volume, path)
    elif suffix == ".mha":
        _write_metaimage(volume, path)
    else:
        from PIL import Image

        Image.fromarray(volume.voxels[0]).save(path, compress_level=1)


def _write_nifti(volume: Volume, path: Path) -> None:
    import nibabel

    image = nibabel.Nifti1Image(volume.voxels.T, volume.ijk_to_ras)
    image.set_qform(volume.ijk_to_ras, "scanner")
    image.set_sform(volume.ijk_to_ras, "scanner")
    image.header.set_xyzt_units("mm")
    if volume.voxels.dtype.kind != "f":
        image.header.set_intent("label")
    image.to_filename(path)


def _write_metaimage(volume: Volume, path: Path) -> None:
    import SimpleITK as sitk

    from ...volumes.itk import as_image
    from ..reading.itk import itk_name

    image = as_image(volume.voxels, FLIP_RAS_LPS @ volume.ijk_to_ras, 3)
    try:
        with silenced():
            sitk.WriteImage(image, itk_name(path), useCompression=True, compressionLevel=1)
            # The writer can miss a full disk.
            read = sitk.GetArrayFromImage(sitk.ReadImage(itk_name(path)))
        complete = np.array_equal(read, volume.voxels, equal_nan=True)
    except RuntimeError:
        complete = False
    if not complete:
        raise OSError("the file came out incomplete; the disk may be full")
