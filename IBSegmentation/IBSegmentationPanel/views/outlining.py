"""The options of the effect's outlining task."""

import functools
from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..state.outlining import FURTHER_VOLUMES, OutliningPresenter
from ..state.tasks import VOLUMES
from .widgets import Form, Wiring, column_of, message_label, named, show_message


class OutliningView:
    """`on_drawn` is called once the messages may have changed their length."""

    def __init__(self, presenter: OutliningPresenter, on_drawn: Callable[[], object]) -> None:
        self._presenter, self._on_drawn = presenter, on_drawn
        self._wiring, self._form = Wiring(), Form()
        self._name = named(qt.QLineEdit(), "outline_name")
        self._name.placeholderText = _("Type a name and press Enter")
        self._wiring.on(self._name, "textChanged(QString)", lambda: setattr(presenter, "new_name", self._name.text))
        self._wiring.on(self._name, "returnPressed()", presenter.start_segment)
        tip = _("Add a segment of this name and select it. If there is one already, it is selected.")
        self._form.add("outline_name", _("New segment"), tip, self._name)
        self._selectors = {role: self._add_selector(role) for role in FURTHER_VOLUMES}
        hint, self._report = message_label("outline_hint"), message_label("outline_report")
        hint.text = _(
            "Click a structure in a slice view to add it to the selected segment. Right-click or Ctrl+click what "
            "should not be in it. Drag for a stroke, with Ctrl to remove."
        )
        self.widget = column_of(self._form.widget, hint, self._report)
        presenter.on_change = self.draw
        self.draw()

    def close(self) -> None:
        self._wiring.drawing = True
        for selector in self._selectors.values():
            selector.setMRMLScene(None)

    def draw(self) -> None:
        volumes, report = self._presenter.further_volumes, self._presenter.report
        self._wiring.drawing = True
        try:
            if self._name.text != self._presenter.new_name:
                self._name.text = self._presenter.new_name
            for role, selector in self._selectors.items():
                if selector.currentNode() is not volumes.get(role):
                    selector.setCurrentNode(volumes.get(role))
        finally:
            self._wiring.drawing = False
        self._form.show_only({"outline_name", *volumes})
        show_message(self._report, report.headline, report.failed)
        self._on_drawn()

    def _add_selector(self, role: str) -> Any:
        selector = named(slicer.qMRMLNodeComboBox(), role)
        selector.nodeTypes = VOLUMES
        selector.showChildNodeTypes = selector.addEnabled = selector.removeEnabled = False
        selector.noneEnabled = True
        selector.noneDisplay = _("No other volume")
        selector.setMRMLScene(slicer.mrmlScene)
        self._wiring.on(selector, "currentNodeChanged(vtkMRMLNode*)", functools.partial(self._chosen, role))
        tip = _("A further aligned scan of the same patient in which the structure shows, such as T1 beside FLAIR.")
        self._form.add(role, _("Also use"), tip, selector)
        return selector

    def _chosen(self, role: str) -> None:
        self._presenter.choose_volume(role, self._selectors[role].currentNode())
