"""The widgets that only the module's panel has."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from ..state.outlining import OUTLINING
from ..state.panel import PanelPresenter
from ..state.tasks import TASKS, UPDATE
from .shared import SharedView
from .widgets import Form, column_of, message_label, named, row_of, show_entries, show_message

_ROW_HEIGHT, _MOST_ROWS_IN_SIGHT = 24, 7


class PanelView(SharedView[PanelPresenter]):
    tasks = tuple(TASKS)

    def __init__(self, presenter: PanelPresenter) -> None:
        super().__init__(presenter)
        self.widget.layout().addWidget(self._outline)

    def close(self) -> None:
        super().close()
        self._table.setMRMLTableNode(None)

    # Building

    def _add_inputs(self) -> None:
        self._add_selector("volume", "", _("The scan to work on. The result lies on its grid."), _("Select a volume"))
        self._add_plan()
        self._add_control()
        self._add_alignment()
        self._add_channels()
        self._add_anatomies()
        tip = _("Segment only inside this segmentation, labelmap or ROI. The rest is left out of the statistics too.")
        self._add_selector("mask", _("Mask"), tip, _("None"))
        self._mask_segment = self._wiring.combo(
            "mask_segment", lambda id_: self._presenter.choices.set_mask_segment(id_)
        )
        self._form.add("mask_segment", _("Mask segment"), _("The part of the mask to use."), self._mask_segment)

    def _add_plan(self) -> None:
        tip = _("The scan from before the operation. Its contrast, grid and pose may differ from the new scan's.")
        self._add_selector("preoperative", _("Preoperative"), tip, _("Select a volume"))
        tip = _("A segmentation or labelmap drawn on the preoperative scan. It is copied, and never changed.")
        self._add_selector("plan", _("Plan"), tip, _("None: find the cavity only"))
        self._tumour = self._wiring.combo("tumour", lambda key: self._presenter.choices.set_tumour(key))
        tip = _("The segment of the plan whose residual and extent of resection are measured.")
        self._form.add("tumour", _("Tumour"), tip, self._tumour)

    def _add_alignment(self) -> None:
        presenter, button = self._presenter, self._wiring.button
        self._overlap = message_label("overlap")
        self._align = button("align", _("Align"), "", presenter.align)
        tip = _("Use the pose that was found, though it may be wrong. You can undo this.")
        self._move = button("move_anyway", _("Move anyway"), tip, presenter.move_anyway)
        tip = _("Put the second volume back where it was.")
        self._unalign = button("undo_alignment", _("Undo alignment"), tip, presenter.undo_alignment)
        buttons = row_of(self._align, self._move, self._unalign)
        self._form.add("alignment", _("Alignment"), "", column_of(self._overlap, buttons))

    def _add_settings(self) -> None:
        super()._add_settings()
        tip = _("Apply replaces the segments of the last run, except those that you have edited. Your own are kept.")
        self._add_selector("output", _("Output"), tip, _("New segmentation"))
        self._add_selector("control_output", _("Second output"), tip, _("New segmentation"))

    def _add_results(self) -> list[Any]:
        presenter, wiring = self._presenter, self._wiring
        tip = _("Take back the last result, with its table, maps and transform.")
        self._undo = wiring.button("undo", _("Undo"), tip, presenter.undo)
        tip = _(
            "Blend in the preoperative scan as the update has moved it, to see whether the two agree. "
            "Ctrl+drag in a slice view fades between them."
        )
        self._compare = wiring.button("compare", _("Compare"), tip, lambda: presenter.compare(self._compare.checked))
        self._compare.checkable = True
        tip = _(
            "Label the chosen volume with the classes that you last applied, without fitting again. It suits the next "
            "scan or sequence frame, if its intensities are on the same scale."
        )
        self._reuse = wiring.button("reuse", _("Apply the last classes"), tip, presenter.reuse_classes)

        self._results = Form()
        self._overlay = wiring.combo("overlay", lambda name: presenter.choices.set_option("overlay", name))
        self._results.add("overlay", _("Overlay"), _("A map to show over the volume. Apply keeps it."), self._overlay)
        self._change_segment = wiring.switch(
            "change_segment",
            _("Add the change as a segment"),
            lambda checked: presenter.choices.set_option("change_segment", checked),
        )
        tip = _("Apply adds a segment that overlaps the classes, named with its volume.")
        self._results.add("change_segment", "", tip, self._change_segment)
        self._plot = wiring.combo("plot", lambda name: presenter.choices.set_option("plot", name))
        self._results.add("plot", _("Plot"), _("Opens a plot view in the layout while there is a fit."), self._plot)

        self._table = named(slicer.qMRMLTableView(), "table")
        self._table.verticalHeader().visible = False
        self._table.verticalHeader().defaultSectionSize = _ROW_HEIGHT
        tip = _("Make surfaces for the 3-D view. Segments that would enclose the others are left out.")
        self._in_3d = wiring.button("show_3d", _("Show 3D"), tip, lambda: presenter.set_3d(self._in_3d.checked))
        self._in_3d.checkable = True
        tip = _("Copy the call that repeats these choices in Slicer's Python console.")
        self._copy = wiring.button("copy", _("Copy as Python"), tip, self._copy_as_python)
        tip = _("Go to the Segment Editor, where one click on a tumour or an organ outlines it.")
        self._outline = wiring.button(
            "outline", _("Outline one structure in the Segment Editor"), tip, self._go_outlining
        )
        buttons = row_of(self._undo, self._compare, self._in_3d, self._copy)
        return [self._table, self._reuse, buttons, self._results.widget]

    def _go_outlining(self) -> None:
        segmentation, volume = self._presenter.prepare_outlining()
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(volume)
        editor.setActiveEffectByName("IB Segmentation")
        editor.activeEffect().self().presenter.choose_task(OUTLINING)

    def _copy_as_python(self) -> None:
        slicer.app.clipboard().setText(self._presenter.as_python())

    # Drawing

    def _draw_rows(self, rows: set[str]) -> None:
        super()._draw_rows(rows)
        choices, segments = self._presenter.choices, self._presenter.mask_segments()
        self._form.retitle("volume", _("New scan") if choices.method is UPDATE else _("Volume"))
        show_entries(self._tumour, {"": _("None")} | self._presenter.plan_segments(), choices.tumour)
        show_entries(self._mask_segment, {"": _("All segments")} | segments, choices.mask_segment)
        shown = {
            "tumour": choices.nodes.get("plan"),
            "mask_segment": segments or choices.mask_segment,
            "alignment": self._presenter.pair.text,
        }
        rows.update(name for name in shown if shown[name])
        self._draw_alignment()

    def _draw_alignment(self) -> None:
        presenter = self._presenter
        obstacle = presenter.align_obstacle()
        show_message(self._overlap, presenter.pair.text, presenter.pair.warns)
        self._align.enabled = not obstacle
        self._align.toolTip = obstacle or _(
            "Find the rigid motion that lines the second volume up with the first, and put it under that transform. "
            "Its voxels stay as they are, and you can undo it."
        )
        self._move.visible = presenter.doubted is not None
        self._unalign.visible = presenter.can_undo_alignment

    def _draw_run(self) -> None:
        super()._draw_run()
        presenter = self._presenter
        option, maps, ready = presenter.choices.option, presenter.maps_offered, not presenter.obstacle()
        self._undo.visible = presenter.can_undo and not presenter.locked
        self._reuse.visible = presenter.can_reuse and not presenter.locked
        self._compare.visible = presenter.can_compare and not presenter.locked
        self._compare.checked = presenter.comparing
        self._outline.enabled = bool(presenter.choices.node("volume")) and not presenter.locked
        self._reuse.enabled = self._copy.enabled = ready

        overlays = {"change": _("Change between the two volumes"), "confidence": _("Confidence (doubt in red)")}
        show_entries(self._overlay, {"": _("None")} | {name: overlays[name] for name in maps}, presenter.overlay)
        self._change_segment.checked = option("change_segment")
        plots = {"": _("None"), "curve": _("MIR for each count"), "histogram": _("Histogram")}
        if presenter.choices.method.needs_control:
            plots["joint"] = _("Joint histogram")
        show_entries(self._plot, plots, option("plot"))
        rows = {"plot": not presenter.choices.is_job, "overlay": maps, "change_segment": "change" in maps}
        self._results.show_only({name for name in rows if rows[name]})
        self._results.widget.visible = any(rows.values())
        self._results.widget.enabled = not presenter.locked
        self._in_3d.checked = option("show_3d")

        table = presenter.shown_table
        if table is not self._table.mrmlTableNode():
            self._table.setMRMLTableNode(table)
        self._table.visible = table is not None
        if table is not None and not presenter.busy:
            self._table.resizeColumnsToContents()
            # With a row each for the titles and for a scroll bar.
            height = (min(table.GetNumberOfRows(), _MOST_ROWS_IN_SIGHT) + 2) * _ROW_HEIGHT
            self._table.minimumHeight = self._table.maximumHeight = height
