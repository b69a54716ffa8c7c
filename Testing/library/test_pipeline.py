"""Volumes in patient space: channels on other grids, colour, segmentations as controls, and the next scan."""

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.jobs.segmenting import segment_volumes
from IBSegmentationLib.volumes import Category, Volume
from Testing import phantoms

RED = (1.0, 0.0, 0.0)


def volume(voxels, **fields):
    return Volume(voxels, np.eye(4), **fields)


def flipped(voxels):
    """The same voxels in space, stored the other way round along i."""
    ijk_to_ras = np.diag([-1.0, 1, 1, 1])
    ijk_to_ras[0, 3] = voxels.shape[2] - 1
    return Volume(voxels[:, :, ::-1], ijk_to_ras)


def test_channels_on_other_grids_are_aligned_and_padding_in_any_of_them_is_left_out():
    truth = np.array([[[1, 2], [3, 4]]]).repeat(10, 0).repeat(15, 1).repeat(17, 2)
    first, second = phantoms.scan(truth, (100, 101, 200, 201)), phantoms.scan(truth, (100, 200, 100, 200), seed=1)
    covered = np.pad(np.ones((10, 22, 34), bool), ((0, 0), (4, 4), (0, 0)))
    (outcome,) = segment_volumes("split-merge", [volume(first), flipped(second * covered)], regions=4)
    assert np.array_equal(outcome.result.labels, truth * covered)
    assert not any("NaN" in note for note in outcome.result.notes)


def test_colour_is_luminance_for_classes_and_several_volumes_are_refused():
    image, _, truth = phantoms.pair()
    (outcome,) = segment_volumes("histogram", volume(np.stack([image] * 3, axis=-1)), classes=3)
    assert np.array_equal(outcome.result.labels, truth)
    assert any("luminance" in note for note in outcome.result.notes)
    with pytest.raises(ib.InputError, match="takes one"):
        segment_volumes("histogram", [volume(image), volume(image)])


def test_a_class_takes_a_segments_name_only_where_the_two_coincide():
    image, _, truth = phantoms.pair()
    part_of_the_brightest = (truth == 3) & (np.arange(truth.shape[2]) < 12)
    categories = {1: Category("Fluid", RED, "a~b"), 2: Category("Tumour", RED), 3: Category("Class 2 (5 to 9)", RED)}
    segmentation = volume((truth == 1) + 2 * part_of_the_brightest + 3 * (truth == 2), categories=categories)
    fluid, middle, brightest = segment_volumes("one-sided", volume(image), segmentation, classes=3)[0].segments
    assert (fluid.name, fluid.colour, fluid.tags["TerminologyEntry"]) == ("Fluid", RED, "a~b")
    assert middle.name.startswith("Class 2 (1")
    assert brightest.name.startswith("Class 3 (") and brightest.colour != RED


def test_a_misaligned_control_is_noted():
    image, control, _ = phantoms.pair(shape=(40, 44, 48))
    moved = np.eye(4)
    moved[:3, 3] = (6, -5, 0)
    for ijk_to_ras, noted in ((np.eye(4), False), (moved, True)):
        notes = segment_volumes("one-sided", volume(image), Volume(control, ijk_to_ras), classes=3)[0].result.notes
        assert any("misaligned" in note for note in notes) == noted


def test_an_outcome_applies_to_the_next_scan_on_its_own_grid():
    image, control, _ = phantoms.pair()
    (outcome,) = segment_volumes("one-sided", volume(image), volume(control), classes=3)
    image, control, truth = phantoms.pair(shape=(20, 22, 26), seed=4)
    assert np.array_equal(outcome.apply(flipped(image), volume(control)).result.labels, truth[:, :, ::-1])


@pytest.mark.parametrize(
    ("method", "has_control", "cause"),
    [("one-sided", False, "needs a control"), ("histogram", True, "takes no control"), ("otsu", False, "no method")],
)
def test_the_volumes_must_suit_the_method(method, has_control, cause):
    image = volume(phantoms.pair()[0])
    with pytest.raises(ib.InputError, match=cause):
        segment_volumes(method, image, image if has_control else None)
