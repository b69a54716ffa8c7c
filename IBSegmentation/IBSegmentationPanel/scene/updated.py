"""What a plan update adds to the scene: the segments, their table and the transform. And the way back."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from IBSegmentationLib import nodes
from IBSegmentationLib.notes import Note

from ..fitting.updates import update_table
from .aiming import aim_cameras, aim_slices
from .borrowing import Loans, add_temporary, in_scene, remove, slice_views
from .companions import Companions, companion_of
from .plots import fill_table
from .preview import hide, show_behind
from .saving import SavedLoans
from .surfaces import show_in_3d

# With more carried segments than this, they would crowd out the cavity, and start hidden.
_MOST_SHOWN = 8
_CAVITY_FILL, _CAVITY_OPACITY_3D, _CARRIED_OPACITY_3D, _BLEND = 0.4, 0.5, 0.6, 0.5


class Updated:
    """Writes what an `UpdateJob` returned. It always makes new nodes, so that each scan's update stays."""

    def __init__(self, job: nodes.UpdateJob, update: Any) -> None:
        self.result = nodes.commit_update(job, update)
        self.outputs = [self.result.segmentation]
        text = _('The shift is the transform "{name}". The Transforms module can show it.')
        self.notes = [*self.result.notes, Note(text.format(name=self.result.transform_node.GetName()), "chosen")]
        self._new, self._preoperative = job.new.node, job.preoperative.node
        self._loans, self._blend_loans = Loans(), SavedLoans()
        self._blended: Any = None
        self._companions = Companions((), self.notes)
        table = self._companions.to_write(self.outputs[0], "table", "vtkMRMLTableNode", _("{name} table"))
        fill_table(table, update_table(update))
        self._companions.seal(table)

    @property
    def table(self) -> Any:
        return companion_of(self.outputs[0], "table")

    def show(self, index: Any, in_3d: bool) -> None:
        """The new scan under these segments alone, through the (k, j, i) `index` if there is one."""
        self._set_looks()
        show_behind(self._new, self._loans)
        for view in slice_views():
            self._loans.set(view, "ForegroundVolumeID", None)
            self._loans.set(view, "LabelVolumeID", None)
        others = [each for each in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if each not in self.outputs]
        if hidden := [each.GetName() for each in others if hide(each, self._loans)]:
            text = _("Hidden, and unchanged: {names}. The Data module shows them again.")
            self.notes.append(Note(text.format(names=", ".join(hidden)), "chosen"))
        if index is not None:
            aim_slices(self._new, index)
        if in_3d:
            show_in_3d(self.outputs[0], True)
            aim_cameras()

    @property
    def can_compare(self) -> bool:
        return all(map(in_scene, (self._preoperative, self.result.transform_node)))

    @property
    def comparing(self) -> bool:
        return self._blended is not None

    def compare(self, shown: bool) -> None:
        """A stand-in goes under the transform, so that the user's scan stays with their plan."""
        self._blend_loans.give_back()
        blended, self._blended = self._blended, None
        remove(blended)
        if not shown:
            return
        scan = self._preoperative
        blended = self._blended = add_temporary(scan.GetClassName(), _("{name}, shifted").format(name=scan.GetName()))
        blended.CopyOrientation(scan)
        blended.SetAndObserveImageData(scan.GetImageData())
        blended.SetAndObserveTransformNodeID(self.result.transform_node.GetID())
        for view in slice_views():
            self._blend_loans.set(view, "ForegroundVolumeID", blended.GetID())
            self._blend_loans.set(view, "ForegroundOpacity", _BLEND)

    def check_undo(self) -> None:
        """Raises `InputError` if undoing would lose the user's edits."""
        self.result.check_undo()
        self._companions.check_undo()

    def undo(self) -> None:
        self.compare(False)
        self.result.undo()
        self._companions.undo(self._loans)
        remove(*self.outputs)

    def _set_looks(self) -> None:
        """The plan is drawn in outline. Its tumour is the residual one over again, and is hidden."""
        result, display = self.result, self.outputs[0].GetDisplayNode()
        with slicer.util.NodeModify(display):
            for each, key in zip(result.segments, result.segment_ids, strict=True):
                if each is result.cavity_segment:
                    display.SetSegmentOpacity2DFill(key, _CAVITY_FILL)
                    display.SetSegmentOpacity3D(key, _CAVITY_OPACITY_3D)
                elif each is not result.residual_segment:
                    display.SetSegmentOpacity2DFill(key, 0)
                    display.SetSegmentOpacity3D(key, _CARRIED_OPACITY_3D)
                    few = len(result.carried) <= _MOST_SHOWN
                    display.SetSegmentVisibility(key, few and each is not result.tumour_segment)
