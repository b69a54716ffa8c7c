"""A window's intensities as bins and edges, in units of what is usual round the mark."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from .window import Window

_BINS = 64
_HIGHEST_LEVEL = 5


class Appearance:
    """`levels` is 0 at the mark's intensity, linear within its spread and logarithmic beyond, for each channel.

    So bone, air and the scanner's units do not matter. `edges` and `ease` have a value for each link.
    """

    def __init__(self, window: Window) -> None:
        self._counted = window.counted
        sample = (window.away <= max(0.8, 1.1 * window.finest / window.mark.radius)) & window.counted
        around = window.counted & (window.away < 3)
        self.levels = []
        for values in window.values:
            low, middle, high = np.percentile(values[sample], (16, 50, 84))
            offsets = values - np.float32(middle)
            spread = np.float32(max((high - low) / 2, 0.03 * np.abs(offsets[around]).mean(), 1e-30))
            self.levels.append(np.arcsinh(np.clip(offsets, -70 * spread, 70 * spread) / spread) * window.counted)
        self._codes = [((level / _HIGHEST_LEVEL + 1) * (_BINS / 2)).astype(np.intp) for level in self.levels]

        links, near = window.links, sample.ravel()
        squares = [np.zeros(len(present), np.float32) for present in links.present]
        for level in self.levels:
            steps = links.steps(level)
            usual = [step[near[: len(step)] & present] for step, present in zip(steps, links.present, strict=True)]
            unit = np.float32(np.median(np.concatenate([*usual, [0]])) + 0.1)
            for total, step in zip(squares, steps, strict=True):
                total += (step / unit) ** 2 / len(self.levels)
        self.edges = [np.sqrt(square) for square in squares]
        self.ease = [1 / (1 + square / 4) ** 2 + 1e-3 for square in squares]

    def odds(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """For each cell, the logarithm of how much commoner its bin is among one set of weights than the other."""
        total = np.zeros(self._counted.shape, np.float32)
        if ours.any() and theirs.any():
            for codes, first, second in zip(self._codes, self._shares(ours), self._shares(theirs), strict=True):
                total += np.log((first + 1e-3) / (second + 1e-3)).astype(np.float32)[codes]
        # Channels repeat each other in part.
        return total / len(self._codes) ** 0.5

    def information(self, ours: np.ndarray, theirs: np.ndarray) -> float:
        """The bits that the best channel's bin tells about two equally likely sides."""
        bits = []
        for shares in zip(self._shares(ours), self._shares(theirs), strict=True):
            table = np.array(shares) + 1e-12
            bits.append((table * np.log2(table / table.mean(axis=0))).sum() / 2)
        return float(max(bits))

    def _shares(self, weights: np.ndarray) -> Iterator[np.ndarray]:
        flat = (weights * self._counted).ravel().astype(float)
        for codes in self._codes:
            counts = ndimage.gaussian_filter1d(np.bincount(codes.ravel(), flat, _BINS), 1.3)
            yield counts / (counts.sum() + 1e-9)
