"""How much information each number of segments keeps, and the stops that choose a number from it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError

# A ratio that is met but for rounding error is met.
TOLERANCE = 1e-12
MOST_SUGGESTED = 24
# A gain this many times larger than any later one is a cliff.
_CLIFF = 12
# A gain below this share of all the information is noise.
_NEGLIGIBLE = 0.002


@dataclass(frozen=True, eq=False)
class Curve:
    """For each of the rising `counts`: the bits kept, their ratio (MIR) and the coefficient of efficiency."""

    counts: np.ndarray
    bits: np.ndarray
    mir: np.ndarray
    efficiency: np.ndarray

    def count_keeping(self, mir: float, *limited_by: str) -> int:
        """The smallest count that keeps this ratio. `limited_by` are the settings that would let it keep more."""
        enough = self.mir >= mir - TOLERANCE
        if not enough.any():
            highest = np.floor(self.mir[-1] * 1e4) / 1e4
            remedy = " or ".join(f"{{{setting}}}" for setting in limited_by)
            problem = f"A MIR of {mir:g} is out of reach: the highest possible is {highest:g}."
            raise InputError(f"{problem} Raise {remedy}.", *limited_by)
        return int(self.counts[enough.argmax()])

    def count_before_losing(self, bits: float) -> int:
        """The count at which merging stops because the next step would lose more than this."""
        costly = np.flatnonzero(np.diff(self.bits) > bits + TOLERANCE)
        return int(self.counts[costly[-1] + 1 if len(costly) else 0])


def count_within_error(errors: Iterable[float], max_error: float) -> int:
    """The smallest count whose probability of error is at most `max_error`, given the errors for 1, 2, 3..."""
    lowest = 1.0
    for count, error in enumerate(errors, 1):
        if error <= max_error + TOLERANCE:
            return count
        lowest = min(lowest, error)
    raise InputError(
        f"A probability of error of {max_error:g} is out of reach: "
        f"the lowest possible is {np.ceil(lowest * 1e4) / 1e4:g}. Raise {{max_error}}.",
        "max_error",
    )


def count_at_cliff(bits: np.ndarray) -> int | None:
    """Where the gains of 1, 2, 3... segments fall off a cliff, the image has that many kinds. Real scans seldom do."""
    bits = bits[: MOST_SUGGESTED + 2]
    if len(bits) <= 2 or bits[-1] <= TOLERANCE:
        return min(len(bits), 2)
    gains = _gains(bits)
    later = np.maximum.accumulate(gains[::-1])[::-1][1:]
    cliffs = np.flatnonzero((gains[:-1] > _CLIFF * later) & (gains[:-1] > _NEGLIGIBLE * bits[-1]))
    return int(cliffs[-1]) + 2 if len(cliffs) else None


def suggested_count(bits: np.ndarray, worthwhile: float) -> int:
    """The count at a cliff, or else the last that adds the share `worthwhile` to the bits kept."""
    if count := count_at_cliff(bits):
        return count
    gains = _gains(bits)
    # The first step often just parts the patient from the air, and would dwarf the steps between tissues.
    gains[0] = min(gains[:2])
    return int(np.flatnonzero(gains[:-1] >= worthwhile * np.cumsum(gains[:-1])).max(initial=0)) + 2


def _gains(bits: np.ndarray) -> np.ndarray:
    """What each count from 2 adds; a curve that ends has nothing more to add."""
    return np.append(np.diff(bits), 0)[:MOST_SUGGESTED]


def ratio(bits: np.ndarray | float, of: float) -> np.ndarray:
    """Of no information at all, everything is kept."""
    return np.clip(np.divide(bits, of), 0, 1) if of > TOLERANCE else np.ones_like(bits)
