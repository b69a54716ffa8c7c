"""The module's self-test: work the real panel on a generated head, and check which voxels end up in which segment."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.phantom import head_pair

from .fitting.reports import Report

TIME_LIMIT_SECONDS = 120


def check_panel(test: Any) -> None:
    module_widget = slicer.util.getModuleWidget("IBSegmentation")

    def find(name: str) -> Any:
        return slicer.util.findChild(module_widget.view.widget, name)

    def press(name: str) -> None:
        find(name).click()
        deadline = time.monotonic() + TIME_LIMIT_SECONDS
        while module_widget.presenter.busy:
            test.assertLess(time.monotonic(), deadline, "The run did not end.")
            slicer.app.processEvents()

    module_widget.presenter.cancel()
    head = head_pair(size=48)
    with _scene_restored(module_widget.logic.getParameterNode()):
        volume, control = (
            slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras, scan.name)
            for scan in (head.image, head.control)
        )
        find("method").currentIndex = find("method").findData("one-sided")
        find("volume").setCurrentNode(volume)
        find("control").setCurrentNode(control)
        press("preview")
        find("count_slider").value = len(head.names)
        press("apply")

        output = find("output").currentNode()
        test.assertIsNotNone(output, find("report").text)
        segment_ids = output.GetSegmentation().GetSegmentIDs()
        segments = [slicer.util.arrayFromSegmentBinaryLabelmap(output, each, volume) > 0 for each in segment_ids]
        # Also shows again what the result hid, and forgets the phantom's classes.
        press("undo")

    test.assertEqual(len(segments), len(head.names))
    scores = {name: dice(segments[index], head.labels == index + 1) for index, name in enumerate(head.names)}
    test.assertGreater(min(scores.values()), 0.9, f"Dice: {scores}")
    passed = _("The self-test passed: {count} tissues found, each with a Dice of {dice:.2f} or more.").format(
        count=len(scores), dice=np.floor(100 * min(scores.values())) / 100
    )
    module_widget.presenter.report = Report(passed)
    module_widget.presenter.on_change()
    test.delayDisplay(passed)


@contextlib.contextmanager
def _scene_restored(parameter_node: Any) -> Iterator[None]:
    """Start from empty choices, and put the user's scene back afterwards: a click on Test must lose no work."""
    scene = slicer.mrmlScene
    users_nodes = set(scene.GetNodes())
    backgrounds = {v: v.GetBackgroundVolumeID() for v in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")}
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
