"""Surfaces for the 3-D view, of every segment but those that surround the patient."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import slicer
import vtk

from IBSegmentationLib.nodes.layers import LABELMAP, SURFACE, segments_of
from IBSegmentationLib.volumes.segments import TAG_PREFIX, Segment

from ..fitting.surroundings import SURROUNDS

_MADE_BY_US = f"{TAG_PREFIX}method"
# Slicer's surface nets with their own smoothing, which are ten times as quick as its default on the tissues of a head.
_QUICK_CONVERSION = {"Conversion method": "1", "SurfaceNets smoothing": "1"}


def mark_surroundings(node: Any, described: Iterable[Segment]) -> None:
    """Tag the segments just written, and hide them in 3-D in case one of Slicer's own buttons makes their surfaces."""
    if _holds_voxels(node):
        names = {each.name for each in described if SURROUNDS in each.tags}
        for segment in segments_of(node).values():
            if segment.HasTag(_MADE_BY_US) and segment.GetName() in names:
                segment.SetTag(SURROUNDS, "1")
        _hide_surroundings(node)


def show_in_3d(node: Any, shown: bool) -> None:
    if not _holds_voxels(node) or shown == _has_surfaces(node):
        return
    if not shown:
        node.RemoveClosedSurfaceRepresentation()
        return
    _hide_surroundings(node)
    segmentation = node.GetSegmentation()
    with slicer.util.NodeModify(node), contextlib.ExitStack() as restoring:
        for name, value in _QUICK_CONVERSION.items():
            restoring.callback(segmentation.SetConversionParameter, name, segmentation.GetConversionParameter(name))
            segmentation.SetConversionParameter(name, value)
        # Slicer converts every segment that has no surface, hidden or not.
        for segment in segments_of(node).values():
            if segment.HasTag(SURROUNDS):
                segment.AddRepresentation(SURFACE, vtk.vtkPolyData())
        node.CreateClosedSurfaceRepresentation()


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


def _hide_surroundings(node: Any) -> None:
    if display := node.GetDisplayNode():
        with slicer.util.NodeModify(display):
            for key, segment in segments_of(node).items():
                if segment.HasTag(_MADE_BY_US):
                    display.SetSegmentVisibility3D(key, not segment.HasTag(SURROUNDS))
