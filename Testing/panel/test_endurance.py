"""Hours of exploring must leave nothing behind."""

import gc
import threading
import tracemalloc

import numpy as np
import slicer
import vtk

from IBSegmentationLib.phantom import head_pair
from Testing.host.user import User
from Testing.panel.helpers import node_ids, preview_node, set_number, settle

CYCLES = 200


def observers(subject):
    # VTK has no count of observers, but prints each.
    return str(subject).count("vtkObserver (")


def test_quitting_in_the_middle_of_things_removes_every_observer(guided, head, scene):
    guided.module.destroy_widget()
    subjects = [scene, head.volume, head.control, slicer.util.getNode("IBSegmentation")]
    before = list(map(observers, subjects))
    user = User(guided.module)
    user.press("preview")
    user.drag("count_slider", 7)
    head.volume.Modified()
    user.module.destroy_widget()
    assert list(map(observers, subjects)) == before


def test_200_cycles_of_fit_preview_and_cancel_leave_no_growth(window, user, scene):
    pair = head_pair(size=24)
    _, control = (slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras) for scan in (pair.image, pair.control))
    user.choose("method", "one-sided")
    user.choose("control", control)
    user.click("expert")
    set_number(user, "bins", 16)
    user.choose("overlay", "change")
    user.choose("plot", "curve")

    followed = []

    def cycle(index):
        user.press("preview")
        user.drag("count_slider", 5 + index % 2)
        assert preview_node().GetSegmentation().GetNumberOfSegments() == 5 + index % 2
        # Python's tracing does not see what VTK allocates, so the preview and its voxels are followed one by one.
        for held in (preview_node(), preview_node().GetSegmentation().GetLayerDataObject(0)):
            followed.append(vtk.vtkWeakReference())
            followed[-1].Set(held)
        user.click("cancel")

    def census():
        settle(user)
        gc.collect()
        assert not any(reference.Get() for reference in followed)
        followed.clear()
        wrapped = sum(isinstance(each, slicer.vtkMRMLNode) for each in gc.get_objects())
        watching = sum(map(observers, [scene, *scene.GetNodes()]))
        return node_ids(), wrapped, watching, threading.active_count(), scene.GetNumberOfNodeReferences()

    for index in range(4):
        cycle(index)
    before = census()
    assert before[2] > 0
    for index in range(CYCLES - 40):
        cycle(index)
    # Tracing is slow, so it covers the last cycles only. It sees numpy's arrays too.
    tracemalloc.start()
    try:
        traced = []
        for _ in range(2):
            for index in range(20):
                cycle(index)
            assert census() == before
            traced.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert np.diff(traced) < 20 * pair.labels.nbytes / 2, "that is half a labelmap for each cycle"
