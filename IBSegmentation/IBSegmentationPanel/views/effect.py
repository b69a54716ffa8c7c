"""The widgets that only the Segment Editor effect has."""

from typing import Any

import qt
from slicer.i18n import tr as _

from ..state.effect import EffectPresenter
from ..state.outlining import OUTLINING
from ..state.tasks import TASKS
from .controls import declared
from .outlining import OutliningView
from .shared import SharedView
from .widgets import Form, column_of, message_label, show_message


class EffectView(SharedView[EffectPresenter]):
    """The task, and under it the options of outlining or those of a method."""

    def __init__(self, presenter: EffectPresenter) -> None:
        super().__init__(presenter)
        self._outlining = OutliningView(presenter.outliner, self._fitter.start)
        self._fitting = self.widget
        self.widget = column_of(self._task_form.widget, self._outlining.widget, self._fitting)
        presenter.on_change = self._draw_task
        self._draw_task()

    def close(self) -> None:
        super().close()
        self._outlining.close()

    def _add_task(self) -> None:
        self._task = self._wiring.combo("method", self._presenter.choose_task)
        self._wiring.drawing = True
        entries = {OUTLINING: (_("Outline one structure"), _("Click to add, and right-click to remove."))}
        entries |= {task: (declared(TASKS[task].task), declared(TASKS[task].published_as)) for task in self.tasks}
        for row, (task, (title, tip)) in enumerate(entries.items()):
            self._task.addItem(title, task)
            self._task.setItemData(row, tip, qt.Qt.ToolTipRole)
        self._task_form = Form()
        self._task_form.add("method", _("Task"), "", self._task)

    def _draw_task(self) -> None:
        outlining = self._presenter.choices.outlining
        self._draw()
        self._outlining.draw()
        self._task_form.widget.enabled = not self._presenter.locked
        self._fitting.visible, self._outlining.widget.visible = not outlining, outlining

    def _add_inputs(self) -> None:
        super()._add_inputs()
        self._split = self._wiring.switch(
            "split_segment",
            _("Split the selected segment"),
            lambda checked: self._presenter.choices.set_option("split_segment", checked),
        )
        self._form.add("split_segment", "", _("Divide only the voxels of the selected segment."), self._split)

    def _add_results(self) -> list[Any]:
        self._hint = message_label("hint")
        return [self._hint]

    def _draw_rows(self, rows: set[str]) -> None:
        super()._draw_rows(rows)
        if self._presenter.choices.outlining:
            self._task.currentIndex, self._task.toolTip = self._task.findData(OUTLINING), ""
        rows.add("split_segment")
        self._split.checked = self._presenter.choices.option("split_segment")
        hint = _("Click a region in a slice view to add it to the selected segment, or press Apply to make them all.")
        show_message(self._hint, hint if self._presenter.can_pick else "")
