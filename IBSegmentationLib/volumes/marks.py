"""The tags by which a later run knows a segment that is still as it was written, in Slicer or in a file."""

import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .segments import TAG_PREFIX

FINGERPRINT = f"{TAG_PREFIX}fingerprint"
# A segment's tag, and a conversion parameter of its segmentation. Such a parameter is saved in a `.seg.nrrd`, unlike
# a node's attribute, and it stays behind when a segment is moved or copied.
HOME = f"{TAG_PREFIX}home"


def digest(*parts: object) -> str:
    return f"{zlib.crc32(' '.join(map(str, parts)).encode(errors='replace')):x}"


def run_mark(fingerprints: Iterable[str]) -> str:
    """The value of a segmentation's `HOME`."""
    return digest(*fingerprints)


def home_tag(run: str, segment_id: str) -> str:
    """The value of a segment's `HOME`. A copy beside the original gets another ID, and so does not match."""
    return f"{run} {segment_id}"


def fingerprint(position_sum: int, name: str, colour: Sequence[float], tags: Mapping[str, str]) -> str:
    """Changes when the user edits a segment, and not when it is saved and loaded."""
    others = sorted((key, value) for key, value in tags.items() if not key.startswith(TAG_PREFIX))
    return f"{position_sum:x}-{digest(name, [round(255 * level) for level in colour], *others)}"


def position_sums(labels: np.ndarray, first_ijk: Sequence[int], highest_label: int) -> np.ndarray:
    """For every label at once, the sum of a pseudo-random number drawn from each of its voxels' indices."""
    sums = np.zeros(highest_label + 1, np.uint64)
    if labels.dtype.kind != "u":
        labels = np.maximum(labels, 0)
    i, j, k = (start + np.arange(length) for start, length in zip(first_ijk, labels.shape[::-1], strict=True))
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
