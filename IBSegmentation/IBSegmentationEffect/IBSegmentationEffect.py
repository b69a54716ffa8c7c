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

    def clone(self) -> Any:
        cloned = effects.qSlicerSegmentEditorScriptedEffect(None)
        cloned.setPythonSource(self.scriptedEffect.pythonSource())
        return cloned

    def icon(self) -> Any:
        return qt.QIcon(str(Path(self.scriptedEffect.pythonSource()).parents[1] / "Resources/Icons/IBSegmentation.svg"))

    def helpText(self) -> str:
        # The editor folds away what follows "<br>.".
        return _(
            "<html>Divide the source volume into regions or tissue classes, with no seeds<br>. "
            "Press Preview, drag the slider, then press Apply. Only the editable area is divided. "
            "With regions, click one in a slice view to add it to the selected segment.</html>"
        )

    def activate(self) -> None:
        if self.view is None:
            from IBSegmentationPanel.state.effect import EffectPresenter
            from IBSegmentationPanel.views.effect import EffectView

            self.presenter = EffectPresenter(self.scriptedEffect)
            self.view = EffectView(self.presenter)
            self.scriptedEffect.addOptionsWidget(self.view.widget)
        self.presenter.enter()

    def deactivate(self) -> None:
        if self.presenter:
            self.presenter.leave()

    def cleanup(self) -> None:
        if self.view:
            self.view.close()

    def processInteractionEvents(self, interactor: Any, event: int, viewWidget: Any) -> bool:
        """Returns whether the event is used up."""
        if event != vtk.vtkCommand.LeftButtonPressEvent or viewWidget.className() != "qMRMLSliceWidget":
            return False
        if interactor.GetShiftKey() or interactor.GetControlKey() or interactor.GetAltKey():
            return False
        if not (self.presenter and self.presenter.can_pick):
            return False
        self.presenter.pick(self.xyToRas(interactor.GetEventPosition(), viewWidget))
        return True
