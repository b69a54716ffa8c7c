"""Turn the views to a result."""

from collections.abc import Sequence
from typing import Any

import slicer

from IBSegmentationLib.nodes.geometry import array_to_ras, matrix_from


def aim_slices(volume: Any, index: Sequence[float]) -> None:
    """Put every slice through this (k, j, i) of the volume."""
    ijk_to_ras = array_to_ras(volume.GetImageData(), matrix_from(volume.GetIJKToRASMatrix))
    world = [0.0] * 3
    volume.TransformPointToWorld((ijk_to_ras @ [*index[::-1], 1])[:3].tolist(), world)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByOffsetting(*world)


def aim_cameras() -> None:
    """Scans lie anywhere in the scanner's space, and mostly not where a new 3-D view looks."""
    layouts = slicer.app.layoutManager()
    for index in range(layouts.threeDViewCount if layouts else 0):
        layouts.threeDWidget(index).threeDView().resetFocalPoint()
