"""Hands a file, folder or archive to the reader of its format, and checks what comes back."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volumes.colour import without_alpha
from ..itk_paths import ending_of
from ..terminal import silenced
from .folders import files_under, names_kept_private, unpacked
from .formats import format_of
from .outlines import whole_numbers
from .pictures import numbered_pictures, read_pictures
from .source import FileVolume, HeaderQuotingError, Role, Source


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except Exception as error:  # The decoders have no common error for a damaged file.
        problem = f"Cannot read {path}: it is incomplete or damaged"
        raise HeaderQuotingError(f"{problem} ({_reason(error)}).", f"{problem}.") from error


def read(source: Source, role: Role, image: FileVolume | None = None) -> FileVolume:
    path = source.path
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    with blamed_on(path), silenced() as printed, warnings.catch_warnings(action="ignore"):
        contents = _read_folder(source, role, image) if path.is_dir() else _read_file(source, role, image)
        printed.seek(0)
        if b"Uncompress failed" in printed.read():  # All that the MetaImage reader does about it.
            raise OSError("its voxels do not decompress")
    if contents.voxels.dtype.kind not in "buif":
        raise InputError(f"{path} holds {contents.voxels.dtype} values. Save their magnitude as a real image.")
    if not np.isfinite(contents.ijk_to_ras).all() or np.linalg.matrix_rank(contents.ijk_to_ras[:3, :3]) < 3:
        raise InputError(f"The header of {path} gives its voxels no size or no position. Export the image again.")
    contents = replace(_without_alpha(contents), name=source.name)
    if role == "labels" and not contents.outlines:
        contents = replace(contents, voxels=whole_numbers(contents.voxels))
        contents = contents.drawn_on(image) if image else contents
    return contents.in_units_of(image) if image else contents


def _without_alpha(contents: FileVolume) -> FileVolume:
    is_colour = contents.voxels.ndim == 4 and not contents.outlines
    return replace(contents, voxels=without_alpha(contents.voxels)) if is_colour else contents


def _read_file(source: Source, role: Role, image: FileVolume | None) -> FileVolume:
    # Each reader is imported when it is needed: their libraries take a tenth of a second apiece.
    path = source.path
    file_format = format_of(path)
    if file_format == "zip":
        with unpacked(path) as folder:
            return _read_folder(replace(source, path=folder), role, image)
    if file_format == "dicom":
        from .dicom import read_dicom

        if path.stem.upper() == "DICOMDIR":  # Its files are under its own folder, whatever became of their names.
            return _read_folder(replace(source, path=path.parent), role, image)
        contents = read_dicom(source, [path], role, image)
        assert contents
        return contents
    if source.series is not None:
        raise InputError(f"{path} is a file. A series can be chosen only from a DICOM folder.")
    if file_format == "JPEGImageIO" and role == "labels":
        raise InputError(f"{path} is a JPEG file, which smears labels into their surroundings. Give a PNG.")
    if file_format == "nifti":
        from .nifti import read_nifti

        return read_nifti(source)
    if file_format == "nibabel":
        from .research import read_with_nibabel

        return read_with_nibabel(source)
    from .itk import read_with_itk

    return read_with_itk(source, file_format)


def _read_folder(source: Source, role: Role, image: FileVolume | None) -> FileVolume:
    from .dicom import read_dicom

    def read_picture(picture: Source) -> FileVolume:
        with blamed_on(picture.path):
            return _without_alpha(_read_file(picture, role, None))

    paths = files_under(source.path)
    with names_kept_private(source.path, paths), blamed_on(source.path):
        if contents := read_dicom(source, paths, role, image):
            return contents
        if pictures := numbered_pictures(source.path, paths):
            return read_pictures(source, pictures, read_picture)
    endings = sorted({ending_of(path) for path in paths} & {".nii", ".nii.gz", ".nrrd", ".mha", ".mgz", ".mnc", ".zip"})
    way_out = (
        f"Give one of its {' or '.join(endings)} files, unpacked if they are in an archive"
        if endings
        else "Give an image file, or the folder that has the slices"
    )
    raise InputError(f"{source.path} holds no DICOM image and no numbered pictures. {way_out}.")


def _reason(error: Exception) -> str:
    """The telling line of a decoder's message, without the C++ class and function names before it."""
    # After "Reason:" ITK gives the last system error, which is seldom related.
    lines = str(error).partition("Reason:")[0].strip().splitlines() or [type(error).__name__]
    line = lines[-1] if isinstance(error, RuntimeError) else lines[0]
    return re.sub(r"^.*(ERROR: |\(0x\w+\): |\[nrrd\] \w+: )", "", line).strip(" .")
