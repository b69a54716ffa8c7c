"""The methods, on volumes in patient space. Files and MRML nodes both come through here."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .alignment import resample, same_grid
from .errors import InputError
from .padding import find_missing
from .progress import Callback, Progress
from .result import Result
from .scan import Padding, Scan, checked_array, read_control, read_image
from .segmenting import segment_scans
from .settings import method_named, paddings, resolve
from .volumes import Volume


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, and the volume on whose grid its labels lie."""

    volume: Volume
    result: Result


def segment_volumes(
    method: str,
    image: Volume,
    control: Volume | None = None,
    mask: Volume | None = None,
    *,
    progress: Callback | None = None,
    **given: Any,
) -> tuple[Outcome, ...]:
    """Aligns the control and the mask with the image, and segments it. Co-clustering segments the control too."""
    needs_control = method_named(method).needs_control
    if needs_control and control is None:
        raise InputError(f"The {method} method needs a control: a second volume of the same anatomy.")
    if control is not None and not needs_control:
        raise InputError(f"The {method} method takes no control. Leave it out, or choose one-sided or co-cluster.")
    settings = resolve(method, given)
    padding, control_padding = paddings(settings)
    aligning = Progress(progress).part(0, 0.1, "Aligning")
    aligning(0)

    scans = [_scan(image, mask, padding, "the image", aligning.part(0, 0.3))]
    volumes = [image]
    if control is not None:
        scans.append(_control_scan(control, image, scans[0], control_padding, aligning.part(0.3, 0.7)))
        if method == "co-cluster":
            scans.append(_scan(control, mask, control_padding, "the second image", aligning.part(0.7, 1)))
            volumes.append(control)
    results = segment_scans(method, scans, settings, Progress(progress).part(0.1, 1))
    return tuple(Outcome(volume, result) for volume, result in zip(volumes, results, strict=True))


def _scan(volume: Volume, mask: Volume | None, padding: Padding, name: str, progress: Progress) -> Scan:
    if mask is None or same_grid(mask, volume):
        return read_image(volume.voxels, None if mask is None else mask.voxels, volume.spacing, padding, name)
    inside = resample(mask, volume, nearest=True, outside=0, progress=progress)
    if mask.voxels.any() and not inside.any():
        raise InputError(f"The mask does not overlap {name}. Check that it belongs to this scan, or register the two.")
    scan = read_image(volume.voxels, inside, volume.spacing, padding, name)
    return replace(scan, notes=(f"The mask was resampled onto the grid of {name} (nearest neighbour).", *scan.notes))


def _control_scan(control: Volume, image: Volume, scan: Scan, padding: Padding, progress: Progress) -> Scan:
    if same_grid(control, image):
        return read_control(control.voxels, scan, padding)
    # Padding is found first, since interpolation would blend it into the data.
    voxels = checked_array(control.voxels, "the control")
    missing, notes = find_missing(voxels, padding, "the control")
    if missing is not None:
        control = replace(control, voxels=np.where(missing, np.float32(np.nan), voxels))
    aligned = read_control(resample(control, image, nearest=False, outside=np.nan, progress=progress), scan, None)
    return replace(aligned, notes=(*notes, "The control was resampled onto the grid of the image."))
