"""The Segment Editor as an effect sees it: its nodes, its masking, and writing through it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import slicer

from IBSegmentationLib.nodes.grids import SegmentEdit, SegmentGrid, enclosing, state_of
from IBSegmentationLib.nodes.layers import Segments, segments_of
from IBSegmentationLib.outlines.extents import Extent

_Node = slicer.vtkMRMLSegmentationNode
_OUTSIDE = (_Node.EditAllowedEverywhere, _Node.EditAllowedOutsideAllSegments, _Node.EditAllowedOutsideVisibleSegments)


@contextlib.contextmanager
def unmasked(editor: Any, overwriting: bool) -> Iterator[None]:
    """Turn the editor's masking off for voxels that have been masked already, and keep its rule on overwriting.

    With masking on, Slicer passes over the whole grid at each write.
    """
    values = {"MaskMode": _Node.EditAllowedEverywhere, "SourceVolumeIntensityMask": False}
    if not overwriting:
        values["OverwriteMode"] = editor.OverwriteNone
    with slicer.util.NodeModify(editor), contextlib.ExitStack() as restoring:
        for name, value in values.items():
            restoring.callback(getattr(editor, f"Set{name}"), getattr(editor, f"Get{name}")())
            getattr(editor, f"Set{name}")(value)
        yield


def write(effect: Any, segment_id: str, edit: SegmentEdit) -> None:
    """Through Slicer's adaptor for an effect, so that other segments give way as the editor says."""
    modes = slicer.qSlicerSegmentEditorAbstractEffect
    mode = modes.ModificationModeAdd if edit.adding else modes.ModificationModeRemove
    labelmap = edit.grid.labelmap(edit.voxels, edit.box)
    effect.modifySegmentByLabelmap(effect.parameterSetNode().GetSegmentationNode(), segment_id, labelmap, mode)


class EditableArea:
    """Where the editor's masking allows edits. Slicer makes this anew each time; here only what changed is redone."""

    def __init__(self) -> None:
        self._rule: Any = None
        self._state: Any = None
        self._voxels = np.empty(0, bool)
        # Outside it, no segment has a say.
        self._box: Extent | None = None

    def on(self, grid: SegmentGrid, source: np.ndarray, editor: Any) -> np.ndarray | None:
        """None if it is everywhere. `source` is the source volume on the grid."""
        segments, inside, limits = _bounding_segments(editor), editor.GetMaskMode() not in _OUTSIDE, _limits(editor)
        if not (segments or inside or limits):
            return None
        if (grid, inside, limits) != self._rule:
            self._rule, self._state, self._box = (grid, inside, limits), None, None
            self._voxels = np.zeros(source.shape, bool) if inside else _within(source, limits)
        if state_of(segments) != self._state:
            box = grid.box_round(segments)
            self._redo(enclosing([self._box, box]), source, segments)
            self._box = box
        return self._voxels

    def follow(self, edit: SegmentEdit, source: np.ndarray, editor: Any) -> None:
        """Take in an edit that was made within the area which `on` has just given."""
        self._redo(edit.box, source, _bounding_segments(editor))
        self._box = enclosing([self._box, edit.box])

    def _redo(self, box: Extent | None, source: np.ndarray, segments: Segments) -> None:
        grid, inside, limits = self._rule
        if box is not None:
            self._voxels[box] = (grid.read(segments, box) == inside) & _within(source[box], limits)
        self._state = state_of(segments)


def _bounding_segments(editor: Any) -> Segments:
    """Those that edits must stay inside, or outside."""
    node, mode, selected = editor.GetSegmentationNode(), editor.GetMaskMode(), editor.GetSelectedSegmentID()
    segments = {} if mode == _Node.EditAllowedEverywhere else segments_of(node)
    if mode == _Node.EditAllowedInsideSingleSegment:
        # As with the Erase effect, what the selected segment has taken from the other can be given back.
        return {key: each for key, each in segments.items() if key in (editor.GetMaskSegmentID(), selected)}
    if mode in (_Node.EditAllowedInsideVisibleSegments, _Node.EditAllowedOutsideVisibleSegments):
        segments = {key: each for key, each in segments.items() if node.GetDisplayNode().GetSegmentVisibility(key)}
    return {key: each for key, each in segments.items() if key != selected or mode not in _OUTSIDE}


def _limits(editor: Any) -> tuple[float, float] | None:
    return editor.GetSourceVolumeIntensityMaskRange() if editor.GetSourceVolumeIntensityMask() else None


def _within(values: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    allowed = np.ones(values.shape, bool)
    if limits:
        # By slices, so that no array of the grid's size is made on the way.
        for part, plane in zip(allowed, values, strict=True):
            np.logical_and(plane >= limits[0], plane <= limits[1], out=part)
    return allowed
