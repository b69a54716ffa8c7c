"""Apply and Undo Apply keep what the user did to the outputs, the table and the maps."""

import gc

import numpy as np
import pytest
import slicer

from IBSegmentationLib.phantom import head_pair
from Testing.host.scene import data_module_open, weakly
from Testing.nodes.building import through_bundle
from Testing.panel.helpers import labels_in, node_ids, output_of, set_number, settle


@pytest.fixture(autouse=True)
def watched(scene):
    with data_module_open():
        yield


def companion(user, kind):
    return output_of(user).GetNodeReference(f"IBSegmentation.{kind}")


def apply(user, classes):
    set_number(user, "classes", classes)
    user.apply()


def add_column(table):
    table.AddColumn().SetName("Finding")
    table.SetCellText(1, table.GetColumnIndex("Finding"), "oedema")


def test_a_refused_undo_leaves_both_outputs(user, head):
    user.choose("method", "co-cluster")
    user.choose("control", head.control)
    user.apply()
    first, second = output_of(user), output_of(user, "control_output")
    second.GetSegmentation().GetNthSegment(0).SetName("Mine")
    labels, before = labels_in(first, head.volume), node_ids()
    user.click("undo")
    assert "undoing would lose that" in user.reads("report")
    assert labels.any()
    assert node_ids() == before
    np.testing.assert_array_equal(labels_in(first, head.volume), labels)


def test_an_added_column_survives_undo_and_apply(guided):
    apply(guided, 3)
    table = companion(guided, "table")
    name = table.GetName()
    add_column(table)
    guided.click("undo")
    assert "undoing would lose that" in guided.reads("report")
    assert output_of(guided).GetSegmentation().GetNumberOfSegments() == 3

    guided.type("count_box", 4)
    guided.apply()
    assert (table.GetName(), table.GetNumberOfRows(), table.GetCellText(1, 5)) == (f"{name} (kept)", 3, "oedema")
    assert table.GetScene() is not None
    assert companion(guided, "table").GetNumberOfRows() == 4
    guided.click("undo")
    assert (companion(guided, "table"), table.GetName()) == (table, name)


def test_an_untouched_table_and_map_are_reused_after_saving(guided, tmp_path):
    guided.choose("overlay", "change")
    apply(guided, 3)
    table, change = through_bundle(tmp_path / "scene.mrb", companion(guided, "table"), companion(guided, "change"))
    apply(guided, 4)
    assert (companion(guided, "table"), companion(guided, "change")) == (table, change)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_change_map_goes_with_its_result(window, guided, renamed):
    guided.choose("overlay", "change")
    apply(guided, 3)
    output, change, before = output_of(guided), companion(guided, "change"), node_ids()
    if renamed:
        change.SetName("For the report")
    guided.choose("method", "histogram")
    apply(guided, 3)
    assert output_of(guided) is output
    assert companion(guided, "change") is None
    assert bool(slicer.mrmlScene.IsNodePresent(change)) == renamed
    assert window.layers.GetForegroundVolumeID() is None

    guided.click("undo")
    assert companion(guided, "change") is change
    assert change.GetDisplayNode().GetApplyThreshold()
    assert window.layers.GetForegroundVolumeID() == change.GetID()
    assert node_ids() == before


def test_the_slider_and_undo_remove_segments_without_errors(guided):
    set_number(guided, "classes", 5)
    guided.press("preview")
    guided.drag("count_slider", 4, 2)
    guided.apply()
    assert output_of(guided).GetSegmentation().GetNumberOfSegments() == 2
    guided.click("undo")  # the scene's fixture fails on anything logged


def test_closing_the_scene_after_apply_frees_the_voxels(window, user):
    def work():
        pair = head_pair(size=32)
        scans = [slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras) for scan in (pair.image, pair.control)]
        user.choose("method", "one-sided")
        user.choose("control", scans[1])
        user.choose("overlay", "change")
        apply(user, 3)
        user.apply()
        settle(user)
        return [weakly(node.GetImageData()) for node in (*scans, companion(user, "change"))]

    images = work()
    slicer.mrmlScene.Clear(0)
    settle(user)
    gc.collect()
    assert not any(image.Get() for image in images)
