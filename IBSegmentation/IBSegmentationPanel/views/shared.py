"""The widgets that the panel and the effect share. They pass on actions, and show what the presenter holds."""

import functools
import time
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import qt
import slicer
from slicer.i18n import tr as _

from IBSegmentationLib.settings import METHODS, PRESETS, SETTINGS, settings_of

from ..state.choices import DEFAULT_PRESET, NO_PRESET
from ..state.presenter import Presenter
from ..state.tasks import CHANNELS, NODE_CLASSES, OUTPUT_OF, TASKS, TISSUES, UPDATE
from .controls import control_for, declared, is_check_box
from .sliders import Sliders
from .widgets import (
    Form,
    Wiring,
    column_of,
    connect,
    fit_messages,
    message_label,
    named,
    row_of,
    section,
    show_entries,
    show_message,
)

P = TypeVar("P", bound=Presenter)

# Any repaint puts the whole window together again, views and all, and the worker stands still meanwhile.
_PROGRESS_SECONDS = 0.5


class SharedView(Generic[P]):
    """A subclass adds its rows in `_add_inputs`, and what follows the messages in `_add_results`.

    What most runs need stands above the buttons, and the rest below the results.
    """

    tasks: Iterable[str] = (TISSUES.name, *METHODS)

    def __init__(self, presenter: P) -> None:
        self._presenter = presenter
        self._wiring = Wiring()
        self._obstacle = ""
        self._selectors: dict[str, Any] = {}
        self._form, self._expert_form = Form(), Form()
        self._expert = section("expert", "", self._expert_form.widget, collapsed=True)
        self._add_task()
        self._add_inputs()
        self._add_settings()
        self._details = message_label("details")
        self._folded = section("folded", _("Details"), column_of(self._details), collapsed=True)
        connect(self._folded, "toggled(bool)", lambda: self._fitter.start())
        controls, results = self._add_run_controls(), self._add_results()
        self.widget = column_of(self._form.widget, *controls, *results, self._folded, self._expert)

        self._progress_due = 0.0
        self._timer = qt.QTimer()
        self._timer.interval = 0
        connect(self._timer, "timeout()", self._poll)
        self._fitter = qt.QTimer()  # runs once the layouts have settled
        connect(self._fitter, "timeout()", lambda: fit_messages(self.widget) or self._fitter.stop())
        presenter.on_change = self._draw
        self._draw()

    def close(self) -> None:
        self._wiring.drawing = True
        self._presenter.close()
        for timer in (self._timer, self._fitter):
            timer.stop()
            timer.disconnect("timeout()")
        for selector in self._selectors.values():
            selector.setMRMLScene(None)

    # Building

    def _add_task(self) -> None:
        self._task = self._wiring.combo("method", self._presenter.choose_task)
        self._wiring.drawing = True
        for row, task in enumerate(self.tasks):
            self._task.addItem(declared(TASKS[task].task), task)
            self._task.setItemData(row, declared(TASKS[task].published_as), qt.Qt.ToolTipRole)
        self._form.add("method", _("Task"), "", self._task)

    def _add_inputs(self) -> None:
        self._add_control()
        self._add_channels()
        self._add_anatomies()

    def _add_anatomies(self) -> None:
        presenter, combo = self._presenter, self._wiring.combo
        self._anatomy = combo("anatomy", lambda anatomy: presenter.choices.set_option("anatomy", anatomy))
        tip = _("A brain has fluid, grey and white matter. A body has lung and gas, fat, soft tissue and bone.")
        self._form.add("anatomy", _("Anatomy"), tip, self._anatomy)
        self._within = combo("mask_anatomy", presenter.choose_anatomy_as_mask)
        tip = _("Find the brain in an MR head, or the body in any scan, and segment only that.")
        self._form.add("mask_anatomy", _("Within"), tip, self._within)

    def _add_control(self) -> None:
        tip = _(
            "Another scan of the same patient, aligned with the first. Its grid and contrast may differ. "
            "A segmentation or a labelmap can guide the classes too."
        )
        self._add_selector("control", _("Second volume"), tip, _("Select a volume"))

    def _add_channels(self) -> None:
        for role in CHANNELS:
            tip = _("A further aligned scan of the same patient to take into account, such as T1 beside FLAIR.")
            self._add_selector(role, _("Also use"), tip, _("No other volume"))

    def _add_selector(self, role: str, title: str, tip: str, none_text: str, form: Form | None = None) -> None:
        selector = self._selectors[role] = named(slicer.qMRMLNodeComboBox(), role)
        selector.nodeTypes = NODE_CLASSES[role]
        selector.showChildNodeTypes = False
        selector.noneEnabled = True
        selector.noneDisplay = none_text
        selector.addEnabled = selector.renameEnabled = role in OUTPUT_OF.values()
        selector.removeEnabled = False
        selector.setMRMLScene(slicer.mrmlScene)
        signal = "currentNodeChanged(vtkMRMLNode*)"
        self._wiring.on(selector, signal, lambda: self._presenter.choose_node(role, selector.currentNode()))
        (form or self._form).add(role, title, tip, selector)

    def _add_settings(self) -> None:
        self._preset = self._wiring.combo("preset", lambda name: self._presenter.choices.set_preset(name))
        self._form.add("preset", _("Preset"), "", self._preset)
        self._controls = {}
        # The sliders come between the numbers and the switches.
        for switches in (False, True):
            for name, setting in SETTINGS.items():
                if (setting.kind is bool) == switches:
                    self._controls[name] = control_for(
                        setting, self._wiring.guarded(functools.partial(self._set, name))
                    )
                    form = self._expert_form if setting.expert else self._form
                    title = "" if is_check_box(setting) else declared(setting.title)
                    form.add(name, title, declared(setting.help), self._controls[name].widget)
            if not switches:
                self._sliders = Sliders(self._presenter, self._wiring, self._form)
        tip = _("Restore all settings of this task.")
        reset = self._wiring.button(
            "reset", _("Restore defaults"), tip, lambda: self._presenter.choices.set_settings({})
        )
        self._expert_form.add("reset", "", "", reset)

    def _add_run_controls(self) -> list[Any]:
        presenter, button = self._presenter, self._wiring.button
        tip = _("Fit once, then explore with the sliders. Nothing is kept until you press Apply.")
        self._preview = button("preview", _("Preview"), tip, presenter.preview)
        self._apply = button("apply", _("Apply"), _("Make the segments. You can undo this."), presenter.apply)
        self._cancel = button("cancel", _("Cancel"), _("Stop, and discard the preview."), presenter.cancel)
        self._progress = named(qt.QProgressBar(), "progress")
        self._status, self._report = map(message_label, ("status", "report"))
        self._doubts, self._notes = map(message_label, ("doubts", "notes"))
        buttons = row_of(self._preview, self._apply, self._cancel)
        return [buttons, self._progress, self._status, self._report, self._doubts, self._notes]

    def _add_results(self) -> list[Any]:
        return []

    def _set(self, name: str, value: Any) -> None:
        self._presenter.choices.set_setting(name, value)

    # Drawing

    def _draw(self) -> None:
        self._wiring.drawing = True
        try:
            rows = {"method", *self._presenter.choices.nodes}
            self._draw_rows(rows)
            self._form.show_only(rows)
            self._expert_form.show_only(rows)
            self._draw_run()
            self._fitter.start()
        finally:
            self._wiring.drawing = False

    def _draw_rows(self, rows: set[str]) -> None:
        """Show the choices, and add to `rows` the names of those that are of use now."""
        choices = self._presenter.choices
        method, changed = choices.method, choices.settings
        self._task.currentIndex = self._task.findData(choices.task)
        self._task.toolTip = declared(method.published_as)
        for role, selector in self._selectors.items():
            # Setting an unchanged node would close the list while the user looks through it.
            if selector.currentNode() is not choices.node(role):
                selector.setCurrentNode(choices.node(role))
        for setting in settings_of(method.name):
            self._controls[setting.name].show(changed.get(setting.name, setting.default), method.name)
            rows.add(setting.name)
        self._sliders.draw(rows)
        self._expert.visible = not choices.is_job
        if method is TISSUES:
            anatomies = {"": _("Automatic (MR: brain, CT: body)"), "brain": _("Brain (MR)"), "body": _("Body (CT)")}
            show_entries(self._anatomy, anatomies, choices.option("anatomy"))
            rows.add("anatomy")
        if choices.is_job:
            return
        rows |= {"preset", "reset", "mask_anatomy"}
        self._form.retitle("control", _("Second volume") if method.labels_control else _("Control volume"))
        masks = {"": _("Whole volume"), "brain": _("Brain"), "body": _("Body")}
        drawn = {"(mask)": _("The mask")} if choices.node("mask") else {}
        show_entries(self._within, masks | drawn, "(mask)" if drawn else choices.mask_anatomy)
        self._draw_preset(choices.preset)
        count = sum(SETTINGS[name].expert for name in changed)
        self._expert.text = _("Advanced ({count} changed)").format(count=count) if count else _("Advanced")

    def _draw_preset(self, chosen: str) -> None:
        tips = {
            DEFAULT_PRESET: _("Settings that suit any kind of scan."),
            "CT": _("Never corrects for non-uniformity, so the Hounsfield units stay as they are."),
            "MR": _("Always corrects the slow change of brightness across the scan, when making classes."),
            "As published": _(
                "The papers' settings, with no refinement. For one volume in 3-D they mean millions of boxes, merged "
                "in strict order, which takes many minutes."
            ),
        }
        entries = {DEFAULT_PRESET: _("Any scan")} | {name: declared(name) for name in PRESETS}
        if chosen == NO_PRESET:
            entries[NO_PRESET] = _("Your own settings")
        show_entries(self._preset, entries, chosen)
        for row, name in enumerate(entries):
            self._preset.setItemData(row, tips.get(name, ""), qt.Qt.ToolTipRole)
        self._preset.toolTip = tips.get(chosen, "")

    def _draw_run(self) -> None:
        presenter = self._presenter
        locked, obstacle, report = presenter.locked, presenter.obstacle(), presenter.report
        self._form.widget.enabled = self._expert_form.widget.enabled = not locked
        self._apply.enabled = not (locked or obstacle)
        jobs = {TISSUES.name: _("Find tissues"), UPDATE.name: _("Update plan")}
        self._apply.text = jobs.get(presenter.choices.task, _("Apply"))
        self._preview.visible = not presenter.choices.is_job
        self._preview.enabled = not (locked or obstacle or presenter.previewing)
        self._cancel.enabled = presenter.busy or presenter.previewing
        self._progress.visible = presenter.busy
        self._obstacle = obstacle
        show_message(self._report, report.headline, report.failed)
        show_message(self._doubts, "\n".join(f"• {note}" for note in report.doubts), warning=True)
        show_message(self._notes, "\n".join(report.kept))
        show_message(self._details, "\n".join(f"• {note}" for note in report.details))
        self._folded.visible = bool(report.details)
        self._draw_progress()
        if presenter.needs_polling:
            self._timer.start()

    def _poll(self) -> None:
        self._presenter.poll()
        if time.monotonic() > self._progress_due:
            self._draw_progress()
        if not self._presenter.needs_polling:
            self._timer.stop()

    def _draw_progress(self) -> None:
        self._progress_due = time.monotonic() + _PROGRESS_SECONDS
        self._progress.value, stage = self._presenter.progress
        show_message(self._status, declared(stage) if self._presenter.locked else self._obstacle)
