"""Writes labels in the format that a file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..segments import MAX_SEGMENTS, Segment
from ..volumes import Volume
from .nrrd import write_nrrd
from .reading.scan import FLIP_RAS_LPS, is_sheared
from .terminal import silenced

SUFFIXES = (".seg.nrrd", ".nrrd", ".nii", ".nii.gz", ".mha", ".png")


def suffix_of(path: Path, allowed: Sequence[str] = SUFFIXES) -> str:
    for suffix in allowed:
        if path.name.lower().endswith(suffix):
            return suffix
    raise InputError(f"Cannot write {path}: its name must end in {' or '.join(allowed)}.")


def check_format_holds(path: Path, grid: Volume, count: int) -> None:
    """Refuse a format that cannot hold `count` labels on this grid."""
    suffix = suffix_of(path)
    if suffix == ".seg.nrrd" and count > MAX_SEGMENTS:
        problem = f"{count:,} segments are too many for Slicer (the most is {MAX_SEGMENTS:,})"
    elif suffix == ".png" and (grid.shape[0] > 1 or count > np.iinfo(np.uint16).max):
        problem = "a PNG holds only one slice, of up to 65,535 labels"
    elif suffix.startswith(".nii") and is_sheared(grid.ijk_to_ras):
        problem = "the grid is sheared, as by a gantry tilt, and Slicer would misplace that in a NIfTI file"
    else:
        return
    raise InputError(f"Cannot write {path}: {problem}. Write a plain .nrrd labelmap instead.")


def write_labels(labels: Volume, segments: Sequence[Segment], path: Path) -> None:
    suffix = suffix_of(path)
    if suffix.endswith(".nrrd"):
        write_nrrd(labels, path, segments if suffix == ".seg.nrrd" else ())
    elif suffix.startswith(".nii"):
        _write_nifti(labels, path)
    elif suffix == ".mha":
        _write_metaimage(labels, path)
    else:
        from PIL import Image

        Image.fromarray(labels.voxels[0]).save(path, compress_level=1)


def _write_nifti(labels: Volume, path: Path) -> None:
    import nibabel

    image = nibabel.Nifti1Image(labels.voxels.T, labels.ijk_to_ras)
    image.set_qform(labels.ijk_to_ras, "scanner")
    image.set_sform(labels.ijk_to_ras, "scanner")
    image.header.set_xyzt_units("mm")
    image.header.set_intent("label")
    image.to_filename(path)


def _write_metaimage(labels: Volume, path: Path) -> None:
    import SimpleITK as sitk

    from .reading.itk import itk_name

    ijk_to_lps = FLIP_RAS_LPS @ labels.ijk_to_ras
    image = sitk.GetImageFromArray(labels.voxels)
    image.SetSpacing(labels.spacing[::-1])
    image.SetDirection((ijk_to_lps[:3, :3] / labels.spacing[::-1]).ravel().tolist())
    image.SetOrigin(ijk_to_lps[:3, 3].tolist())
    try:
        with silenced():
            sitk.WriteImage(image, itk_name(path), useCompression=True, compressionLevel=1)
            # The writer can miss a full disk.
            complete = np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(itk_name(path))), labels.voxels)
    except RuntimeError:
        complete = False
    if not complete:
        raise OSError("the file came out incomplete; the disk may be full")
