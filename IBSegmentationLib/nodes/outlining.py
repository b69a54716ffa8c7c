"""Outlining one structure into a segment, by points in patient space."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import slicer
from vtk.util import numpy_support

from ..errors import InputError
from ..image.masks import mask_on
from ..jobs.segmenting import listed
from ..volumes.outlines import chosen_id
from .geometry import Node
from .grids import SegmentEdit, SegmentGrid, geometry_of
from .inputs import SEGMENTATION_NODE, called, is_a, read_voxels
from .jobs import read_mask
from .layers import segments_of
from .tracing import Tracing, check_volume


@dataclass
class _Call:
    """What one `add` or `remove` did: an edit, or None, for each of its marks."""

    readings: int
    edits: list[SegmentEdit | None] = field(default_factory=list)


class NodeOutliner:
    """`IBSegmentationLib.Outliner` on nodes. Each call changes one segment, and goes on from what that holds by then.

    Parameters
    ----------
    volume : volume node, or a list of them as channels
        They may lie on any grids and under any transforms.
    mask : optional
        As for `segment`. It is read once, now.
    output : segmentation node, optional
        By default a new one, on the first volume's grid and under its transform. Its other segments never change.
    segment : str, optional
        The ID or name of the segment to go on from. If there is none, one of that name is added.

    Attributes
    ----------
    segmentation : segmentation node
    segment_id : str
    """

    def __init__(self, volume: Any, mask: Any = None, output: Node = None, segment: str | None = None) -> None:
        self._volumes = list(listed(volume)) or [None]
        for each in self._volumes:
            check_volume(each)
        if not (output is None or is_a(output, SEGMENTATION_NODE)):
            raise InputError(f"The output must be a segmentation node, not {called(output)}.")
        if not (segment is None or isinstance(segment, str)):
            raise InputError(f"The segment must be an ID or a name, not {called(segment)}.")
        first = self._volumes[0]
        self._mask_source = read_mask(mask, [read_voxels(first, "volume")])[1]
        self._masked: tuple[SegmentGrid | None, np.ndarray | None] = None, None
        self._tracing = Tracing()
        self._calls: list[_Call] = []
        with ExitStack() as on_failure:
            if output is None:
                scene = first.GetScene()
                name = scene.GenerateUniqueName(f"{first.GetName()} outline")
                output = scene.AddNewNodeByClass(SEGMENTATION_NODE, name)
                on_failure.callback(scene.RemoveNode, output)
                output.SetAndObserveTransformNodeID(first.GetTransformNodeID())
            if not geometry_of(output):
                output.SetReferenceImageGeometryParameterFromVolumeNode(first)
            names = {key: each.GetName() for key, each in segments_of(output).items()}
            exists = segment in names or segment in names.values()
            self.segmentation: Node = output
            self.segment_id: str = chosen_id(names, segment, f'"{output.GetName()}"') if segment and exists else ""
            self._tracing.follow(self._volumes, output, self.segment_id)
            self._mask()
            on_failure.pop_all()
        output.CreateDefaultDisplayNodes()
        self.segment_id = self.segment_id or output.GetSegmentation().AddEmptySegment("", segment or "")

    @property
    def outline(self) -> np.ndarray:
        """A new boolean array on the segmentation's grid, in (k, j, i) order."""
        self._follow()
        return self._tracing.outliner.outline

    def add(self, points: Any) -> np.ndarray:
        """Mark as inside one (r, a, s) point of the world, a list of them for a stroke, or a markups node.

        A line or a curve is a stroke, and each point of a point list is a click. Returns the outline.
        """
        return self._mark(points, inside=True)

    def remove(self, points: Any) -> np.ndarray:
        """Mark the same kinds of points as outside. Returns the outline."""
        return self._mark(points, inside=False)

    def undo(self) -> np.ndarray:
        """Take back the last `add` or `remove`, if there is one. Other edits made since then stay."""
        self._follow()
        if self._calls:
            call = self._calls.pop()
            for edit in reversed(call.edits):
                if edit is not None:
                    edit.opposite.write(self.segmentation, self.segment_id)
                if call.readings == self._tracing.readings:
                    self._tracing.outliner.undo()
                    self._tracing.written(self.segmentation, self.segment_id)
        return self.outline

    def _mark(self, points: Any, inside: bool) -> np.ndarray:
        marks, joined = _marks_of(points)
        self._follow()
        mask, call = self._mask(), _Call(self._tracing.readings)
        self._calls.append(call)
        with ExitStack() as on_failure:
            on_failure.callback(self.undo)
            for mark in marks:
                if edit := self._tracing.mark(mark, inside, mask, joined=joined):
                    edit.write(self.segmentation, self.segment_id)
                    self._tracing.written(self.segmentation, self.segment_id)
                call.edits.append(edit)
            on_failure.pop_all()
        return self.outline

    def _follow(self) -> None:
        if self.segmentation.GetSegmentation().GetSegment(self.segment_id) is None:
            raise InputError(f'The segment "{self.segment_id}" is no longer in "{self.segmentation.GetName()}".')
        self._tracing.follow(self._volumes, self.segmentation, self.segment_id)

    def _mask(self) -> np.ndarray | None:
        grid = self._tracing.grid
        if self._masked[0] is not grid:
            scan = replace(grid.volume, voxels=self._tracing.channels[0])
            self._masked = grid, mask_on(scan, self._mask_source, f'"{self._volumes[0].GetName()}"')[0]
        return self._masked[1]


def _marks_of(points: Any) -> tuple[list[np.ndarray], bool]:
    """Each mark as rows of (r, a, s), and whether the rows are joined by a line."""
    if is_a(points, "vtkMRMLMarkupsFiducialNode"):
        return list(_placed(points)[:, np.newaxis]), False
    if is_a(points, "vtkMRMLMarkupsCurveNode") or is_a(points, "vtkMRMLMarkupsLineNode"):
        placed = _placed(points)
        return [numpy_support.vtk_to_numpy(points.GetCurvePointsWorld().GetData()) if len(placed) > 1 else placed], True
    try:
        rows = np.atleast_2d(np.asarray(points, float))
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.ndim != 2 or rows.shape[1] != 3 or not rows.size or not np.isfinite(rows).all():
        given = called(points) if is_a(points, "vtkMRMLNode") else repr(points)
        raise InputError(f"A mark is a point (r, a, s), a list of them, a point list, a line or a curve, not {given}.")
    return [rows], False


def _placed(markups: Node) -> np.ndarray:
    defined = slicer.vtkMRMLMarkupsNode.PositionDefined
    every = range(markups.GetNumberOfControlPoints())
    placed = [index for index in every if markups.GetNthControlPointPositionStatus(index) == defined]
    if not placed:
        raise InputError(f'"{markups.GetName()}" has no points. Place one in a view first.')
    return slicer.util.arrayFromMarkupsControlPoints(markups, world=True)[placed]
