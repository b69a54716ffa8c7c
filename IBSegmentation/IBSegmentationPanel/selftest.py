"""The module's self-test: work the real panel on generated heads, and check which voxels end up in which segment."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.phantom import head_operation, head_pair

from .fitting.reports import Report
from .samples import add_plan, add_scan
from .scene.borrowing import slice_views

TIME_LIMIT_SECONDS = 120
_SIZE, _OPERATION_SIZE = 48, 64


class _Tester:
    """Works the panel's widgets."""

    def __init__(self, test: Any) -> None:
        self.test = test
        self.module = slicer.util.getModuleWidget("IBSegmentation")

    def find(self, name: str) -> Any:
        return slicer.util.findChild(self.module.view.widget, name)

    def choose(self, task: str, **chosen: Any) -> None:
        self.find("method").currentIndex = self.find("method").findData(task)
        self.module.presenter.choices.set_option("show_3d", False)  # which would turn the user's 3-D view
        for role, node in chosen.items():
            self.find(role).setCurrentNode(node)

    def press(self, name: str) -> None:
        self.find(name).click()
        deadline = time.monotonic() + TIME_LIMIT_SECONDS
        while self.module.presenter.busy:
            self.test.assertLess(time.monotonic(), deadline, "The run did not end.")
            slicer.app.processEvents()

    def apply(self, volume: Any) -> dict[str, np.ndarray]:
        """The voxels of each new segment, by name. Undo then shows again what the result hid."""
        before = _segmentations()
        self.press("apply")
        self.test.assertTrue(_segmentations() - before, self.find("report").text)
        (output,) = _segmentations() - before
        segments = output.GetSegmentation()
        found = {
            segments.GetSegment(key).GetName(): slicer.util.arrayFromSegmentBinaryLabelmap(output, key, volume) > 0
            for key in segments.GetSegmentIDs()
        }
        self.press("undo")
        return found

    def check(self, found: np.ndarray, truth: np.ndarray, least: float, name: str) -> None:
        self.test.assertGreater(dice(found, truth), least, f"The Dice of {name}")


def check_panel(test: Any) -> None:
    tester = _Tester(test)
    presenter = tester.module.presenter
    presenter.cancel()
    with _scene_restored(tester.module.logic.getParameterNode()):
        for check in (_check_tissues, _check_classes, _check_update):
            check(tester)
    passed = _("The self-test passed: named tissues, guided classes and a plan update match the known truth.")
    presenter.report = Report(passed)
    presenter.on_change()
    test.delayDisplay(passed)


def _check_tissues(tester: _Tester) -> None:
    head = head_pair(_SIZE)
    volume = add_scan(head.image)
    tester.choose("tissues", volume=volume)
    found = tester.apply(volume)
    for name in ("Grey matter", "White matter"):
        tester.check(found[name], head.labels == head.names.index(name) + 1, 0.85, name)


def _check_classes(tester: _Tester) -> None:
    head = head_pair(_SIZE)
    volume = add_scan(head.image)
    tester.choose("one-sided", volume=volume, control=add_scan(head.control))
    tester.press("preview")
    tester.find("count_slider").value = len(head.names)
    found = tester.apply(volume)
    tester.test.assertEqual(len(found), len(head.names))
    for label, (voxels, name) in enumerate(zip(found.values(), head.names, strict=True), 1):
        tester.check(voxels, head.labels == label, 0.9, name)


def _check_update(tester: _Tester) -> None:
    operation = head_operation(_OPERATION_SIZE)
    new, preoperative = add_scan(operation.new), add_scan(operation.preoperative)
    tester.choose("update-plan", volume=new, preoperative=preoperative, plan=add_plan(operation.plan, preoperative))
    found = tester.apply(new)
    tester.check(found["Cavity"], operation.cavity, 0.8, "the cavity")
    tester.check(found["Ventricles"], operation.labels == 2, 0.8, "the ventricles")
    tester.check(found["Residual tumour"], operation.labels == 1, 0.6, "the residual tumour")


def _segmentations() -> set[Any]:
    return {node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if node.GetSaveWithScene()}


@contextlib.contextmanager
def _scene_restored(parameter_node: Any) -> Iterator[None]:
    """Start from empty choices, and put the user's scene back afterwards: a click on Test must lose no work."""
    scene = slicer.mrmlScene
    users_nodes = set(scene.GetNodes())
    backgrounds = {view: view.GetBackgroundVolumeID() for view in slice_views()}
    slices = {view: slicer.vtkMRMLSliceNode() for view in slicer.util.getNodesByClass("vtkMRMLSliceNode")}
    for view, copy in slices.items():
        copy.CopyContent(view)
    users_choices = slicer.vtkMRMLScriptedModuleNode()
    users_choices.Copy(parameter_node)
    parameter_node.UnsetAllParameters()
    parameter_node.RemoveNodeReferenceIDs(None)
    try:
        yield
    finally:
        for kind in ("vtkMRMLDisplayableNode", "vtkMRMLDisplayNode"):
            for node in set(slicer.util.getNodesByClass(kind)) - users_nodes:
                if scene.IsNodePresent(node):
                    scene.RemoveNode(node)
        parameter_node.Copy(users_choices)
        for view, background in backgrounds.items():
            view.SetBackgroundVolumeID(background)
        for view, copy in slices.items():
            view.CopyContent(copy)
