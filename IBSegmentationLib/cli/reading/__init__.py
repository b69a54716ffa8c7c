"""Reads image files, folders and archives as volumes in patient space."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...volumes.outlines import categories_of
from .opening import blamed_on, read
from .outlines import chosen_outlines, chosen_voxels, doubt_of_values, label_outlines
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


def read_scan(source: Source) -> FileVolume:
    """Intensities, or colours along a fourth axis."""
    contents = read(source, "scan")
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
    contents = read(source, "labels" if as_labels or segments else "control", image)
    if not (contents.outlines or segments):
        return replace(contents, categories={} if as_labels else None)
    with blamed_on(source.path):
        labels = categories_of(chosen_outlines(contents, segments, source.path), "control")
    categories = labels.categories if contents.outlines else {}
    return replace(contents, voxels=labels.voxels, ijk_to_ras=labels.ijk_to_ras, categories=categories, outlines={})


def read_mask(
    path: Path, segments: Sequence[str] = (), option: str = "--mask-segment", *, image: FileVolume | None = None
) -> FileVolume:
    """A boolean volume: the named segments of a segmentation, the named values of a labelmap, or all but zero.

    A picture is laid on `image`, and contours are filled on its grid.
    """
    contents = read(Source(path, option_prefix=None), "labels", image)
    with blamed_on(path):
        mask = replace(contents, voxels=chosen_voxels(contents, segments, path, option), outlines={})
    if not (segments or contents.outlines):
        mask = replace(mask, notes=(*mask.notes, *doubt_of_values(contents)))
    return mask.laid_on(image) if image else mask


def read_plan(path: Path, image: FileVolume) -> FileVolume:
    """A segmentation, structure set or labelmap that was drawn on `image`. Use its `outlines` and its `notes`.

    The IDs of DICOM segments are their numbers, and those of a labelmap its values. The layers share one grid, which
    need not be the image's.
    """
    contents = read(Source(path, option_prefix=None), "labels", image).laid_on(image)
    return replace(contents, outlines=contents.outlines or label_outlines(contents))
