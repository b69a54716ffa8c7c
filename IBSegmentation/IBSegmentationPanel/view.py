"""The panel's widgets. They pass the user's actions to the presenter and show what it holds."""

import functools
from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from IBSegmentationLib.settings import METHODS, SETTINGS, settings_of

from .choices import NODE_CLASSES
from .controls import control_for, declared
from .presenter import OUTPUT_OF, Presenter
from .widgets import Form, connect, message_label, named, show_entries, show_message


class View:
    def __init__(self, presenter: Presenter) -> None:
        self._presenter = presenter
        self._drawing = False
        self._selectors: dict[str, Any] = {}
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)

        self._main = qt.QWidget()
        self._main_form = Form(self._main)
        layout.addWidget(self._main)
        self._expert = named(ctk.ctkCollapsibleButton(), "expert")
        layout.addWidget(self._expert)
        # The rows go in a widget of their own, since the button shows and hides its direct children itself.
        self._expert_rows = qt.QWidget()
        self._expert_form = Form(self._expert_rows)
        qt.QVBoxLayout(self._expert).addWidget(self._expert_rows)
        self._expert.collapsed = True

        self._add_inputs()
        self._add_settings()
        self._add_outputs()
        self._add_run_controls(layout)
        layout.addStretch(1)

        self._timer = qt.QTimer()
        self._timer.interval = 0
        connect(self._timer, "timeout()", presenter.poll)
        presenter.on_change = self._draw
        self._draw()

    def close(self) -> None:
        self._drawing = True
        self._timer.stop()
        for selector in self._selectors.values():
            selector.setMRMLScene(None)

    def _add_inputs(self) -> None:
        self._method = named(qt.QComboBox(), "method")
        for row, method in enumerate(METHODS.values()):
            self._method.addItem(declared(method.task), method.name)
            self._method.setItemData(row, declared(method.published_as), qt.Qt.ToolTipRole)
        connect(self._method, "currentIndexChanged(int)", self._on_method)
        self._main_form.add("method", _("Task"), "", self._method)

        self._add_selector("volume", _("Volume"), _("The volume to segment."), _("Select a volume"))
        tip = _("Another scan of the same patient, aligned with the first. Its grid and contrast may differ.")
        self._add_selector("control", _("Second volume"), tip, _("Select a volume"))
        tip = _("Segment only inside this segmentation, labelmap or ROI. The rest is left out of the statistics too.")
        self._add_selector("mask", _("Mask"), tip, _("Whole volume"))

        self._mask_segment = named(qt.QComboBox(), "mask_segment")
        connect(self._mask_segment, "currentIndexChanged(int)", self._on_mask_segment)
        self._main_form.add("mask_segment", _("Mask segment"), _("The part of the mask to use."), self._mask_segment)

    def _add_settings(self) -> None:
        self._controls = {}
        for name, setting in SETTINGS.items():
            self._controls[name] = control_for(setting, functools.partial(self._on_setting, name))
            form = self._expert_form if setting.expert else self._main_form
            form.add(name, declared(setting.title), declared(setting.help), self._controls[name].widget)
        reset = self._button("reset", _("Restore defaults"), lambda: self._presenter.choices.set_settings({}))
        self._expert_form.add("reset", "", _("Restore all settings of this task."), reset)

    def _add_outputs(self) -> None:
        tip = _("A run replaces the segments of the last one, except those that you have edited. Your own are kept.")
        self._add_selector("output", _("Output"), tip, _("New segmentation"))
        self._add_selector("control_output", _("Second output"), tip, _("New segmentation"))

    def _add_selector(self, role: str, title: str, tip: str, none_text: str) -> None:
        selector = self._selectors[role] = named(slicer.qMRMLNodeComboBox(), role)
        selector.nodeTypes = NODE_CLASSES[role]
        selector.showChildNodeTypes = False
        selector.noneEnabled = True
        selector.noneDisplay = none_text
        selector.addEnabled = selector.renameEnabled = role in OUTPUT_OF.values()
        selector.removeEnabled = False
        selector.setMRMLScene(slicer.mrmlScene)
        connect(selector, "currentNodeChanged(vtkMRMLNode*)", lambda: self._on_node(role))
        self._main_form.add(role, title, tip, selector)

    def _add_run_controls(self, layout: Any) -> None:
        self._apply = self._button("apply", _("Apply"), self._presenter.apply)
        self._cancel = self._button("cancel", _("Cancel"), self._presenter.cancel)
        self._progress = named(qt.QProgressBar(), "progress")
        self._status, self._report, self._notes = map(message_label, ("status", "report", "notes"))
        running = qt.QHBoxLayout()
        running.addWidget(self._progress, 1)
        running.addWidget(self._cancel)
        layout.addWidget(self._apply)
        layout.addLayout(running)
        for label in (self._status, self._report, self._notes):
            layout.addWidget(label)

    @staticmethod
    def _button(name: str, text: str, action: Callable[[], None]) -> Any:
        button = named(qt.QPushButton(text), name)
        connect(button, "clicked()", action)
        return button

    def _on_method(self) -> None:
        if not self._drawing:
            self._presenter.choices.set_method(self._method.currentData)

    def _on_node(self, role: str) -> None:
        if not self._drawing:
            self._presenter.choose_node(role, self._selectors[role].currentNode())

    def _on_mask_segment(self) -> None:
        if not self._drawing:
            self._presenter.choices.set_mask_segment(self._mask_segment.currentData)

    def _on_setting(self, name: str, value: Any) -> None:
        if not self._drawing:
            self._presenter.choices.set_setting(name, value)

    def _draw(self) -> None:
        self._drawing = True
        try:
            self._draw_choices()
            self._draw_run()
        finally:
            self._drawing = False

    def _draw_choices(self) -> None:
        choices = self._presenter.choices
        method, changed, segments = choices.method, choices.settings, self._presenter.mask_segments()
        self._method.currentIndex = self._method.findData(method.name)
        self._method.toolTip = declared(method.published_as)
        for role, selector in self._selectors.items():
            selector.setCurrentNode(choices.node(role))
        show_entries(self._mask_segment, {"": _("All segments")} | segments, choices.mask_segment)

        rows = {"method", "reset", *choices.nodes}
        if segments or choices.mask_segment:
            rows.add("mask_segment")
        for setting in settings_of(method.name):
            self._controls[setting.name].show(changed.get(setting.name, setting.default), method.name)
            rows.add(setting.name)
        self._main_form.show_only(rows)
        self._expert_form.show_only(rows)
        count = sum(SETTINGS[name].expert for name in changed)
        self._expert.text = _("Advanced ({count} changed)").format(count=count) if count else _("Advanced")

    def _draw_run(self) -> None:
        presenter = self._presenter
        running, obstacle, report = presenter.running, presenter.obstacle(), presenter.report
        self._main.enabled = self._expert_rows.enabled = not running
        self._apply.enabled = not (running or obstacle)
        self._progress.visible = self._cancel.visible = running
        self._progress.value, stage = presenter.progress
        show_message(self._status, stage if running else obstacle)
        show_message(self._report, report.headline)
        self._report.styleSheet = "color: #d9480f" if report.failed else ""
        show_message(self._notes, "\n".join(f"• {note}" for note in report.notes))
        if presenter.needs_polling:
            self._timer.start()
        else:
            self._timer.stop()
