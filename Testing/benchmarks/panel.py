"""How responsive the panel is on BrainWeb (7 million voxels), worked as a user would in the test host.

    python -m Testing.benchmarks.panel

Slider: the median time from moving the count slider until the preview node holds the new labels, with the widgets
    redrawn. Slice views are not rendered. Beside it is the yardstick: one `numpy` lookup-table pass over the volume
    plus one import of those labels into a segmentation by Slicer's own `ImportLabelmapToSegmentationNode`; and a
    stricter one, the same pass plus our `nodes.write_labels`. The goal is at most twice the yardstick, and 100 ms.
Held: the longest that one turn of the event loop took, from the click on Preview until the preview was on show. The
    goal is 200 ms.
Cancel: the longest of several times, spread over the fit, from the click on Cancel until the panel was free again,
    and until the worker thread had ended. The goal is 500 ms.
"""

import statistics
import sys
import time

import numpy as np
import slicer
import vtk

from IBSegmentationLib import nodes
from IBSegmentationLib.settings import METHODS
from Testing import DATA
from Testing.host.application import load_module
from Testing.host.scene import load_volume, recorded_faults
from Testing.host.user import User

COUNTS = (3, 4, 5, 6, 7, 8, 7, 6, 5, 4, 3)
CANCEL_AT = (0.1, 0.3, 0.5, 0.7, 0.9)


def milliseconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - started)


def turns_while(condition):
    """How long each turn of the event loop took."""
    turns = []
    while condition():
        turns.append(milliseconds(slicer.app.processEvents))
    return turns


def yardsticks(volume, segments):
    codes = slicer.util.arrayFromVolume(volume)
    table = (np.arange(256) * len(segments) // 256 + 1).astype(np.uint8)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.CreateDefaultDisplayNodes()
    labelmap = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    labelmap.CopyOrientation(volume)
    ids = vtk.vtkStringArray()
    for segment in segments:
        ids.InsertNextValue(segment.id)

    def ours():
        nodes.write_labels(node, table[codes], volume, segments)

    def slicers():
        slicer.util.updateVolumeFromArray(labelmap, table[codes])
        slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, node, ids)

    strict, plain = (statistics.median(milliseconds(way) for _ in range(7)) for way in (ours, slicers))
    for each in (node, labelmap):
        slicer.mrmlScene.RemoveNode(each)
    return plain, strict


def measure(user, presenter, volume):
    turns_while(lambda: presenter.needs_polling)
    turns = [milliseconds(user.find("preview").click), *turns_while(lambda: presenter.busy)]
    if presenter.fit is None:
        raise RuntimeError(user.reads("report"))
    slider = user.find("count_slider")
    moves = [milliseconds(slider.setValue, count) for count in COUNTS if count != slider.value()]
    settling = sum(turns_while(lambda: presenter.busy))
    plain, strict = yardsticks(volume, presenter.cut.segments)
    user.click("suggested")
    user.click("cancel")

    freed, ended = [], []
    for share in CANCEL_AT:
        turns_while(lambda: presenter.needs_polling)
        user.click("preview")
        due = time.perf_counter() + share * sum(turns) / 1000
        turns_while(lambda due=due: time.perf_counter() < due)
        freed.append(milliseconds(user.find("cancel").click))
        ended.append(freed[-1] + sum(turns_while(lambda: presenter.needs_polling)))
    return sum(turns), statistics.median(moves), plain, strict, settling, max(turns), max(freed), max(ended)


def main():
    titles = ("fit", "slider", "yardstick", "stricter", "refined", "held", "cancel", "thread end")
    with recorded_faults() as faults:
        module = load_module()
        volume, control = (load_volume(DATA / "brainweb" / f"{name}.nii.gz") for name in ("t1", "t2"))
        user = User(module)
        presenter = slicer.util.getModuleWidget("IBSegmentation").presenter
        user.choose("volume", volume)
        print(f"{'milliseconds':12}", *(f"{title:>10}" for title in titles))
        for method in METHODS.values():
            user.choose("method", method.name)
            if method.needs_control:
                user.choose("control", control)
            print(f"{method.name:12}", *(f"{each:10.0f}" for each in measure(user, presenter, volume)), flush=True)
        module.destroy_widget()
    return "\n\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main())
