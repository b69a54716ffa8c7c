"""What a preview is to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..reading import FileVolume


@dataclass(frozen=True, eq=False)
class Picture:
    """`labels` on the grid of `scan`, and the report's entries for the `segments` from label 1 on.

    With a `focus`, the planes pass through those voxels and show the whole scan. Otherwise they frame the labels.
    """

    title: str
    scan: FileVolume
    labels: np.ndarray
    segments: Sequence[Mapping[str, Any]]
    focus: np.ndarray | None = None
