"""Reads NIfTI and Analyze with nibabel: SimpleITK turns their NaN into 0, and does not open NIfTI-2."""

import gzip
import math
import os
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...notes import Note
from ...volumes import FLIP_RAS_LPS
from .source import FileVolume, Source, is_sheared

_SCANNER_CODE = 1
_MILLIMETRES_IN = {1: 1000.0, 3: 0.001}  # The codes for metres and micrometres.


def read_nifti(source: Source) -> FileVolume:
    name = source.path.name.lower()
    if not name.endswith((".nii", ".nii.gz")):
        return _contents(nibabel.load(source.path, mmap=False), source)
    with gzip.open(source.path) if name.endswith(".gz") else source.path.open("rb") as file:
        is_version_2 = nibabel.Nifti2Header.may_contain_header(file.read(nibabel.Nifti2Header.sizeof_hdr))
        file.seek(0)
        kind = nibabel.Nifti2Image if is_version_2 else nibabel.Nifti1Image
        contents = _contents(kind.from_file_map(kind.make_file_map({"image": file}), mmap=False), source)
        file.seek(0, os.SEEK_END)  # gzip compares its checksum only on reaching the end.
    return contents


def _contents(image: Any, source: Source) -> FileVolume:
    size = (*image.shape, 1, 1)[:3]
    source.check_size(size)
    frames = image.shape[3:]
    frame = np.unravel_index(source.chosen_frame(math.prod(frames)), frames, order="F") if frames else ()
    voxels = np.asarray(image.dataobj[(..., *map(int, frame))]).reshape(size, order="F").T
    if voxels.dtype.names:
        voxels = structured_to_unstructured(voxels)
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    if not isinstance(image.header, nibabel.Nifti1Header):
        from ...volumes.itk import geometry_of
        from .itk import header_of

        note = f"{source.path.name} is an Analyze file, which does not record left and right reliably."
        return FileVolume(voxels, geometry_of(header_of(source.path)), notes=(Note(note),), has_orientation=False)
    ijk_to_ras, notes = _placement(image.header, source.path.name)
    ijk_to_ras[:3] *= _MILLIMETRES_IN.get(int(image.header["xyzt_units"]) & 0b111, 1.0)
    return FileVolume(
        voxels,
        ijk_to_ras,
        notes=tuple(map(Note, notes)),
        has_size=len(image.shape) > 2,
        has_orientation=bool(image.header["qform_code"] or image.header["sform_code"]),
    )


def _placement(header: Any, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Choose between the header's two matrices as ITK does, so that the result lies on the image in Slicer."""
    sform, sform_code = header.get_sform(coded=True)
    qform, _ = header.get_qform(coded=True)
    if sform is None and qform is None:
        spacing = np.diag([*(*header.get_zooms(), 1, 1)[:3], 1.0])
        return FLIP_RAS_LPS @ spacing, (f"{name} does not record its position or orientation.",)
    if sform is None:
        return qform, ()
    notes = []
    if qform is not None and not np.allclose(sform, qform, atol=1e-3):
        if sform_code != _SCANNER_CODE or is_sheared(sform):
            return qform, (f"The qform and sform of {name} differ; the qform was used.",)
        notes.append(f"The qform and sform of {name} differ; the sform was used.")
    sizes = header.get_zooms()[:3]
    axes = sform[:3, : len(sizes)]
    lengths = np.linalg.norm(axes, axis=0)
    # ITK takes only the directions from the sform. A sheared one it cannot read at all.
    if lengths.all() and not is_sheared(sform) and not np.allclose(lengths, sizes, rtol=1e-4):
        axes *= sizes / lengths
        notes.append(f"The sform and pixdim of {name} give different voxel sizes; pixdim was used, as in Slicer.")
    return sform, tuple(notes)
