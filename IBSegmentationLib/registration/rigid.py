"""Rigid registration: a wide search on a few classes, a finish on the intensities, and a test of the outcome."""

from dataclasses import replace

import numpy as np

from ..image.masks import Mask
from ..notes import Note
from ..progress import Progress
from ..volumes import FLIP_RAS_LPS, Volume
from .choice import Choice, choose_pose
from .found import Registration
from .images import as_transform
from .levels import Level, read_level
from .matching import shared
from .pairs import Pair, pair_up
from .planes import in_one_plane, is_slice
from .poses import degrees, distances
from .quantising import Quantiser, informative_thresholds
from .support import PARTS

WORKING_VOXELS = 1 << 21
MIRRORED = "Not confident: the images fit better when one is mirrored. Check left and right in their headers."


def registered(
    fixed: Volume,
    moving: Volume,
    fixed_mask: Mask,
    moving_mask: Mask,
    start: np.ndarray,
    progress: Progress,
    *,
    dimension: int = 3,
    quantiser: Quantiser = informative_thresholds,
) -> Registration:
    """`start` takes fixed to moving points, in RAS."""
    first, second, notes = read_levels(fixed, moving, fixed_mask, moving_mask, WORKING_VOXELS, progress.part(0, 0.1))
    found, *_ = posed(first, second, start, progress, dimension=dimension, quantiser=quantiser)
    return replace(found, notes=(*found.notes, *notes))


def read_levels(
    fixed: Volume,
    moving: Volume,
    fixed_mask: Mask,
    moving_mask: Mask,
    most_voxels: int,
    progress: Progress,
    names: tuple[str, str] = ("the fixed image", "the moving image"),
) -> tuple[Level, Level, list[Note]]:
    progress(0, "Reading")
    first, first_notes = read_level(fixed, fixed_mask, names[0], most_voxels, progress.part(0, 0.5, "Reading"))
    second, second_notes = read_level(moving, moving_mask, names[1], most_voxels, progress.part(0.5, 1, "Reading"))
    return first, second, first_notes + second_notes


def posed(
    fixed_level: Level,
    moving_level: Level,
    start: np.ndarray,
    progress: Progress,
    *,
    dimension: int = 3,
    quantiser: Quantiser = informative_thresholds,
    roughly: bool = False,
) -> tuple[Registration, Choice, Pair]:
    """Reports progress from a tenth on. `roughly` is for images that are known to be deformed."""
    # From here on the moving image lies at its start, and poses are in a frame of their own.
    moving_level = replace(moving_level, ijk_to_world=np.linalg.inv(start) @ moving_level.ijk_to_world)
    flat = is_slice(fixed_level) or is_slice(moving_level)
    frame_to_ras = np.eye(4)
    if flat:
        fixed_level, moving_level, frame_to_ras = in_one_plane(fixed_level, moving_level)

    pair = pair_up(fixed_level, moving_level, flat, quantiser, progress.part(0.1, 0.2, "Quantising"))
    choice = choose_pose(pair, progress.part(0.2, 1), roughly)
    step = choice.pose if pair.fixed_is_inner else np.linalg.inv(choice.pose)
    pose = start if choice.kept_start else start @ frame_to_ras @ step @ np.linalg.inv(frame_to_ras)
    before, after = 1 + shared(pair.close.tables(np.array([np.eye(4), choice.pose])))
    progress(1, "Checking")
    found = Registration(
        as_transform(FLIP_RAS_LPS @ pose @ FLIP_RAS_LPS, dimension),
        np.linalg.inv(pose),
        float(before),
        float(after),
        choice.confident,
        tuple(_notes(choice, pair)),
    )
    return found, choice, pair


def _notes(choice: Choice, pair: Pair) -> list[Note]:
    if choice.kept_start:
        notes = ["No pose was found that is reliably better, so the starting pose was kept."]
    else:
        millimetres = distances(choice.pose, np.eye(4), pair.inner_body)
        notes = [
            f"The pose is {millimetres:.1f} mm from the start on average, and turned by {degrees(choice.pose):.1f}°."
        ]
    if choice.mirrored:
        notes.append(MIRRORED)
    elif choice.has_rival:
        notes.append("Not confident: a quite different pose fits about as well. Check the result by eye.")
    elif not choice.confident:
        notes.append(
            f"Not confident: of {PARTS} parts of the overlap, {choice.support.exact} fit best at this pose and "
            f"{choice.support.near} within {choice.support.step:.2g} mm of it. The images may show different anatomy, "
            "be deformed, or have too little in common. Check the result by eye."
        )
    return [Note(notes[0], "chosen"), *(Note(doubt, "doubt") for doubt in notes[1:])]
