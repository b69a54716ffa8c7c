"""Runs of equal voxels along the last axis: a quick way to what touches what in a piecewise constant volume."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


class Runs:
    """The runs of a C-ordered 3-D array. `starts` are flat indices."""

    def __init__(self, volume: np.ndarray) -> None:
        self.shape = volume.shape
        flat = volume.reshape(-1)
        changed = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=changed[1:])
        changed[:: self.shape[2]] = True
        self.starts = np.flatnonzero(changed)
        self.values = flat[self.starts]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=np.prod(self.shape))

    def contacts(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs of (runs, the flat index of a voxel next to each), which between them cover all runs that share a face.

        Where two runs lie side by side, one of them starts beside the other, so only the starts are looked at.
        """
        depth, height, width = self.shape
        row = self.starts // width
        layer = row // height
        row_in_layer = row - layer * height
        for has_neighbour, step in (
            (self.starts > row * width, -1),
            (row_in_layer > 0, -width),
            (row_in_layer < height - 1, width),
            (layer > 0, -width * height),
            (layer < depth - 1, width * height),
        ):
            runs = np.flatnonzero(has_neighbour)
            yield runs, self.starts[runs] + step

    def touching(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of runs that share a face, some more than once."""
        pairs = [(runs, np.searchsorted(self.starts, voxels, "right") - 1) for runs, voxels in self.contacts()]
        return np.concatenate([pair[0] for pair in pairs]), np.concatenate([pair[1] for pair in pairs])

    def pieces(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each run, the number of its connected piece of equal voxels, given the pairs that touch."""
        equal = self.values[first] == self.values[second]
        return components(first[equal], second[equal], len(self.starts))

    def paint(self, values: np.ndarray) -> np.ndarray:
        """A volume with one value for each run."""
        return np.repeat(values, self.lengths).reshape(self.shape)


def components(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """For each node of a graph with these edges, the number of its connected component."""
    graph = sparse.csr_array((np.ones(len(first), bool), (first, second)), (nodes, nodes))
    return connected_components(graph, directed=False)[1]
