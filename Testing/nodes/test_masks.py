import numpy as np
import pytest
import slicer

import IBSegmentationLib as ib
from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.volumes import Volume
from Testing.nodes.building import (
    IMAGE,
    OBLIQUE,
    TISSUES,
    add_labelmap,
    add_volume,
    box,
    exported,
    matrix,
    one_sided,
    paint,
    under,
)
from Testing.nodes.test_geometry import DISPLACED, MOVES

CROP = np.s_[2:8, 4:12, 1:9]
INSIDE = box(*CROP)
OTHER = box(slice(4, 10), slice(0, 9), slice(6, 17))


def add_roi(scene, ijk_to_ras=OBLIQUE):
    """The box of CROP, turned with the volume."""
    spacing = np.linalg.norm(ijk_to_ras[:3, :3], axis=0)
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode", "box")
    roi.SetSize(*spacing * (8, 8, 6))
    centred = ijk_to_ras @ matrix(1 / spacing, (4.5, 7.5, 4.5))
    roi.SetAndObserveObjectToNodeMatrix(slicer.util.vtkMatrixFromArray(centred))
    return roi


def masked(image, control, mask):
    return exported(one_sided(image, control, mask=mask).segmentation, image)


def test_a_small_mask_gives_the_fit_of_the_cropped_object_at_full_extent(image):
    mask = add_labelmap(np.full(INSIDE[CROP].shape, 7), OBLIQUE @ matrix(origin=(1, 4, 2)))
    result = nodes.segment(image, "histogram", mask=mask, classes=3)
    expected = np.zeros(IMAGE.shape, int)
    expected[CROP] = ib.cluster_histogram(IMAGE[CROP], 3, spacing=(1.6, 0.9, 0.7)).labels
    assert np.array_equal(result.labels, expected)
    assert np.array_equal(exported(result.segmentation, image), expected)


def test_an_oblique_roi_and_its_inverse(scene, image, control):
    roi = add_roi(scene)
    assert np.array_equal(masked(image, control, roi), TISSUES * INSIDE)
    roi.SetInsideOut(True)
    assert np.array_equal(masked(image, control, roi), TISSUES * ~INSIDE)


@pytest.mark.parametrize("move", ["linear", "grid"])
@pytest.mark.parametrize("kind", ["labelmap", "roi", "segment"])
def test_masks_under_a_transform(scene, image, control, output, kind, move):
    paint(output, "brain", INSIDE, add_volume(IMAGE, DISPLACED))
    mask = {"labelmap": add_labelmap(INSIDE, DISPLACED), "roi": add_roi(scene, DISPLACED), "segment": output}[kind]
    assert np.array_equal(masked(image, control, under(mask, MOVES[move]())), TISSUES * INSIDE)


def test_one_of_several_overlapping_segments_or_all_of_them(image, control, output):
    paint(output, "first", INSIDE, image, "Brain")
    paint(output, "second", OTHER, image, "Tumour")
    output.GetSegmentation().AddEmptySegment("unpainted")
    assert output.GetSegmentation().GetNumberOfLayers() > 1
    assert np.array_equal(masked(image, control, (output, "first")), TISSUES * INSIDE)
    assert np.array_equal(masked(image, control, (output, "Tumour")), TISSUES * OTHER)
    assert np.array_equal(masked(image, control, output), TISSUES * (INSIDE | OTHER))


def test_one_segment_of_a_shared_layer(image, control, output):
    paint(output, "first", INSIDE, image)
    paint(output, "second", ~INSIDE, image)
    output.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert output.GetSegmentation().GetNumberOfLayers() == 1
    assert np.array_equal(masked(image, control, (output, "second")), TISSUES * ~INSIDE)


def test_a_segment_stored_as_a_surface_is_read_and_left_alone(image, control, output):
    paint(output, "brain", INSIDE, image)
    output.GetSegmentation().SetConversionParameter("Smoothing factor", "0")
    output.CreateClosedSurfaceRepresentation()
    output.SetSourceRepresentationToClosedSurface()
    assert np.array_equal(masked(image, control, output), TISSUES * INSIDE)
    assert not output.GetSegmentation().ContainsRepresentation("Binary labelmap")
    with pytest.raises(InputError, match="stored as closed surface"):
        one_sided(image, control, output=output)


def test_masks_that_select_nothing_are_refused(scene, image, control, output):
    output.GetSegmentation().AddEmptySegment("a", "Twin")
    output.GetSegmentation().AddEmptySegment("b", "Twin")
    for mask, cause in [
        (output, "nothing is painted"),
        ((output, "Brain"), "no segment with the ID or name 'Brain'"),
        ((output, "Twin"), "several segments named 'Twin'"),
        (scene.AddNewNodeByClass("vtkMRMLMarkupsROINode"), "has no size"),
        (add_labelmap(0 * INSIDE), "mask"),
        (image, "must be .* a labelmap node"),
        (INSIDE, "not a value of type ndarray"),
    ]:
        with pytest.raises(InputError, match=cause):
            one_sided(image, control, mask=mask)


@pytest.mark.parametrize("kind", ["layers", "inside-out"])
def test_a_mask_reaches_the_part_of_a_co_clustered_control_beyond_the_image(scene, control, output, kind):
    paint(output, "first", INSIDE, control)
    paint(output, "second", OTHER, control)
    assert output.GetSegmentation().GetNumberOfLayers() > 1
    roi = add_roi(scene)
    roi.SetInsideOut(True)
    mask, inside = (output, INSIDE | OTHER) if kind == "layers" else (roi, ~INSIDE)
    half = add_volume(IMAGE[:5])
    first, second = nodes.segment(half, "co-cluster", control, mask, classes=3)
    assert np.array_equal(first.labels > 0, inside[:5])
    assert np.array_equal(exported(second.segmentation, control) > 0, inside)


def test_an_inside_out_roi_covers_a_warped_volume(scene):
    image = under(add_volume(IMAGE, DISPLACED), MOVES["grid"]())
    roi = add_roi(scene)
    roi.SetInsideOut(True)
    assert np.array_equal(nodes.segment(image, "histogram", mask=roi, classes=2).labels > 0, ~INSIDE)


def test_a_mask_given_as_voxels_is_copied(image, control):
    inside = INSIDE.copy()
    job = nodes.prepare(image, "one-sided", control, Volume(inside, OBLIQUE), classes=3)
    inside[:] = True
    (result,) = nodes.commit(job, job.run())
    assert np.array_equal(result.labels, TISSUES * INSIDE)
