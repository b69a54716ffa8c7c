"""The widgets that only the Segment Editor effect has."""

from typing import Any

from slicer.i18n import tr as _

from ..state.effect import EffectPresenter
from .shared import SharedView
from .widgets import message_label, show_message


class EffectView(SharedView[EffectPresenter]):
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
        rows.add("split_segment")
        self._split.checked = self._presenter.choices.option("split_segment")
        hint = _("Click a region in a slice view to add it to the selected segment, or press Apply to make them all.")
        show_message(self._hint, hint if self._presenter.can_pick else "")
