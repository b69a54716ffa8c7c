"""Packs segments that may overlap into as few labelmaps as come easily, as Slicer does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...volumes import Category, Volume
from ...volumes.outlines import Outline


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of a segment: the true voxels of `inside`, which fills `box` of the grid."""

    box: tuple[int | slice, ...]
    inside: np.ndarray

    @classmethod
    def of(cls, k: int, pixels: np.ndarray) -> "Patch":
        """From a whole slice that is not empty."""
        rows, columns = (slice(at[0], at[-1] + 1) for at in (np.flatnonzero(pixels.any(axis)) for axis in (1, 0)))
        return cls((k, rows, columns), pixels[rows, columns].copy())


def layered(
    categories: Mapping[str, Category], parts: Iterable[Sequence[Patch]], shape: tuple[int, ...], ijk_to_ras: np.ndarray
) -> tuple[np.ndarray, dict[str, Outline]]:
    """The first layer, and the outlines by ID. `parts` has the patches of each category."""
    layers: list[Volume] = []
    outlines = {}
    for label, ((key, category), patches) in enumerate(zip(categories.items(), parts, strict=True), 1):
        free = (each for each in layers if not any(each.voxels[patch.box][patch.inside].any() for patch in patches))
        layer = next(free, None)
        if layer is None:
            layers.append(layer := Volume(np.zeros(shape, np.min_scalar_type(len(categories))), ijk_to_ras))
        for patch in patches:
            layer.voxels[patch.box][patch.inside] = label
        outlines[key] = Outline(category, layer, label)
    return layers[0].voxels, outlines
