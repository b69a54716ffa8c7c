import numpy as np
import pytest
import slicer

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.jobs.naming import describe
from IBSegmentationLib.volumes.segments import MAX_SEGMENTS
from Testing import patients
from Testing.nodes.building import (
    IMAGE,
    OBLIQUE,
    TISSUES,
    add_grid_transform,
    add_labelmap,
    add_linear,
    add_volume,
    contents,
    exported,
    ids,
    matrix,
    names,
    node_ids,
    one_sided,
    paint,
    through_bundle,
    under,
    voxels,
)
from Testing.nodes.test_masks import INSIDE

OURS = ["IBSegmentation_1", "IBSegmentation_2", "IBSegmentation_3"]
TRIMMED = (TISSUES == 2) & INSIDE


def trim_second_class(output, image):
    """Erase part of a segment in the shared labelmap, with the call that the Segment Editor uses."""
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    trimmed = logic.CreateOrientedImageDataFromVolumeNode(add_labelmap(TRIMMED))
    trimmed.UnRegister(None)
    assert logic.SetBinaryLabelmapToSegment(trimmed, output, OURS[1], logic.MODE_REPLACE)
    assert output.GetSegmentation().GetNumberOfLayers() == 1
    assert np.array_equal(voxels(output, OURS[1], image), TRIMMED)


def test_a_second_run_replaces_the_first(image, control, output):
    one_sided(image, control, classes=5, output=output)
    output.GetDisplayNode().SetSegmentVisibility(OURS[0], False)
    before = node_ids()
    result = one_sided(image, control, output=output)
    assert result.segmentation is output
    assert node_ids() == before
    assert ids(output) == OURS
    assert names(output) == ["Class 1 (10 to 19)", "Class 2 (20 to 44)", "Class 3 (45 to 59)"]
    assert np.array_equal(exported(output, image), TISSUES)
    assert output.GetSegmentation().GetNumberOfLayers() == 1
    assert not output.GetDisplayNode().GetSegmentVisibility(OURS[0])


@pytest.mark.parametrize("reloaded", [False, True])
def test_added_and_edited_segments_survive_later_runs(image, control, output, tmp_path, reloaded):
    one_sided(image, control, output=output)
    trim_second_class(output, image)
    paint(output, "mine", INSIDE, image, "Tumour")
    if reloaded:
        image, control, output = through_bundle(tmp_path / "scene.mrb", image, control, output)
    assert nodes.edited_segments(output) == ["Class 2 (20 to 44)"]

    assert "Class 2 (20 to 44) (kept)" in one_sided(image, control, output=output).notes[-1]
    assert nodes.edited_segments(output) == []
    one_sided(image, control, output=output, overwrite=True)
    assert ids(output) == [OURS[1], "mine", OURS[0], OURS[1] + "_new", OURS[2]]
    assert np.array_equal(voxels(output, OURS[1], image), TRIMMED)
    assert np.array_equal(voxels(output, "mine", image), INSIDE)
    assert np.array_equal(exported(output, image, ids(output)[2:]), TISSUES)


def test_a_kept_segment_leaves_no_replaced_voxels_in_its_layer(image, control, output):
    one_sided(image, control, output=output)
    trim_second_class(output, image)
    one_sided(image, control, output=output)
    assert np.array_equal(slicer.util.arrayFromSegmentInternalBinaryLabelmap(output, OURS[1]) > 0, TRIMMED)


def test_renaming_recolouring_and_moving_one_voxel_are_edits(image, control, output):
    one_sided(image, control, classes=4, output=output)
    segmentation = output.GetSegmentation()
    segmentation.GetSegment(OURS[0]).SetName("Fluid")
    segmentation.GetSegment(OURS[1]).SetColor(1, 1, 0)
    assert nodes.edited_segments(output) == names(output)[:2]
    layer = slicer.util.arrayFromSegmentInternalBinaryLabelmap(output, OURS[2])
    here, there = tuple(np.argwhere(layer == 3)[0]), tuple(np.argwhere(layer == 4)[0])
    layer[here], layer[there] = 4, 3
    assert nodes.edited_segments(output) == names(output)


def test_overwrite_replaces_edits_but_not_the_users_segments_and_can_be_undone(image, control, output):
    one_sided(image, control, output=output)
    trim_second_class(output, image)
    paint(output, "mine", INSIDE, image)
    before = contents(output, image)
    result = one_sided(image, control, output=output, overwrite=True)
    assert ids(output) == ["mine", *OURS]
    assert np.array_equal(exported(output, image, OURS), TISSUES)
    result.undo()
    assert contents(output, image) == before
    assert nodes.edited_segments(output) == ["Class 2 (20 to 44)"]


def test_undo_refuses_to_lose_later_work(image, control):
    result = one_sided(image, control)
    paint(result.segmentation, "mine", INSIDE, image)
    with pytest.raises(InputError, match="has changed since"):
        result.undo()
    assert ids(result.segmentation) == [*OURS, "mine"]


def test_the_masks_segmentation_as_output_keeps_the_mask(image, control, output):
    paint(output, "brain", INSIDE, image)
    for _ in range(2):
        one_sided(image, control, mask=(output, "brain"), output=output, overwrite=True)
    assert ids(output) == ["brain", *OURS]
    assert np.array_equal(voxels(output, "brain", image), INSIDE)
    assert np.array_equal(exported(output, image, OURS), TISSUES * INSIDE)


def test_dividing_one_of_our_classes_keeps_them_all(image, control, output):
    one_sided(image, control, output=output)
    result = nodes.segment(image, "histogram", mask=(output, OURS[1]), output=output, overwrite=True, classes=3)
    result = result.recut(2)
    assert np.array_equal(exported(output, image, OURS), TISSUES)
    assert np.array_equal(exported(output, image, ids(output)[3:]), result.labels)
    assert np.array_equal(result.labels > 0, TISSUES == 2)


def test_an_output_follows_the_volumes_transform_unless_that_would_move_the_users_work(image, control, output):
    elsewhere = add_linear(matrix(origin=(5, 0, 0), degrees=20))
    one_sided(image, control, output=under(output, elsewhere))
    assert output.GetParentTransformNode() is None

    still = add_volume(IMAGE)
    paint(output, "mine", INSIDE, still)
    result = one_sided(under(image, elsewhere), under(control, elsewhere), output=output)
    assert output.GetParentTransformNode() is None
    assert np.array_equal(voxels(output, "mine", still), INSIDE)
    assert np.array_equal(exported(output, image, OURS), TISSUES)
    assert "another grid" in result.notes[-1]


def test_surfaces_shown_in_3d_follow_a_new_run(image, control, output):
    one_sided(image, control, classes=2, output=output)
    output.CreateClosedSurfaceRepresentation()
    one_sided(image, control, output=output)
    fresh = one_sided(image, control).segmentation
    fresh.CreateClosedSurfaceRepresentation()
    for each in OURS:
        surfaces = [node.GetClosedSurfaceInternalRepresentation(each) for node in (output, fresh)]
        assert surfaces[0].GetNumberOfPoints() == surfaces[1].GetNumberOfPoints() > 0


def test_recut_updates_the_output_node(image, control):
    first = one_sided(image, control, classes=1)
    assert names(first.segmentation) == ["Class 1 (10 to 59)"]
    before = node_ids()
    second = first.recut(mir=0.99)
    assert (first.count, second.count, second.segmentation) == (1, 3, first.segmentation)
    assert node_ids() == before
    assert np.array_equal(exported(second.segmentation, image), TISSUES)
    slicer.util.updateVolumeFromArray(image, IMAGE + 1)
    with pytest.raises(InputError, match="has changed"):
        second.recut(2)


def test_editing_the_output_does_not_change_the_result(image, control):
    result = one_sided(image, control)
    trim_second_class(result.segmentation, image)
    assert np.array_equal(result.labels, TISSUES)


def test_a_labelmap_output_has_the_volumes_geometry_and_named_colours(scene, image, control):
    bend = add_grid_transform(bend=2)
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    first = one_sided(under(image, bend), under(control, bend), classes=2, output=labelmap)
    count = scene.GetNumberOfNodes()
    second = first.recut(3)
    assert second.segmentation is labelmap
    assert scene.GetNumberOfNodes() == count
    assert np.array_equal(slicer.util.arrayFromVolume(labelmap), TISSUES)
    geometry = slicer.util.vtkMatrixFromArray(np.eye(4))
    labelmap.GetIJKToRASMatrix(geometry)
    assert np.allclose(slicer.util.arrayFromVTKMatrix(geometry), OBLIQUE)
    assert labelmap.GetParentTransformNode() is bend
    assert labelmap.GetDisplayNode().GetColorNode().GetColorName(3) == "Class 3 (45 to 59)"
    second.undo()
    assert np.array_equal(slicer.util.arrayFromVolume(labelmap), first.labels)
    assert labelmap.GetDisplayNode().GetColorNode().GetNumberOfColors() == 3


def test_what_a_labelmap_held_is_kept_if_it_is_the_users_or_the_mask(scene, image, control):
    labelmap = add_labelmap(INSIDE)
    assert '"labelmap (kept)"' in one_sided(image, control, mask=labelmap, output=labelmap).notes[-1]
    one_sided(image, control, classes=1, mask=labelmap, output=labelmap)
    held = [slicer.util.arrayFromVolume(node) for node in slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeNode")]
    assert np.array_equal(held, [INSIDE, INSIDE, TISSUES * INSIDE])


def test_past_the_segment_limit_a_labelmap_is_made(scene, output):
    image = add_volume(np.random.default_rng(1).integers(0, 200, (16, 18, 20), np.int16))
    view = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    most = nodes.segment(image, "split-merge", output=output, regions=MAX_SEGMENTS, split_regions=3000)
    assert (len(ids(output)), output.GetSegmentation().GetNumberOfLayers()) == (MAX_SEGMENTS, 1)
    assert np.array_equal(slicer.util.arrayFromSegmentInternalBinaryLabelmap(output, OURS[0]), most.labels)

    more = most.recut(MAX_SEGMENTS + 1)
    assert np.array_equal(slicer.util.arrayFromVolume(more.segmentation), more.labels)
    assert len(np.unique(more.labels)) == MAX_SEGMENTS + 1
    assert "is a labelmap" in more.notes[-1]
    assert view.GetLabelVolumeID() == more.segmentation.GetID()
    assert len(ids(output)) == MAX_SEGMENTS


def test_write_labels_updates_a_node_in_place_and_tells_the_views(image, control, output):
    results = [one_sided(image, control, classes=count) for count in (3, 5, 2, 2)]
    events = []
    output.AddObserver(slicer.vtkSegmentation.SourceRepresentationModified, lambda *_: events.append(1))
    for result in results:
        events.clear()
        nodes.write_labels(output, result.labels, image, describe(result))
        assert events == [1]
        assert np.array_equal(exported(output, image), result.labels)
        assert names(output) == names(result.segmentation)
    with pytest.raises(InputError, match=r"of shape \(10, 14, 18\)"):
        nodes.write_labels(output, TISSUES[1:], image, [])


def test_kept_air_gets_no_surface_after_a_recut():
    result = nodes.segment(slicer.util.addVolumeFromArray(patients.head()), "histogram", classes=3, padding=None)
    node = result.segmentation
    node.CreateClosedSurfaceRepresentation()
    result.recut(2)
    ids = node.GetSegmentation().GetSegmentIDs()
    made = [node.GetClosedSurfaceInternalRepresentation(key).GetNumberOfPoints() > 0 for key in ids]
    assert made == list(map(node.GetDisplayNode().GetSegmentVisibility3D, ids)) == [False, True]
