"""The tissues of a CT. Hounsfield units are physical, so the same bounds hold for every patient."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..arrays.blocks import for_each
from ..arrays.shapes import grown, grown_within, holes_in_slices, pieces_of, pieces_touching, shrunk
from ..progress import Progress
from .air import AIR_HU
from .cells import Cells

GAS, FAT, SOFT_TISSUE, BONE = 1, 2, 3, 4
# The least that fat, soft tissue and bone have. What is below fat itself is lung where it lies beside gas.
BOUNDS_HU = (-500, -30, 100)
_LEAST_FAT_HU, _CORTEX_HU = -200, 250
# Cells this wide average the noise of thin slices away.
_CELL_MM = 2
# No marrow is this far from the cortex round it, but the inside of a skull or a pelvis is.
_MARROW_MM = 22
# A cortex stands this far above what is on either side, on at least this share of the rim of spongy bone.
_RIDGE_HU, _CORTEX_SHARE = 55, 0.15
# Contrast agent takes no organ or great vessel higher than this, so a mass that is denser is compact bone.
_MOST_ENHANCED_HU = 600
_BY_GAS = 4


def label_ct(
    values: np.ndarray, water: int, body: np.ndarray, spacing: Sequence[float], progress: Progress
) -> np.ndarray:
    """0 outside `body`. `values` are Hounsfield units with `water` added."""
    cells = Cells(values.shape, spacing, _CELL_MM)
    means = np.nan_to_num(cells.means(values, ~body) - water, nan=AIR_HU)
    progress(0.2)
    bone = _bone(means, cells.spacing, progress.part(0.2, 0.7))
    # At the surface of a bone each voxel decides for itself, along the axes on which cells hold several.
    within = shrunk(bone, (1, 1, 1), 1) | (bone & (means < BOUNDS_HU[2]))
    near = grown(bone, [1 if count < side else 2 for count, side in zip(cells.shape, values.shape, strict=True)], 1)
    by_gas = grown((means < BOUNDS_HU[0]) & (cells.means(body) > 0.99), (1, 1, 1), 1.5)
    labels = cells.nearest(near.view(np.uint8) + within + _BY_GAS * by_gas.view(np.uint8))
    window = [3 if size < 1.5 else 1 for size in spacing[1:]]

    def label(index: int) -> None:
        zone, layer = labels[index], np.where(body[index], values[index].astype(np.float32) - water, AIR_HU)
        is_bone = (zone % _BY_GAS + (layer >= BOUNDS_HU[2]) >= 2) & (layer >= _LEAST_FAT_HU)
        is_gas = (layer < BOUNDS_HU[0]) | ((zone >= _BY_GAS) & (layer < _LEAST_FAT_HU))
        # Fat and muscle are only a few times the noise of a fine scan apart.
        is_soft = ndimage.uniform_filter(layer.clip(_LEAST_FAT_HU, BOUNDS_HU[2]), window) >= BOUNDS_HU[1]
        zone[:] = FAT + is_soft.view(np.uint8)
        zone[is_gas], zone[is_bone] = GAS, BONE
        zone *= body[index]

    for_each(label, range(len(labels)), progress.part(0.7, 1))
    return labels


def _bone(means: np.ndarray, spacing: Sequence[float], progress: Progress) -> np.ndarray:
    """What is dense and joined to a cortex, with the marrow in it."""
    dense = means >= BOUNDS_HU[2]
    dense &= ~_enhanced(means, dense, spacing)
    progress(0.4)
    bone = pieces_touching(dense, means >= _CORTEX_HU)
    # Marrow is enclosed in the slices across two axes at least, and the spinal canal across one.
    votes = np.zeros(means.shape, np.uint8)
    for axis in range(3):
        holes = holes_in_slices(bone, axis)
        wide = shrunk(holes, [np.inf if each == axis else size for each, size in enumerate(spacing)], _MARROW_MM)
        votes += holes & ~pieces_touching(holes, wide, axis) if wide.any() else holes
        progress(0.6 + 0.2 * axis)
    return bone | (votes >= 2)


def _enhanced(means: np.ndarray, dense: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """Organs and vessels with contrast agent. They are as dense as spongy bone, but have no cortex round them."""
    ridges = means - ndimage.grey_opening(means, [2 * round(4 / size) + 1 for size in spacing]) > _RIDGE_HU
    cores, sizes = pieces_of(shrunk(dense & ~ridges, spacing, 3.2))
    millilitres = sizes * np.prod(spacing) / 1000
    found, total = np.zeros(means.shape, bool), 0.0
    for piece, tight in enumerate(ndimage.find_objects(cores), 1):
        if millilitres[piece] < 0.5:
            continue
        box = tuple(slice(max(part.start - 10, 0), part.stop + 10) for part in tight)
        core = cores[box] == piece
        level = np.median(means[box][core])
        if level > _MOST_ENHANCED_HU:
            continue
        alike = dense[box] & (np.abs(means[box] - level) < max(_RIDGE_HU, level / 3))
        organ = grown_within(core, alike, spacing, 6)
        rim = grown(organ, spacing, 3.2) & ~organ
        if np.count_nonzero(ridges[box][rim]) < _CORTEX_SHARE * np.count_nonzero(rim):
            organ = grown_within(organ, alike, spacing, 6)
            found[box] |= grown(organ, spacing, 3.2) & (means[box] < level + _RIDGE_HU)
            total += millilitres[piece]
    # A scan with contrast agent has much of it. A little is a bone with a thin cortex.
    return found & (total > 20)
