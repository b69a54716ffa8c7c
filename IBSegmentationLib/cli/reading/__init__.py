"""Reads image files and DICOM folders as volumes in patient space."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volumes.colour import without_alpha
from ...volumes.outlines import categories_of
from ..terminal import silenced
from .outlines import chosen_outlines, chosen_voxels, label_outlines, whole_numbers
from .source import FileVolume, HeaderQuotingError, Source, sources

__all__ = [
    "FileVolume",
    "HeaderQuotingError",
    "Source",
    "read_control",
    "read_mask",
    "read_plan",
    "read_scan",
    "sources",
]

_NIFTI_SUFFIXES = (".nii", ".nii.gz", ".hdr", ".img", ".img.gz")


def read_scan(source: Source) -> FileVolume:
    """Intensities, or colours along a fourth axis."""
    contents = _read(source)
    if contents.outlines and contents.voxels.ndim == 4:
        raise InputError(
            f"{source.path} is a segmentation with overlapping segments. It can serve only as a mask or a control."
        )
    return contents


def read_control(
    source: Source, image: FileVolume, as_labels: bool = False, segments: Sequence[str] = ()
) -> FileVolume:
    """A scan or, from a segmentation or `as_labels` from a labelmap, a volume of categories: all, or `segments`.

    Contours are filled on the grid of `image`. A picture is not yet laid on it.
    """
    contents = _read_labels(source) if as_labels or segments else _read(source)
    if not (contents.outlines or segments):
        return replace(contents, categories={} if as_labels else None)
    with _blamed_on(source.path):
        labels = categories_of(chosen_outlines(contents, segments, source.path), "control")
    categories = labels.categories if contents.outlines else {}
    return replace(contents, voxels=labels.voxels, ijk_to_ras=labels.ijk_to_ras, categories=categories, outlines={})


def read_mask(
    path: Path, segments: Sequence[str] = (), option: str = "--mask-segment", *, image: FileVolume | None = None
) -> FileVolume:
    """A boolean volume: the named segments of a segmentation, the named values of a labelmap, or all but zero.

    A picture is laid on `image`, and contours are filled on its grid.
    """
    contents = _read_labels(Source(path, option_prefix=None))
    with _blamed_on(path):
        mask = replace(contents, voxels=chosen_voxels(contents, segments, path, option), outlines={})
    return mask.laid_on(image) if image else mask


def read_plan(path: Path, image: FileVolume) -> FileVolume:
    """A segmentation, structure set or labelmap that was drawn on `image`. Use its `outlines` and its `notes`.

    The IDs of DICOM segments are their numbers, and those of a labelmap its values. The layers share one grid, which
    need not be the image's.
    """
    contents = _read_labels(Source(path, option_prefix=None)).laid_on(image)
    return replace(contents, outlines=contents.outlines or label_outlines(contents, path))


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except Exception as error:  # The decoders have no common error for a damaged file.
        problem = f"Cannot read {path}: it is incomplete or damaged"
        raise HeaderQuotingError(f"{problem} ({_reason(error)}).", f"{problem}.") from error


def _read_labels(source: Source) -> FileVolume:
    if source.path.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(f"{source.path} is a JPEG file, which smears labels into their surroundings. Give a PNG.")
    contents = _read(source)
    return contents if contents.outlines else replace(contents, voxels=whole_numbers(contents.voxels))


def _read(source: Source) -> FileVolume:
    path = source.path
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    with _blamed_on(path), silenced() as printed, warnings.catch_warnings(action="ignore"):
        contents = _read_any_format(source)
        printed.seek(0)
        if b"Uncompress failed" in printed.read():  # All that the MetaImage reader does about it.
            raise OSError("its voxels do not decompress")
    if contents.voxels.dtype.kind not in "buif":
        raise InputError(f"{path} holds {contents.voxels.dtype} values. Save their magnitude as a real image.")
    if not np.isfinite(contents.ijk_to_ras).all() or np.linalg.matrix_rank(contents.ijk_to_ras[:3, :3]) < 3:
        raise InputError(f"The header of {path} gives its voxels no size or no position. Export the image again.")
    is_colour = contents.voxels.ndim == 4 and not contents.outlines
    return replace(
        contents, voxels=without_alpha(contents.voxels) if is_colour else contents.voxels, name=path.absolute().name
    )


def _read_any_format(source: Source) -> FileVolume:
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
