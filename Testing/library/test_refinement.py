"""The spatial stage, non-uniformity, the change map and several channels."""

import numpy as np
import pytest
from scipy import ndimage

import IBSegmentationLib as ib
from Testing import phantoms

from .methods import class_methods, every_method

SHAPE = (40, 44, 48)


def agreement(result, truth):
    return np.mean(result.labels == truth)


@class_methods
def test_refining_takes_out_the_speckle(segment):
    image, control, truth = phantoms.pair(3, SHAPE, noise=35)
    result = segment(image, control, 3)
    assert agreement(result.recut(refine=False), truth) < 0.92
    assert agreement(result, truth) > 0.985


def test_a_good_control_helps_and_a_shifted_one_does_no_harm():
    image, control, truth = phantoms.pair(3, SHAPE, noise=45)
    alone = agreement(ib.cluster_histogram(image, 3), truth)
    assert agreement(ib.cluster_one_sided(image, control, 3), truth) > max(alone, 0.995)
    assert agreement(ib.cluster_one_sided(image, np.roll(control, 3, axis=1), 3), truth) > alone - 0.005


@class_methods
def test_small_structures_survive(segment):
    truth = np.ones(SHAPE, np.uint8)
    truth[:, :, 30:] = 2
    truth[5:7, 5:7, 5:7] = truth[10:30, 20, 10] = truth[30, 10:30, 5:25] = truth[20, 30, 20] = 2
    result = segment(phantoms.scan(truth, noise=8), phantoms.scan(truth, (200, 100), seed=1), 2)
    assert np.array_equal(result.labels, truth)


@pytest.mark.parametrize("shape", [(90, 100), SHAPE])
@pytest.mark.parametrize("levels", [(100, 200), (200, 100)], ids=["bright", "dark"])
def test_lines_one_voxel_wide_survive(shape, levels):
    truth = phantoms.lines(shape)
    labels = ib.cluster_histogram(phantoms.scan(truth, levels, noise=2), 2, padding=None).labels
    assert np.array_equal(labels, truth if levels[0] < levels[1] else 3 - truth)


@class_methods
def test_mixed_voxels_get_no_class_and_a_rare_tissue_does(segment):
    truth = phantoms.blobs(2, SHAPE) + 1
    truth[phantoms.ball(SHAPE, (20, 20, 20), 8)] = 2
    truth[phantoms.ball(SHAPE, (20, 20, 20), 5)] = 1
    blurred = ndimage.gaussian_filter(phantoms.scan(truth, (40, 120, 200), noise=0), 1)
    image, control = (blurred + np.random.default_rng(seed).normal(0, 2, SHAPE) for seed in (0, 1))
    result = segment(image, control, 3, padding=None)
    assert result.suggested in (3, (3, 3))
    assert min(ib.metrics.dice(result.labels == k, truth == k) for k in (1, 2, 3)) > 0.8


def test_a_class_that_another_scan_lacks_stays_empty_there():
    truth = phantoms.blobs(2, SHAPE)
    with_lesion = np.where(phantoms.ball(SHAPE, (20, 20, 20), 4), 3, truth)
    fitted = ib.cluster_histogram(phantoms.scan(with_lesion, (100, 200, 400), noise=10), 3)
    assert np.array_equal(fitted.apply(phantoms.scan(truth, noise=10, seed=1)).labels, truth)


def test_a_picture_is_corrected_only_on_request():
    truth = phantoms.blobs(2, (90, 100))
    image = phantoms.scan(truth, (100, 130), noise=2) * np.linspace(0.8, 1.2, 100)
    assert not ib.cluster_histogram(image, 2).notes
    assert agreement(ib.cluster_histogram(image, 2, correct_bias=True), truth) > 0.995


@every_method
def test_no_segment_is_lost(segment):
    image, control, _ = phantoms.pair(2, noise=40)
    assert np.array_equal(np.unique(segment(image, control, 64).labels), np.arange(1, 65))


def test_neighbours_count_by_their_distance():
    truth = np.ones((21, 40, 40), np.uint8)
    truth[::2] = 2
    image, control = phantoms.scan(truth, noise=30), phantoms.scan(truth, noise=300, seed=1)
    assert agreement(ib.cluster_one_sided(image, control, 2, spacing=(5, 0.5, 0.5)), truth) > 0.999
    assert agreement(ib.cluster_one_sided(image, control, 2, spacing=(0.5, 5, 5)), truth) < 0.9


@pytest.mark.parametrize("radius", [5, 10])
def test_a_cavity_is_labelled_as_the_image_shows_it_and_marked_as_changed(radius):
    before = phantoms.blobs(3, (56, 60, 64))
    before[phantoms.ball(before.shape, (30, 28, 33), radius + 2)] = 3
    cavity = phantoms.ball(before.shape, (30, 28, 33), radius)
    after, control = np.where(cavity, 1, before), phantoms.scan(before, (300, 200, 100), seed=1)
    result = ib.cluster_one_sided(phantoms.scan(after, noise=30), control, 3)
    assert np.mean(result.labels[cavity] == 1) > 0.97
    assert ib.metrics.dice(result.change > 0.5, cavity) > 0.85
    assert result.change.min() >= 0 and result.change.max() <= 1
    assert not np.any(ib.cluster_one_sided(phantoms.scan(before, noise=30), control, 3).change > 0.5)


@pytest.mark.parametrize("as_labels", [False, True])
@pytest.mark.parametrize("removed_up_to", [26, 30, 34])
def test_the_resected_part_of_a_tumour_is_marked_as_changed(removed_up_to, as_labels):
    before = phantoms.blobs(3, (56, 60, 64))
    before[phantoms.ball(before.shape, (30, 28, 33), 10)] = 4
    cavity = (before == 4) & (np.arange(56) < removed_up_to)[:, np.newaxis, np.newaxis]
    image = phantoms.scan(np.where(cavity, 1, before), noise=15)
    control = before if as_labels else phantoms.scan(before, (400, 200, 100, 300), seed=1)
    assert (
        ib.metrics.dice(ib.cluster_one_sided(image, control, 4, control_is_labels=as_labels).change > 0.5, cavity)
        > 0.85
    )


def test_confidence_is_low_where_the_labels_are_wrong():
    image, _, truth = phantoms.pair(3, SHAPE, noise=45)
    result = ib.cluster_histogram(image, 3, mask=truth * (np.arange(48) > 3))
    assert result.change is None
    assert np.array_equal(result.confidence == 0, result.labels == 0)
    wrong = (result.labels != truth) & (result.labels > 0)
    assert result.confidence[wrong].mean() + 0.1 < result.confidence[result.labels == truth].mean() <= 1


@class_methods
def test_non_uniformity_is_removed(segment):
    truth = phantoms.blobs(3, SHAPE)
    z, y, x = np.indices(SHAPE) / 22 - 1
    image = phantoms.scan(truth, (60, 100, 130), noise=3) * np.exp(0.18 * x - 0.12 * y * z + 0.1 * z * z)
    control = phantoms.scan(truth, (200, 90, 60), noise=30, seed=1)
    assert agreement(segment(image, control, 3, correct_bias=False), truth) < 0.95
    by_default = segment(image, control, 3)
    assert agreement(by_default, truth) > 0.995
    assert any("was removed" in note for note in by_default.notes)
    raw = by_default.recut(refine=False)
    assert np.array_equal(raw.labels, np.digitize(image, by_default.thresholds) + 1)
    assert not raw.notes
    result = segment(image, control, 3, correct_bias=True)
    assert agreement(result, truth) > 0.995
    assert agreement(result.recut(refine=False), truth) > 0.995
    assert result.statistics.maximum[-1] == image.max()


@pytest.mark.parametrize("noise", [2, 6])
@pytest.mark.parametrize("layout", ["steps", "shells"])
def test_tissues_in_order_of_brightness_are_not_taken_for_non_uniformity(layout, noise):
    z, y, x = np.indices(SHAPE)
    place = x / 12 if layout == "steps" else np.sqrt((z - 20) ** 2 + (y - 22) ** 2 + (x - 24) ** 2) / 7
    truth = np.minimum(place.astype(int), 3) + 1
    image = phantoms.scan(truth, (100, 120, 140, 160), noise)
    assert agreement(ib.cluster_histogram(image, 4, correct_bias=True), ib.cluster_histogram(image, 4).labels) > 0.99


def test_the_classes_of_a_ct_are_its_tissues_joined_or_divided():
    truth = phantoms.blobs(5, SHAPE)
    image = phantoms.scan(truth, (-900, -100, 5, 40, 900), noise=4)
    result = ib.cluster_histogram(image, 5, padding=None)
    assert agreement(result, truth) > 0.999
    assert agreement(result.recut(4), np.array([0, 1, 2, 3, 3, 4])[truth]) > 0.999
    finer = result.recut(7).labels
    assert all(np.bincount(truth[finer == k]).max() > 0.99 * np.sum(finer == k) for k in range(1, 8))


def test_a_ct_is_not_corrected_for_non_uniformity():
    truth = phantoms.blobs(3)
    result = ib.cluster_histogram(phantoms.scan(truth, (-100, 0, 60)), 3, correct_bias=True)
    assert np.array_equal(result.labels, truth)
    assert any("not corrected" in note for note in result.notes)


@pytest.mark.parametrize("shape", [(90, 100), SHAPE])
def test_regions_follow_a_curved_edge_without_crumbs(shape):
    truth = 1 + phantoms.ball(shape, np.array(shape) * 0.45, min(shape) * 0.33)
    result = ib.split_and_merge(phantoms.scan(truth, noise=25), 2)
    assert (
        ib.metrics.dice(result.labels == 2, truth == 2)
        > 0.99
        > ib.metrics.dice(result.recut(refine=False).labels == 2, truth == 2)
    )
    assert [ndimage.label(result.labels == label)[1] for label in (1, 2)] == [1, 1]


@pytest.fixture
def quadrants():
    """Each channel tells two pairs of the four quadrants apart, and only both together all four."""
    truth = np.array([[1, 2], [3, 4]]).repeat(30, 0).repeat(35, 1)
    channels = [phantoms.scan(truth, (100, 101, 200, 201), noise=8), phantoms.scan(truth, (1, 2, 1, 2), 0.08, seed=1)]
    return np.stack(channels, axis=-1), truth


def test_regions_of_several_channels(quadrants):
    image, truth = quadrants
    result = ib.split_and_merge(image, 4, channel_axis=-1)
    assert ib.metrics.rand_index(result.labels, truth) == 1
    assert result.bin_edges is None
    assert ib.split_and_merge(image, 4).labels.shape == image.shape


def test_a_control_of_several_channels(quadrants):
    control, truth = quadrants
    image = phantoms.scan(truth, noise=40, seed=2)
    assert agreement(ib.cluster_one_sided(image, control, 4, channel_axis=2), truth) > 0.995
    with pytest.raises(ib.InputError, match="takes one channel"):
        ib.cluster_histogram(control, channel_axis=2)
    with pytest.raises(ib.InputError, match="3 axes"):
        ib.split_and_merge(control, channel_axis=3)


def test_a_colour_is_padding_only_if_all_its_channels_are():
    image = np.zeros((40, 40, 3))
    image[8:32, 8:20], image[8:32, 20:32, 0] = np.random.default_rng(0).normal(100, 5, (24, 12, 3)), 200
    labels = ib.split_and_merge(image, 2, channel_axis=2).labels
    assert np.array_equal(labels, (image[..., 0] > 0).astype(int) + (image[..., 0] == 200))


def test_a_segmentation_guides_the_classes_whatever_its_numbers():
    truth = phantoms.blobs(3, SHAPE)
    result = ib.cluster_one_sided(
        phantoms.scan(truth, noise=45), np.array([0, 900, 0, 17])[truth], 3, control_is_labels=True
    )
    assert agreement(result, truth) > 0.995
    assert [value for value, _ in result.overlaps().values()] == [900, 0, 17]
