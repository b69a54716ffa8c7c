"""Runs of equal voxels along the last axis: a quick way to what touches what in a piecewise constant volume."""

from collections.abc import Iterator

import numpy as np

from ..progress import SILENT, Progress


class Runs:
    """The runs of a C-ordered 3-D array. `starts` are flat indices."""

    def __init__(self, volume: np.ndarray) -> None:
        self.shape = volume.shape
        flat = self._flat = volume.reshape(-1)
        changed = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=changed[1:])
        changed[:: self.shape[2]] = True
        self.starts = np.flatnonzero(changed)
        self.values = flat[self.starts]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=np.prod(self.shape))

    def beside(self, runs: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each way across the runs: those of `runs` with a voxel that way from their start, and that voxel.

        Where two runs lie side by side, one of them starts beside the other, so only the starts need looking at.
        """
        depth, height, width = self.shape
        layer, row = np.divmod((self.starts[runs] // width).astype(np.int32), height)
        for has_neighbour, step in (
            (row > 0, -width),
            (layer > 0, -width * height),
            (row < height - 1, width),
            (layer < depth - 1, width * height),
        ):
            inner = runs[has_neighbour]
            yield inner, self.starts[inner] + step

    def pieces(self, progress: Progress = SILENT) -> np.ndarray:
        """For each run, the number of its connected piece of equal voxels. Runs of zero are not joined."""
        piece = np.arange(len(self.starts), dtype=np.int32)
        for way, (runs, voxels) in enumerate(self.beside(np.flatnonzero(self.values))):
            equal = self.values[runs] == self._flat[voxels]
            first, second = piece[runs[equal]], piece[np.searchsorted(self.starts, voxels[equal], "right") - 1]
            apart = first != second
            # Each way leaves far fewer pieces for the next to join.
            piece = components(first[apart], second[apart], int(piece.max()) + 1)[piece]
            progress((way + 1) / 4)
        return piece

    def paint(self, values: np.ndarray) -> np.ndarray:
        """A volume with one value for each run."""
        return np.repeat(values, self.lengths).reshape(self.shape)


def components(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """For each node of a graph with these edges, the number of its connected component.

    Each root hangs itself on its lowest neighbour, again and again. That is quicker than building a graph for SciPy.
    """
    root = np.arange(nodes)
    while len(first):
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second).astype(np.intp, copy=False))
        while not np.array_equal(higher := root.take(root), root):
            root = higher.take(higher)
        first, second = root.take(first), root.take(second)
        apart = np.flatnonzero(first != second)
        first, second = first.take(apart), second.take(apart)
    return (np.cumsum(root == np.arange(nodes), dtype=np.int32) - 1).take(root)
