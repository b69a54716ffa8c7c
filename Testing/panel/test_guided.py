"""From a preoperative scan or segmentation to the new scan's classes and what has changed."""

import dataclasses
import re
import types

import numpy as np
import pytest
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.nodes.geometry import matrix_from, placement
from IBSegmentationLib.phantom import head_pair
from Testing import DATA
from Testing.host.scene import load_volume
from Testing.panel.helpers import (
    add_segmentation,
    add_shift,
    labels_in,
    node_ids,
    output_of,
    preview_node,
    set_number,
    settle,
    voxels_in,
)

SIZE = 64


@pytest.fixture
def case(window, user):
    """The resection sample, chosen in the panel. `tissues` are the true ones before, and `now` after."""
    from IBSegmentationPanel.samples import add_resection, cavity

    new, preoperative = add_resection(SIZE)
    user.choose("method", "one-sided")
    assert "needs a second volume" in user.reads("status")
    user.choose("control", preoperative)
    head = head_pair(SIZE)
    now = np.where(cavity(head), 1, head.labels)
    return types.SimpleNamespace(new=new, old=preoperative, tissues=head.labels, now=now)


def error_mm(case):
    """The furthest that a corner of the head lies from its place in the new scan."""
    old, new = (placement(node)[0] @ matrix_from(node.GetIJKToRASMatrix) for node in (case.old, case.new))
    corners = np.array([(i, j, k, 1) for i in (12, 44) for j in (12, 52) for k in (12, 40)])
    return np.linalg.norm(corners @ (old - new).T, axis=1).max()


def segment_named(output, start, volume):
    segmentation = output.GetSegmentation()
    (key,) = (key for key in segmentation.GetSegmentIDs() if segmentation.GetSegment(key).GetName().startswith(start))
    return segmentation.GetSegment(key), voxels_in(output, key, volume)


def test_align_preview_and_apply_give_the_classes_and_the_cavity(window, user, case):
    settle(user)
    assert "look misaligned" in user.reads("overlap")
    assert error_mm(case) > 15
    user.press("align")
    assert "with confidence" in user.reads("report")
    before, after = re.search(r"from (\d\.\d+) to (\d\.\d+)", user.reads("report")).groups()
    assert float(after) > float(before)
    assert error_mm(case) < 1
    settle(user)
    assert "No sign of misalignment" in user.reads("overlap")

    set_number(user, "classes", 4)
    user.press("preview")
    assert "changed" not in user.reads("report")
    user.choose("overlay", "change")
    user.press("change_segment")
    cavity = case.tissues != case.now
    assert np.mean(labels_in(preview_node(), case.new) == case.now) > 0.98
    assert dice(slicer.util.array(window.layers.GetForegroundVolumeID()) > 0.5, cavity) > 0.7
    user.apply()
    overlay = slicer.mrmlScene.GetNodeByID(window.layers.GetForegroundVolumeID())
    segment, changed = segment_named(output_of(user), "Changed", case.new)
    assert overlay.GetSaveWithScene()
    np.testing.assert_array_equal(changed, slicer.util.arrayFromVolume(overlay) > 0.5)
    assert dice(changed, cavity) > 0.7
    volume = f"{changed.sum() * np.prod(case.new.GetSpacing()) / 1000:.1f} mL"
    assert volume in segment.GetName()
    assert volume in user.reads("report")
    assert segment_named(output_of(user), "Class 1", case.new)[1][cavity].mean() > 0.95
    user.click("undo")
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_alignment_is_undone_exactly_and_spares_the_users_transform(user, case):
    own = add_shift(case.old, 5)
    before, error, voxels = node_ids(), error_mm(case), slicer.util.arrayFromVolume(case.old).copy()
    user.press("align")
    assert error_mm(case) < 1
    assert slicer.util.arrayFromTransformMatrix(own)[0, 3] == 5
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(case.old), voxels)
    user.press("align")
    while user.sees("undo_alignment"):
        user.click("undo_alignment")
    assert (case.old.GetParentTransformNode(), error_mm(case), node_ids()) == (own, error, before)


def test_a_doubtful_pose_moves_nothing_until_asked(user, case, monkeypatch):
    run = nodes.RegistrationJob.run
    monkeypatch.setattr(nodes.RegistrationJob, "run", lambda *given: dataclasses.replace(run(*given), confident=False))
    before = node_ids()
    user.press("align")
    assert "Not confident" in user.reads("report")
    assert (node_ids(), case.old.GetParentTransformNode()) == (before, None)
    user.click("move_anyway")
    assert "without confidence" in user.reads("report")
    assert error_mm(case) < 1
    assert user.sees("undo_alignment")


def test_a_cancelled_alignment_moves_nothing(user, case, gate):
    before = node_ids()
    user.click("align")
    user.wait_until(lambda: user.reads("status") == "Held")
    user.click("cancel")
    gate.set()
    settle(user)
    assert (node_ids(), case.old.GetParentTransformNode()) == (before, None)


def test_volumes_that_do_not_overlap_say_so(user, case):
    add_shift(case.old, 500)
    settle(user)
    assert "do not overlap" in user.reads("overlap")
    user.apply()
    assert "overlap" in user.reads("report")
    assert output_of(user) is None


def test_a_preoperative_segmentation_moves_with_its_scan_and_names_the_classes(user, case):
    names = ("Fluid", "Grey", "White", "Tumour")
    drawn = add_segmentation(case.old, **{name: case.tissues == label for label, name in enumerate(names, start=1)})
    user.choose("control", drawn)
    assert not user.sees("channel_1")
    user.press("align")
    assert drawn.GetParentTransformNode() is case.old.GetParentTransformNode()
    assert error_mm(case) < 1
    set_number(user, "classes", 4)
    user.apply()
    for label, name in enumerate(names[:3], start=1):
        assert dice(segment_named(output_of(user), name, case.new)[1], case.now == label) > 0.95
    assert [row["Segment"] for row in user.table("table")][:3] == list(names[:3])

    slicer.mrmlScene.RemoveNode(case.old)
    assert not user.find("align").isEnabled()
    assert "needs a scan" in user.find("align").toolTip()


def test_the_classes_apply_to_the_next_scan(guided, head):
    set_number(guided, "classes", 4)
    assert not guided.sees("reuse")
    guided.apply()
    first = output_of(guided)
    # With no tumour left, a new fit would split another tissue to reach four classes.
    later = slicer.modules.volumes.logic().CloneVolume(head.volume, "Later")
    slicer.util.arrayFromVolume(later)[head.labels == 4] = 250
    guided.choose("volume", later)
    guided.press("reuse")
    assert output_of(guided) is not first
    assert np.mean(labels_in(output_of(guided), later) == np.where(head.labels == 4, 1, head.labels)) > 0.99
    assert np.mean(labels_in(first, head.volume) == head.labels) > 0.99


def test_a_sequence_step_drops_the_fit_and_the_classes_apply_to_the_new_frame(user, head, scene):
    logic = slicer.vtkSlicerSequencesLogic()
    logic.SetMRMLScene(scene)
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    frames = [head.labels, head.labels[:, :, ::-1]]
    sequence.SetDataNodeAtValue(head.volume, "0")
    slicer.util.updateVolumeFromArray(head.volume, slicer.util.arrayFromVolume(head.volume)[:, :, ::-1].copy())
    sequence.SetDataNodeAtValue(head.volume, "1")
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    logic.UpdateProxyNodesFromSequences(browser)
    proxy = browser.GetProxyNode(sequence)
    user.choose("volume", proxy)
    set_number(user, "classes", 4)
    user.apply()
    assert np.mean(labels_in(output_of(user), proxy) == frames[0]) > 0.97
    user.press("preview")

    browser.SetSelectedItemNumber(1)
    settle(user)
    assert preview_node() is None
    user.press("reuse")
    assert np.mean(labels_in(output_of(user), proxy) == frames[1]) > 0.97
    logic.SetMRMLScene(None)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the evaluation data")
def test_the_panel_says_when_it_cannot_judge_the_alignment(user):
    ultrasound, mr = (load_volume(DATA / "resect" / "case02" / f"{name}.nii.gz") for name in ("us", "t1"))
    user.choose("method", "one-sided")
    user.choose("volume", ultrasound)
    user.choose("control", mr)
    settle(user)
    assert "Cannot judge" in user.reads("overlap")
