"""The file that the Segment Editor loads, by path and under the name of its folder, at every start-up.

So it has the folder to itself, and imports the rest when the effect is first chosen.
"""

from pathlib import Path
from typing import Any

import qSlicerSegmentationsEditorEffectsPythonQt as effects
import qt
import vtk
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect
from slicer.i18n import tr as _


class IBSegmentationEffect(AbstractScriptedSegmentEditorEffect):
    def __init__(self, scriptedEffect: Any) -> None:
        scriptedEffect.name = "IB Segmentation"
        scriptedEffect.title = _("IB Segmentation")
        scriptedEffect.perSegment = False
        scriptedEffect.requireSegments = False
        # Slicer would draw the pointer from the icon's first size without checking, and an SVG has none.
        scriptedEffect.showEffectCursorInSliceView = False
        super().__init__(scriptedEffect)
        self.presenter: Any = None
        self.view: Any = None
        self.pointer: Any = None

    def clone(self) -> Any:
        cloned = effects.qSlicerSegmentEditorScriptedEffect(None)
        cloned.setPythonSource(self.scriptedEffect.pythonSource())
        return cloned

    def icon(self) -> Any:
        return qt.QIcon(str(Path(self.scriptedEffect.pythonSource()).parents[1] / "Resources/Icons/IBSegmentation.svg"))

    def helpText(self) -> str:
        # The editor folds away what follows "<br>.".
        return _(
            "<html>Outline a structure by clicks, or divide the source volume into regions or tissue classes<br>. "
            "To outline, click or drag in a slice view to add, and right-click, Ctrl+click or Ctrl+drag to remove. "
            "To divide, press Preview, drag the slider, then press Apply. Only the editable area counts. "
            "With regions, click one in a slice view to add it to the selected segment.</html>"
        )

    def activate(self) -> None:
        if self.view is None:
            from IBSegmentationPanel.state.effect import EffectPresenter
            from IBSegmentationPanel.views.effect import EffectView
            from IBSegmentationPanel.views.pointer import Pointer

            self.presenter = EffectPresenter(self.scriptedEffect)
            self.view = EffectView(self.presenter)
            self.pointer = Pointer(self.scriptedEffect, self.xyToRas, self.presenter.outliner.mark)
            self.scriptedEffect.addOptionsWidget(self.view.widget)
        self.presenter.enter()

    def deactivate(self) -> None:
        if self.presenter:
            self.pointer.drop()
            self.presenter.leave()

    def cleanup(self) -> None:
        if self.view:
            self.view.close()

    def processInteractionEvents(self, interactor: Any, event: int, viewWidget: Any) -> bool:
        """Returns whether the event is used up."""
        if not self.presenter or viewWidget.className() != "qMRMLSliceWidget":
            return False
        if self.presenter.choices.outlining:
            return self.pointer.take(interactor, event, viewWidget)
        if event != vtk.vtkCommand.LeftButtonPressEvent or not self.presenter.can_pick:
            return False
        if interactor.GetShiftKey() or interactor.GetControlKey() or interactor.GetAltKey():
            return False
        self.presenter.pick(self.xyToRas(interactor.GetEventPosition(), viewWidget))
        return True
