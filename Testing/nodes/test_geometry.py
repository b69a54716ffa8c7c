import numpy as np
import pytest
import slicer

import IBSegmentationLib as ib
from IBSegmentationLib import InputError, nodes
from Testing.nodes.building import (
    CONTROL,
    IMAGE,
    OBLIQUE,
    TISSUES,
    add_grid_transform,
    add_labelmap,
    add_linear,
    add_volume,
    box,
    exported,
    matrix,
    node_ids,
    one_sided,
    under,
)

SHIFT = (10, -4, 3)
MOVES = {
    "linear": lambda: add_linear(matrix(origin=SHIFT)),
    "grid": lambda: add_grid_transform(SHIFT),
    "inverse grid": lambda: add_grid_transform(SHIFT, stored_from_parent=True),
    "linear under grid": lambda: under(add_linear(matrix(origin=(10, 0, 0))), add_grid_transform((0, -4, 3))),
    "grid under linear": lambda: under(add_grid_transform((0, -4, 3)), add_linear(matrix(origin=(10, 0, 0)))),
}
DISPLACED = np.linalg.inv(matrix(origin=SHIFT)) @ OBLIQUE


def assert_finds_tissues(result, image, expected=TISSUES):
    assert result.mir == pytest.approx(1)
    assert np.array_equal(result.labels, expected)
    assert np.array_equal(exported(result.segmentation, image), expected)


def test_an_oblique_volume_gets_one_shared_labelmap_on_its_own_grid(image, control):
    result = one_sided(image, control)
    assert_finds_tissues(result, image)
    segmentation = result.segmentation.GetSegmentation()
    assert segmentation.GetNumberOfLayers() == 1
    layer, geometry = segmentation.GetLayerDataObject(0), slicer.util.vtkMatrixFromArray(np.eye(4))
    layer.GetImageToWorldMatrix(geometry)
    assert np.allclose(slicer.util.arrayFromVTKMatrix(geometry), OBLIQUE)
    assert layer.GetExtent() == image.GetImageData().GetExtent()
    assert result.segmentation.GetDisplayNode().GetVisibility()


def test_rounded_origins_are_one_grid(image, control):
    nudged = add_volume(CONTROL, matrix(origin=(1e-5, 0, 0)) @ OBLIQUE)
    result = one_sided(image, nudged)
    assert_finds_tissues(result, image)
    assert result.notes == one_sided(image, control).notes


def test_flipped_and_transposed_copies_coincide_in_patient_space(image, control):
    flipped = add_volume(IMAGE[:, :, ::-1], OBLIQUE @ matrix((-1, 1, 1), (17, 0, 0)))
    transposed = add_volume(CONTROL.transpose(2, 1, 0), OBLIQUE[:, [2, 1, 0, 3]])
    result = one_sided(flipped, transposed)
    assert_finds_tissues(result, flipped, TISSUES[:, :, ::-1])
    assert np.array_equal(exported(result.segmentation, image), TISSUES)


def test_a_control_on_a_grid_turned_by_30_degrees(image):
    turned = matrix((0.3, 0.3, 0.3), (-25, 0, 18))
    points = np.linalg.inv(OBLIQUE) @ turned @ np.vstack([np.indices((120,) * 3)[::-1].reshape(3, -1), [1] * 120**3])
    i, j, k = np.clip(points[:3].round().astype(int), 0, [[17], [13], [9]])
    result = one_sided(image, add_volume(CONTROL[k, j, i].reshape((120,) * 3), turned))
    assert np.array_equal(exported(result.segmentation, image), TISSUES)
    assert result.mir > 0.9


def test_thick_slices_of_control_and_mask_are_resampled_with_a_note(scene):
    image = add_volume(IMAGE.repeat(3, axis=0), OBLIQUE @ matrix((1, 1, 1 / 3), (0, 0, -1 / 3)))
    inside = box(slice(2, 7))
    result = one_sided(image, add_volume(CONTROL), mask=add_labelmap(inside))
    assert np.array_equal(exported(result.segmentation, image), (TISSUES * inside).repeat(3, axis=0))
    assert any("resampled" in note for note in result.notes)


@pytest.mark.parametrize("move", MOVES)
def test_a_control_under_a_transform(image, move):
    control = under(add_volume(CONTROL, DISPLACED), MOVES[move]())
    result = one_sided(image, control)
    assert np.array_equal(exported(result.segmentation, image), TISSUES)
    assert result.mir == pytest.approx(1, abs=0.01)
    assert result.segmentation.GetParentTransformNode() is None
    assert np.array_equal(slicer.util.arrayFromVolume(control), CONTROL)
    assert control.GetOrigin() == pytest.approx(DISPLACED[:3, 3])


@pytest.mark.parametrize("move", MOVES)
def test_the_image_under_a_transform(control, move):
    image = under(add_volume(IMAGE, DISPLACED), MOVES[move]())
    result = one_sided(image, control)
    assert result.mir == pytest.approx(1, abs=0.01)
    assert result.segmentation.GetParentTransformNode() is image.GetParentTransformNode()
    assert np.array_equal(exported(result.segmentation, image), TISSUES)
    assert np.array_equal(exported(result.segmentation, control), TISSUES)


@pytest.mark.parametrize("stored_from_parent", [False, True])
def test_a_bent_mask_lies_where_slicer_would_harden_it(image, control, stored_from_parent):
    inside = box(slice(1, 9), slice(2, 12), slice(4, 13))
    mask = under(add_labelmap(inside), add_grid_transform(bend=3, stored_from_parent=stored_from_parent))
    from_world = mask.GetParentTransformNode().GetTransformFromParent()
    expected = np.zeros_like(inside)
    for k, j, i in np.ndindex(inside.shape):
        point = from_world.TransformPoint((OBLIQUE @ (i, j, k, 1))[:3])
        index = (np.linalg.inv(OBLIQUE) @ (*point, 1)).round().astype(int)[2::-1]
        expected[k, j, i] = (index >= 0).all() and (index < inside.shape).all() and inside[tuple(index)]
    assert (expected != inside).sum() > 100
    assert_finds_tissues(one_sided(image, control, mask=mask), image, TISSUES * expected)


def test_a_warp_that_both_volumes_share_cancels(image, control):
    plain = one_sided(image, control)
    bend = add_grid_transform(bend=3, stored_from_parent=True)
    result = one_sided(under(image, bend), under(control, bend))
    assert_finds_tissues(result, image)
    assert result.notes == plain.notes


def test_a_control_that_covers_half_counts_only_there(image):
    control = add_volume(CONTROL[5:], OBLIQUE @ matrix(origin=(0, 0, 5)))
    assert_finds_tissues(one_sided(image, control, refine=False), image)
    result = one_sided(image, control)
    assert np.array_equal(result.labels[5:], TISSUES[5:])
    assert np.mean(result.labels[:5] == TISSUES[:5]) > 0.99  # Without the control, refining may round a corner.
    assert any("50" in note for note in result.notes)


def test_no_overlap_suggests_registering(image):
    control = add_volume(CONTROL, matrix(origin=(500, 0, 0)))
    before = node_ids()
    with pytest.raises(InputError, match=r"[Rr]egister"):
        one_sided(image, control)
    assert node_ids() == before


def test_an_extent_that_does_not_start_at_zero(control):
    image = add_volume(IMAGE, OBLIQUE @ matrix(origin=(-3, -2, -1)))
    image.GetImageData().SetExtent(3, 20, 2, 15, 1, 10)
    assert_finds_tissues(one_sided(image, control), control)


@pytest.mark.parametrize("cut", [np.s_[5:6], np.s_[:, 7:8], np.s_[:, :, 7:8]])
def test_a_single_slice_along_any_axis(scene, cut):
    image = add_volume(IMAGE[cut])
    assert_finds_tissues(one_sided(image, add_volume(CONTROL[cut]), refine=False), image, TISSUES[cut])
    regions = nodes.segment(image, "split-merge", regions=3)
    assert np.array_equal(exported(regions.segmentation, image), regions.labels)


def test_thick_slices_give_what_the_array_function_gives(scene):
    image = add_volume(IMAGE, matrix((0.5, 0.5, 5)))
    result = nodes.segment(image, "split-merge", regions=5)
    expected = ib.split_and_merge(IMAGE, 5, spacing=(5, 0.5, 0.5)).labels
    assert np.array_equal(exported(result.segmentation, image), expected)


def test_co_clustering_labels_each_volume_on_its_own_grid(image):
    other = under(add_volume(CONTROL[:, ::-1], DISPLACED @ matrix((1, -1, 1), (0, 13, 0))), MOVES["linear"]())
    first, second = nodes.segment(image, "co-cluster", other, classes=3)
    assert np.array_equal(exported(first.segmentation, image), TISSUES)
    assert np.array_equal(exported(second.segmentation, other), np.array([0, 3, 1, 2])[TISSUES[:, ::-1]])
    assert second.segmentation.GetParentTransformNode() is other.GetParentTransformNode()
