"""What every fit offers to a result."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..binning import Bins, Distribution
from ..curve import Curve
from ..errors import InputError
from ..scan import Scan

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Cut:
    """One choice of count. A voxel's label is `labels[atoms[voxel]]`, an atom being a bin or a box.

    `starts` is the first bin of each class, and None for regions.
    """

    atoms: np.ndarray
    labels: np.ndarray
    count: int
    mir: float
    efficiency: float
    starts: np.ndarray | None = None
    notes: tuple[str, ...] = ()


class Fit(ABC):
    method: str
    scan: Scan
    bins: Bins
    notes: tuple[str, ...]

    @property
    @abstractmethod
    def curve(self) -> Curve: ...

    @abstractmethod
    def cut(self, settings: Settings) -> Cut:
        """At the stop that the settings give."""


def binned(distribution: Distribution, settings: Settings, default: int, name: str = "The image") -> Bins:
    bins = distribution.bins(settings["bins"] or default, settings["binning"])
    if bins.count == 1:
        raise InputError(
            f"{name} is constant: every included voxel is {bins.lowest[0]:g}. At least two different values are needed."
        )
    return bins
