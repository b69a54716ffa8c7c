"""Reads NIfTI and Analyze with nibabel: SimpleITK turns their NaN into 0, and does not open NIfTI-2."""

import gzip
import math
import os
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...errors import InputError
from ...notes import Note
from ...volumes import FLIP_RAS_LPS
from ..itk_paths import ending_of
from .formats import GZIP
from .source import FileVolume, Source, is_sheared

_SCANNER_CODE = 1
_MILLIMETRES_IN = {1: 1000.0, 3: 0.001}  # The codes for metres and micrometres.
_CIFTI_INTENTS = range(3000, 3100)
_PLACEMENT = (
    "qform_code quatern_b quatern_c quatern_d qoffset_x qoffset_y qoffset_z sform_code srow_x srow_y srow_z "
    "pixdim xyzt_units"
)


def read_nifti(source: Source) -> FileVolume:
    header_path, voxel_path = _files_of(source.path)
    with _opened(header_path) as file:
        start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    kind = next(
        (each for each in (nibabel.Nifti2Header, nibabel.Nifti1Header) if each.may_contain_header(start)),
        nibabel.Nifti1Header if header_path == voxel_path else nibabel.Spm2AnalyzeHeader,
    )
    # nibabel mends some fields as it checks them, and other programs go by what was written.
    written = kind(start[: kind.sizeof_hdr], check=False)
    header = written.copy()
    if header_path == voxel_path and header["vox_offset"] < kind.single_vox_offset:
        header["vox_offset"] = kind.single_vox_offset
    header.check_fix()
    if isinstance(header, nibabel.Nifti1Header) and header["intent_code"] in _CIFTI_INTENTS:
        raise InputError(f"{source.path} is a CIFTI file, which holds values on a surface. Give a volume.")
    with _opened(voxel_path) as file:
        voxels = chosen_volume(nibabel.arrayproxy.ArrayProxy(file, header, mmap=False), source)
        file.seek(0, os.SEEK_END)  # gzip compares its checksum only on reaching the end.
    if isinstance(header, nibabel.Nifti1Header):
        return _placed(voxels, header, written, source.path.name)
    from .itk import placement_of

    note = f"{source.path.name} is an Analyze file, which does not record left and right reliably."
    return FileVolume(voxels, placement_of(header_path), notes=(Note(note),), has_orientation=False)


def chosen_volume(proxy: Any, source: Source) -> np.ndarray:
    """From one of nibabel's arrays, whose axes are i, j, k and then the frames."""
    size = (*proxy.shape, 1, 1)[:3]
    source.check_size([int(length) for length in size])
    frames = proxy.shape[3:]
    frame = np.unravel_index(source.chosen_frame(math.prod(frames)), frames, order="F") if frames else ()
    voxels = np.asarray(proxy[(..., *map(int, frame))]).reshape(size, order="F").T
    if voxels.dtype.names:
        voxels = structured_to_unstructured(voxels)
    return voxels.astype(voxels.dtype.newbyteorder("="), copy=False)


def _files_of(path: Path) -> tuple[Path, Path]:
    """Those with the header and with the voxels."""
    ending = ending_of(path).removeprefix(".seg")
    if not ending.startswith((".hdr", ".img")):
        return path, path
    stem, other = path.name[: -len(ending)], ".img" if ending.startswith(".hdr") else ".hdr"
    twins = (path.with_name(stem + each) for name in (other, f"{other}.gz") for each in (name, name.upper()))
    twin = next(filter(Path.exists, twins), None)
    if twin is None:
        raise InputError(f"{path} is half of a pair, and {stem}{other} is missing. Put the two in one folder.")
    return (path, twin) if other == ".img" else (twin, path)


def _opened(path: Path) -> Any:
    with path.open("rb") as file:
        is_packed = file.read(2) == GZIP and ending_of(path) != ".img"
    return gzip.open(path) if is_packed else path.open("rb")


def _placed(voxels: np.ndarray, header: Any, written: Any, name: str) -> FileVolume:
    ijk_to_ras, texts = _placement(header, name)
    notes = list(map(Note, texts))
    sizes = written["pixdim"][1:4][: written["dim"][0]]
    if (sizes < 0).any() and not is_sheared(ijk_to_ras):
        ijk_to_ras[:3, np.flatnonzero(sizes < 0)] *= -1
        text = f"{name} has a negative voxel size, which mirrors it in Slicer and here, but not in nibabel."
        notes.append(Note(f"{text} Check left and right.", "doubt"))
    ijk_to_ras[:3] *= _MILLIMETRES_IN.get(int(header["xyzt_units"]) & 0b111, 1.0)
    in_nibabel = header.get_best_affine()
    return FileVolume(
        voxels,
        ijk_to_ras,
        notes=tuple(notes),
        has_size=len(sizes) > 2 and bool(sizes.all()),
        has_orientation=bool(header["qform_code"] or header["sform_code"]),
        ijk_to_ras_in_nibabel=in_nibabel if np.isfinite(in_nibabel).all() and np.linalg.det(in_nibabel) else None,
        nifti_placement={key: np.array(written[key]) for key in _PLACEMENT.split()},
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
