"""Hours of exploring must leave nothing behind."""

import gc
import threading
import tracemalloc

import numpy as np
import pytest
import slicer
import vtk

from IBSegmentationLib import nodes
from IBSegmentationLib.phantom import head_pair
from Testing.host.editor import SegmentEditor
from Testing.host.scene import weakly
from Testing.host.user import User
from Testing.panel.helpers import add_segmentation, node_ids, preview_node, set_number, settle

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


def work_the_panel(user):
    volume, control = sample_volumes()
    user.choose("method", "one-sided")
    user.choose("overlay", "change")
    user.click("change_segment")
    user.choose("control", control)
    user.choose("mask", add_segmentation(volume, all=slicer.util.arrayFromVolume(volume) > 0))
    user.choose("plot", "joint")
    user.click("show_3d")
    user.press("align")
    user.press("preview")
    user.apply()
    user.drag("count_slider", 3)
    user.apply()
    user.click("undo")
    user.drag("count_slider", 5)


def work_the_update(user):
    from IBSegmentationPanel.samples import add_operation

    _, preoperative, plan = add_operation(48)
    user.choose("method", "update-plan")
    user.choose("preoperative", preoperative)
    user.choose("plan", plan)
    user.apply()
    user.click("compare")


def work_the_effect(user):
    volume, _ = sample_volumes()
    user.window.exit()
    editor = SegmentEditor("IB Segmentation", add_segmentation(volume), volume)
    editing = User(user.module, editor)
    editing.choose("method", "histogram")
    editing.apply()
    editing.press("preview")
    return editor


def work_the_outliner(user):
    volume, further = sample_volumes()
    user.window.exit()
    editor = SegmentEditor("IB Segmentation", add_segmentation(volume), volume)
    User(user.module, editor).choose("outline_volume_1", further)
    editor.click_at((30, 24, 14))
    return editor


def work_the_self_test(user):
    user.module.source.IBSegmentationTest().runTest()


def sample_volumes():
    pair = head_pair(size=32)
    return [slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras) for scan in (pair.image, pair.control)]


@pytest.mark.parametrize(
    "work", [work_the_panel, work_the_update, work_the_effect, work_the_outliner, work_the_self_test]
)
def test_closing_the_scene_frees_all_its_data_while_the_module_stays_open(window, user, scene, work):
    added = []

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def follow(_scene, _event, node):
        if node.IsA("vtkMRMLDisplayableNode") or node.IsA("vtkMRMLTableNode"):
            added.append(weakly(node))

    tag = scene.AddObserver(scene.NodeAddedEvent, follow)
    editor = work(user)
    scene.RemoveObserver(tag)
    editor.close_scene() if editor else scene.Clear(0)
    settle(user)
    gc.collect()
    held = [node.GetName() for each in added if (node := each.Get())]
    copies = [
        each for each in gc.get_objects() if isinstance(each, nodes.Job | nodes.RegistrationJob | nodes.UpdateJob)
    ]
    if editor:
        editor.destroy_widget()
    assert added and not held
    assert not copies


def test_200_cycles_of_fit_preview_and_cancel_leave_no_growth(window, user, scene):
    pair = head_pair(size=24)
    _, control = (slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras) for scan in (pair.image, pair.control))
    user.choose("method", "one-sided")
    user.choose("control", control)
    user.choose("correct_bias_mode", "(off)")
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
