"""A control for any setting that the library declares."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _
from slicer.i18n import translate

from IBSegmentationLib.settings import Setting

from .widgets import connect, named, row_of, show_entries, show_value

# Entries of a control's combo box, beside the setting's own choices.
NONE, NUMBER, PAIR, ON, OFF = "(none)", "(number)", "(pair)", "(on)", "(off)"

# Where a number starts when the user first asks for one, if its default is not a number.
FIRST_NUMBERS = {
    "regions": 10,
    "classes": 4,
    "total_classes": 8,
    "mir": 0.8,
    "max_loss": 0.05,
    "max_error": 0.5,
    "split_mir": 0.3,
    "split_regions": 20_000,
    "bins": 64,
}
LARGEST_NUMBER = 2**31 - 1


def declared(text: str) -> str:
    """A text from the library's declarations, in the user's language."""
    return translate("IBSegmentationLib.settings", text)


def is_check_box(setting: Setting) -> bool:
    return setting.kind is bool and not setting.choices


def control_for(setting: Setting, on_edit: Callable[[Any], None]) -> "SwitchControl | ValueControl":
    return (SwitchControl if is_check_box(setting) else ValueControl)(setting, on_edit)


class SwitchControl:
    def __init__(self, setting: Setting, on_edit: Callable[[Any], None]) -> None:
        self.widget = named(qt.QCheckBox(declared(setting.title)), setting.name)
        connect(self.widget, "toggled(bool)", on_edit)

    def show(self, value: bool, _method: str) -> None:
        self.widget.checked = value


class ValueControl:
    """A combo box of what the value may be (automatic, a word, on or off, a number, a pair), then the numbers."""

    def __init__(self, setting: Setting, on_edit: Callable[[Any], None]) -> None:
        self._setting = setting
        self._on_edit = on_edit
        self._mode = named(qt.QComboBox(), f"{setting.name}_mode")
        connect(self._mode, "currentIndexChanged(int)", self._edited)
        self._numbers = [] if setting.kind in (str, bool) else [self._number_box(end) for end in ("", "_second")]
        self.widget = row_of(self._mode, *self._numbers)

    def show(self, value: Any, method: str) -> None:
        setting = self._setting
        modes = {choice: declared(choice) for choice in setting.choices}
        if setting.none_means:
            modes[NONE] = declared(setting.none_means)
        if setting.kind is bool:
            modes |= {ON: _("always"), OFF: _("never")}
        if self._numbers:
            modes[NUMBER] = _("set to")
        if method in setting.paired_in:
            modes[PAIR] = _("per volume")

        numbers: tuple[Any, ...] = ()
        if value is None or isinstance(value, str):
            mode = value or NONE
        elif isinstance(value, bool):
            mode = ON if value else OFF
        else:
            mode, numbers = (PAIR, value) if isinstance(value, tuple) else (NUMBER, (value,))
        show_entries(self._mode, modes, mode)
        self._mode.visible = len(modes) > 1
        for index, box in enumerate(self._numbers):
            box.visible = index < len(numbers)
            if index < len(numbers):
                show_value(box, numbers[index])

    def _number_box(self, name_ending: str) -> Any:
        setting = self._setting
        box = named(qt.QSpinBox() if setting.kind is int else qt.QDoubleSpinBox(), setting.name + name_ending)
        if setting.kind is float:
            box.decimals = 4
            box.singleStep = 0.01 if setting.maximum <= LARGEST_NUMBER else 1.0
        box.setRange(max(setting.minimum, -LARGEST_NUMBER), min(setting.maximum, LARGEST_NUMBER))
        box.value = setting.default if isinstance(setting.default, int | float) else FIRST_NUMBERS.get(setting.name, 0)
        connect(box, "valueChanged(int)" if setting.kind is int else "valueChanged(double)", self._edited)
        return box

    def _edited(self) -> None:
        mode = self._mode.currentData
        numbers = tuple(box.value for box in self._numbers)
        self._on_edit(
            numbers[0] if mode == NUMBER else {NONE: None, PAIR: numbers, ON: True, OFF: False}.get(mode, mode)
        )
