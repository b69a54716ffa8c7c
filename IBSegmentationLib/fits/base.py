"""What every fit offers to a result."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..binning import Bins
from ..curve import Curve
from ..progress import Progress
from ..settings import Settings
from ..subject import Subject


@dataclass(frozen=True, eq=False)
class Cut:
    """One choice of count. A voxel's unrefined label is `labels[atoms[voxel]]`, an atom being a bin or a box.

    `starts` is the first bin of each class, and None for regions. Splitting has a `curve` for each cut.
    """

    atoms: np.ndarray
    labels: np.ndarray
    count: int
    mir: float
    efficiency: float
    starts: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    curve: Curve | None = None


@dataclass(frozen=True, eq=False)
class JointHistogram:
    """Voxels by the image's bin (rows) and the control's. A segmentation, or several channels, has no edges."""

    counts: np.ndarray
    control_edges: np.ndarray | None


class Fit(ABC):
    method: str
    subject: Subject
    bins: Bins
    notes: tuple[str, ...]
    joint_histogram: JointHistogram | None = None

    @abstractmethod
    def curve(self, progress: Progress) -> Curve: ...

    @property
    @abstractmethod
    def suggested(self) -> int | tuple[int, int]:
        """The count that is used when no stop is given."""

    @abstractmethod
    def cut(self, settings: Settings, progress: Progress) -> Cut:
        """At the stop that the settings give."""
