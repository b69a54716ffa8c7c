"""Awkward arrays give the right labels, or an error that names the cause."""

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.image import scan as scan_module
from IBSegmentationLib.progress import SILENT
from IBSegmentationLib.regions.graph import adjacent
from Testing import phantoms

from .methods import class_methods, every_method, raw_and_refined


@pytest.fixture
def slabs():
    """Three tissues, each in one piece, so that regions and classes agree."""
    truth = np.ones((12, 20, 28), np.uint8)
    truth[:, 7:] = 2
    truth[:, 7:, 11:] = 3
    return phantoms.scan(truth).round(), phantoms.scan(truth, (200, 300, 100), seed=1), truth


@every_method
@raw_and_refined
def test_the_tissues_are_found_and_the_inputs_left_alone(segment, refine, slabs):
    image, control, truth = slabs
    image.flags.writeable = control.flags.writeable = False
    result = segment(image, control, 3, refine=refine)
    assert np.array_equal(result.labels, truth)
    assert result.labels.dtype == np.uint8


@every_method
@raw_and_refined
def test_nan_and_infinity_are_left_out_and_counted(segment, refine, slabs):
    image, control, truth = slabs
    image[2, 3, 4], image[5, 9, 20], image[6, 9, 20] = np.nan, np.inf, -np.inf
    result = segment(image, control, 3, refine=refine)
    assert np.array_equal(result.labels, truth * np.isfinite(image))
    assert any("3 voxels" in note and "NaN" in note for note in result.notes)
    assert np.isfinite(result.statistics.mean).all()


@every_method
@raw_and_refined
def test_type_scale_and_layout_do_not_matter(segment, refine):
    image, control, _ = phantoms.pair(3, noise=30)
    image = image.round().astype(np.int16)
    expected = segment(image, control, 3, refine=refine).labels
    for same in (
        image.astype(np.float32) * np.float32(0.001),
        image - 1000,
        image.astype(">i2"),
        np.asfortranarray(image),
        image.astype(np.int64) * 10**12,
        image * 1e-200,
        np.broadcast_to(image, image.shape),
    ):
        assert np.array_equal(segment(same, control, 3, refine=refine).labels, expected)


@class_methods
@raw_and_refined
def test_an_outlier_joins_the_top_class(segment, refine, slabs):
    image, control, truth = slabs
    image[6, 12, 20] = 1e9
    assert np.array_equal(segment(image, control, 3, refine=refine).labels, truth)


@every_method
@pytest.mark.parametrize("padding", [-3024, -32768, 0])
def test_padding_takes_no_class_but_inner_voxels_of_its_value_are_labelled(segment, padding, slabs):
    image, control, truth = (each[0] for each in slabs)
    inside = phantoms.ball(truth.shape, (10, 13), 9.5)
    image = np.where(inside, image, padding).astype(np.int16)
    image[4, 13] = padding
    result = segment(image, control, 3)
    assert np.array_equal(result.labels, truth * inside)
    assert any(f"padding (the value {padding}" in note for note in result.notes)


def test_padding_can_be_named_or_turned_off_for_each_image(slabs):
    image, control, truth = slabs
    image[3, 3, 3] = control[8, 8, 8] = -7
    result = ib.cluster_one_sided(image, control, 3, padding=(-7, None))
    assert np.array_equal(result.labels, truth * (image != -7))
    assert result.joint_histogram.counts.sum() == image.size - 1
    assert ib.cluster_one_sided(image, control, 3, padding=-7).joint_histogram.counts.sum() == image.size - 2


@every_method
def test_a_small_object_in_a_large_field_of_zeros(segment, slabs):
    image, control, truth = (np.pad(each, 20) for each in slabs)
    assert np.array_equal(segment(image, control, 3).labels, truth)


def test_streaks_in_the_air_take_no_class():
    truth = np.ones((20, 60, 60), np.uint8)
    truth[:, 20:40, 20:30], truth[:, 20:40, 30:40] = 2, 3
    image = phantoms.scan(truth, (-1000, 0, 40), noise=4)
    image[:, :30] += 12 * (truth[:, :30] == 1)
    assert np.array_equal(ib.cluster_histogram(image, 3, padding=None).labels, truth)
    assert np.array_equal(ib.cluster_histogram(image, 2).labels, truth - 1)


@every_method
@pytest.mark.parametrize(("dtype", "step"), [(np.uint16, 2**14), (np.int32, 2**29), (np.int64, 2**61)])
def test_huge_ranges_have_bounded_bins(segment, dtype, step, slabs):
    _, control, truth = slabs
    image = (truth.astype(np.int64) * step + np.random.default_rng(0).integers(0, step // 3, truth.shape)).astype(dtype)
    image[0, 0, 0], image[-1, -1, -1] = 0, np.iinfo(dtype).max
    result = segment(image, control, 3, refine=False)
    assert len(result.bin_edges) <= 257
    assert np.array_equal(result.labels, truth)


def test_a_small_bright_lesion_keeps_bins_of_its_own():
    image = np.random.default_rng(0).normal(100, 10, (50, 60, 70)).astype(np.float32)
    image[20:23, 20:23, 20:23] += 90
    edges = ib.split(image, 2).bin_edges
    assert np.sort(image, axis=None)[-28] < edges[np.searchsorted(edges, image[20:23, 20:23, 20:23].min()) - 1]


@every_method
def test_what_cannot_be_segmented_is_refused(segment, slabs):
    image, control, truth = slabs
    for arguments, keywords, cause in [
        ((np.full(image.shape, np.nan), control), {}, "NaN"),
        ((np.full(image.shape, 7), control), {}, "constant"),
        ((image, control), {"mask": truth == 9}, "mask is empty"),
        ((image, control), {"mask": truth[1:]}, r"\(12, 20, 28\).*\(11, 20, 28\)"),
        ((image[np.newaxis], control), {}, "2-D or 3-D"),
        ((image[:0], control), {}, "empty"),
        ((image * 1j, control), {}, "real numbers"),
        ((image, control), {"spacing": (1, 0, 1)}, "spacing"),
        ((image, control, 0), {}, "whole number from 1"),
        ((image, control, 2.5), {}, "whole number"),
        ((image, control, 3), {"mir": 0.5}, "only one"),
        ((image, control), {"mir": 1.5}, "from 0 to 1"),
        ((image, control), {"bins": 5000}, "1,024"),
        ((image, control), {"solver": "best"}, "'auto' or 'greedy'"),
    ]:
        with pytest.raises(ib.InputError, match=cause):
            segment(*arguments, **keywords)


def test_too_many_voxels_are_refused_at_once():
    huge = np.broadcast_to(np.uint8(0), (2048, 1024, 1024))
    with pytest.raises(ib.InputError, match=f"limit is {scan_module.MAX_VOXELS:,}"):
        ib.cluster_histogram(huge)


@class_methods
def test_two_values_make_two_classes_and_no_more(segment, slabs):
    _, control, truth = slabs
    image = np.minimum(truth, 2)
    assert np.array_equal(segment(image, control).labels, image)
    with pytest.raises(ib.InputError, match="at most 2 are possible"):
        segment(image, control, 3)


@pytest.mark.parametrize("method", [ib.cluster_one_sided, ib.co_cluster])
def test_a_useless_control_is_refused(method, slabs):
    image, control, _ = slabs
    for useless, cause in [
        (control[:, :, :14], r"\(12, 20, 28\).*\(12, 20, 14\)"),
        (np.ones(image.shape), "constant"),
        (np.full(image.shape, np.nan), "Register|NaN"),
        (np.random.default_rng(5).normal(size=image.shape), "shares no information"),
    ]:
        with pytest.raises(ib.InputError, match=cause):
            method(image, useless, 3)


def test_a_useless_control_of_few_voxels_is_noted():
    image, control = np.random.default_rng(0).normal(size=(2, 20, 20))
    assert any("shares no information" in note for note in ib.cluster_one_sided(image, control, 2).notes)


@pytest.mark.parametrize("segment", [ib.cluster_one_sided, lambda *given: ib.co_cluster(*given)[0]])
def test_where_the_control_has_no_data_the_image_decides(segment, slabs):
    image, control, truth = slabs
    control[6:] = np.nan
    result = segment(image, control, 3)
    assert np.array_equal(result.labels, truth)
    assert result.joint_histogram.counts.sum() == image.size // 2
    assert any("50 %" in note for note in result.notes)


@class_methods
@pytest.mark.parametrize("binning", ["auto", "uniform"])
@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
def test_ranges_and_thresholds_select_the_same_voxels(segment, binning, dtype):
    image, control, _ = phantoms.pair(4, shape=(40, 44, 48), noise=40)
    image = np.where(image > 350, image + 5000, image).astype(dtype)
    result = segment(image, control, 5, refine=False, binning=binning)
    for label, (low, high) in enumerate(result.ranges, 1):
        assert np.array_equal(result.labels == label, (image >= low) & (image <= high))
    assert np.array_equal(result.labels, np.digitize(image, result.thresholds) + 1)
    assert result.statistics.voxels.all()


@every_method
@pytest.mark.parametrize("axis", range(3))
def test_a_single_slice_along_any_axis_is_a_picture(segment, axis, slabs):
    image, control, truth = (each[0] for each in slabs)
    labels = segment(np.expand_dims(image, axis), np.expand_dims(control, axis), 3).labels
    assert np.array_equal(labels, np.expand_dims(truth, axis))


@raw_and_refined
def test_islands_of_a_mask_join_the_region_most_like_them(refine, slabs):
    image, _, truth = slabs
    mask = np.zeros(truth.shape, bool)
    mask[:6] = mask[7::2, ::2, ::2] = True
    result = ib.split_and_merge(image, 3, mask=mask, refine=refine, split_regions=1500)
    assert np.array_equal(result.labels[6:], (truth * mask)[6:])


def test_boxes_are_neighbours_only_where_included_voxels_share_a_face():
    boxes = np.array([[[0, 0, 4, 1], [2, 2, 2, 4]], [[3, 4, 4, 4], [4, 4, 4, 1]]], np.uint8)
    assert np.transpose(adjacent(boxes, 4, SILENT)).tolist() == [[0, 2], [0, 3]]


@pytest.mark.parametrize("unseen", [1, 2, 3])
def test_a_tissue_that_the_control_misses_keeps_its_class(unseen, slabs):
    image, control, truth = slabs
    control[truth == unseen] = np.nan
    result = ib.cluster_one_sided(image, control, 3)
    assert np.array_equal(result.labels, truth)
    for each in (result, ib.co_cluster(image, control, 2)[0]):
        assert any("only where the control has no data" in note for note in each.notes)


@every_method
@pytest.mark.parametrize("shape", [(5, 7, 9), (4, 6, 8)])
def test_a_tiny_image_is_not_overfitted(segment, shape):
    truth = np.ones(shape, np.uint8)
    truth[:, 2:], truth[:, 2:, 5:] = 2, 3
    assert np.array_equal(segment(phantoms.scan(truth), phantoms.scan(truth, (300, 100, 200), seed=2), 3).labels, truth)


def test_a_scanners_padding_is_found_round_a_noiseless_phantom(slabs):
    truth = np.pad(slabs[2], 4)
    assert np.array_equal(ib.cluster_histogram(np.array([-3024, -1000, 0, 60], np.int16)[truth], 3).labels, truth)
    assert np.array_equal(ib.cluster_histogram(truth * 10, 4).labels, truth + 1)


def test_a_segmentation_that_misses_the_image_is_refused(slabs):
    with pytest.raises(ib.InputError, match="register"):
        ib.cluster_one_sided(slabs[0], slabs[2] * 0, control_is_labels=True)


def test_a_masked_array_is_masked(slabs):
    image, _, truth = slabs
    assert np.array_equal(ib.cluster_histogram(np.ma.masked_where(truth == 3, image), 2).labels, truth % 3)
