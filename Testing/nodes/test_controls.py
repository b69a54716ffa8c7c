"""Several channels, colour, and segmentations as the control."""

import numpy as np
import pytest
import slicer

from IBSegmentationLib import InputError, nodes
from Testing.nodes.building import (
    CONTROL,
    IMAGE,
    OBLIQUE,
    TISSUES,
    add_labelmap,
    add_volume,
    contents,
    exported,
    ids,
    matrix,
    names,
    one_sided,
    paint,
    under,
)
from Testing.nodes.test_geometry import DISPLACED, MOVES

# Each tells only one tissue from the other two.
HALVES = [np.where(tissue == TISSUES, 200, 50).astype(np.uint8) for tissue in (2, 3)]


def add_vector(*channels):
    return add_volume(np.stack(channels, axis=-1), name="photo", kind="vtkMRMLVectorVolumeNode")


def same_parts(labels, expected):
    return len(set(zip(labels.flat, expected.flat, strict=True))) == len(set(labels.flat)) == len(set(expected.flat))


@pytest.fixture(params=["list", "two components", "colour", "colour and alpha"])
def channels(scene, request):
    if request.param == "list":
        return [add_volume(HALVES[0]), under(add_volume(HALVES[1], DISPLACED), MOVES["linear"]())]
    extra = {"two components": 0, "colour": 1, "colour and alpha": 2}[request.param]
    return add_vector(*HALVES, *[np.full_like(HALVES[0], 255)] * extra)


def test_channels_are_split_and_merged_together(channels):
    result = nodes.segment(channels, "split-merge", regions=3, split_regions=100, refine=False)
    assert same_parts(exported(result.segmentation, add_volume(IMAGE)), TISSUES)


def test_channels_guide_together(image, channels):
    assert np.array_equal(exported(one_sided(image, channels, refine=False).segmentation, image), TISSUES)


def test_colour_is_luminance_for_classes_and_transparent_voxels_are_left_out(control):
    grey = IMAGE.astype(np.uint8)
    alpha = np.full_like(grey, 255)
    alpha[4, 5] = 0
    result = one_sided(add_vector(grey, grey, grey // 2, alpha), control, refine=False)
    assert np.array_equal(result.labels, TISSUES * (alpha > 0))
    assert "luminance" in " ".join(result.notes)


def test_several_volumes_are_refused_where_one_is_needed(image, control):
    with pytest.raises(InputError, match="takes one"):
        nodes.segment([image, control], "histogram")
    with pytest.raises(InputError, match="not None"):
        nodes.segment([], "histogram")


def test_a_change_to_a_later_channel_makes_the_job_stale(image, control):
    job = nodes.prepare([image, control], "split-merge")
    slicer.util.arrayFromVolume(control)[0, 0, 0] += 1
    assert job.is_stale()


@pytest.mark.parametrize("move", ["linear", "grid"])
def test_overlapping_segments_guide_and_name_the_classes(image, output, move):
    displaced = add_volume(IMAGE, DISPLACED)
    paint(output, "small", TISSUES == 3, displaced, "Tumour")
    paint(output, "large", TISSUES >= 2, displaced, "Brain")
    output.GetSegmentation().AddEmptySegment("unpainted")
    output.GetSegmentation().GetSegment("small").SetColor(0, 1, 0)
    result = one_sided(image, under(output, MOVES[move]()), refine=False)
    assert np.array_equal(exported(result.segmentation, image), TISSUES)
    assert names(result.segmentation) == ["Class 1 (10 to 19)", "Brain", "Tumour"]
    assert result.segmentation.GetSegmentation().GetNthSegment(2).GetColor() == (0, 1, 0)
    assert names(result.recut(3).segmentation)[1:] == ["Brain", "Tumour"]


def test_a_labelmap_lends_the_names_of_its_own_table_but_not_of_a_stock_one(scene, image):
    labelmap = add_labelmap(np.array([0, 0, 5, 2])[TISSUES])
    assert [name[:5] for name in names(one_sided(image, labelmap).segmentation)] == ["Class"] * 3
    table = scene.AddNewNodeByClass("vtkMRMLColorTableNode")
    table.SetTypeToUser()
    table.SetNumberOfColors(6)
    table.SetColor(2, "Tumour", 0, 1, 0, 1)
    labelmap.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    result = one_sided(image, labelmap, refine=False)
    assert np.array_equal(result.labels, TISSUES)
    assert names(result.segmentation) == ["Class 1 (10 to 19)", "Class 2 (20 to 44)", "Tumour"]


def test_a_control_that_is_also_the_output_is_kept(image, control, output):
    one_sided(image, control, output=output)
    before = contents(output, image)
    one_sided(image, output, classes=2, output=output)
    assert len(ids(output)) == 5
    assert [each[3] for each in contents(output, image)[:3]] == [each[3] for each in before]


@pytest.mark.parametrize("role", ["control", "mask"])
def test_a_segment_added_by_the_user_makes_the_job_stale_and_its_own_result_does_not(image, control, output, role):
    paint(output, "brain", TISSUES > 1, image)
    job = nodes.prepare(image, "one-sided", **{"control": control, role: output}, classes=2)
    nodes.commit(job, job.run(), output)
    assert not job.is_stale()
    paint(output, "more", TISSUES == 1, image)
    assert job.is_stale()


def test_renaming_a_segment_of_the_control_makes_the_job_stale(image, output):
    paint(output, "brain", TISSUES > 1, image)
    job = nodes.prepare(image, "one-sided", output)
    output.GetSegmentation().GetSegment("brain").SetName("Tumour")
    assert job.is_stale()


def test_an_empty_segmentation_is_no_control(image, output):
    with pytest.raises(InputError, match="control is empty"):
        one_sided(image, output)


def test_classes_apply_to_another_volume_on_its_own_grid(image, control):
    result = one_sided(image, control, refine=False)
    later = under(add_volume(IMAGE[::-1, :9], OBLIQUE @ matrix(origin=(3, 0, 0))), MOVES["linear"]())
    applied = result.apply(later)
    assert applied.segmentation is not result.segmentation
    assert applied.segmentation.GetParentTransformNode() is later.GetParentTransformNode()
    assert np.array_equal(exported(applied.segmentation, later), TISSUES[::-1, :9])
    assert names(applied.segmentation) == names(result.segmentation)
    masked = result.apply(image, add_volume(CONTROL), add_labelmap(TISSUES > 1), output=applied.segmentation)
    assert np.array_equal(exported(masked.segmentation, image), TISSUES * (TISSUES > 1))


@pytest.mark.parametrize("components", [2, 3, 4])
def test_components_that_are_not_bytes_are_channels_and_not_colours(scene, components):
    vectors = add_volume(np.stack([IMAGE] * components, axis=-1), kind="vtkMRMLVectorVolumeNode")
    with pytest.raises(InputError, match=f"{components} components.*Vector to Scalar"):
        nodes.segment(vectors, "histogram")
    assert nodes.segment(vectors, "split-merge", regions=3).count == 3
