"""The segments of a user's segmentation, from a file or a node: choosing among them, and making volumes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays.blocks import distinct, look_up, tally
from ..errors import InputError
from . import Category, Volume
from .resampling import grid_around, resample, same_grid
from .segments import MAX_SEGMENTS, label_colour

_HIGHEST_LABEL = 2**24


@dataclass(frozen=True, eq=False)
class Outline:
    """The voxels of `layer` that have the value `label`. Outlines that do not overlap may share a layer."""

    category: Category
    layer: Volume
    label: int


def chosen_id(names: dict[str, str], choice: str, owner: str) -> str:
    """Of segments' names by ID, the ID that `choice` is, or else names. IDs go first, since only they are unique."""
    matches = [choice] if choice in names else [key for key, name in names.items() if name == choice]
    if not matches:
        listed = ", ".join(map(repr, names.values())) or "none"
        raise InputError(f"{owner} has no segment with the ID or name {choice!r}. It has {listed}.")
    if len(matches) > 1:
        listed = ", ".join(map(repr, matches))
        raise InputError(f"{owner} has several segments named {choice!r}. Give one of their IDs: {listed}.")
    return matches[0]


def labelmap_outlines(labels: Volume) -> dict[int, Outline]:
    """An outline for each value but 0, on a copy of the voxels. One that has no category is named by its number."""
    voxels, name = np.nan_to_num(labels.voxels), labels.name or "The plan"
    values = distinct(voxels[voxels != 0])
    is_whole = ((values > 0) & (values <= _HIGHEST_LABEL) & (values % 1 == 0)).all()
    if voxels.ndim > 3 or not is_whole or len(values) > MAX_SEGMENTS or (len(values) > 32 and _is_noisy(voxels)):
        raise InputError(
            f"{name} is no labelmap: it must hold 0, and a positive whole number for each of up to {MAX_SEGMENTS:,} "
            "segments."
        )
    if not len(values):
        raise InputError(f"{name} is empty: all its voxels are 0.")
    layer = Volume(voxels.astype(np.min_scalar_type(int(values[-1]))), labels.ijk_to_ras, labels.name, labels.warp)
    named = labels.categories or {}
    return {
        value: Outline(named.get(value) or Category(f"Label {value}", label_colour(value)), layer, value)
        for value in map(int, values)
    }


def _is_noisy(voxels: np.ndarray) -> bool:
    """Whether most voxels differ from the next, as a scan's do."""
    return bool(np.count_nonzero(voxels[..., 1:] != voxels[..., :-1]) > 0.7 * np.count_nonzero(voxels))


def covered(labels: np.ndarray, values: Sequence[int]) -> np.ndarray:
    # For a few values, "sort" makes numpy compare with each in turn, which beats a lookup table.
    return np.isin(labels, values, kind="sort" if len(values) < 10 else None)


def union_of(outlines: Sequence[Outline], role: str) -> Volume:
    """True in any of the outlines."""
    parts = [
        replace(layer, voxels=covered(layer.voxels, [each.label for each in sharing]))
        for layer, sharing in _by_layer(outlines).items()
    ]
    return _highest([part for part in parts if part.voxels.any()], role)


def categories_of(outlines: Sequence[Outline], role: str) -> Volume:
    """The outlines, numbered from the largest to the smallest. Where they overlap, the smaller one counts."""
    layers, sizes = _by_layer(outlines), dict[Outline, float]()
    for layer, sharing in layers.items():
        highest = max(each.label for each in sharing)
        counts = tally(layer.voxels.clip(0, highest + 1), highest + 2) * layer.voxel_millilitres
        sizes |= {each: counts[each.label] for each in sharing}
    painted = sorted((each for each in outlines if sizes[each]), key=lambda each: -sizes[each])
    numbers = {each: number for number, each in enumerate(painted, 1)}
    parts = []
    for layer, sharing in _by_layer(painted).items():
        table = np.zeros(max(each.label for each in sharing) + 2, np.min_scalar_type(len(numbers)))
        table[[each.label for each in sharing]] = [numbers[each] for each in sharing]
        parts.append(replace(layer, voxels=look_up(table, layer.voxels)))
    return replace(_highest(parts, role), categories={number: each.category for each, number in numbers.items()})


def _by_layer(outlines: Sequence[Outline]) -> dict[Volume, list[Outline]]:
    layers: dict[Volume, list[Outline]] = {}
    for outline in outlines:
        layers.setdefault(outline.layer, []).append(outline)
    return layers


def _highest(parts: list[Volume], role: str) -> Volume:
    """Each voxel's highest value in any part, on a grid that holds them all."""
    if not parts:
        raise InputError(f"The {role} is empty: nothing is painted in the chosen segments.")
    if not all(same_grid(part, parts[0]) for part in parts):
        grid = grid_around(min(parts, key=lambda part: part.voxel_millilitres), parts)
        parts = [replace(grid, voxels=resample(part, grid, nearest=True, outside=0)) for part in parts]
    return parts[0] if len(parts) == 1 else replace(parts[0], voxels=np.max([part.voxels for part in parts], axis=0))
