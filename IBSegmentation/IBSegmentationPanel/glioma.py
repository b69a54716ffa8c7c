"""A generated glioma in the generated head, for the outlining tutorial."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from IBSegmentationLib.phantom import head_pair
from IBSegmentationLib.volumes import Volume, moved

OEDEMA, ENHANCING, NECROSIS = 4, 5, 6
# Each part's centre and half-axes in mm, from the outside in.
_PARTS = {
    OEDEMA: ((33, 18, 14), (23, 38, 27)),
    ENHANCING: ((34, 28, 14), (17, 20, 18)),
    NECROSIS: ((35, 29, 14), (10, 12, 11)),
}
# Outside the head, fluid, grey matter, white matter, then the parts.
_MEANS = {"Glioma FLAIR": (0, 150, 520, 430, 900, 840, 780), "Glioma T1c": (0, 220, 520, 680, 560, 1100, 340)}
_NOISE = 35
_BLUR_VOXELS = 0.5


@dataclass(frozen=True, eq=False)
class Glioma:
    """A FLAIR-like scan and one like T1 with contrast agent, on one grid, and their true labels."""

    scans: tuple[Volume, ...]
    labels: np.ndarray


def glioma(size: int = 96) -> Glioma:
    head = head_pair(size)
    labels = np.minimum(head.labels, head.names.index("White matter") + 1)
    tissue = labels > head.names.index("Fluid") + 1
    ras = moved(head.image.ijk_to_ras, np.moveaxis(np.indices(labels.shape)[::-1], 0, -1))
    r, a, s = np.moveaxis(ras, -1, 0)
    lobes = 1 + 0.12 * np.sin(r / 5 + s / 7) * np.cos(a / 6)
    for label, (centre, half_axes) in _PARTS.items():
        labels[tissue & (np.linalg.norm((ras - centre) / half_axes, axis=-1) < lobes)] = label
    random, scans = np.random.default_rng(0), []
    for name, means in _MEANS.items():
        voxels = ndimage.gaussian_filter(np.array(means, float)[labels], _BLUR_VOXELS)
        voxels = np.maximum(voxels + random.normal(0, _NOISE, labels.shape), 1) * (labels > 0)
        scans.append(replace(head.image, voxels=voxels.astype(np.int16), name=name))
    return Glioma(tuple(scans), labels)
