"""Where the brain and the tumour are in the preoperative scan."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays.shapes import grown
from ...errors import InputError
from ...notes import Note
from ...progress import Progress
from ...registration.grids import interpolated_at, values_at
from ...registration.overlay import Overlay
from ...volumes import Volume, moved
from ...volumes.outlines import Outline
from ...volumes.resampling import resample
from ..tissues import find_volume_mask

BRAIN, TUMOUR = 1, 2
# A scan counts as stripped if this much of its data is brain.
_STRIPPED = 0.75
# So that the brain's own edge is seen, but not the skull's.
_MARGIN_MM = 2


@dataclass(frozen=True, eq=False)
class Anatomy:
    """`parts` lies on the overlay's moving level. That holds the brain alone: it sags, and the skull does not."""

    overlay: Overlay
    parts: np.ndarray
    has_skull: bool
    notes: tuple[Note, ...]

    def share_in_view(self) -> float:
        """How much of the tumour lies within the new scan's voxels, at the rigid pose."""
        fixed, moving = self.overlay.fixed, self.overlay.moving
        points = moved(moving.ijk_to_world, np.argwhere(self.parts == TUMOUR)[:, ::-1])
        return float(np.isfinite(values_at(fixed.padding, fixed.ijk_to_world, points.T[::-1], order=0)).mean())


def find_anatomy(overlay: Overlay, tumour: Outline | None, progress: Progress) -> Anatomy:
    level = overlay.moving
    to_ras = np.linalg.inv(overlay.rigid.moving_to_fixed_ras) @ overlay.frame_to_ras
    parts = np.isfinite(level.values).view(np.uint8)
    small = level.with_voxels_of(2)
    notes: tuple[Note, ...] = ()
    try:
        scan = Volume(small.values, to_ras @ small.ijk_to_world, "the preoperative scan")
        brain = find_volume_mask(scan, "brain", progress=progress.part(0, 0.6)).voxels
    except InputError:
        brain = np.isfinite(small.values)
        text = (
            "No brain was found in the preoperative scan, so the cavity may be wrong. It must be an MR scan of a head."
        )
        notes = (Note(text, "doubt"),)
    has_skull = bool(np.count_nonzero(brain) < _STRIPPED * np.count_nonzero(np.isfinite(small.values)))
    if has_skull:
        factors = small.spacing / level.spacing
        parts &= (
            interpolated_at(brain, [(np.arange(n) + 0.5) / f - 0.5 for n, f in zip(parts.shape, factors, strict=True)])
            > 0.5
        )
    if tumour is not None:
        planned = replace(tumour.layer, voxels=tumour.layer.voxels == tumour.label)
        grid = Volume(level.values, to_ras @ level.ijk_to_world)
        inside = resample(planned, grid, nearest=True, outside=0, progress=progress.part(0.6, 0.9))
        if not (inside & np.isfinite(level.values)).any():
            raise InputError(
                f'The segment "{tumour.category.name}" lies outside the preoperative scan. '
                "Check that the plan belongs to it."
            )
        parts[inside] = TUMOUR
    if has_skull:
        kept = grown(parts > 0, level.spacing.tolist(), _MARGIN_MM)
        level = replace(level, values=np.where(kept, level.values, np.float32(np.nan)), padding=np.zeros_like(kept))
        overlay = replace(overlay, moving=level)
    return Anatomy(overlay, parts, has_skull, notes)
