"""Fit once, explore with the sliders, then apply or cancel."""

import threading
import zipfile

import numpy as np
import pytest
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.result import Result
from IBSegmentationLib.settings import METHODS
from Testing.host.data_tree import SEGMENT_ID, data_tree
from Testing.host.plot_view import shown_chart
from Testing.panel.helpers import (
    add_segmentation,
    add_shift,
    labels_in,
    library_labels,
    node_ids,
    output_of,
    presenter,
    preview_node,
    set_number,
    settings_in_scene,
    settle,
)

equal = np.testing.assert_array_equal


@pytest.fixture
def fits(monkeypatch):
    """A list that grows by one for each fit."""
    calls, run = [], nodes.Job.run
    monkeypatch.setattr(nodes.Job, "run", lambda *given: calls.append(1) or run(*given))
    return calls


def test_preview_and_apply_find_the_tissues_with_no_choice_made(user, head):
    user.press("preview")
    shown = labels_in(preview_node(), head.volume)
    assert output_of(user) is None
    assert user.reads("suggested") == f"Suggested: {shown.max()}"
    user.apply()
    assert preview_node() is None
    labels = labels_in(output_of(user), head.volume)
    equal(labels, shown)
    for tissue in (1, 2, 3):
        assert dice(labels == tissue, head.labels == tissue) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_classes_are_raw_while_dragging_and_regions_are_as_they_stay(user, head, method, fits):
    control = {"control": head.control} if METHODS[method].needs_control else {}
    user.choose("method", method)
    if control:
        user.choose("control", head.control)
    user.press("preview")
    user.drag("count_slider", 9, 7, 6)
    raw = labels_in(preview_node(), head.volume)
    assert presenter().cut.count == 6
    user.wait()
    refined = labels_in(preview_node(), head.volume)
    user.apply()
    assert len(fits) == 1

    count = {"total_classes" if method == "co-cluster" else METHODS[method].count: 6}
    equal(raw, library_labels(head.volume, method, refine=method == "split-merge", **control, **count))
    equal(refined, library_labels(head.volume, method, **control, **count))
    equal(labels_in(output_of(user), head.volume), refined)


def test_regions_follow_the_refine_box_with_their_own_curve(user, head):
    user.choose("method", "split-merge")
    user.press("preview")
    user.drag("count_slider", 5)
    for refine in (False, True):
        user.click("refine")
        user.wait()
        equal(
            labels_in(preview_node(), head.volume), library_labels(head.volume, "split-merge", regions=5, refine=refine)
        )
        assert presenter().fit.curve.mir[4] == presenter().cut.result.mir


def test_apply_straight_after_a_drag_waits_for_the_refined_result(user, head):
    user.choose("method", "split-merge")
    user.press("preview")
    user.drag("count_slider", 4, 5)
    user.apply()
    equal(labels_in(output_of(user), head.volume), library_labels(head.volume, "split-merge", regions=5))


def test_the_sliders_are_linked(guided, head):
    guided.press("preview")
    curve = presenter().fit.curve
    guided.drag("count_slider", 5, 2)
    assert guided.find("mir_slider").value() == int(1000 * curve.mir[1])
    between = int(500 * (curve.mir[1] + curve.mir[2]))
    guided.drag("mir_slider", between)
    assert labels_in(preview_node(), head.volume).max() == 3
    assert (guided.find("count_slider").value(), guided.reads("count_box")) == (3, "3")
    assert guided.find("mir_slider").value() == between
    assert settings_in_scene() == {"mir": between / 1000}

    for end in (guided.find("mir_slider").maximum(), 0):
        guided.drag("mir_slider", end)
        guided.wait()
        assert labels_in(preview_node(), head.volume).max() == guided.find("count_slider").value()
    guided.type("count_box", 20)
    assert guided.find("count_slider").value() == 20
    guided.press("suggested")
    assert settings_in_scene() == {}
    assert guided.reads("suggested") == f"Suggested: {labels_in(preview_node(), head.volume).max()}"


def test_refine_needs_no_new_fit_but_bias_correction_does(guided, head, fits):
    set_number(guided, "classes", 4)
    guided.press("preview")
    guided.press("refine")
    raw = labels_in(preview_node(), head.volume)
    assert len(fits) == 1
    guided.choose("correct_bias_mode", "(on)")
    assert preview_node() is None
    assert not guided.sees("count_slider")
    guided.apply()
    arguments = {"control": head.control, "classes": 4, "refine": False}
    equal(raw, library_labels(head.volume, "one-sided", **arguments))
    corrected = library_labels(head.volume, "one-sided", correct_bias=True, **arguments)
    equal(labels_in(output_of(guided), head.volume), corrected)


def test_presets_keep_the_count_and_name_the_settings(guided, head):
    set_number(guided, "classes", 3)
    assert guided.options("preset") == ["Any scan", "CT", "MR", "As published"]
    guided.choose("preset", "MR")
    assert settings_in_scene() == {"classes": 3, "correct_bias": True}
    guided.choose("preset", "CT")
    assert (guided.reads("preset"), settings_in_scene()) == ("CT", {"classes": 3, "correct_bias": False})
    guided.choose("preset", "As published")
    assert "many minutes" in guided.find("preset").toolTip()
    guided.apply()
    published = {"bins": 256, "binning": "uniform", "solver": "greedy", "padding": None, "refine": False}
    expected = library_labels(head.volume, "one-sided", control=head.control, classes=3, **published)
    equal(labels_in(output_of(guided), head.volume), expected)
    guided.click("refine")
    assert guided.reads("preset") == "Your own settings"


@pytest.mark.parametrize(("method", "role"), [("split-merge", "volume"), ("one-sided", "control")])
def test_further_volumes_become_channels(user, head, method, role):
    third = slicer.modules.volumes.logic().CloneVolume(head.control, "Third")
    slicer.util.updateVolumeFromArray(third, np.roll(head.labels, 2, axis=1).astype(np.int16) * 50)
    user.choose("method", method)
    arguments = {"volume": head.volume} | ({"control": head.control} if role == "control" else {})
    if role == "control":
        user.choose("control", head.control)
    assert not user.sees("channel_2")
    user.choose("channel_1", third)
    assert user.sees("channel_2")
    user.choose("plot", "histogram")
    user.apply()
    arguments[role] = [arguments[role], third]
    equal(labels_in(output_of(user), head.volume), library_labels(method=method, **arguments))


def edit_voxels(user, head):
    slicer.util.arrayFromVolume(head.volume)[10, 10, 10] += 1
    slicer.util.arrayFromVolumeModified(head.volume)


ENDINGS = {
    "cancel": lambda user, head: user.click("cancel"),
    "leave": lambda user, head: user.window.exit(),
    "another volume": lambda user, head: user.choose("volume", head.control),
    "another task": lambda user, head: user.choose("method", "histogram"),
    "a mask": lambda user, head: user.choose("mask", head.spare),
    "voxels edited": edit_voxels,
    "volume moved": lambda user, head: head.volume.SetOrigin(1, 2, 3),
    "transform changed": lambda user, head: slicer.util.updateTransformMatrixFromArray(head.shift, np.eye(4)),
    "control deleted": lambda user, head: slicer.mrmlScene.RemoveNode(head.control),
    "preview deleted": lambda user, head: slicer.mrmlScene.RemoveNode(preview_node()),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_preview_that_ends_leaves_the_scene_and_the_views_as_they_were(window, guided, head, ending):
    head.spare, head.shift = add_segmentation(head.volume, brain=head.labels > 0), add_shift(head.control, 0.5)
    output = add_segmentation(head.volume, mine=head.labels == 4)
    guided.choose("output", output)
    window.layers.SetBackgroundVolumeID(None)
    window.layout.SetViewArrangement(window.layout.SlicerLayoutFourUpPlotView)  # so that its views exist
    window.layout.SetViewArrangement(window.layout.SlicerLayoutFourUpView)
    before = node_ids()
    guided.choose("overlay", "confidence")
    guided.choose("plot", "curve")
    guided.press("preview")
    assert (output.GetDisplayVisibility(), window.layers.GetBackgroundVolumeID()) == (0, head.volume.GetID())
    assert window.layers.GetForegroundVolumeID()
    guided.drag("count_slider", 7)

    ENDINGS[ending](guided, head)
    settle(guided)
    assert node_ids() <= before
    assert presenter().fit is None
    assert output.GetDisplayVisibility()
    assert output.GetSegmentation().GetSegmentIDs() == ("mine",)
    assert (window.layers.GetBackgroundVolumeID(), window.layers.GetForegroundVolumeID()) == (None, None)
    assert window.layout.GetViewArrangement() == window.layout.SlicerLayoutFourUpView


def test_a_change_that_leaves_the_voxels_alone_keeps_the_fit(guided, head):
    guided.press("preview")
    head.volume.SetName("Renamed")
    head.volume.GetDisplayNode().SetWindowLevel(10, 10)
    settle(guided)
    assert preview_node()


def test_a_reloaded_panel_still_watches_its_inputs(user, head):
    user.module.reload_widget()
    user.press("preview")
    assert preview_node()
    edit_voxels(user, head)
    settle(user)
    assert preview_node() is None


def test_painting_in_the_mask_drops_the_fit(user, head):
    mask = add_segmentation(head.volume, brain=head.labels > 0)
    user.choose("mask", mask)
    user.press("preview")
    slicer.util.updateSegmentBinaryLabelmapFromArray((head.labels > 1).astype(np.uint8), mask, "brain", head.volume)
    settle(user)
    assert preview_node() is None
    user.apply()
    equal(labels_in(output_of(user), head.volume) > 0, head.labels > 1)


def test_voxels_changed_without_a_word_are_caught_at_apply(user, head):
    user.press("preview")
    slicer.util.arrayFromVolume(head.volume)[10, 10, 10] += 1
    user.apply()
    assert "has changed" in user.reads("report")
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_the_preview_cannot_be_chosen_as_a_mask_or_an_output(user, head):
    user.press("preview")
    for role in ("mask", "output"):
        user.choose(role, preview_node())
        assert output_of(user, role) is None


@pytest.mark.parametrize("clear", [False, True])
def test_a_scene_saved_during_a_preview_has_none_of_it_and_runs_again(window, guided, head, scene, tmp_path, clear):
    guided.choose("output", add_segmentation(head.volume, mine=head.labels == 4))
    guided.choose("overlay", "confidence")
    guided.choose("plot", "histogram")
    guided.press("preview")
    guided.drag("count_slider", 2, 3)
    guided.wait()
    shown = labels_in(preview_node(), head.volume)
    name, entries = preview_node().GetName(), scene.GetSubjectHierarchyNode
    entry = entries().CreateHierarchyItem(entries().GetItemByName(name), "Its segment", "VirtualBranch")
    entries().SetItemAttribute(entry, SEGMENT_ID, "IBSegmentation_1")  # as Slicer does
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    equal(labels_in(preview_node(), head.volume), shown)
    assert not output_of(guided).GetDisplayVisibility()
    with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
        assert name not in str(bundle.namelist())
        (text,) = (bundle.read(file).decode() for file in bundle.namelist() if file.endswith(".mrml"))
        # Slicer saves the Data module's entry even for a node that it does not save.
        assert [line.split()[0] for line in text.splitlines() if name in line] == ["<SubjectHierarchyItem"]

    scene.Clear(0)
    assert presenter().fit is None
    with data_tree():
        assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), clear)
    assert not any(map(entries().GetItemByName, (name, "Its segment")))
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == [output_of(guided)]
    assert entries().GetItemByDataNode(output_of(guided))
    assert output_of(guided).GetDisplayVisibility()
    assert len(slicer.util.getNodesByClass("vtkMRMLVolumeNode")) == 2
    assert not any(map(slicer.util.getNodesByClass, ("vtkMRMLPlotChartNode", "vtkMRMLTableNode")))
    assert guided.reads("classes") == "3"
    guided.press("preview")
    equal(labels_in(preview_node(), guided.find("volume").currentNode()), shown)


@pytest.mark.parametrize("previewing", [False, True])
@pytest.mark.parametrize("clear", [False, True])
def test_a_scene_saved_with_a_plot_loads_with_its_own_layout_and_overlay(
    window, guided, head, scene, tmp_path, clear, previewing
):
    window.layers.SetSingletonTag("Red")
    window.layout.SetViewArrangement(window.layout.SlicerLayoutFourUpView)
    guided.choose("overlay", "confidence")
    guided.choose("plot", "curve")
    guided.apply()
    overlay = scene.GetNodeByID(window.layers.GetForegroundVolumeID()).GetName()
    if previewing:
        guided.drag("count_slider", 2)
        guided.wait()
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert window.layout.GetViewArrangement() == window.layout.SlicerLayoutFourUpPlotView

    scene.Clear(0)
    slicer.util.addVolumeFromArray(np.zeros((2, 2, 2), np.uint8))  # takes an ID that the saved scene uses
    with data_tree():
        assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), clear)
    layout, layers = map(scene.GetFirstNodeByClass, ("vtkMRMLLayoutNode", "vtkMRMLSliceCompositeNode"))
    assert layout.GetViewArrangement() == layout.SlicerLayoutFourUpView
    assert scene.GetNodeByID(layers.GetForegroundVolumeID()).GetName() == overlay
    assert output_of(guided).GetDisplayVisibility()
    assert all(node.GetSingletonTag() for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode"))


def test_undo_takes_back_one_apply(window, guided, head):
    set_number(guided, "classes", 4)
    guided.choose("overlay", "confidence")
    before = node_ids()
    guided.apply()
    guided.click("undo")
    assert node_ids() == before
    assert (output_of(guided), window.layers.GetForegroundVolumeID()) == (None, None)

    guided.apply()
    first, table = labels_in(output_of(guided), head.volume), presenter().shown_table
    confidence = slicer.mrmlScene.GetNodeByID(window.layers.GetForegroundVolumeID())
    values, before = slicer.util.arrayFromVolume(confidence).copy(), node_ids()
    guided.drag("count_slider", 2)
    guided.apply()
    assert (labels_in(output_of(guided), head.volume).max(), table.GetNumberOfRows(), node_ids()) == (2, 2, before)
    guided.click("undo")
    equal(labels_in(output_of(guided), head.volume), first)
    equal(slicer.util.arrayFromVolume(confidence), values)
    assert table.GetNumberOfRows() == 4
    assert not guided.sees("undo")


def test_undo_refuses_to_lose_an_edit(user, head):
    user.apply()
    output = output_of(user)
    output.GetSegmentation().GetNthSegment(0).SetName("Fluid")
    user.click("undo")
    assert "would lose" in user.reads("report")
    assert output.GetSegmentation().GetNthSegment(0).GetName() == "Fluid"
    assert user.sees("count_slider"), "the fit is still there"


def test_many_regions_are_previewed_and_applied_as_a_labelmap(window, user, head):
    user.choose("method", "split-merge")
    user.click("refine")
    set_number(user, "regions", 1200)
    user.press("preview")
    assert preview_node() is None
    colours = slicer.util.array(window.layers.GetLabelVolumeID()).copy()
    user.type("count_box", 5)
    user.wait()
    assert preview_node().GetSegmentation().GetNumberOfSegments() == 5
    assert not slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")
    user.type("count_box", 1200)
    user.apply()
    labels = slicer.util.arrayFromVolume(output_of(user)).astype(int)
    assert labels.max() == 1200
    equal(colours, np.where(labels, (labels - 1) % 255 + 1, 0))
    assert slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode") == [output_of(user)]


def test_a_change_after_apply_drops_the_fit_and_keeps_the_report(user, head):
    user.apply()
    report = user.reads("report")
    assert user.sees("count_slider")
    head.volume.SetOrigin(1, 2, 3)
    settle(user)
    assert (user.sees("count_slider"), user.reads("report")) == (False, report)


@pytest.fixture
def slow_curve(monkeypatch):
    """Holds the curve back, reporting progress, until `slow_curve.set()`."""
    opened, find_curve = threading.Event(), Result.find_curve

    def held(result, progress=None):
        assert threading.current_thread() is not threading.main_thread()
        while not opened.wait(0.001):
            progress(0.5, "Held")
        return find_curve(result, progress)

    monkeypatch.setattr(Result, "find_curve", held)
    return opened


@pytest.mark.parametrize("then", ["wait", "cancel", "apply", "recount"])
def test_the_preview_does_not_wait_for_the_curve(window, guided, head, slow_curve, then):
    guided.choose("method", "co-cluster")
    guided.choose("plot", "curve")
    guided.click("preview")
    guided.wait_until(preview_node)
    shown = labels_in(preview_node(), head.volume)
    assert not (guided.sees("count_slider") or shown_chart())
    if then == "cancel":
        guided.click("cancel")
        settle(guided)
        assert preview_node() is None
        return
    if then == "apply":
        guided.click("apply")
        equal(labels_in(output_of(guided), head.volume), shown)
    if then == "recount":
        set_number(guided, "classes", 2)
    slow_curve.set()
    guided.wait()
    assert guided.sees("count_slider") and shown_chart()
    if then == "recount":
        assert labels_in(preview_node(), head.volume).max() == 2
