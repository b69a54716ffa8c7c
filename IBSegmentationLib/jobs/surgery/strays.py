"""Segments of a plan that do not lie on the preoperative scan."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...notes import Note
from ...volumes import Volume, moved
from ...volumes.outlines import Outline

_SAMPLES = 2000


def notes_on_strays(plan: Sequence[Outline], preoperative: Volume) -> list[Note]:
    """Raises if the whole plan lies outside the scan."""
    inside = {}
    for layer in dict.fromkeys(outline.layer for outline in plan):
        painted = np.flatnonzero(layer.voxels)
        labels = layer.voxels.flat[painted]
        for outline in plan:
            if outline.layer is layer and len(places := painted[labels == outline.label]):
                inside[outline] = _reaches(layer, places[:: 1 + len(places) // _SAMPLES], preoperative)
    if inside and not any(inside.values()):
        raise InputError("The plan lies outside the preoperative scan. Check that it belongs to that scan.")
    strays = ", ".join(f'"{outline.category.name}"' for outline, reaches in inside.items() if not reaches)
    return [Note(f"Outside the preoperative scan, so the shift is unknown there: {strays}.", "excluded")] * bool(strays)


def _reaches(layer: Volume, places: np.ndarray, scan: Volume) -> bool:
    points = moved(layer.ijk_to_ras, np.column_stack(np.unravel_index(places, layer.shape)[::-1]))
    points = points if layer.warp is None else layer.warp.to_world(points)
    points = points if scan.warp is None else scan.warp.from_world(points)
    indices = moved(np.linalg.inv(scan.ijk_to_ras), points)[:, ::-1]
    return bool(((indices >= -0.5) & (indices <= np.array(scan.shape) - 0.5)).all(axis=1).any())
