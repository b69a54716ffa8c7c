"""Reads image files and DICOM folders as volumes in patient space."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volumes import Volume
from ..terminal import silenced
from .masks import chosen_voxels
from .scan import Contents, Scan, Source, luminance

__all__ = ["Scan", "Source", "read_mask", "read_scan"]

_NIFTI_SUFFIXES = (".nii", ".nii.gz", ".hdr", ".img", ".img.gz")


def read_scan(source: Source) -> Scan:
    contents = _read(source)
    if contents.segment_fields and contents.voxels.ndim == 4:
        raise InputError(f"{source.path} is a segmentation with overlapping segments. It can serve only as a mask.")
    contents = _without_colour(contents, source)
    volume = Volume(contents.voxels, contents.ijk_to_ras, source.path.absolute().name)
    return Scan(volume, contents.notes, contents.has_size, contents.has_orientation)


def read_mask(path: Path, segments: Sequence[str] = ()) -> Scan:
    """A boolean volume: the named segments of a segmentation, the named values of a labelmap, or all but zero."""
    source = Source(path, option_prefix=None)
    contents = _read(source)
    if not contents.segment_fields:
        contents = _without_colour(contents, source)
    return Scan(Volume(chosen_voxels(contents, segments, path), contents.ijk_to_ras, path.name), contents.notes)


def _without_colour(contents: Contents, source: Source) -> Contents:
    if contents.voxels.ndim == 3:
        return contents
    note = f"{source.path.name} is in colour; its luminance was used."
    return replace(contents, voxels=luminance(contents.voxels), notes=(*contents.notes, note))


def _read(source: Source) -> Contents:
    path = source.path
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    try:
        with silenced() as printed, warnings.catch_warnings(action="ignore"):
            contents = _read_any_format(source)
            printed.seek(0)
            if b"Uncompress failed" in printed.read():  # All that the MetaImage reader does about it.
                raise OSError("its voxels do not decompress")
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except Exception as error:  # The decoders have no common error for a damaged file.
        raise InputError(f"Cannot read {path}: it is incomplete or damaged ({_reason(error)}).") from error
    if contents.voxels.dtype.kind not in "buif":
        raise InputError(f"{path} holds {contents.voxels.dtype} values. Save their magnitude as a real image.")
    if not np.isfinite(contents.ijk_to_ras).all() or np.linalg.matrix_rank(contents.ijk_to_ras[:3, :3]) < 3:
        raise InputError(f"The header of {path} gives its voxels no size or no position. Export the image again.")
    return contents


def _read_any_format(source: Source) -> Contents:
    # Each reader is imported when it is needed: their libraries take a tenth of a second apiece.
    path = source.path
    is_folder = path.is_dir()
    if not is_folder:
        if source.series is not None:
            raise InputError(f"{path} is a file. A series can be chosen only from a DICOM folder.")
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError(f"{path} is empty.")
        if path.name.lower().endswith(_NIFTI_SUFFIXES):
            from .nifti import read_nifti

            return read_nifti(source)
    from .itk import is_dicom, read_with_itk

    if is_folder or is_dicom(path):
        from .dicom import read_dicom

        return read_dicom(source)
    return read_with_itk(source)


def _reason(error: Exception) -> str:
    """The telling line of a decoder's message, without the C++ class and function names before it."""
    # After "Reason:" ITK gives the last system error, which is seldom related.
    lines = str(error).partition("Reason:")[0].strip().splitlines() or [type(error).__name__]
    line = lines[-1] if isinstance(error, RuntimeError) else lines[0]
    return re.sub(r"^.*(ERROR: |\(0x\w+\): |\[nrrd\] \w+: )", "", line).strip(" .")
