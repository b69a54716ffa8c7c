"""A cut on show in the slice views, in nodes that are never saved."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from IBSegmentationLib import nodes
from IBSegmentationLib.arrays.blocks import look_up
from IBSegmentationLib.nodes.geometry import fill
from IBSegmentationLib.nodes.maps import write_map
from IBSegmentationLib.settings import CHANGED_ABOVE

from ..fitting.colours import recoloured
from ..fitting.exploration import Candidate
from .borrowing import Loans, add_temporary, in_scene, remove, slice_views
from .saving import SavedLoans
from .surfaces import show_in_3d

# For each map, its colours, and the values that are worth showing: where it has changed, and where it is in doubt.
_MAP_LOOKS = {
    "change": ("vtkMRMLColorTableNodeMagenta", CHANGED_ABOVE, 1.0),
    "confidence": ("vtkMRMLColorTableNodeRed", 0.01, 0.9),
}
_MAP_OPACITY = 0.7
_SAME_PLACE_MM = 20
# Slicer lists and draws each segment on its own, at some milliseconds each. More than these are shown as a labelmap.
_MOST_SEGMENTS = 100
_MANY_COLOURS, _COLOUR_COUNT = "vtkMRMLColorTableNodeRandom", 255
_USUAL_FILL, _FAINT_FILL = 0.4, 0.12


class Preview:
    """Setting `faint` leaves room for something else to be seen through the segments."""

    def __init__(self) -> None:
        self.node: Any = None
        self._loans = SavedLoans()
        self.faint = False
        self.taken_colours: list[Any] = []
        self._display: Any = None  # outlives the node if the user deletes that
        self._cut: Candidate | None = None
        self._map: Any = None
        self._map_values: Any = None

    def show(self, cut: Candidate, volume: Any, covered: Iterable[Any], overlay: str, in_3d: bool) -> None:
        """`covered` are nodes to hide meanwhile. A raw cut has no surfaces, which would take seconds."""
        many = cut.result.count > _MOST_SEGMENTS
        kind = "vtkMRMLLabelMapVolumeNode" if many else "vtkMRMLSegmentationNode"
        if self.node is not None and not self.node.IsA(kind):
            self.remove()
        if self.node is None:
            self.node = add_temporary(kind, _("{volume} preview").format(volume=volume.GetName()))
            self._display = self.node.GetDisplayNode()
            show_behind(volume, self._loans)
        for node in covered:
            hide(node, self._loans)
        if cut is not self._cut:
            (self._write_labelmap if many else self._write_segments)(cut, volume)
            self._cut = cut
        show_in_3d(self.node, in_3d and cut.final)
        values = cut.maps.get(overlay)
        if values is not self._map_values:
            self._show_map(values, volume, overlay)
        faint = self.faint or values is not None or (bool(overlay) and not cut.final)
        if not many:
            self._display.SetOpacity2DFill(_FAINT_FILL if faint else _USUAL_FILL)

    def remove(self) -> None:
        self._loans.give_back()
        shown = (self.node, self._display, self._map)
        self.node = self._display = self._cut = self._map = self._map_values = None
        remove(*shown)

    def _write_segments(self, cut: Candidate, volume: Any) -> None:
        self.node.RemoveClosedSurfaceRepresentation()
        nodes.write_labels(self.node, cut.result.labels, volume, recoloured(cut.segments, self.taken_colours))

    def _write_labelmap(self, cut: Candidate, volume: Any) -> None:
        colour_of = np.append(0, np.arange(cut.result.count) % _COLOUR_COUNT + 1).astype(np.uint8)
        colours = look_up(colour_of, cut.result.labels)
        self._display.SetAndObserveColorNodeID(_MANY_COLOURS)
        with slicer.util.NodeModify(self.node):
            self.node.CopyOrientation(volume)
            self.node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
            self.node.SetAndObserveImageData(fill(vtk.vtkImageData(), colours, volume.GetImageData().GetExtent()))
        for view in slice_views():
            self._loans.set(view, "LabelVolumeID", self.node.GetID())
            self._loans.set(view, "LabelOpacity", _USUAL_FILL)

    def _show_map(self, values: Any, volume: Any, kind: str) -> None:
        self._map_values = values
        if values is None:
            for view in slice_views():
                if view.GetForegroundVolumeID() == self._map.GetID():
                    self._loans.set(view, "ForegroundVolumeID", None)
            return
        if not in_scene(self._map):
            self._map = add_temporary("vtkMRMLScalarVolumeNode", _("Preview overlay"))
        show_in_front(write_map(values, volume, kind, self._map), kind, self._loans)


def show_behind(volume: Any, loans: Loans) -> None:
    """A view that showed another scan may be looking at another place, and is fitted to this one."""
    formers = [slicer.mrmlScene.GetNodeByID(view.GetBackgroundVolumeID() or "") for view in slice_views()]
    for view in slice_views():
        loans.set(view, "BackgroundVolumeID", volume.GetID())
    if not all(former and _same_place(former, volume) for former in formers):
        slicer.app.applicationLogic().FitSliceToAll()


def _same_place(one: Any, other: Any) -> bool:
    bounds = np.zeros((2, 6))
    one.GetRASBounds(bounds[0])
    other.GetRASBounds(bounds[1])
    return bool(np.allclose(bounds[0], bounds[1], atol=_SAME_PLACE_MM))


def show_in_front(map_node: Any, kind: str, loans: Loans) -> None:
    colours, lowest, highest = _MAP_LOOKS[kind]
    display = map_node.GetDisplayNode()
    display.SetAndObserveColorNodeID(colours)
    display.SetWindowLevelMinMax(0, lowest)  # all that is shown gets the full colour
    display.SetThreshold(lowest, highest)
    display.ApplyThresholdOn()
    for view in slice_views():
        loans.set(view, "ForegroundVolumeID", map_node.GetID())
        loans.set(view, "ForegroundOpacity", _MAP_OPACITY)


def make_faint(output: Any, faint: bool, loans: Loans) -> None:
    """Or strong again, unless the user has set an opacity of their own."""
    if output.IsA("vtkMRMLSegmentationNode") and (faint or output.GetDisplayNode().GetOpacity2DFill() == _FAINT_FILL):
        loans.set(output.GetDisplayNode(), "Opacity2DFill", _FAINT_FILL if faint else _USUAL_FILL)


def hide(node: Any, loans: Loans) -> bool:
    """Take a segmentation or a labelmap out of the views, and say whether it was a visible segmentation."""
    display = node.GetDisplayNode() if node.IsA("vtkMRMLSegmentationNode") else None
    was_visible = bool(display and display.GetVisibility())
    if was_visible:
        loans.set(display, "Visibility", 0)
    for view in slice_views():
        if view.GetLabelVolumeID() == node.GetID():
            loans.set(view, "LabelVolumeID", None)
    return was_visible
