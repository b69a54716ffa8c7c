"""Surfaces for the 3-D view, of every segment but those that would enclose the others."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import slicer

from IBSegmentationLib.nodes.layers import LABELMAP, SURFACE, make_surfaces

# Slicer's surface nets with their own smoothing, which are ten times as quick as its default on the tissues of a head.
_QUICK_CONVERSION = {"Conversion method": "1", "SurfaceNets smoothing": "1"}


def show_in_3d(node: Any, shown: bool) -> None:
    if not _holds_voxels(node) or shown == _has_surfaces(node):
        return
    if not shown:
        node.RemoveClosedSurfaceRepresentation()
        return
    segmentation = node.GetSegmentation()
    with slicer.util.NodeModify(node), contextlib.ExitStack() as restoring:
        for name, value in _QUICK_CONVERSION.items():
            restoring.callback(segmentation.SetConversionParameter, name, segmentation.GetConversionParameter(name))
            segmentation.SetConversionParameter(name, value)
        make_surfaces(node)


@contextlib.contextmanager
def surfaces_remade(nodes: Iterable[Any]) -> Iterator[None]:
    """Around a write. A segment that joins others with surfaces would get one before it could be left out."""
    with contextlib.ExitStack() as afterwards:
        for node in filter(_has_surfaces, nodes):
            show_in_3d(node, False)
            afterwards.callback(show_in_3d, node, True)
        yield


def _holds_voxels(node: Any) -> bool:
    is_segmentation = node is not None and node.IsA("vtkMRMLSegmentationNode")
    return is_segmentation and node.GetSegmentation().GetSourceRepresentationName() == LABELMAP


def _has_surfaces(node: Any) -> bool:
    return _holds_voxels(node) and node.GetSegmentation().ContainsRepresentation(SURFACE)
