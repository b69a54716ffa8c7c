"""The count slider and the MIR slider: two handles on one curve."""

import functools
from typing import Any

import qt
from slicer.i18n import tr as _

from IBSegmentationLib.settings import SETTINGS

from ..state.presenter import Presenter
from .controls import declared
from .widgets import Form, Wiring, named, row_of, show_value


class Sliders:
    def __init__(self, presenter: Presenter, wiring: Wiring, form: Form) -> None:
        self._presenter, self._form = presenter, form
        self._count, self._mir = (named(qt.QSlider(), name) for name in ("count_slider", "mir_slider"))
        self._count_box = named(qt.QSpinBox(), "count_box")
        self._mir_box = named(qt.QDoubleSpinBox(), "mir_box")
        self._count.orientation = self._mir.orientation = qt.Qt.Horizontal
        self._count.pageStep = 1
        self._mir_box.decimals = 1
        self._mir_box.suffix = " %"
        self._count_box.keyboardTracking = self._mir_box.keyboardTracking = False
        for widget in (self._count, self._count_box):
            wiring.on(widget, "valueChanged(int)", functools.partial(self._on_count, widget))
        wiring.on(self._mir, "valueChanged(int)", lambda: self._on_mir(self._mir.value))
        wiring.on(self._mir_box, "valueChanged(double)", lambda: self._on_mir(round(10 * self._mir_box.value)))
        tip = _("Go back to the number at which more segments stop adding much information.")
        self._suggested = wiring.button("suggested", "", tip, lambda: presenter.choices.clear_stop())

        row = row_of(self._count, self._count_box, self._suggested, stretched=1)
        form.add("count_slider", "", _("Drag to see more or fewer segments. Nothing is fitted again."), row)
        mir = SETTINGS["mir"]
        form.add("mir_slider", declared(mir.title), declared(mir.help), row_of(self._mir, self._mir_box, stretched=1))

    def draw(self, rows: set[str]) -> None:
        """Once a fit has its curve, put the sliders in `rows` in place of the plain controls of the same settings."""
        fit, cut = self._presenter.fit, self._presenter.cut
        if not (fit and cut and (curve := fit.curve)):
            return
        rows -= {fit.count_setting, "mir"}
        rows |= {"count_slider", "mir_slider"}
        self._form.retitle("count_slider", declared(SETTINGS[fit.count_setting].title))
        self._suggested.text = _("Suggested: {count}").format(count=fit.suggested)
        self._suggested.enabled = bool(self._presenter.choices.stop)

        fewest, end, most = int(curve.counts[0]), fit.slider_end(cut.count, curve), fit.highest_count(curve)
        self._count.setRange(fewest, end)
        self._count_box.setRange(fewest, most)
        # Rounded down, so that asking for it is never out of reach.
        self._mir.setRange(0, int(1000 * curve.mir[curve.counts <= end][-1]))
        self._mir_box.setRange(0, int(1000 * curve.mir[-1]) / 10)
        # The MIR slider stays where the user put it, and does not snap to what the count really keeps.
        kept = round(1000 * cut.settings["mir"]) if "mir" in cut.settings else int(1000 * cut.result.mir)
        self._count.value, self._mir.value = cut.count, kept
        show_value(self._count_box, cut.count)
        show_value(self._mir_box, kept / 10)

    def _on_count(self, widget: Any) -> None:
        if fit := self._presenter.fit:
            self._presenter.choices.set_setting(fit.count_setting, widget.value)

    def _on_mir(self, thousandths: int) -> None:
        self._presenter.choices.set_setting("mir", thousandths / 1000)
