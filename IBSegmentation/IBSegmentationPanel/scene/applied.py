"""What Apply adds to the scene: the segments, their table and maps. And the way back."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from IBSegmentationLib import nodes
from IBSegmentationLib.notes import Note

from ..fitting.charts import table_of
from ..fitting.exploration import Candidate
from .aiming import aim_cameras
from .borrowing import Loans, remove, slice_views
from .companions import Companions, companion_of
from .plots import fill_table
from .preview import hide, make_faint, show_behind, show_in_3d, show_in_front

_MAPS = ("change", "confidence")


class Applied:
    """Writes a final cut. `outputs` holds a node, or None for a new one, for each of its volumes."""

    def __init__(self, job: nodes.Job, cut: Candidate, outputs: list[Any]) -> None:
        self.results = nodes.commit(job, cut.outcomes, *outputs)
        self.outputs = [result.segmentation for result in self.results]
        self.notes = [note for result in self.results for note in result.notes]
        self._volume, self._cut = job.volumes[0].node, cut
        self._loans = Loans()
        self._added = [node for node in self.outputs if node not in outputs]
        self._companions = Companions([each.node for each in job.inputs], self.notes)
        for result in self.results:
            table = self._companions.to_write(result.segmentation, "table", "vtkMRMLTableNode", _("{name} table"))
            fill_table(table, table_of(result.outcome, result.outcome.segments))
            self._companions.seal(table)

    @property
    def table(self) -> Any:
        return companion_of(self.outputs[0], "table")

    def add_change_segment(self) -> None:
        if not self._cut.changed_millilitres:
            return
        if self.outputs[0].IsA("vtkMRMLSegmentationNode"):
            self.results[0].add_change_segment()
        else:
            self.notes.append(Note(_("A labelmap cannot hold the change as an overlapping segment."), "doubt"))

    def show(self, covered: list[Any], overlay: str, in_3d: bool) -> None:
        """Put the first result over its volume in the views, and hide what would cover it."""
        output = self.outputs[0]
        show_behind(self._volume, self._loans)
        if output.IsA("vtkMRMLLabelMapVolumeNode"):
            for view in slice_views():
                self._loans.set(view, "LabelVolumeID", output.GetID())
        else:
            self._loans.set(output.GetDisplayNode(), "Visibility", 1)
        for node in dict.fromkeys([*self.outputs[1:], *covered]):
            if node is not output and hide(node, self._loans):
                note = _("{name} is hidden, as it would cover the result. Show it in the Data module.")
                self.notes.append(Note(note.format(name=node.GetName()), "kept"))
        self._show_map(overlay)
        if in_3d:
            show_in_3d(output, True)
            aim_cameras()

    def check_undo(self) -> None:
        """Raises `InputError` if undoing would lose the user's edits."""
        for result in self.results:
            result.check_undo()
        self._companions.check_undo()

    def undo(self) -> None:
        for result in self.results:
            result.undo()
        self._companions.undo(self._loans)
        remove(*reversed(self._added))

    def _show_map(self, kind: str) -> None:
        output = self.outputs[0]
        for view in slice_views():
            shown = slicer.mrmlScene.GetNodeByID(view.GetForegroundVolumeID() or "")
            if shown and shown.GetAttribute("IBSegmentation.map"):  # of an earlier result
                self._loans.set(view, "ForegroundVolumeID", None)
        has_map = self._cut.maps.get(kind) is not None
        for each in self.outputs:
            for earlier in _MAPS:
                if not (has_map and each is output and earlier == kind):
                    self._companions.drop_map(each, earlier)
        if has_map:
            name = _("{name} change") if kind == "change" else _("{name} confidence")
            node = self._companions.to_write(output, kind, "vtkMRMLScalarVolumeNode", name)
            getattr(self.results[0], f"{kind}_volume")(node)
            self._companions.seal(node)
            show_in_front(node, kind, self._loans)
        make_faint(output, has_map, self._loans)
