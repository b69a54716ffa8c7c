"""Variations on the phantom, for the tests of nodes and of files."""

import numpy as np

from IBSegmentationLib.phantom import head_pair


def resected_head():
    """The phantom, its image with a cavity full of fluid in the white matter, and that cavity."""
    pair = head_pair(48)
    k, j, i = np.indices(pair.labels.shape)
    cavity = (k - 22) ** 2 + (j - 17) ** 2 + (i - 14) ** 2 < 30
    fluid = np.random.default_rng(1).choice(pair.image.voxels[pair.labels == 1], cavity.shape)
    return pair, np.where(cavity, fluid, pair.image.voxels), cavity & (pair.labels > 1)


def farthest_apart(first, second, shape):
    """The largest distance between where two matrices put the corners of a grid."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * shape[::-1]
    return np.linalg.norm(np.column_stack([corners, np.ones(8)]) @ (first - second)[:3].T, axis=1).max()
