"""Writes labels and other volumes in the format that a file's name asks for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volumes import FLIP_RAS_LPS, Volume
from ...volumes.resampling import same_grid
from ...volumes.segments import MAX_SEGMENTS, Segment
from ..itk_paths import writable
from ..reading.source import FileVolume, is_sheared
from ..terminal import silenced
from .nrrd import Layer, write_nrrd, write_segmentation

VOLUME_SUFFIXES = (".nrrd", ".nii", ".nii.gz", ".mha")
SEGMENTATION_SUFFIXES = (".seg.nrrd", ".dcm")
SUFFIXES = (*SEGMENTATION_SUFFIXES, *VOLUME_SUFFIXES, ".png")


def suffix_of(path: Path, allowed: Sequence[str] = SUFFIXES) -> str:
    name = path.name.lower()
    for suffix in allowed:
        if name.endswith(suffix) and (suffix == ".seg.nrrd" or not name.endswith(".seg.nrrd")):
            return suffix
    but = ", and not in .seg.nrrd" * (".nrrd" in allowed and name.endswith(".seg.nrrd"))
    raise InputError(f"Cannot write {path}: its name must end in {' or '.join(allowed)}{but}.")


def check_format_holds(path: Path, grid: FileVolume, count: int = 1, *, overlapping: bool = False) -> None:
    """Refuse a format that cannot hold `count` labels on the grid of this scan."""
    suffix, instead = suffix_of(path), "a plain .nrrd file"
    if suffix in SEGMENTATION_SUFFIXES and count > MAX_SEGMENTS:
        problem = f"{count:,} segments are too many for Slicer (the most is {MAX_SEGMENTS:,})"
    elif suffix == ".dcm" and not grid.dicom:
        problem, instead = (
            f"a DICOM SEG refers to the DICOM images it was made on, and {grid.name} has none",
            "a .seg.nrrd",
        )
    elif overlapping and suffix not in SEGMENTATION_SUFFIXES:
        problem, instead = "the segments overlap, which a labelmap cannot hold", "a .seg.nrrd"
    elif suffix == ".png" and (grid.shape[0] > 1 or count > np.iinfo(np.uint16).max):
        problem = "a PNG holds only one slice, of up to 65,535 labels"
    elif suffix.startswith(".nii") and is_sheared(grid.ijk_to_ras) and not grid.nifti_placement:
        problem = "the grid is sheared, as by a gantry tilt, and Slicer would misplace that in a NIfTI file"
    elif suffix.startswith(".nii") and max(grid.shape) > np.iinfo(np.int16).max:
        problem = "a NIfTI file holds up to 32,767 voxels along an axis"
    else:
        return
    raise InputError(f"Cannot write {path}: {problem}. Write {instead} instead.")


def write_image(volume: Volume, path: Path, segments: Sequence[Segment] = (), like: FileVolume | None = None) -> None:
    """Values, or labels and their `segments`.

    `like` is the scan on whose grid they lie. The file then says where it lies as that scan's file does, so that the
    two overlay in every program. A DICOM SEG needs it.
    """
    suffix = suffix_of(path)
    if like and not same_grid(volume, like):
        raise ValueError(f"The volume does not lie on the grid of {like.name}.")
    like = like or FileVolume(volume.voxels, volume.ijk_to_ras, "the image")
    if suffix in SEGMENTATION_SUFFIXES:
        write_layers([(volume.voxels, segments)], path, like)
    elif suffix == ".nrrd":
        write_nrrd(volume, path, unit=like.nrrd_unit)
    elif suffix.startswith(".nii"):
        _write_nifti(volume, path, like.nifti_placement)
    elif suffix == ".mha":
        _write_metaimage(volume, path)
    else:
        from PIL import Image

        Image.fromarray(volume.voxels[0]).save(path, compress_level=1)


def write_layers(layers: Sequence[Layer], path: Path, like: FileVolume) -> None:
    """Segments that may overlap: for each layer its labels on the grid of `like`, and the segments that they stand for.

    A plain labelmap takes only one layer.
    """
    check_format_holds(path, like, sum(len(segments) for _, segments in layers), overlapping=len(layers) > 1)
    suffix = suffix_of(path)
    if suffix == ".seg.nrrd":
        write_segmentation(layers, like.ijk_to_ras, path, like.nrrd_unit)
    elif suffix == ".dcm":
        from .dicom_seg import write_dicom_seg

        write_dicom_seg(layers, path, like)
    else:
        write_image(Volume(layers[0][0], like.ijk_to_ras), path, like=like)


def _write_nifti(volume: Volume, path: Path, placement: Mapping[str, np.ndarray] | None) -> None:
    import nibabel

    image = nibabel.Nifti1Image(volume.voxels.T, None)
    if placement:
        for key, value in placement.items():
            image.header[key] = value
    else:
        image.header.set_qform(volume.ijk_to_ras, "scanner")
        image.header.set_sform(volume.ijk_to_ras, "scanner")
        image.header.set_xyzt_units("mm")
    if volume.voxels.dtype.kind != "f":
        image.header.set_intent("label")
    image.to_filename(path)


def _write_metaimage(volume: Volume, path: Path) -> None:
    import SimpleITK as sitk

    from ...volumes.itk import as_image

    image = as_image(volume.voxels, FLIP_RAS_LPS @ volume.ijk_to_ras, 3)
    try:
        with silenced(), writable(path) as name:
            sitk.WriteImage(image, name, useCompression=True, compressionLevel=1)
            # The writer can miss a full disk.
            read = sitk.GetArrayFromImage(sitk.ReadImage(name))
        complete = np.array_equal(read, volume.voxels, equal_nan=True)
    except RuntimeError:
        complete = False
    if not complete:
        raise OSError("the file came out incomplete; the disk may be full")
