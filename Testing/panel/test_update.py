"""The plan update: new scan, preoperative scan, plan, tumour, one button."""

import dataclasses
import functools
import types

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

from IBSegmentationLib import nodes
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.nodes.fingerprints import segment_fingerprints
from IBSegmentationLib.nodes.layers import segments_of
from IBSegmentationLib.notes import Note
from IBSegmentationLib.phantom import head_operation
from Testing.panel.helpers import last_segmentation, node_ids, segments_in, settle

SIZE = 64
truth = functools.cache(lambda: head_operation(SIZE))
_computed = {}


@pytest.fixture
def case(window, user):
    from IBSegmentationPanel.samples import add_operation

    new, preoperative, plan = add_operation(SIZE)
    user.choose("method", "update-plan")
    assert user.reads("status") == "Choose the preoperative scan."
    user.choose("preoperative", preoperative)
    user.choose("plan", plan)
    return types.SimpleNamespace(new=new, preoperative=preoperative, plan=plan)


@pytest.fixture
def quick(monkeypatch):
    """The sample's update is computed once. What is put in `quick` replaces its fields."""
    run, changes = nodes.UpdateJob.run, {}

    def run_once(job, progress):
        _computed["update"] = _computed.get("update") or run(job, progress)
        return dataclasses.replace(_computed["update"], **changes)

    monkeypatch.setattr(nodes.UpdateJob, "run", run_once)
    return changes


def numbers(user):
    return {row["Measure"]: (row["Before"], row["After"]) for row in user.table("table")}


def test_one_button_gives_the_cavity_its_numbers_and_the_views(window, user, case, scene, quick):
    view = scene.AddNewNodeByClass("vtkMRMLSliceNode")
    assert user.reads("tumour") == "Tumour"
    plan = segment_fingerprints(segments_of(case.plan))
    user.apply()
    output = last_segmentation()
    found, millilitres = segments_in(output, case.new), truth().new.voxel_millilitres
    assert list(found) == ["Tumour", "Ventricles", "Cavity", "Residual tumour"]
    assert dice(found["Cavity"], truth().cavity) > 0.8

    table = numbers(user)
    assert table["Cavity"] == ("", f"{found['Cavity'].sum() * millilitres:.1f}")
    volumes = np.sum(truth().plan.voxels == 1), found["Residual tumour"].sum()
    assert table["Tumour"] == tuple(f"{count * millilitres:.1f}" for count in volumes)
    assert float(table["Extent of resection"][1]) == pytest.approx(100 * truth().extent_of_resection, abs=8)
    left = float(table["Residual tumour"][0]) / float(table["Tumour"][0])
    assert float(table["Extent of resection"][1]) == pytest.approx(100 * (1 - left), abs=1.5)
    assert 4 < float(table["Largest shift"][1]) < 10
    assert f"Extent of resection {table['Extent of resection'][1]} %" in user.reads("report")
    assert not user.sees("doubts")

    assert window.layers.GetBackgroundVolumeID() == case.new.GetID()
    heights = truth().new.ijk_to_ras[2, 2] * np.nonzero(found["Cavity"])[0] + truth().new.ijk_to_ras[2, 3]
    assert view.GetSliceOffset() == pytest.approx(heights.mean(), abs=4)
    assert [output.GetDisplayNode().GetSegmentVisibility(key) for key in segments_of(output)] == [0, 1, 1, 1]
    assert not case.plan.GetDisplayVisibility()
    assert segment_fingerprints(segments_of(case.plan)) == plan
    assert case.plan.GetParentTransformNode() is case.preoperative.GetParentTransformNode() is None


def test_compare_moves_a_stand_in_and_undo_leaves_nothing(window, user, case, scene, quick):
    before = node_ids()
    user.apply()
    (transform,) = slicer.util.getNodesByClass("vtkMRMLTransformNode")
    applied = node_ids()
    user.click("compare")
    blended = scene.GetNodeByID(window.layers.GetForegroundVolumeID())
    assert (blended.GetParentTransformNode(), case.preoperative.GetParentTransformNode()) == (transform, None)
    user.window.exit()
    user.window.enter()
    assert (node_ids(), window.layers.GetForegroundVolumeID()) == (applied, None)
    user.click("compare")
    user.click("undo")
    assert node_ids() == before
    assert case.plan.GetDisplayVisibility()


def test_an_edited_update_is_neither_undone_nor_replaced(user, case, quick):
    user.apply()
    first = last_segmentation()
    first.GetSegmentation().GetNthSegment(2).SetName("Checked cavity")
    user.click("undo")
    assert "would lose" in user.reads("report")
    user.apply()
    assert last_segmentation() is not first
    assert "Checked cavity" in segments_in(first, case.new)


def test_a_doubt_is_in_plain_sight_and_in_the_table(user, case, quick):
    quick.update(confident=False, extent_of_resection=None, notes=(Note("The scans do not agree.", "doubt"),))
    user.apply()
    assert user.reads("report").startswith("Do not rely")
    assert user.reads("doubts") == "• The scans do not agree."
    assert numbers(user)["Extent of resection"] == ("", "not given")
    assert next(iter(numbers(user))).startswith("In doubt")
    user.choose("volume", case.preoperative)
    assert not user.sees("table"), "it would pass for that scan's"


def test_a_labelmap_is_a_plan_and_the_copied_python_repeats_the_update(user, case):
    plan = truth().plan
    labelmap = slicer.util.addVolumeFromArray(plan.voxels * 3, plan.ijk_to_ras, "Plan", "vtkMRMLLabelMapVolumeNode")
    user.choose("plan", labelmap)
    assert (user.options("tumour"), user.reads("tumour")) == (["None", "Label 3", "Label 6"], "None")
    user.choose("tumour", "3")
    user.click("copy")
    user.apply()
    found, names = segments_in(last_segmentation(), case.new), {"slicer": slicer}
    exec(QtWidgets.QApplication.clipboard().text(), names)
    np.testing.assert_array_equal(names["update"].cavity, found["Cavity"])
    np.testing.assert_array_equal(names["update"].residual, found["Residual tumour"])


def test_without_a_plan_there_is_the_cavity_alone(user, case):
    user.choose("plan", None)
    assert not user.sees("tumour")
    user.apply()
    assert list(numbers(user)) == ["Cavity", "Largest shift"]
    assert dice(segments_in(last_segmentation(), case.new)["Cavity"], truth().cavity) > 0.7


def test_a_deleted_tumour_is_asked_for_again(user, case):
    case.plan.GetSegmentation().RemoveSegment("Tumour")
    assert "no longer in the plan" in user.reads("status")


INTERRUPTIONS = {
    "Cancelled": lambda user, case: user.click("cancel"),
    "Phantom plan was deleted": lambda user, case: slicer.mrmlScene.RemoveNode(case.plan),
    "has changed or moved": lambda user, case: case.plan.GetSegmentation().GetSegment("Ventricles").SetName("Other"),
}


@pytest.mark.parametrize("reason", INTERRUPTIONS)
def test_an_interrupted_update_leaves_nothing(user, case, gate, reason):
    user.click("apply")
    user.wait_until(lambda: user.reads("status") == "Held")
    INTERRUPTIONS[reason](user, case)
    before = node_ids()
    settle(user)
    assert reason in user.reads("report")
    assert node_ids() == before
