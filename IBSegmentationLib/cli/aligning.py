"""Registration, for `--align` and `ibseg register`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..progress import Progress
from ..volumes import Volume
from .reading.itk import itk_name
from .terminal import silenced

if TYPE_CHECKING:
    from ..registration import Registration


def align(
    image: Volume, controls: list[Volume], guide: Volume | None, progress: Progress
) -> tuple[list[Volume], list[dict[str, Any]]]:
    """The controls where they line up with the image, and an entry for each registration.

    With a `guide`, that alone is registered, and the controls move with it.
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
    moved_controls = list(map(moved, controls, found * len(controls) if guide else found))
    return moved_controls, list(map(registration_entry, moving, found))


def moved(volume: Volume, found: "Registration") -> Volume:
    return replace(volume, ijk_to_ras=found.moving_to_fixed_ras @ volume.ijk_to_ras)


def registration_entry(moving: Volume, found: "Registration") -> dict[str, Any]:
    return {
        "moving": moving.name,
        "moving_to_fixed_ras": np.asarray(found.moving_to_fixed_ras).tolist(),
        "nmi_before": float(found.nmi_before),
        "nmi_after": float(found.nmi_after),
        "confident": bool(found.confident),
        "notes": list(found.notes),
    }


def write_transform(transform: sitk.Transform, path: Path) -> None:
    try:
        with silenced():
            sitk.WriteTransform(transform, itk_name(path))
            # The writer can miss a full disk.
            read = sitk.ReadTransform(itk_name(path))
        complete = path.read_bytes().endswith(b"\n") and np.allclose(
            read.GetFixedParameters(), transform.GetFixedParameters()
        )
    except RuntimeError:
        complete = False
    if not complete:
        raise OSError("the file came out incomplete; the disk may be full")
