"""The effect's outlining task. Each click or stroke is written at once, so there is no fit, preview or Apply."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from IBSegmentationLib import InputError
from IBSegmentationLib.nodes.grids import SegmentEdit
from IBSegmentationLib.nodes.tracing import OutsideMaskError, Tracing

from ..fitting.reports import Report
from ..scene.borrowing import is_temporary
from ..scene.editor import EditableArea, unmasked, write
from ..scene.watching import NodeWatcher, SceneWatcher

OUTLINING = "outline"
FURTHER_VOLUMES = ("outline_volume_1", "outline_volume_2", "outline_volume_3")


class OutliningPresenter:
    """`effect` is Slicer's adaptor for a scripted effect, and `get_choices` gives the effect's stored choices."""

    def __init__(self, effect: Any, get_choices: Callable[[], Any]) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.report = Report()
        # What has been typed as the name of the next segment.
        self.new_name = ""
        self._effect = effect
        self._get_choices = get_choices
        self._tracing, self._area = Tracing(), EditableArea()
        self._scene = SceneWatcher(self)
        # What was said of the last click no longer holds after an Undo, or with another segment.
        self._watcher = NodeWatcher(lambda: self._tell(Report()))

    @property
    def further_volumes(self) -> dict[str, Any]:
        """The chosen ones by role, and None in one more role while there is room."""
        choices = self._get_choices()
        spare = [role for role in FURTHER_VOLUMES if not choices.node(role)][1:]
        return {role: choices.node(role) for role in FURTHER_VOLUMES if role not in spare}

    def choose_volume(self, role: str, node: Any) -> None:
        # A selector jumps to another node when the scene changes under it. That is no choice of the user's.
        if not self._scene.unsettled:
            if not is_temporary(node):
                self._get_choices().set_task(OUTLINING)
                self._get_choices().set_node(role, node)
            self._tell(Report())

    def start_segment(self) -> None:
        """Select the segment called `new_name`, which is added if there is none."""
        name, self.new_name = self.new_name.strip(), ""
        editor = self._effect.parameterSetNode()
        if name and (node := editor.GetSegmentationNode()):
            segment_id = node.GetSegmentation().GetSegmentIdBySegmentName(name)
            if not segment_id:
                self._effect.saveStateForUndo()
                segment_id = node.GetSegmentation().AddEmptySegment("", name)
            editor.SetSelectedSegmentID(segment_id)
        self._tell(Report())

    def mark(self, points: Sequence[Sequence[float]], inside: bool) -> None:
        """Obey a click, or a stroke through these points of the world, as one Undo step. Or say why not."""
        self._watcher.watch(())
        if inside and self.new_name:
            self.start_segment()  # the name was typed without Enter
        editor = self._effect.parameterSetNode()
        try:
            report = Report(self._obey(editor, np.array(points, float), inside))
        except OutsideMaskError:
            report = Report(_("That is outside the editable area or intensity range. See Masking, below."), failed=True)
        except InputError as error:
            report = Report(str(error), failed=True)
        self._tell(report)
        self._watcher.watch([editor, editor.GetSegmentationNode()])

    def rest(self) -> None:
        """While another effect is in use. The marks are kept, since a few strokes of Paint often come in between."""
        self._area, self.new_name = EditableArea(), ""
        self._tell(Report())

    def forget(self) -> None:
        """Let go of the scans and the marks."""
        self._tracing = Tracing()
        self.rest()

    def close(self) -> None:
        self.on_change = lambda: None
        self.forget()
        self._scene.close()
        self._watcher.close()

    def on_scene_closing(self) -> None:
        self.forget()

    def on_scene_settled(self, removed: list[Any]) -> None:
        if any(node.GetID() in self._tracing.node_ids for node in removed):
            self.forget()
        self.on_change()

    def on_node_added(self, node: Any) -> None:
        pass

    def _obey(self, editor: Any, points: np.ndarray, inside: bool) -> str:
        node, source = editor.GetSegmentationNode(), editor.GetSourceVolumeNode()
        if not (node and source):
            raise InputError(_("Choose a segmentation and a source volume."))
        segments, segment_id = node.GetSegmentation(), editor.GetSelectedSegmentID() or ""
        segment = segments.GetSegment(segment_id)
        if not (segment or inside):
            raise InputError(_("Select the segment to remove from."))
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        if not display.GetVisibility() or (segment and not display.GetSegmentVisibility(segment_id)):
            hidden = segment if display.GetVisibility() else node
            raise InputError(_("{name} is hidden. Show it, and click again.").format(name=hidden.GetName()))

        tracing = self._tracing
        tracing.follow(list(dict.fromkeys([source, *filter(None, self.further_volumes.values())])), node, segment_id)
        area = self._area.on(tracing.grid, tracing.channels[0], editor)
        edit = tracing.mark(points, inside, area, joined=True)
        if edit is None:
            unchanged = _("That is in {name} already.") if inside else _("That is not in {name}.")
            return unchanged.format(name=segment.GetName())

        self._effect.saveStateForUndo()
        if not segment:
            segment_id = segments.AddEmptySegment()
            editor.SetSelectedSegmentID(segment_id)
        self._write(editor, segment_id, edit)
        tracing.written(node, segment_id)
        if area is not None:
            self._area.follow(edit, tracing.channels[0], editor)
        done = _("Added {volume} mL to {name}.") if inside else _("Removed {volume} mL from {name}.")
        amount = np.format_float_positional(edit.millilitres, 3, fractional=False, trim="-")
        return done.format(volume=amount, name=segments.GetSegment(segment_id).GetName())

    def _write(self, editor: Any, segment_id: str, edit: SegmentEdit) -> None:
        within_one = editor.GetMaskMode() == slicer.vtkMRMLSegmentationNode.EditAllowedInsideSingleSegment
        lender = editor.GetMaskSegmentID() if within_one and editor.GetOverwriteMode() != editor.OverwriteNone else None
        with unmasked(editor, overwriting=True):
            write(self._effect, segment_id, edit)
            # As the Erase effect does, give the voxels back to the segment that they were taken from.
            if lender and lender != segment_id and not edit.adding:
                write(self._effect, lender, edit.opposite)

    def _tell(self, report: Report) -> None:
        self.report = report
        if report == Report():
            self._watcher.watch(())
        if not self._scene.unsettled:
            self.on_change()
