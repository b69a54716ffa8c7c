"""A folder of numbered pictures as a stack."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...notes import Note
from .source import FileVolume, HeaderQuotingError, Source

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*\.(png|jpe?g|tiff?|bmp))", re.IGNORECASE | re.DOTALL)


def numbered_pictures(folder: Path, paths: Sequence[Path]) -> list[Path]:
    """In the order of their numbers, of which none may be missing."""
    runs = defaultdict(list)
    for path in paths:
        if found := _NUMBERED.fullmatch(path.name):
            runs[path.parent, found[1].lower(), found[3].lower()].append((int(found[2]), path))
    stacks = [sorted(run) for run in runs.values() if len(run) > 1]
    if len(stacks) > 1:
        problem = f"{folder} holds {len(stacks)} sets of numbered pictures"
        examples = ", ".join(str(stack[0][1].relative_to(folder)) for stack in stacks[:3])
        way_out = "Give a folder that holds only one."
        raise HeaderQuotingError(f"{problem}, such as {examples}. {way_out}", f"{problem}. {way_out}")
    if not stacks:
        return []
    numbers = [number for number, _ in stacks[0]]
    gaps = np.diff(numbers)
    if not gaps.all():
        raise InputError(f"Two pictures in {folder} have the number {numbers[gaps.argmin()]}. Remove one.")
    if (gaps != gaps.min()).any():
        raise InputError(
            f"The pictures in {folder} lack number {numbers[gaps.argmax()] + gaps.min()}. Add it, or renumber them."
        )
    return [path for _, path in stacks[0]]


def read_pictures(source: Source, paths: Sequence[Path], read: Callable[[Source], FileVolume]) -> FileVolume:
    first = read(replace(source, path=paths[0]))
    source.check_size((*first.shape[:0:-1], len(paths)))
    slices = [first.voxels, *(read(replace(source, path=path)).voxels for path in paths[1:])]
    for path, pixels in zip(paths, slices, strict=True):
        if pixels.shape[:3] != (1, *first.shape[1:]):
            raise InputError(f"{path} is not one picture of the same size as the others, so they form no stack.")
    if any(pixels.ndim == 4 for pixels in slices):  # A slice with no colour in it was read as grey.
        slices = [pixels if pixels.ndim == 4 else np.repeat(pixels[..., None], 3, axis=3) for pixels in slices]
    note = f"The {len(paths)} pictures of {source.name} were stacked by number. They give no voxel size."
    return replace(first, voxels=np.concatenate(slices), notes=(Note(note),), members=paths)
