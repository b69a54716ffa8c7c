"""The mouse in the slice views, as clicks and strokes. What the views themselves need is left to them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import vtk

Event = vtk.vtkCommand
# In pixels. A hand that clicks moves a little too.
_STILL = 3
_ADDING, _REMOVING = (0.3, 1.0, 0.3), (1.0, 0.25, 0.25)


@dataclass
class _Press:
    """A button that is down, and the way that the pointer has gone since: in the view, and in the world."""

    view: Any
    ends_with: int
    inside: bool
    pixels: list[Sequence[int]] = field(default_factory=list)
    points: list[Sequence[float]] = field(default_factory=list)


class Pointer:
    """A left click or drag adds. With Ctrl it removes, and so does a right click. A right drag still zooms."""

    def __init__(
        self,
        effect: Any,
        to_ras: Callable[[Sequence[int], Any], Sequence[float]],
        mark: Callable[[Sequence[Sequence[float]], bool], None],
    ) -> None:
        self._effect, self._to_ras, self._mark = effect, to_ras, mark
        self._press: _Press | None = None
        self._handing_back = False
        self._line = vtk.vtkPolyLineSource()
        mapper = vtk.vtkPolyDataMapper2D()
        mapper.SetInputConnection(self._line.GetOutputPort())
        self._trail = vtk.vtkActor2D()
        self._trail.SetMapper(mapper)
        self._trail.GetProperty().SetLineWidth(3)

    def take(self, interactor: Any, event: int, view: Any) -> bool:
        """Returns whether the event is used up."""
        press = self._press
        if self._handing_back:
            return False
        if event in (Event.LeftButtonPressEvent, Event.RightButtonPressEvent, Event.RightButtonDoubleClickEvent):
            return self._begin(interactor, event == Event.LeftButtonPressEvent, view)
        if press is None or view != press.view:
            return False
        if event == press.ends_with:
            self.drop()
            self._mark(press.points, press.inside)
            return True
        return event == Event.MouseMoveEvent and self._move(interactor, press)

    def drop(self) -> None:
        """End the stroke under way, to no effect."""
        press, self._press = self._press, None
        if press and len(press.pixels) > 1:
            self._effect.removeActor2D(press.view, self._trail)

    def _begin(self, interactor: Any, left: bool, view: Any) -> bool:
        self.drop()
        # Shift pans, and Ctrl with Alt turns the slices.
        if interactor.GetShiftKey() or interactor.GetAltKey():
            return False
        ends_with = Event.LeftButtonReleaseEvent if left else Event.RightButtonReleaseEvent
        self._press = _Press(view, ends_with, inside=left and not interactor.GetControlKey())
        self._extend(self._press, interactor.GetEventPosition())
        return True

    def _move(self, interactor: Any, press: _Press) -> bool:
        pixel = interactor.GetEventPosition()
        if len(press.pixels) == 1 and math.dist(pixel, press.pixels[0]) <= _STILL:
            return True
        if press.ends_with == Event.RightButtonReleaseEvent:
            # It is a zoom after all, so the view now hears of the press. Sooner, and a click would open its menu.
            self._press, self._handing_back = None, True
            try:
                interactor.InvokeEvent(Event.RightButtonPressEvent)
            finally:
                self._handing_back = False
            return False
        self._extend(press, pixel)
        if len(press.pixels) == 2:
            self._trail.GetProperty().SetColor(_ADDING if press.inside else _REMOVING)
            self._effect.addActor2D(press.view, self._trail)
        self._effect.scheduleRender(press.view)
        return True

    def _extend(self, press: _Press, pixel: Sequence[int]) -> None:
        press.pixels.append(pixel)
        press.points.append(self._to_ras(pixel, press.view))
        corners = vtk.vtkPoints()
        for x, y in press.pixels:
            corners.InsertNextPoint(x, y, 0)
        self._line.SetPoints(corners)
