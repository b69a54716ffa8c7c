"""Reads DICOM: a series of images, a SEG or an RT structure set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ....errors import InputError
from ..source import FileVolume, Role, Source
from .files import DicomFile, chosen_series
from .scans import read_series
from .segments import read_segments
from .structures import read_structures


def read_dicom(source: Source, paths: Sequence[Path], role: Role, image: FileVolume | None) -> FileVolume | None:
    """None if these files, which are those of the source, hold nothing to read."""
    files = chosen_series(source, paths, role == "labels")
    return replace(_contents(source, files, role, image), members=[file.path for file in files]) if files else None


def _contents(source: Source, files: list[DicomFile], role: Role, image: FileVolume | None) -> FileVolume:
    if not files[0].outlines_kind:
        return read_series(replace(source, keeps_padding=True) if role == "labels" else source, files)
    if role == "scan":
        raise InputError(
            f"{source.path} is {files[0].outlines_kind}, not a scan. Give the series that it was drawn on as the "
            "image, and this as the mask or the control."
        )
    source.chosen_frame(1)
    read = read_segments if "SegmentSequence" in files[0].header else read_structures
    return read(source, files[0], image)
