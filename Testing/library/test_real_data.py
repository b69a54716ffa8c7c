"""Accuracy that only full-size scans can show."""

import numpy as np
import pytest
from scipy import ndimage

import IBSegmentationLib as ib
from Testing.benchmarks import cases
from Testing.benchmarks.accuracy import dice, tissues
from Testing.benchmarks.cases import brainweb, load

pytestmark = pytest.mark.usefixtures("data")


def corrects(result):
    return any("was removed" in note for note in result.notes)


def test_intervals_alone():
    assert dice(tissues(brainweb("t2"), brainweb("t1"), refine=False).labels) >= 0.85


# The best that ANTs Atropos reaches, with or without N4 and the control: `python -m Testing.benchmarks.accuracy`.
@pytest.mark.parametrize(
    ("scan", "noise", "control", "atropos"),
    [("t1", 0, "t2", 0.959), ("t1", 12, "t2", 0.928), ("t2", 16, "t1", 0.948), ("t1", 12, None, 0.909)],
)
def test_refined_tissues_beat_atropos(scan, noise, control, atropos):
    assert dice(tissues(brainweb(scan, noise), control and brainweb(control)).labels) > atropos


@pytest.mark.parametrize(("name", "has_field"), [("aomic", True), ("libfs", False)])
@pytest.mark.parametrize("tight", [False, True], ids=["brain mask", "cut at the cortex"])
def test_a_real_brain_has_three_tissues(name, has_field, tight):
    case = cases.subject(name, tight).cropped()
    result = case.segment(None)
    assert result.count == 3
    assert case.score(result.labels) > 0.9
    assert corrects(result) == has_field
    ventricles = ndimage.binary_erosion(case.truth == cases.FLUID)
    assert np.mean(result.labels[ventricles] == 1) > 0.8


def test_the_labels_of_a_real_brain_do_not_depend_on_its_direction_scale_or_type():
    case = cases.subject("aomic").cropped()
    turned = ib.cluster_histogram(np.flip(case.image) * 1e-3, 3, mask=np.flip(case.mask))
    assert np.mean(np.flip(turned.labels) != case.segment().labels) < 0.002


@pytest.mark.parametrize(
    ("name", "size", "matter"), [("preop_intraop_mr/intraop_t1", 2, [1, 2]), ("ms_ljubljana/patient26/t2", 1, [0, 1])]
)
def test_vessels_and_bone_take_no_class_from_grey_and_white_matter(name, size, matter):
    voxels = ib.cluster_histogram(load(name), 3, spacing=(size,) * 3).statistics.voxels
    assert voxels[matter].min() > 0.25 * voxels.sum()


def test_lesions_keep_a_class():
    flair, t1, lesions = (load(f"ms_ljubljana/patient19/{name}") for name in ("flair", "t1", "lesions"))
    assert ib.metrics.dice(ib.cluster_one_sided(flair, t1, 4).labels == 4, lesions > 0) > 0.6


def test_a_tumour_is_not_taken_for_non_uniformity():
    flair, labels = load("brats2013/pat0001/flair"), load("brats2013/pat0001/labels")
    box = ndimage.find_objects(np.minimum(labels, 1))[0]
    mask = np.zeros(flair.shape, bool)
    mask[box] = True
    for result in (ib.cluster_histogram(flair, 3, mask=mask), ib.cluster_histogram(flair[box], 3)):
        assert not corrects(result)
        assert any("may be anatomy" in note for note in result.notes)


def test_a_field_is_not_raised_by_a_tumour_that_lies_in_it():
    flair, labels = load("brats2013/pat0005/flair"), load("brats2013/pat0005/labels")
    by_default, uncorrected = (ib.cluster_histogram(flair, 3, correct_bias=each) for each in ("auto", False))
    assert corrects(by_default)
    assert cases.best_dice(by_default.labels, labels > 0) > cases.best_dice(uncorrected.labels, labels > 0) + 0.02


def test_fluid_that_mixes_with_bone_stays_fluid():
    case = cases.simulated("pd", 12, "t1")
    assert case.score(case.segment().labels) > 0.93


def test_a_body_ct_has_gas_fat_soft_tissue_and_bone():
    result = ib.cluster_histogram(load("body_ct/ct")[::4], spacing=(10, 0.936, 0.936))
    assert np.digitize(result.statistics.mean, [-400, -50, 100]).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["cmtk_pairs/ct_mr/ct", "abdomen_ct/ct"])
def test_the_soft_tissue_of_a_ct_is_never_corrected(name):
    image = load(name)
    assert not corrects(ib.cluster_histogram(image, 2, mask=(image > 0) & (image < 100), correct_bias=True))


@pytest.mark.parametrize("name", ["cmtk_pairs/mr_pet/pet", "sarcoma/sts001/pet", "sarcoma/sts003/pet"])
def test_a_pet_is_not_corrected(name):
    assert not corrects(ib.cluster_histogram(load(name), 3))


@pytest.mark.parametrize("how", ["histogram", "one-sided", "co-cluster", "masked", "with 1024 added"])
def test_refining_keeps_the_ventricles_of_a_ct(how):
    image, t2, spacing = load("cmtk_pairs/ct_mr/ct"), load("cmtk_pairs/ct_mr/t2_on_ct"), (5, 1.4, 1.4)
    result = {
        "histogram": lambda: ib.cluster_histogram(image, spacing=spacing),
        "one-sided": lambda: ib.cluster_one_sided(image, t2, spacing=spacing),
        "co-cluster": lambda: ib.co_cluster(image, t2, spacing=spacing)[0],
        "masked": lambda: ib.cluster_histogram(image, spacing=spacing, mask=(image > -10) & (image < 70)),
        "with 1024 added": lambda: ib.cluster_histogram(image + 1024, spacing=spacing),
    }[how]()
    middle = np.s_[14:18, 35:115, 35:90]
    fluid = (image[middle] > 0) & (image[middle] < 14)
    brain = (image[middle] > 25) & (image[middle] < 45)
    label = np.bincount(result.labels[middle][fluid]).argmax()
    assert np.mean(result.labels[middle][fluid] == label) > 0.9
    assert np.mean(result.labels[middle][brain] == label) < 0.02
