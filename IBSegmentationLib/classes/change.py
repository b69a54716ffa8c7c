"""Where the image shows tissue that the control does not lead one to expect.

Seeds say where a change surely is, and each is then grown to the voxels that look more like it than like the usual.
"""

import numpy as np

from ..image.scan import Scan
from .change_lumps import overlap, within
from .change_regions import Likeness
from .change_seeds import Look, Windows
from .control import Control


def change_map(scan: Scan, labels: np.ndarray, count: int, control: Control) -> np.ndarray:
    """From 0 to 1 for each voxel; 0 where either volume has no data. The classes play no part in it."""
    change = np.zeros(labels.shape, np.float32)
    image, other = (scan.whole, control.scan.whole) if scan.whole and control.scan.whole else (scan, control.scan)
    cells = Windows(image, other.included)
    if not cells.whole_windows.any():
        return change
    look_of = Look.of_labels if control.is_labels else Look.of_intensities
    comparison = Likeness(
        cells,
        Look.of_intensities(image.given_values, cells),
        [look_of(each, cells) for each in (other.given_values, *other.channels[1:])],
        other.included,
    )
    starts = [(own.start or 0) - (wide.start or 0) for own, wide in zip(scan.crop, image.crop, strict=True)]
    wanted = tuple(map(slice, starts, np.add(starts, change.shape)))
    for box, share in comparison.changes(wanted):
        if shared := overlap(box, wanted):
            part = change[within(shared, wanted)]
            np.maximum(part, share[within(shared, box)], out=part)
    for included in (scan.included, control.scan.included):
        if included is not None:
            np.copyto(change, 0, where=~included)
    return change
