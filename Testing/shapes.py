"""Three bright, lopsided blocks in noise, for tests of the outliner's front ends."""

import numpy as np

from IBSegmentationLib.volumes import moved

BLOCKS = np.zeros((20, 36, 48), np.uint8)
BLOCKS[4:14, 5:15, 5:18] = 1
BLOCKS[5:15, 22:31, 6:16] = 2
BLOCKS[4:16, 8:20, 30:42] = 3
SCAN = (np.where(BLOCKS, 600, 100) + np.random.default_rng(0).normal(0, 10, BLOCKS.shape)).astype(np.int16)
# As (k, j, i), all in one slice.
CENTRES = {1: (9, 10, 11), 2: (9, 26, 11), 3: (9, 14, 36)}


def place_of(index, ijk_to_world):
    return moved(ijk_to_world, np.array([index[::-1]], float))[0]
