"""Deformable registration: a rigid pose, a wide search by blocks, exact steps, and a test of the outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy.linalg import polar
from scipy.spatial.transform import Rotation

from ..errors import InputError
from ..notes import Note
from ..progress import Progress
from ..volumes import FLIP_RAS_LPS, Volume, moved
from ..volumes.itk import as_image
from .fields import Field
from .following import Stage, searched, stepped
from .found import Deformation, Registration
from .grids import Grid, bounds, values_at
from .images import as_transform
from .levels import Level
from .rigid import WORKING_VOXELS, posed, read_levels
from .verdict import Agreement, judged

MOST_VOXELS = 1 << 24
# The fine grid has about this many points over the overlap, but no step below a millimetre.
_FINE_POINTS = 600_000
_FINEST_MM = 1.0
_REACH_MM = 12
_THINNEST_MM = 12
# Two outlines are those of one body, and not of a field of view, from this Dice on.
_SAME_OUTLINE = 0.88


@dataclass(frozen=True, eq=False)
class Overlay:
    """Two scans in one frame, whose axes are those of the fixed one. The moving one lies at its rigid pose."""

    fixed: Level
    moving: Level
    frame_to_ras: np.ndarray
    rigid: Registration

    @cached_property
    def _survey(self) -> tuple[Level, np.ndarray, np.ndarray]:
        """A small copy of the fixed scan, and on it the moving one's data and its field of view."""
        small = self.fixed.within(60_000)
        points = moved(small.ijk_to_world, np.indices(small.values.shape).reshape(3, -1).T[:, ::-1]).T[::-1]
        data, padding = (
            values_at(each, self.moving.ijk_to_world, points, order=0).reshape(small.values.shape)
            for each in (self.moving.values, self.moving.padding)
        )
        return small, np.isfinite(data), padding == 1

    @cached_property
    def grid(self) -> Grid:
        small, data, _ = self._survey
        both = data & np.isfinite(small.values)
        low, high = bounds(small, both) if both.any() else np.zeros((2, 3))
        if (high - low).min() < _THINNEST_MM:
            raise InputError(
                f"Deformable registration needs volumes that overlap by {_THINNEST_MM} mm or more in every direction."
            )
        low, high = low - small.spacing.max() - 2, high + small.spacing.max() + 2
        return Grid.covering(low, high, max(float(np.prod(high - low) / _FINE_POINTS) ** (1 / 3), _FINEST_MM))

    @cached_property
    def shares_outline(self) -> bool:
        """Whether padding surrounds the same body in both, as it does two stripped brains."""
        small, data, padding = self._survey
        own = np.isfinite(small.values)
        differing = np.count_nonzero(own & padding) + np.count_nonzero(data & small.padding)
        both = 2 * np.count_nonzero(own & data)
        return bool(small.padding.any() and padding.any() and both >= _SAME_OUTLINE * (both + differing))

    @cached_property
    def levels(self) -> tuple[Level, Level]:
        """As they are matched. A shared outline is an edge like any other."""
        return (_outlined(self.fixed), _outlined(self.moving)) if self.shares_outline else (self.fixed, self.moving)

    @cached_property
    def fine(self) -> Stage:
        return Stage.of(*self.levels, self.grid)


def deformed(
    fixed: Volume,
    moving: Volume,
    fixed_mask: Volume | None,
    moving_mask: Volume | None,
    start: np.ndarray,
    progress: Progress,
) -> Registration:
    """`start` takes fixed to moving points, in RAS."""
    first, second, notes = read_levels(fixed, moving, fixed_mask, moving_mask, MOST_VOXELS, progress.part(0, 0.1))
    overlay = overlaid(first, second, start, progress.part(0.1, 0.45))
    field = followed(overlay, progress.part(0.45, 0.95))
    found = concluded(overlay, field, judged(overlay.fine, field))
    progress(1, "Checking")
    return replace(found, notes=(*found.notes, *notes))


def overlaid(fixed: Level, moving: Level, start: np.ndarray, progress: Progress) -> Overlay:
    if 1 in (*fixed.values.shape, *moving.values.shape):
        raise InputError("Deformable registration needs two 3-D volumes, but one of these is a single slice.")
    rigid = posed(fixed.within(WORKING_VOXELS), moving.within(WORKING_VOXELS), start, progress, roughly=True)
    frame_to_ras = fixed.ijk_to_world.copy()
    frame_to_ras[:3, :3] = polar(frame_to_ras[:3, :3] / fixed.spacing[::-1])[0]
    into_frame = np.linalg.inv(frame_to_ras)
    return Overlay(
        replace(fixed, ijk_to_world=into_frame @ fixed.ijk_to_world),
        replace(moving, ijk_to_world=into_frame @ rigid.moving_to_fixed_ras @ moving.ijk_to_world),
        frame_to_ras,
        rigid,
    )


def followed(overlay: Overlay, progress: Progress) -> Field:
    progress(0, "Following the shift")
    fine = overlay.fine
    progress(0.1, "Following the shift")
    coarse = Stage.of(*overlay.levels, fine.grid.with_step(2 * fine.grid.step))
    progress(0.2, "Following the shift")
    field = Field.zero(coarse.grid.with_step(8))
    reach = max(round(_REACH_MM / coarse.grid.step), 2)
    field = searched(coarse, field, reach, 10, progress.part(0.2, 0.4, "Following the shift"))
    field = refined(coarse, field, 3, progress.part(0.4, 0.5), 0.3)
    return refined(fine, field.on(fine.grid.with_step(6)), 5, progress.part(0.5, 1))


def refined(stage: Stage, field: Field, steps: int, progress: Progress, stiffness: float = 1) -> Field:
    for step in range(steps):
        progress(step / steps, "Following the shift")
        field = stepped(stage, field, stiffness)
    return field.unfolded()


def concluded(overlay: Overlay, field: Field, verdict: Agreement) -> Registration:
    """The result in the world, with as much of the field as is rigid moved into the pose."""
    frame = overlay.frame_to_ras
    starts, ends = (moved(frame, each.reshape(3, -1).T[:, ::-1]) for each in (field.nodes.points(), field.ends()))
    sure = verdict.windows.interpolated(verdict.sure, field.nodes).ravel() > 0.5
    pose = _pose_of_the_stillest(starts[sure], ends[sure])
    vectors = moved(np.linalg.inv(pose), ends) - starts
    largest = float(np.linalg.norm(vectors[sure], axis=1).max(initial=0))
    shift = _faded(vectors.reshape(*field.nodes.shape, 3), field.nodes, frame)
    to_fixed = np.linalg.inv(pose) @ overlay.rigid.moving_to_fixed_ras
    displacements = as_image(shift.voxels * (-1, -1, 1), FLIP_RAS_LPS @ shift.ijk_to_ras, 3)
    transform = sitk.CompositeTransform(
        [
            as_transform(FLIP_RAS_LPS @ np.linalg.inv(to_fixed) @ FLIP_RAS_LPS, 3),
            sitk.DisplacementFieldTransform(displacements),
        ]
    )
    unsure = Volume(verdict.unsure, frame @ verdict.windows.ijk_to_frame, "Unsure")
    return replace(
        overlay.rigid,
        transform=transform,
        moving_to_fixed_ras=to_fixed,
        confident=verdict.confident,
        notes=(Note(f"The tissue has shifted by up to {largest:.1f} mm.", "chosen"), *verdict.notes),
        deformation=Deformation(shift, largest, unsure),
    )


def _outlined(level: Level) -> Level:
    sample = level.values[::2, ::2, ::2]
    low, middle = np.quantile(sample[np.isfinite(sample)], (0.002, 0.5))
    return replace(level, values=np.where(level.padding, np.float32(low - 0.1 * (middle - low)), level.values))


def _pose_of_the_stillest(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The rigid move of the third of the points that move most alike: what has not sagged."""
    pose, chosen = np.eye(4), np.ones(len(starts), bool)
    for _ in range(12 if len(starts) >= 30 else 0):
        before, after = starts[chosen].mean(axis=0), ends[chosen].mean(axis=0)
        pose[:3, :3] = Rotation.align_vectors(ends[chosen] - after, starts[chosen] - before)[0].as_matrix()
        pose[:3, 3] = after - pose[:3, :3] @ before
        misses = np.linalg.norm(moved(pose, starts) - ends, axis=1)
        chosen = misses <= np.quantile(misses, 1 / 3)
    return pose


def _faded(vectors: np.ndarray, nodes: Grid, frame_to_ras: np.ndarray) -> Volume:
    """ITK takes the shift beyond a field to be zero, so it is brought there gently enough not to fold."""
    margin = int(4 * np.abs(vectors).max() / nodes.step) + 2
    wider = Grid(nodes.first - margin * nodes.step, nodes.step, tuple(n + 2 * margin for n in nodes.shape))
    vectors = np.pad(vectors, [(margin, margin)] * 3 + [(0, 0)], "linear_ramp")
    return Volume(vectors, frame_to_ras @ wider.ijk_to_frame, "Shift")
