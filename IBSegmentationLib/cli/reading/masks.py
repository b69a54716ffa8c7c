"""Chooses a mask's voxels from a segmentation or a labelmap."""

from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from ...errors import InputError
from .scan import Contents


def chosen_voxels(contents: Contents, choices: Sequence[str], path: Path) -> np.ndarray:
    if not choices:
        if contents.segment_fields:
            return _segment(contents, None, path)
        return (contents.voxels > 0) | (contents.voxels < 0)  # NaN is neither
    select = _segment if contents.segment_fields else _label
    inside = np.zeros(contents.voxels.shape[:3], bool)
    for choice in choices:
        inside |= select(contents, choice, path)
    return inside


def _label(contents: Contents, choice: str, path: Path) -> np.ndarray:
    try:
        inside = contents.voxels == float(choice)
    except ValueError:
        raise InputError(f"{path} has no named segments. Give --mask-segment a label value, not {choice!r}.") from None
    if not inside.any():
        raise InputError(f"No voxel of {path} has the value {choice}.")
    return inside


def _segment(contents: Contents, choice: str | None, path: Path) -> np.ndarray:
    fields = contents.segment_fields
    ids = list(takewhile(bool, (fields.get(f"Segment{index}_ID") for index in count())))
    names = [fields.get(f"Segment{index}_Name", identifier) for index, identifier in enumerate(ids)]
    matches = [index for index, name in enumerate(names) if choice in (None, name)]
    if len(matches) != 1 and choice in ids:
        matches = [ids.index(choice)]
    if len(matches) > 1 and choice is not None:
        listed = ", ".join(repr(ids[index]) for index in matches)
        raise InputError(f"{path} has several segments named {choice!r}. Give --mask-segment one ID: {listed}.")
    if len(matches) != 1:
        problem = f"{len(ids)} segments" if choice is None else f"no segment {choice!r}"
        raise InputError(f"{path} has {problem}. Choose with --mask-segment from {', '.join(map(repr, names))}.")
    (index,) = matches
    layers = contents.voxels.reshape(*contents.voxels.shape[:3], -1)
    # Files from before Slicer 4.11 have a layer for each segment, and neither field.
    layer = layers[..., int(fields.get(f"Segment{index}_Layer", index))]
    return layer == int(fields.get(f"Segment{index}_LabelValue", 1))
