"""Deformable registration: a rigid pose, a wide search by blocks, exact steps, and a test of the outcome."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ..arrays.shapes import largest_piece
from ..image.masks import Mask
from ..notes import Note
from ..progress import Progress
from ..volumes import FLIP_RAS_LPS, Volume, moved
from ..volumes.itk import as_image
from .faint import faintly_followed
from .fields import Field
from .following import Stage, searched, stepped
from .found import Deformation, Registration
from .grids import Grid
from .images import as_transform
from .overlay import MOST_VOXELS, Overlay, overlaid
from .rigid import MIRRORED, read_levels
from .verdict import Agreement, judged

_FOLLOWING = "Following the shift"
_REACH_MM = 14
_COARSE_NODES_MM, _FINE_NODES_MM = 8, 6
# Blocks within this distance agree on a shift.
_NEIGHBOURS_MM = 10
# In words, from this share of the overlap on.
_UNSURE_SHARE = 0.02


def deformed(
    fixed: Volume,
    moving: Volume,
    fixed_mask: Mask,
    moving_mask: Mask,
    start: np.ndarray,
    progress: Progress,
) -> Registration:
    """`start` takes fixed to moving points, in RAS."""
    first, second, notes = read_levels(fixed, moving, fixed_mask, moving_mask, MOST_VOXELS, progress.part(0, 0.1))
    overlay = overlaid(first, second, start, progress.part(0.1, 0.45))
    found = concluded(overlay, *followed(overlay, progress.part(0.45, 0.95)))
    progress(1, "Checking")
    return replace(found, notes=(*found.notes, *notes))


def followed(overlay: Overlay, progress: Progress) -> tuple[Field, Agreement]:
    progress = progress.part(0, 1, _FOLLOWING)
    progress(0)
    fine = overlay.fine
    progress(0.1)
    coarse = Stage.of(*overlay.levels, fine.grid.with_step(2 * fine.grid.step))
    progress(0.15)
    field = Field.zero(coarse.grid.with_step(_COARSE_NODES_MM))
    reach = min(max(round(_REACH_MM / coarse.grid.step), 2), 4)
    field = searched(coarse, field, reach, _NEIGHBOURS_MM, progress.part(0.15, 0.3))
    field = refined(coarse, field, 3, progress.part(0.3, 0.35), stiffness=0.3)
    field = refined(fine, field.on(fine.grid.with_step(_FINE_NODES_MM)), 5, progress.part(0.35, 0.8))
    agreement = judged(fine, field, overlay.has_data)
    if agreement.confident:
        return field, agreement
    field = faintly_followed(fine, _REACH_MM, progress.part(0.85, 1))
    return field, judged(fine, field, overlay.has_data)


def refined(
    stage: Stage, field: Field, steps: int, progress: Progress, stiffness: float = 1, slack: np.ndarray | None = None
) -> Field:
    for step in range(steps):
        progress(step / steps, _FOLLOWING)
        field = stepped(stage, field, stiffness, slack)
    return field.unfolded()


def concluded(overlay: Overlay, field: Field, agreement: Agreement) -> Registration:
    """The result in the world, with as much of the field as is rigid moved into the pose."""
    frame = overlay.frame_to_ras
    starts, ends = (moved(frame, each.reshape(3, -1).T[:, ::-1]) for each in (field.nodes.points(), field.ends()))
    judged_near = agreement.windows.interpolated(agreement.sure | agreement.unsure, field.nodes) > 0.05
    seen = (judged_near & (overlay.grid.interpolated(overlay.has_data, field.nodes) > 0.5)).ravel()
    pose = _pose_of_the_stillest(starts[seen], ends[seen]) if field.vectors.any() else np.eye(4)
    vectors = moved(np.linalg.inv(pose), ends) - starts
    largest = float(np.linalg.norm(vectors[seen], axis=1).max(initial=0))
    shift = _faded(vectors.reshape(*field.nodes.shape, 3), field.nodes, frame)
    to_fixed = np.linalg.inv(pose) @ overlay.rigid.moving_to_fixed_ras
    displacements = as_image(shift.voxels * (-1, -1, 1), FLIP_RAS_LPS @ shift.ijk_to_ras, 3)
    transform = sitk.CompositeTransform(
        [
            as_transform(FLIP_RAS_LPS @ np.linalg.inv(to_fixed) @ FLIP_RAS_LPS, 3),
            sitk.DisplacementFieldTransform(displacements),
        ]
    )
    unsure = Volume(agreement.unsure, frame @ agreement.windows.ijk_to_frame, "Unsure")
    found = replace(
        overlay.rigid,
        transform=transform,
        moving_to_fixed_ras=to_fixed,
        confident=agreement.confident and not overlay.choice.mirrored,
        notes=tuple(_notes(overlay, agreement, largest, unsure)),
        deformation=Deformation(shift, largest, unsure),
    )
    return replace(found, nmi_after=overlay.nmi_under(found))


def _notes(overlay: Overlay, agreement: Agreement, largest: float, unsure: Volume) -> list[Note]:
    shifted = f"The tissue has shifted by up to {largest:.1f} mm."
    notes = [Note(shifted if largest else "No deformation was found that is reliably better than none.", "chosen")]
    if overlay.choice.mirrored:
        notes.append(Note(MIRRORED, "doubt"))
    elif not agreement.confident:
        text = (
            f"Not confident: the images bear the result out in only {agreement.sure_share:.0%} of their overlap. They "
            "may show different anatomy, or have too little in common. Check the result by eye."
        )
        notes.append(Note(text, "doubt"))
    elif 1 - agreement.sure_share >= _UNSURE_SHARE:
        r, a, s = moved(unsure.ijk_to_ras, np.argwhere(largest_piece(unsure.voxels))[:, ::-1]).mean(axis=0)
        text = (
            f"In {1 - agreement.sure_share:.0%} of the overlap the images do not bear the shift out, and it follows "
            f"its surroundings. The largest such part is round R {r:.0f}, A {a:.0f}, S {s:.0f} mm."
        )
        notes.append(Note(text, "chosen"))
    return notes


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
    vectors = np.pad(vectors, [(margin, margin)] * 3 + [(0, 0)], "linear_ramp")
    return Volume(vectors, frame_to_ras @ nodes.widened(margin).ijk_to_frame, "Shift")
