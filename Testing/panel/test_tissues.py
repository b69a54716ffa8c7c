"""Named tissues, and the brain or the body as a method's mask, in the panel and the effect."""

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

import IBSegmentationLib as ib
from IBSegmentationLib import nodes
from IBSegmentationLib.metrics import dice
from Testing import phantoms
from Testing.host.editor import SegmentEditor
from Testing.host.user import User
from Testing.nodes.test_tissues import SPACING
from Testing.panel.helpers import add_segmentation, labels_in, node_ids, output_of, segments_in, set_number

equal = np.testing.assert_array_equal
BODY = ["Lung and gas", "Fat", "Soft tissue", "Bone"]


@pytest.fixture
def ct(user):
    return slicer.util.addVolumeFromArray(phantoms.body_ct(), np.diag([*SPACING[::-1], 1]), "CT")


def body_tissues():
    return ib.find_tissues(phantoms.body_ct(), "body", spacing=SPACING).labels


def shown_in_3d(node):
    segmentation, display = node.GetSegmentation(), node.GetDisplayNode()
    return [
        segmentation.GetSegment(key).GetName()
        for key in segmentation.GetSegmentIDs()
        if display.GetSegmentVisibility3D(key) and node.GetClosedSurfaceInternalRepresentation(key).GetNumberOfPoints()
    ]


def test_one_click_names_and_measures_the_tissues_of_a_brain(user, head):
    user.choose("method", "tissues")
    assert not any(map(user.sees, ("preview", "classes_mode", "expert", "plot", "mask_anatomy")))
    assert user.reads("apply") == "Find tissues"
    before = node_ids()
    user.apply()
    found = segments_in(output_of(user), head.volume)
    assert list(found) == ["Fluid", "Grey matter", "White matter"]
    assert dice(found["White matter"], head.labels == 3) > 0.85
    millilitres = np.prod(head.volume.GetSpacing()) / 1000
    assert {row["Segment"]: float(row["Volume (mL)"]) for row in user.table("table")} == pytest.approx(
        {name: voxels.sum() * millilitres for name, voxels in found.items()}, rel=1e-3
    )
    assert shown_in_3d(output_of(user)) == ["Grey matter", "White matter"]
    assert nodes.edited_segments(output_of(user)) == []
    assert not user.sees("reuse")
    user.click("undo")
    assert node_ids() == before


def test_fluid_gets_a_surface_once_the_user_shows_it(user, head):
    user.choose("method", "tissues")
    user.apply()
    output_of(user).GetDisplayNode().SetSegmentVisibility3D("IBSegmentation_1", True)
    user.click("show_3d")
    user.click("show_3d")
    assert shown_in_3d(output_of(user)) == ["Fluid", "Grey matter", "White matter"]


def test_a_ct_is_taken_for_a_body_and_the_copied_python_repeats_it(user, ct):
    user.choose("method", "tissues")
    user.click("copy")
    user.apply()
    assert list(segments_in(output_of(user), ct)) == BODY
    equal(labels_in(output_of(user), ct), body_tissues())
    assert set(shown_in_3d(output_of(user))) - {"Bone"} == {"Lung and gas"}
    names = {"slicer": slicer}
    exec(QtWidgets.QApplication.clipboard().text(), names)
    equal(names["result"].labels, body_tissues())


def test_the_wrong_anatomy_is_refused_and_leaves_nothing(user, ct):
    user.choose("method", "tissues")
    user.choose("anatomy", "brain")
    before = node_ids()
    user.apply()
    assert "is a CT" in user.reads("report")
    assert node_ids() == before


def test_tissues_and_classes_do_not_replace_each_other(user, head):
    outputs = set()
    for task in ("histogram", "tissues", "histogram"):
        user.choose("method", task)
        user.apply()
        outputs.add(output_of(user))
    assert len(outputs) == 3


def test_a_method_works_within_the_body_until_a_mask_is_chosen(user, ct):
    user.choose("mask_anatomy", "body")
    user.click("expert")
    user.choose("padding_mode", "(none)")
    set_number(user, "classes", 3)
    user.click("copy")
    user.apply()
    body = ib.find_mask(phantoms.body_ct(), "body", spacing=SPACING)
    equal(labels_in(output_of(user), ct) > 0, body)
    assert "mask='body'" in QtWidgets.QApplication.clipboard().text()

    user.choose("mask", add_segmentation(ct, all=np.ones_like(body)))
    assert user.reads("mask_anatomy") == "The mask"
    user.apply()
    assert labels_in(output_of(user), ct).all()
    user.choose("mask_anatomy", "body")
    assert output_of(user, "mask") is None


@pytest.mark.parametrize("task", ["tissues", "histogram"])
def test_the_effect_keeps_to_both_the_body_and_the_editable_area(user, ct, task):
    user.window.exit()
    half = np.indices(body_tissues().shape)[2] < body_tissues().shape[2] // 2
    node = add_segmentation(ct, Half=half)
    editor = SegmentEditor("IB Segmentation", node, ct)
    editor.node.SetMaskSegmentID("Half")
    editor.node.SetMaskMode(node.EditAllowedInsideSingleSegment)
    editing = User(user.module, editor)
    editing.choose("method", task)
    if task == "histogram":
        editing.choose("mask_anatomy", "body")
    editing.apply()
    found = segments_in(node, ct)
    editor.destroy_widget()
    equal(found.pop("Half"), half)
    equal(sum(found.values()), (body_tissues() > 0) & half)
    if task == "tissues":
        equal(sum((BODY.index(name) + 1) * voxels for name, voxels in found.items()), body_tissues() * half)
