"""Finds the truncated files that ITK reads without a word, filling in or leaving out what is missing."""

import gzip
import os
import re
import warnings
from pathlib import Path

_HEADER_BYTES = {"GiplImageIO": 256, "MRCImageIO": 1024}
_STRIP_AND_TILE_TAGS = ((273, 279), (324, 325))  # Offsets and byte counts.


def check_is_whole(path: Path, file_format: str, voxel_bytes: int) -> None:
    if file_format in ("JPEGImageIO", "BMPImageIO"):
        from PIL import Image

        with Image.open(path) as picture:
            picture.load()
    elif file_format == "TIFFImageIO":
        _check_reaches(path, _end_of_tiff(path))
    elif file_format in _HEADER_BYTES:
        _check_reaches(path, _HEADER_BYTES[file_format] + voxel_bytes)
    elif file_format == "VTKImageIO":
        with path.open("rb") as file:
            header = re.match(rb".*?\nBINARY.*?\n(LOOKUP_TABLE|COLOR_SCALARS|VECTORS).*?\n", file.read(4096), re.DOTALL)
        if header:
            _check_reaches(path, header.end() + voxel_bytes)


def _check_reaches(path: Path, end: int) -> None:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        missing = end - file.seek(0, os.SEEK_END)
    if missing > 0:
        raise EOFError(f"{missing:,} bytes are missing")


def _end_of_tiff(path: Path) -> int:
    """Follow the chain of pages, whatever their pixel type. Pillow warns where it breaks off."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    with path.open("rb") as file, warnings.catch_warnings(action="error"):
        start = file.read(16)
        is_big_tiff = start[2] == ord("+")
        page = ImageFileDirectory_v2(start if is_big_tiff else start[:8])
        end, seen = 0, set()
        while page.next and page.next not in seen:
            seen.add(page.next)
            file.seek(page.next)
            page.load(file)
            for offsets, lengths in _STRIP_AND_TILE_TAGS:
                end = max([end, *map(sum, zip(page.get(offsets, ()), page.get(lengths, ()), strict=False))])
    return end
