"""The file that Slicer loads. It runs at every start-up, so everything else is imported when first needed."""

import sys
from pathlib import Path
from typing import Any

import slicer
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

_BEFORE_THE_DATA_MODULE = 100.0  # an observer's priority
_SAMPLES = {
    "IBPhantom": "add_phantom",
    "IBGlioma": "add_glioma",
    "IBOperation": "add_operation",
    "IBResection": "add_resection",
}


class IBSegmentation(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("IB Segmentation")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Segmentations", "Plots", "Tables", "SampleData"]
        parent.contributors = ["The IBSegmentation contributors"]
        parent.helpText = _(
            "Measures the tissues of an MR head or a CT, updates a plan during brain surgery, and divides any volume "
            "into regions or classes, with no training. Choose a task and a scan, and press the button. "
            "To outline one structure by clicks, use the effect IB Segmentation in the Segment Editor."
        )
        parent.acknowledgementText = _(
            "The information bottleneck methods are those of Rigau et al. (2004) and Bardera et al. (2009)."
        )
        slicer.app.connect("startupCompleted()", self._register)

    def _register(self) -> None:
        """Offer the effect to the Segment Editor, and the generated heads to the Sample Data module."""
        import qSlicerSegmentationsEditorEffectsPythonQt as effects
        import SampleData

        slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.EndImportEvent, _on_scene_loaded, _BEFORE_THE_DATA_MODULE)

        effect = effects.qSlicerSegmentEditorScriptedEffect(None)
        effect.setPythonSource((Path(__file__).parent / "IBSegmentationEffect" / "IBSegmentationEffect.py").as_posix())
        effect.self().register()

        for name in _SAMPLES:
            SampleData.SampleDataLogic.registerCustomSampleDataSource(
                category="IB Segmentation",
                sampleName=name,
                uris=[],
                fileNames=[],
                nodeNames=[],
                customDownloader=_add_sample,
                thumbnailFileName=self.resourcePath(f"Icons/{name}.png"),
            )


def _on_scene_loaded(*_event: object) -> None:
    from IBSegmentationPanel.scene.saving import clear_saved_preview

    clear_saved_preview()


def _add_sample(source: Any) -> None:
    from IBSegmentationPanel import samples

    getattr(samples, _SAMPLES[source.sampleName])()


class IBSegmentationWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from IBSegmentationPanel.state.panel import PanelPresenter
        from IBSegmentationPanel.views.panel import PanelView

        super().setup()
        self.logic = IBSegmentationLogic()
        self.presenter = PanelPresenter(self.logic.getParameterNode)
        self.view = PanelView(self.presenter)
        self.layout.addWidget(self.view.widget)
        self.layout.addStretch(1)
        if self.parent.isEntered:  # after a developer's Reload, which does not call `enter`
            self.enter()

    def enter(self) -> None:
        self.presenter.enter()

    def exit(self) -> None:
        self.presenter.leave()

    def cleanup(self) -> None:
        self.view.close()


class IBSegmentationLogic(ScriptedLoadableModuleLogic):
    """Owns the parameter node that keeps the panel's choices. Scripts call `IBSegmentationLib.nodes.segment`."""


class IBSegmentationTest(ScriptedLoadableModuleTest):
    def test_panel_segments_the_phantom(self) -> None:
        from IBSegmentationPanel.selftest import check_panel

        check_panel(self)
