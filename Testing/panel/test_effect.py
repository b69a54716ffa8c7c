"""The Segment Editor effect, on Slicer's own masking and Undo."""

import sys
import types

import numpy as np
import pytest
import slicer
from scipy.spatial.distance import pdist

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.settings import METHODS
from Testing.host.editor import SegmentEditor
from Testing.host.user import User
from Testing.panel.helpers import (
    add_head_in_air,
    add_segmentation,
    add_shift,
    labels_in,
    library_labels,
    node_ids,
    preview_node,
    set_number,
    voxels_in,
)

Node = slicer.vtkMRMLSegmentationNode
equal = np.testing.assert_array_equal
TUMOUR_RAS = np.array([30.0, 24.0, 14.0])


@pytest.fixture
def editing(user, head):
    """The effect, chosen in an editor whose segmentation has the selected segment A and the segment B."""
    user.window.exit()
    masks = {"A": head.labels >= 3, "B": (head.labels == 1) & (np.indices(head.labels.shape)[2] < 14)}
    node = add_segmentation(head.volume, **masks)
    editor = SegmentEditor("IB Segmentation", node, head.volume)
    editor.node.SetSelectedSegmentID("A")
    editing = User(user.module, editor)
    editing.choose("method", "histogram")

    def segments():
        ids = node.GetSegmentation().GetSegmentIDs()
        return {key: voxels_in(node, key, head.volume) for key in ids}

    def new_labels():
        added = [voxels for key, voxels in segments().items() if key not in masks]
        return sum(label * voxels for label, voxels in enumerate(added, start=1))

    def settle():
        editing.wait_until(lambda: not editor.effect.self().presenter.needs_polling)

    yield types.SimpleNamespace(
        user=editing, editor=editor, node=node, masks=masks, segments=segments, new_labels=new_labels, settle=settle
    )
    editor.destroy_widget()


def assert_segments(editing, expected):
    now = editing.segments()
    assert now.keys() == expected.keys()
    for key, voxels in expected.items():
        equal(now[key], voxels, key)


def test_the_effect_loads_beside_the_panel_without_replacing_a_package(editing):
    assert not editing.editor.icon.isNull()
    assert "<br>." in editing.editor.help_text
    assert hasattr(sys.modules["IBSegmentationPanel"], "__path__")
    jobs = ["Outline one structure", "Tissues of a head or a body"]
    assert editing.user.options("method") == [*jobs, *(method.task for method in METHODS.values())]
    editing.user.choose("method", "split-merge")
    assert slicer.util.getModuleWidget("IBSegmentation").presenter.choices.task == "histogram"


@pytest.mark.parametrize("method", METHODS)
def test_apply_adds_what_the_library_gives_spares_other_segments_and_is_one_undo_step(editing, head, method):
    user, control = editing.user, {"control": head.control} if METHODS[method].needs_control else {}
    user.choose("method", method)
    if control:
        user.choose("control", head.control)
    before = node_ids()
    user.press("preview")
    user.drag("count_slider", 5, 6)
    assert_segments(editing, editing.masks)
    user.apply()
    count = {"total_classes" if method == "co-cluster" else METHODS[method].count: 6}
    equal(editing.new_labels(), library_labels(head.volume, method, **control, **count))
    for key, voxels in editing.masks.items():
        equal(editing.segments()[key], voxels)
    assert node_ids() == before
    assert editing.editor.node.GetOverwriteMode() == editing.editor.node.OverwriteAllSegments
    editing.editor.logic.Undo()
    assert_segments(editing, editing.masks)


@pytest.mark.parametrize("how", ["editable area", "split", "both"])
@pytest.mark.parametrize("overlap", [False, True])
def test_splitting_a_segment_keeps_it_and_one_undo_takes_the_parts_away(editing, head, how, overlap):
    settings = editing.editor.node
    if how != "split":
        settings.SetMaskSegmentID("A")
        settings.SetMaskMode(Node.EditAllowedInsideSingleSegment)
    if how != "editable area":
        editing.user.click("split_segment")
    settings.SetOverwriteMode(settings.OverwriteNone if overlap else settings.OverwriteAllSegments)
    mode = settings.GetMaskMode()
    set_number(editing.user, "classes", 2)
    editing.user.apply()
    labels, inside = editing.new_labels(), editing.masks["A"]
    equal(labels > 0, inside)
    assert np.mean(labels[inside] == head.labels[inside] - 2) > 0.98
    equal(editing.segments()["A"], inside)
    equal(editing.segments()["B"], editing.masks["B"])
    assert settings.GetMaskMode() == mode
    editing.editor.logic.Undo()
    assert_segments(editing, editing.masks)


def colours_in(node):
    return [node.GetSegmentation().GetSegment(key).GetColor() for key in node.GetSegmentation().GetSegmentIDs()]


def test_the_parts_of_a_segment_have_colours_of_their_own_as_in_the_preview(editing):
    set_number(editing.user, "classes", 3)
    editing.user.apply()
    existing = colours_in(editing.node)
    editing.editor.node.SetSelectedSegmentID(editing.node.GetSegmentation().GetNthSegmentID(4))
    editing.user.click("split_segment")
    editing.user.press("preview")
    previewed = colours_in(preview_node())
    editing.user.apply()
    assert colours_in(editing.node) == existing + previewed
    assert len(previewed) == 3
    assert pdist(existing[2:] + previewed).min() > 0.25


def test_the_intensity_range_and_the_editable_area_limit_the_fit(editing, head):
    settings, voxels = editing.editor.node, slicer.util.arrayFromVolume(head.volume)
    settings.SetSelectedSegmentID(None)
    settings.SetMaskMode(Node.EditAllowedOutsideAllSegments)
    settings.SetSourceVolumeIntensityMaskRange(200, 560)
    settings.SetSourceVolumeIntensityMask(True)
    set_number(editing.user, "classes", 2)
    editing.user.apply()
    allowed = (voxels >= 200) & (voxels <= 560) & ~editing.masks["A"] & ~editing.masks["B"]
    mask = add_segmentation(head.volume, allowed=allowed)
    equal(editing.new_labels(), library_labels(head.volume, "histogram", mask=mask, classes=2))
    equal(editing.new_labels() > 0, allowed)
    assert settings.GetSourceVolumeIntensityMask()


def test_a_source_volume_under_a_transform_is_segmented_where_it_is_seen(editing, head):
    add_shift(head.volume, 2 * head.volume.GetSpacing()[0])
    set_number(editing.user, "classes", 4)
    editing.user.apply()
    head.volume.SetAndObserveTransformNodeID(None)
    expected = library_labels(head.volume, "histogram", classes=4)
    assert np.mean(editing.new_labels()[:, :, 2:] == expected[:, :, :-2]) > 0.995


@pytest.mark.parametrize("shift", [0, 12])
def test_a_click_adds_the_region_under_the_pointer_to_the_selected_segment(editing, head, shift):
    if shift:
        editing.node.SetAndObserveTransformNodeID(add_shift(head.volume, shift).GetID())
    user, editor, point = editing.user, editing.editor, np.add(TUMOUR_RAS, (shift, 0, 0))
    editor.node.SetSelectedSegmentID(editing.node.GetSegmentation().AddEmptySegment("T", "Tumour"))
    editor.node.SetMaskSegmentID("A")
    editor.node.SetMaskMode(Node.EditAllowedInsideSingleSegment)
    user.choose("method", "split-merge")
    assert not editor.click_at(point)
    set_number(user, "regions", 2)
    user.press("preview")
    assert "Click a region" in user.reads("hint")
    assert not editor.click_at(point, shift=True)
    assert editor.click_at((0, 0, 500))
    assert "no region there" in user.reads("report")

    regions = labels_in(preview_node(), head.volume)
    assert editor.click_at(point)
    tumour = editing.segments()["T"]
    equal(tumour, regions == 2)
    assert dice(tumour, head.labels == 4) > 0.9
    equal(editing.segments()["A"], editing.masks["A"] & ~tumour)
    editing.settle()
    assert "mL to Tumour" in user.reads("report")
    editor.logic.Undo()
    editing.settle()
    assert_segments(editing, editing.masks | {"T": np.zeros_like(tumour)})
    assert preview_node(), "the next click needs no new fit"


def paint_in_a(editing, head):
    slicer.util.updateSegmentBinaryLabelmapFromArray((head.labels == 3).view(np.uint8), editing.node, "A", head.volume)


ENDINGS = {
    "cancel": lambda editing, head: editing.user.click("cancel"),
    "another effect": lambda editing, head: editing.editor.exit(),
    "another source": lambda editing, head: editing.editor.logic.SetSourceVolumeNode(head.control),
    "another segment": lambda editing, head: editing.editor.node.SetSelectedSegmentID("B"),
    "other masking": lambda editing, head: editing.editor.node.SetSourceVolumeIntensityMask(True),
    "segment painted": paint_in_a,
    "source deleted": lambda editing, head: slicer.mrmlScene.RemoveNode(head.volume),
    "segmentation deleted": lambda editing, head: slicer.mrmlScene.RemoveNode(editing.node),
    "scene closed": lambda editing, head: slicer.mrmlScene.Clear(0),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_no_preview_outlives_what_it_was_made_from(editing, head, ending):
    editing.user.click("split_segment")
    editing.user.press("preview")
    assert preview_node()
    ENDINGS[ending](editing, head)
    editing.settle()
    assert preview_node() is None
    assert not slicer.util.getNodesByClass("vtkMRMLTableNode")


def test_splitting_needs_a_segment_with_voxels(editing):
    editing.user.click("split_segment")
    editing.editor.node.SetSelectedSegmentID(None)
    assert "Select the segment" in editing.user.reads("status")
    editing.editor.node.SetSelectedSegmentID(editing.node.GetSegmentation().AddEmptySegment())
    editing.user.apply()
    assert "is empty" in editing.user.reads("report")


def test_the_air_that_apply_adds_gets_no_surface(editing):
    volume, head = add_head_in_air()
    node = add_segmentation(volume, head=head)
    node.CreateClosedSurfaceRepresentation()
    editing.editor.logic.SetSegmentationNode(node)
    editing.editor.logic.SetSourceVolumeNode(volume)
    editing.user.click("expert")
    editing.user.choose("padding_mode", "(none)")
    set_number(editing.user, "classes", 3)
    editing.user.apply()
    ids = node.GetSegmentation().GetSegmentIDs()
    made = [node.GetClosedSurfaceInternalRepresentation(key).GetNumberOfPoints() > 0 for key in ids]
    assert made == list(map(node.GetDisplayNode().GetSegmentVisibility3D, ids)) == [True, False, True, True]


def test_choosing_another_effect_stops_a_run(editing, gate):
    editing.user.click("apply")
    editing.user.wait_until(lambda: editing.user.reads("status") == "Held")
    editing.editor.exit()
    editing.settle()
    assert_segments(editing, editing.masks)


def test_an_empty_segmentation_is_filled_and_one_undo_empties_it(editing, head):
    editing.editor.logic.SetSegmentationNode(empty := slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    editing.editor.logic.SetSourceVolumeNode(head.volume)
    set_number(editing.user, "classes", 4)
    editing.user.apply()
    assert np.mean(labels_in(empty, head.volume) == head.labels) > 0.98
    editing.editor.logic.Undo()
    assert empty.GetSegmentation().GetNumberOfSegments() == 0
