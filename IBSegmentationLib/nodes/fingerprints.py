"""Short texts that change when the user edits a segment or a labelmap, and not when it is saved and loaded."""

import zlib
from typing import Any

import numpy as np

from .geometry import first_index, voxels_of
from .layers import Segments, by_layer


def segment_fingerprints(segments: Segments) -> dict[str, str]:
    """For each ID, a digest of the segment's voxels, name and colour, whatever its layer, label and extent."""
    fingerprints = {}
    for layer, sharing in by_layer(segments).items():
        sums = _position_sums(layer, max(segment.GetLabelValue() for segment in sharing.values()))
        for segment_id, segment in sharing.items():
            looks = f"{segment.GetName()} {[round(255 * level) for level in segment.GetColor()]}"
            fingerprints[segment_id] = f"{sums[segment.GetLabelValue()]:x}-{zlib.crc32(looks.encode()):x}"
    return fingerprints


def labelmap_fingerprint(image: Any) -> str:
    """A digest of the voxels; empty if none is labelled."""
    labels = voxels_of(image)
    return f"{zlib.crc32(labels.data):x}" if labels is not None and labels.any() else ""


def _position_sums(layer: Any, highest_label: int) -> np.ndarray:
    """For every label at once, the sum of a pseudo-random number drawn from each of its voxels' indices."""
    sums = np.zeros(highest_label + 1, np.uint64)
    labels = voxels_of(layer)
    if labels is None:
        return sums
    if labels.dtype.kind != "u":
        labels = np.maximum(labels, 0)
    i, j, k = (start + np.arange(length) for start, length in zip(first_index(layer), labels.shape[::-1], strict=True))
    # 26 bits each, so that their sum over a slice is exact in a float.
    in_slice = (_scrambled(np.add.outer(j << 32, i).ravel()) >> np.uint64(38)).astype(float) + 1
    running = np.concatenate([[0], np.cumsum(in_slice)])
    for row, factor in zip(labels.reshape(len(k), -1), _scrambled(k) | np.uint64(1), strict=True):
        # Labels come in runs, so each run is added in one step.
        ends = np.flatnonzero(np.concatenate([[True], row[1:] != row[:-1], [True]]))
        slice_sums = np.bincount(row[ends[:-1]].astype(np.intp), np.diff(running[ends]), minlength=len(sums))
        sums += slice_sums[: len(sums)].astype(np.uint64) * factor
    return sums


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """Well-mixed 64-bit values: rounds of multiplying by an odd constant and folding the high bits down."""
    bits = numbers.astype(np.uint64)
    for _ in range(3):
        bits = (bits + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(31)
    return bits
