"""Bins for several channels at once: cells of similar colour, or of similar intensities in several sequences."""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import vq

from ..arrays.blocks import index_type, look_up, tally
from ..settings import Settings
from .binning import Bins, Distribution
from .scan import Scan

# The channels are first cut into a grid of about this many cells, and only the occupied cells are clustered.
_CELLS = 1 << 18
_ROUNDS = 8


def bins_of(scan: Scan, settings: Settings, default: int) -> Bins:
    if len(scan.channels) > 1:
        return _channel_bins(scan, settings["bins"] or default, settings["binning"])
    return Distribution(scan).bins(settings["bins"], default, settings["binning"])


def _channel_bins(scan: Scan, most: int, binning: str) -> Bins:
    """The bins are numbered along the first channel, and have no edges."""
    side = min(int(_CELLS ** (1 / len(scan.channels)) + 1e-9), 128)
    cells, levels = np.zeros(scan.values.shape, np.uint32), []
    for channel in scan.channels:
        bins = Distribution(replace(scan, channels=(channel,))).bins(side, side, binning)
        cells *= bins.count
        cells += bins.codes
        levels.append(_levels(bins))
    shape = [len(each) for each in levels]
    size = int(np.prod(shape))
    if scan.included is not None:
        np.copyto(cells, size, where=~scan.included)
    counts = tally(cells, size + 1)[:size]
    occupied = np.flatnonzero(counts)

    points = np.column_stack([each[at] for each, at in zip(levels, np.unravel_index(occupied, shape), strict=True)])
    # The root lets a small lesion of its own colour have a bin beside the large tissues.
    cluster = _clusters(_balanced(points, counts[occupied]), np.sqrt(counts[occupied]), most)
    count = int(cluster.max()) + 1
    code_of_cell = np.full(size + 1, count, index_type(count))
    code_of_cell[occupied] = cluster
    numbers = np.arange(count, dtype=float)
    return Bins(numbers, numbers, np.bincount(cluster, counts[occupied]).astype(np.int64), look_up(code_of_cell, cells))


def _levels(bins: Bins) -> np.ndarray:
    """A position for each bin that follows intensity, but leaves no outlier far away."""
    gaps = np.diff(bins.lowest / 2 + bins.highest / 2)
    if len(gaps) == 0:
        return np.zeros(1)
    return np.append(0, np.cumsum(np.minimum(gaps / np.median(gaps), 8)))


def _balanced(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each channel with the same spread, and what they share, such as brightness, toned down."""
    points = points - np.average(points, axis=0, weights=counts)
    points /= np.maximum(np.sqrt(np.average(points**2, axis=0, weights=counts)), 1e-12)
    variances, axes = np.linalg.eigh(np.einsum("n,na,nb->ab", counts / counts.sum(), points, points))
    return (points @ (axes * np.maximum(variances, 1e-3) ** -0.25) @ axes.T).round(9)


def _clusters(points: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Weighted k-means, started by halving the widest cluster again and again, so that nothing is random."""
    if len(points) <= most:
        return np.arange(len(points))

    def widest(members: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        offsets = points[members] - np.average(points[members], axis=0, weights=weights[members])
        scatter = np.einsum("n,na->a", weights[members], offsets**2)
        return scatter.max(), members, offsets[:, scatter.argmax()] > 0

    groups = [widest(np.arange(len(points)))]
    while len(groups) < most:
        _, members, upper = groups.pop(int(np.argmax([group[0] for group in groups])))
        groups += [widest(members[upper]), widest(members[~upper])]
    cluster = np.empty(len(points), np.intp)
    for number, (_, members, _) in enumerate(groups):
        cluster[members] = number
    for _ in range(_ROUNDS):
        sums = np.column_stack([np.bincount(cluster, weights * along) for along in points.T])
        centres = sums / np.bincount(cluster, weights)[:, np.newaxis]
        cluster = np.unique(vq(points, centres[np.argsort(centres[:, 0])])[0], return_inverse=True)[1]
    return cluster
