"""Updating a plan, and deformable registration, on nodes."""

import numpy as np
import pytest
import slicer
import vtk
from numpy.testing import assert_allclose, assert_array_equal

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.phantom import head_operation
from IBSegmentationLib.volumes import moved
from Testing.nodes.building import (
    add_labelmap,
    add_linear,
    add_volume,
    contents,
    matrix,
    names,
    node_ids,
    paint,
    through_bundle,
    under,
    voxels,
)

TERM = "Segmentation category and type - 3D Slicer General Anatomy list~SCT^49755003^Morphologically Altered Structure"
TERM += "~SCT^4147007^Mass~^^~Anatomic codes - DICOM master list~^^~^^"
POINTS = np.array([[30.0, 24, 30], [-20, 10, 0], [10, -30, 20]])


@pytest.fixture(scope="module")
def operation():
    return head_operation(64)


@pytest.fixture
def scans(scene, operation):
    return [add_volume(each.voxels, each.ijk_to_ras, each.name) for each in (operation.new, operation.preoperative)]


@pytest.fixture
def plan(scene, operation, scans):
    """The tumour, the ventricles, and a segment that overlaps both."""
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Plan")
    labels = operation.plan.voxels
    for key, name, inside in (
        ("t", "Tumour", labels == 1),
        ("v", "Ventricles", labels == 2),
        ("b", "Both", labels > 0),
    ):
        paint(node, key, inside, scans[1], name)
    node.GetSegmentation().GetSegment("t").SetTerminology(TERM)
    return node


def from_world(node, points):
    transform = vtk.vtkGeneralTransform()
    node.GetTransformFromWorld(transform)
    return np.array([transform.TransformPoint(point) for point in points])


def test_the_plan_is_carried_under_its_own_names_and_left_as_it_was(operation, scans, plan):
    new, preoperative = scans
    planned = contents(plan, preoperative)
    update = nodes.update_plan(new, preoperative, plan, "Tumour")
    output = update.segmentation
    assert names(output) == ["Tumour", "Ventricles", "Both", "Cavity", "Residual tumour"]
    for key, each in zip(update.segment_ids, update.segments, strict=True):
        assert_array_equal(voxels(output, key, new), each.voxels)
    assert dice(update.cavity, operation.cavity) > 0.7
    assert abs(update.extent_of_resection - operation.extent_of_resection) < 0.15
    carried, original = (
        output.GetSegmentation().GetSegment(update.segment_ids[0]),
        plan.GetSegmentation().GetSegment("t"),
    )
    assert (carried.GetColor(), carried.GetTerminology()) == (original.GetColor(), TERM)
    assert contents(plan, preoperative) == planned and preoperative.GetParentTransformNode() is None
    assert_allclose(from_world(update.transform_node, POINTS), update.registration.to_moving(POINTS), atol=1e-3)

    output.GetSegmentation().GetSegment(update.segment_ids[1]).SetName("Mine")
    job = nodes.prepare_update(new, preoperative, plan, "t")
    before = node_ids()
    again = nodes.commit_update(job, update.update, output)
    assert names(output) == ["Mine", "Tumour", "Ventricles", "Both", "Cavity", "Residual tumour"]
    again.undo()
    assert names(output) == ["Tumour", "Mine", "Both", "Cavity", "Residual tumour"] and node_ids() == before


def test_a_labelmap_is_a_plan_whose_values_choose_the_tumour(operation, scans):
    labelmap = add_labelmap(operation.plan.voxels, operation.plan.ijk_to_ras)
    update = nodes.update_plan(*scans, labelmap, 1)
    assert names(update.segmentation) == ["Label 1", "Label 2", "Cavity", "Residual tumour"]
    assert dice(update.labels == 2, operation.labels == 2) > 0.7


def test_bad_requests_are_refused_before_any_computing(scans, plan):
    def never(fraction, stage):
        raise AssertionError

    for arguments, keywords, cause in [
        ((scans[0], scans[0]), {}, "both the new and"),
        ((*scans, None, "Tumour"), {}, "no plan"),
        ((*scans, plan, "Liver"), {}, "no segment with the ID or name 'Liver'"),
        ((*scans, scans[0]), {}, "plan must be"),
        ((*scans, plan), {"output": plan}, "never changed"),
        ((*scans, plan), {"output": scans[0]}, "must be a segmentation"),
    ]:
        with pytest.raises(InputError, match=cause):
            nodes.update_plan(*arguments, **keywords, progress=never)


def test_a_plan_that_changes_meanwhile_is_noticed(operation, scans, plan):
    job = nodes.prepare_update(*scans, plan, "Tumour")
    assert not job.is_stale()
    slicer.util.updateSegmentBinaryLabelmapFromArray((operation.plan.voxels == 1).view(np.uint8), plan, "v", scans[1])
    assert job.is_stale()


def test_a_warp_goes_beneath_the_present_transform_and_survives_saving(scans, tmp_path):
    new, preoperative = scans
    away = matrix(origin=(6, -4, 3), degrees=8)
    parent = add_linear(away)
    under(preoperative, parent)
    found = nodes.register(new, preoperative, deformable=True, apply=True)
    assert preoperative.GetParentTransformNode() is found.transform_node
    assert found.transform_node.GetParentTransformNode() is parent
    expected = moved(np.linalg.inv(away), found.to_moving(POINTS))
    assert_allclose(from_world(found.transform_node, POINTS), expected, atol=1e-3)
    assert 3 < np.linalg.norm(expected[0] - POINTS[0]) < 10
    (loaded,) = through_bundle(tmp_path / "scene.mrb", found.transform_node)
    # Slicer interpolates a grid that it has loaded cubically.
    assert_allclose(from_world(loaded, POINTS), expected, atol=0.2)
