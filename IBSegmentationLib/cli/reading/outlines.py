"""Takes a mask's voxels, or a control's categories, from a segmentation or a labelmap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volumes import Category
from .scan import Contents


@dataclass(frozen=True, eq=False)
class _Segment:
    id: str
    name: str
    colour: str
    layer: np.ndarray
    value: int

    def inside(self) -> np.ndarray:
        return self.layer == self.value


def chosen_voxels(contents: Contents, choices: Sequence[str], path: Path, option: str) -> np.ndarray:
    if contents.segment_fields:
        wanted: Sequence[str | None] = choices or (None,)
        chosen = [_segment(_segments(contents), choice, path, option) for choice in wanted]
        return np.any([segment.inside() for segment in chosen], axis=0)
    values = contents.voxels if contents.voxels.ndim == 3 else contents.voxels.max(axis=-1)
    if contents.voxels.ndim == 4 and (choices or (values > 0).all()):
        raise InputError(
            f"{path} is in colour, so it can only select what is not black or transparent. "
            "Save the mask in grey, with 0 for the background."
        )
    if not choices:
        return (values > 0) | (values < 0)  # NaN is neither
    return np.any([_label(values, choice, path, option) for choice in choices], axis=0)


def categories_of(contents: Contents) -> tuple[np.ndarray, dict[int, Category]]:
    """A segmentation's segments, numbered from the largest to the smallest. Where they overlap, the smaller counts."""
    segments = sorted(_segments(contents), key=lambda segment: -np.count_nonzero(segment.inside()))
    labels = np.zeros(contents.voxels.shape[:3], np.min_scalar_type(len(segments)))
    categories = {}
    for number, segment in enumerate(segments, 1):
        labels[segment.inside()] = number
        red, green, blue = map(float, segment.colour.split())
        categories[number] = Category(segment.name, (red, green, blue))
    return labels, categories


def _label(values: np.ndarray, choice: str, path: Path, option: str) -> np.ndarray:
    try:
        inside = values == float(choice)
    except ValueError:
        raise InputError(f"{path} has no named segments. Give {option} a label value, not {choice!r}.") from None
    if not inside.any():
        raise InputError(f"No voxel of {path} has the value {choice}.")
    return inside


def _segments(contents: Contents) -> list[_Segment]:
    fields = contents.segment_fields
    layers = contents.voxels.reshape(*contents.voxels.shape[:3], -1)
    return [
        _Segment(
            identifier,
            fields.get(f"Segment{index}_Name", identifier),
            fields.get(f"Segment{index}_Color", "0.5 0.5 0.5"),
            # Files from before Slicer 4.11 have a layer for each segment, and neither field.
            layers[..., int(fields.get(f"Segment{index}_Layer", index))],
            int(fields.get(f"Segment{index}_LabelValue", 1)),
        )
        for index, identifier in enumerate(takewhile(bool, (fields.get(f"Segment{n}_ID", "") for n in count())))
    ]


def _segment(segments: list[_Segment], choice: str | None, path: Path, option: str) -> _Segment:
    matches = [segment for segment in segments if choice in (None, segment.name)]
    if len(matches) != 1:
        matches = [segment for segment in segments if segment.id == choice][:1] or matches
    if len(matches) > 1 and choice is not None:
        listed = ", ".join(repr(segment.id) for segment in matches)
        raise InputError(f"{path} has several segments named {choice!r}. Give {option} one ID: {listed}.")
    if len(matches) != 1:
        problem = f"{len(segments)} segments" if choice is None else f"no segment {choice!r}"
        listed = ", ".join(repr(segment.name) for segment in segments)
        raise InputError(f"{path} has {problem}. Choose with {option} from {listed}.")
    return matches[0]
