"""Takes a mask's voxels, or a control's categories, from a segmentation or a labelmap."""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...image.masks import selected
from ...notes import Note
from ...volumes import TERMINOLOGY, Category, Volume
from ...volumes.outlines import Outline, chosen_id, labelmap_outlines, union_of
from .source import FileVolume

# Eight bits that are stretched over a few labels miss whole numbers by up to this.
_SCALING_ERROR = 0.05


def chosen_voxels(contents: FileVolume, choices: Sequence[str], path: Path, option: str) -> np.ndarray:
    if contents.outlines:
        if not choices and len(contents.outlines) > 1:
            listed = ", ".join(repr(outline.category.name) for outline in contents.outlines.values())
            raise InputError(f"{path} has {len(contents.outlines)} segments. Choose with {option} from {listed}.")
        return union_of(chosen_outlines(contents, choices, path), "mask").voxels
    values = contents.voxels if contents.voxels.ndim == 3 else contents.voxels.max(axis=-1)
    if contents.voxels.ndim == 4 and (choices or (values > 0).all()):
        raise InputError(
            f"{path} is in colour, so it can only select what is not black or transparent. "
            "Save the mask in grey, with 0 for the background."
        )
    if not choices:
        return selected(values)
    return np.any([_label(values, choice, path, option) for choice in choices], axis=0)


def doubt_of_values(mask: FileVolume) -> list[Note]:
    """All but zero is seldom what is meant by a probability map, or by a scan that was given by mistake."""
    values = mask.voxels[selected(mask.voxels)]
    if not values.size or values.min() == values.max():
        return []
    if 0 < values.min() < 0.5 and values.max() <= 1 + _SCALING_ERROR:
        text = (
            f"{mask.name} holds fractions, and all above 0 count as the mask. If they are probabilities, threshold it."
        )
    elif values.size == mask.voxels.size:
        text = f"{mask.name} has no voxel of 0, so all of it counts as the mask. Check that it is the right file."
    else:
        return []
    return [Note(text, "doubt")]


def chosen_outlines(contents: FileVolume, choices: Sequence[str], path: Path) -> list[Outline]:
    """Those with these IDs or names, or all."""
    outlines = contents.outlines or label_outlines(contents)
    names = {key: outline.category.name for key, outline in outlines.items()}
    return [outlines[key] for key in dict.fromkeys(chosen_id(names, each, str(path)) for each in choices or names)]


def whole_numbers(voxels: np.ndarray) -> np.ndarray:
    """Labels as they were before a file's scaling made 1.00002 of 1. Other values stay."""
    if voxels.dtype.kind != "f":
        return voxels
    rounded = np.rint(voxels)
    with np.errstate(invalid="ignore"):
        return voxels if (np.abs(voxels - rounded) > _SCALING_ERROR).any() or not rounded.any() else rounded


def label_outlines(contents: FileVolume) -> dict[str, Outline]:
    return {str(value): outline for value, outline in labelmap_outlines(contents).items()}


def slicer_outlines(fields: Mapping[str, str], contents: Volume) -> dict[str, Outline]:
    """The segments of a .seg.nrrd, by ID. Its layers lie along a fourth axis."""
    outlines = {}
    stacked = contents.voxels.reshape(*contents.shape, -1)
    layers = [Volume(layer, contents.ijk_to_ras) for layer in np.moveaxis(stacked, -1, 0)]
    for index, key in enumerate(takewhile(bool, (fields.get(f"Segment{n}_ID", "") for n in count()))):
        red, green, blue = map(float, fields.get(f"Segment{index}_Color", "0.5 0.5 0.5").split())
        tags = dict(tag.partition(":")[::2] for tag in fields.get(f"Segment{index}_Tags", "").split("|"))
        outlines[key] = Outline(
            Category(fields.get(f"Segment{index}_Name", key), (red, green, blue), tags.get(TERMINOLOGY, "")),
            # Files from before Slicer 4.11 have a layer for each segment, and neither field.
            layers[int(fields.get(f"Segment{index}_Layer", index))],
            int(fields.get(f"Segment{index}_LabelValue", 1)),
        )
    return outlines


def _label(values: np.ndarray, choice: str, path: Path, option: str) -> np.ndarray:
    try:
        inside = values == float(choice)
    except ValueError:
        raise InputError(f"{path} has no named segments. Give {option} a label value, not {choice!r}.") from None
    if not inside.any():
        raise InputError(f"No voxel of {path} has the value {choice}.")
    return inside
