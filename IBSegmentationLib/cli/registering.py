"""Registration, for `--align` and `ibseg register`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..notes import Note
from ..progress import Progress
from ..volumes import Volume
from ..volumes.resampling import resample
from .itk_paths import writable
from .options import option_for
from .terminal import silenced

if TYPE_CHECKING:
    from ..registration import Registration

# Whether to register. Only "anyway" applies a pose that is not confident.
Align = bool | Literal["anyway"]
TRANSFORM_SUFFIXES = (".tfm", ".h5")


def align(
    image: Volume, controls: list[Volume], guide: Volume | None, progress: Progress, *, anyway: bool
) -> tuple[list[Volume], list[dict[str, Any]]]:
    """The controls where they line up with the image, and an entry for each registration.

    With a `guide`, that alone is registered, and the controls move with it. A pose that is not confident moves
    nothing, unless it is asked for `anyway`.
    """
    from ..registration import register_volumes

    moving = [guide] if guide else controls
    for volume in moving:
        if volume.categories is not None:
            raise InputError(
                f"{volume.name} is a segmentation, which has too little in it to register. "
                "Name the scan that it was drawn on with --align-by."
            )
    found = [
        register_volumes(image, volume, progress=progress.part(index / len(moving), (index + 1) / len(moving)))
        for index, volume in enumerate(moving)
    ]
    entries = [_applied(volume, each, anyway) for volume, each in zip(moving, found, strict=True)]
    matrices = [np.array(entry["moving_to_fixed_ras"]) for entry in entries]
    return list(map(moved, controls, matrices * len(controls) if guide else matrices)), entries


def _applied(moving: Volume, found: "Registration", anyway: bool) -> dict[str, Any]:
    """The entry for what is done with a pose."""
    entry = registration_entry(moving, found) | {"withheld": False}
    if found.confident or anyway or np.array_equal(found.moving_to_fixed_ras, np.eye(4)):
        return entry
    note = (
        f"Not confident, so {moving.name} was left where it lies. "
        "Look at the pose with ibseg register, or apply it with --align-anyway."
    )
    return entry | {
        "withheld": True,
        "moving_to_fixed_ras": np.eye(4).tolist(),
        "nmi_after": entry["nmi_before"],
        "notes": [*found.notes, Note(note, "doubt")],
    }


@contextmanager
def doubts_in_errors(entries: list[dict[str, Any]]) -> Iterator[None]:
    """Adds to an error why a control was not moved, which may well be its cause."""
    try:
        yield
    except InputError as error:
        doubts = [entry["notes"][-1] for entry in entries if entry["withheld"]]
        if not doubts:
            raise
        raise InputError(" ".join([error.worded(option_for), *doubts])) from error


def moved(volume: Volume, motion_ras: np.ndarray) -> Volume:
    return replace(volume, ijk_to_ras=motion_ras @ volume.ijk_to_ras)


@dataclass(frozen=True)
class _Pull:
    """A warp of which resampling needs only one direction."""

    from_world: Callable[[np.ndarray], np.ndarray]


def resampled(moving: Volume, fixed: Volume, found: "Registration") -> Volume:
    warp: Any = found.deformation and _Pull(found.to_moving)
    lined_up = replace(moving, warp=warp) if warp else moved(moving, found.moving_to_fixed_ras)
    return replace(fixed, voxels=resample(lined_up, fixed, nearest=False, outside=np.nan))


def registration_entry(moving: Volume, found: "Registration") -> dict[str, Any]:
    return {
        "moving": moving.name,
        "moving_to_fixed_ras": np.asarray(found.moving_to_fixed_ras).tolist(),
        "nmi_before": float(found.nmi_before),
        "nmi_after": float(found.nmi_after),
        "confident": bool(found.confident),
        "largest_shift_mm": found.deformation and found.deformation.largest_shift,
        "notes": list(found.notes),
    }


def write_transform(transform: sitk.Transform, path: Path) -> None:
    try:
        with silenced(), writable(path) as name:
            sitk.WriteTransform(transform, name)
            # The writer can miss a full disk.
            read = sitk.ReadTransform(name)
        complete = (path.suffix.lower() == ".h5" or path.read_bytes().endswith(b"\n")) and np.allclose(
            read.GetFixedParameters(), transform.GetFixedParameters()
        )
    except RuntimeError:
        complete = False
    if not complete:
        raise OSError("the file came out incomplete; the disk may be full")
