"""The file that Slicer loads. It runs at every start-up, so everything else is imported when first needed."""

import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# An installed extension has the library beside this file. A checkout has it one folder up, where Slicer does not look.
_CHECKOUT = Path(__file__).resolve().parents[1]
if (_CHECKOUT / "IBSegmentationLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.append(str(_CHECKOUT))


class IBSegmentation(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("IB Segmentation")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Segmentations"]
        parent.contributors = ["The IBSegmentation contributors"]
        parent.helpText = _(
            "Divides a volume into regions or tissue classes with no training and no seeds, keeping as much mutual "
            "information as it can. A second scan of the same patient can guide the classes. "
            "Choose a task and a volume, then press Apply."
        )
        parent.acknowledgementText = _(
            "The information bottleneck methods are those of Rigau et al. (2004) and Bardera et al. (2009)."
        )


class IBSegmentationWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from IBSegmentationPanel.presenter import Presenter
        from IBSegmentationPanel.view import View

        super().setup()
        self.logic = IBSegmentationLogic()
        self.presenter = Presenter(self.logic.getParameterNode)
        self.view = View(self.presenter)
        self.layout.addWidget(self.view.widget)

    def enter(self) -> None:
        self.presenter.enter()

    def exit(self) -> None:
        self.presenter.leave()

    def cleanup(self) -> None:
        self.view.close()
        self.presenter.close()


class IBSegmentationLogic(ScriptedLoadableModuleLogic):
    """Owns the parameter node that keeps the panel's choices. Scripts call `IBSegmentationLib.nodes.segment`."""


class IBSegmentationTest(ScriptedLoadableModuleTest):
    def test_panel_segments_the_phantom(self) -> None:
        from IBSegmentationPanel.selftest import check_panel

        check_panel(self)
