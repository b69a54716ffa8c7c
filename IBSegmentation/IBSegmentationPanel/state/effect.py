"""What the Segment Editor effect adds to the presenter: the editor's masking, and writing through the editor."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from scipy import ndimage
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.nodes.geometry import array_to_ras, matrix_from, placement, voxels_of
from IBSegmentationLib.nodes.grids import SegmentEdit, SegmentGrid
from IBSegmentationLib.nodes.layers import hide_enclosing, segments_of
from IBSegmentationLib.notes import Note
from IBSegmentationLib.volumes import Volume
from IBSegmentationLib.volumes.resampling import resample, same_grid
from IBSegmentationLib.volumes.segments import MAX_SEGMENTS

from ..fitting.colours import recoloured
from ..fitting.exploration import Candidate
from ..fitting.reports import Report, information_note, summary
from ..scene.editor import unmasked, write
from ..scene.surfaces import surfaces_remade
from .choices import Choices
from .outlining import OUTLINING, OutliningPresenter
from .presenter import Presenter

_Node = slicer.vtkMRMLSegmentationNode


class IBSegmentationEffectLogic(ScriptedLoadableModuleLogic):
    """Owns the parameter node that keeps the effect's choices apart from the panel's."""


class EditorChoices(Choices):
    """The volume is the editor's source volume."""

    default_task = "histogram"

    def __init__(self, effect: Any) -> None:
        super().__init__(IBSegmentationEffectLogic().getParameterNode())
        self._effect = effect

    @property
    def outlining(self) -> bool:
        """The task until something is chosen. A scene that stores choices but no task had the default method."""
        stored = self.parameter_node.GetParameter
        return stored("method") == OUTLINING or not stored("format")

    def node(self, role: str) -> Any:
        if role != "volume":
            return super().node(role)
        editor = self._effect.parameterSetNode()
        return editor and editor.GetSourceVolumeNode()


class EffectPresenter(Presenter):
    """`effect` is Slicer's adaptor for a scripted effect. While the task is outlining, `outliner` does the work."""

    choices: EditorChoices

    def __init__(self, effect: Any) -> None:
        super().__init__(lambda: EditorChoices(effect))
        self._effect = effect
        # Digests of the editable area as it was fitted, and as each click has left it.
        self._areas: set[Any] = set()
        self.outliner = OutliningPresenter(effect, lambda: self.choices)

    def choose_task(self, task: str) -> None:
        self.outliner.forget()
        self.choices.set_task(task)

    def leave(self) -> None:
        super().leave()
        self.outliner.rest()

    def close(self) -> None:
        self.outliner.close()
        super().close()

    @property
    def can_pick(self) -> bool:
        """Whether a click in a slice view adds a region to the selected segment."""
        regions = self.choices.method.count == "regions"
        return regions and self.previewing and self.cut is not None and not self.locked

    def obstacle(self) -> str:
        if not self._segmentation:
            return _("Choose a segmentation to edit.")
        if self.choices.option("split_segment") and not self._selected:
            return _("Select the segment to split.")
        return super().obstacle()

    def pick(self, ras: Sequence[float]) -> None:
        """Add the region at this point of the world to the selected segment, as one Undo step."""
        with self._action():
            if not (self.fit and self.cut):
                return
            self._check_inputs(self.fit.job)
            outcome = self.cut.outcomes[0]
            label = _value_at(replace(outcome.volume, voxels=outcome.result.labels), ras)
            if not (label and self._selected):
                advice = _("There is no region there.") if self._selected else _("Add or select a segment first.")
                self.report = replace(self.report, headline=advice)
                return
            area = self._editable_area()
            region = _on_area(replace(outcome.volume, voxels=outcome.result.labels == label), area)
            self._effect.saveStateForUndo()
            with unmasked(self._editor, overwriting=True):
                for box in ndimage.find_objects(region.view(np.uint8)):
                    self._add_to(self._selected_id, region[box], box)
            self._areas.add(_digest(self._editable_area()))
            headline = _("Added {volume:.1f} mL to {segment}.").format(
                volume=np.count_nonzero(region) * area.voxel_millilitres, segment=self._selected.GetName()
            )
            self.report = replace(self.report, headline=headline)

    # The editor's state

    @property
    def _editor(self) -> Any:
        return self._effect.parameterSetNode()

    @property
    def _segmentation(self) -> Any:
        return self._editor and self._editor.GetSegmentationNode()

    @property
    def _selected_id(self) -> str:
        return self._editor.GetSelectedSegmentID() or ""

    @property
    def _selected(self) -> Any:
        return self._segmentation.GetSegmentation().GetSegment(self._selected_id)

    def _colours(self) -> list[Any]:
        return [segment.GetColor() for segment in segments_of(self._segmentation).values()]

    def _editable_area(self) -> Volume:
        """Where the editor's masking allows edits, on the editor's grid."""
        editor, grid = self._editor, self._effect.defaultModifierLabelmap()
        if voxels_of(grid) is None:
            raise InputError(_("The source volume has no voxels."))
        by_intensity = []
        if editor.GetSourceVolumeIntensityMask():
            by_intensity = [self._effect.sourceVolumeImageData(), editor.GetSourceVolumeIntensityMaskRange()]

        def allowed(mode: int, segment_id: str) -> np.ndarray:
            barred = slicer.vtkOrientedImageData()
            self._segmentation.GenerateEditMask(barred, mode, grid, self._selected_id, segment_id, *by_intensity)
            return np.asarray(voxels_of(barred)) == 0

        inside = allowed(editor.GetMaskMode(), editor.GetMaskSegmentID() or "")
        if self.choices.option("split_segment"):
            inside &= allowed(_Node.EditAllowedInsideSingleSegment, self._selected_id)
        to_world, warp = placement(self._segmentation)
        return Volume(inside, to_world @ array_to_ras(grid, matrix_from(grid.GetImageToWorldMatrix)), "", warp)

    # The presenter's hooks

    def _prepare(self) -> nodes.Job:
        area = self._editable_area()
        if not area.voxels.any():
            raise InputError(_("Nothing can be edited: the editable area, or the segment to split, is empty."))
        self._areas = {_digest(area)}
        self._exhibit.preview.faint = self.choices.method.count == "regions"
        self._exhibit.preview.taken_colours = self._colours()
        job = super()._prepare()
        everywhere = area.voxels.all() and same_grid(area, job.volumes[0].copy)
        return job if everywhere else job.inside(area)

    def _watched(self) -> list[Any]:
        return [] if self.choices.outlining else [*super()._watched(), self._editor, self._segmentation]

    def _current_basis(self) -> Any:
        choices = self.choices
        return super()._current_basis(), self._segmentation, choices.option("split_segment"), choices.outlining

    def _check_inputs(self, job: nodes.Job) -> None:
        super()._check_inputs(job)
        if self.obstacle() or _digest(self._editable_area()) not in self._areas:
            raise InputError(_("The editable area has changed. Run it again."))

    def _write(self, job: nodes.Job, cut: Candidate) -> None:
        self._check_inputs(job)
        if cut.result.count > MAX_SEGMENTS:
            raise InputError(_("The editor takes at most {count:,} new segments.").format(count=MAX_SEGMENTS))
        # Read before any write, since each write can change the editable area.
        labels = _on_area(replace(cut.outcomes[0].volume, voxels=cut.result.labels), self._editable_area())
        segmentation, splitting = self._segmentation.GetSegmentation(), self.choices.option("split_segment")
        prefix = f"{self._selected.GetName()}: " if splitting else ""
        # Named tissues have the same colours in every patient.
        segments = cut.segments if self.choices.is_job else recoloured(cut.segments, self._colours())
        notes = [*cut.result.notes, *information_note(cut.result)]
        if segmentation.GetNumberOfSegments():
            notes.append(Note(_("The earlier segments are unchanged, and may overlap the new ones."), "kept"))

        self._drop()
        self._effect.saveStateForUndo()
        # The new segments fill the editable area, so overwriting would empty every segment in it.
        with unmasked(self._editor, overwriting=False), surfaces_remade([self._segmentation]):
            for described, box in zip(segments, ndimage.find_objects(labels), strict=False):
                if box is not None:
                    segment_id = segmentation.AddEmptySegment("", prefix + described.name, described.colour)
                    for tag, value in described.tags.items():
                        segmentation.GetSegment(segment_id).SetTag(tag, value)
                    self._add_to(segment_id, labels[box] == described.label, box)
            hide_enclosing(self._segmentation)
        self.report = Report(summary(self._segmentation.GetName(), cut.result), tuple(notes))

    def _add_to(self, segment_id: str, voxels: np.ndarray, box: tuple[slice, ...]) -> None:
        """`voxels` fill this box of the editor's grid."""
        write(self._effect, segment_id, SegmentEdit(SegmentGrid.of(self._segmentation), box, voxels, adding=True))


def _on_area(labels: Volume, area: Volume) -> np.ndarray:
    return resample(labels, area, nearest=True, outside=0) * area.voxels


def _digest(area: Volume) -> Any:
    return area.shape, area.ijk_to_ras.round(6).tobytes(), area.warp, zlib.crc32(area.voxels.data)


def _value_at(volume: Volume, ras: Sequence[float]) -> int:
    point = np.eye(4)
    point[:3, 3] = ras
    return int(resample(volume, Volume(np.zeros((1, 1, 1)), point), nearest=True, outside=0)[0, 0, 0])
