"""Brain masks and named tissues."""

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.image.air import sample_of, water_in
from IBSegmentationLib.image.cells import Cells
from IBSegmentationLib.jobs.tissues import find_volume_tissues
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.notes import doubts
from IBSegmentationLib.volumes import TERMINOLOGY, Volume
from Testing import CHECKOUT, DATA, patients
from Testing.benchmarks import tissues as real
from Testing.manual import run_python
from Testing.patients import CT_SPACING, HEAD_SPACING

TRUTH = patients.head_labels()
BRAIN = (TRUTH > 0) & (TRUTH < 5)
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the evaluation images")


def brain_tissues(image, **keywords):
    return ib.find_tissues(image, "brain", spacing=HEAD_SPACING, **keywords)


def matter_dice(labels, where=TRUTH != 4):
    return min(dice(labels[where] == k, TRUTH[where] == k) for k in (2, 3))


@pytest.mark.parametrize("contrast", patients.CONTRASTS)
def test_the_tissues_of_a_head_have_the_same_labels_in_every_contrast(contrast):
    result = brain_tissues(patients.head(contrast))
    assert result.names == ("Fluid", "Grey matter", "White matter")
    assert matter_dice(result.labels) > 0.9
    assert np.mean(TRUTH[(result.labels == 1) & (TRUTH != 4)] == 1) > 0.9
    assert np.mean(result.labels[~BRAIN] > 0) < 0.01
    assert np.array_equal(result.statistics.voxels, np.bincount(result.labels.ravel())[1:])
    assert bool(doubts(result.notes)) == (contrast == "FLAIR")


def test_the_mask_needs_no_orientation_and_serves_wherever_a_mask_does():
    image = patients.head().transpose(2, 0, 1)[::-1]
    brain = ib.find_mask(image, "brain", spacing=HEAD_SPACING)
    assert brain.dtype == bool
    matter = np.isin(TRUTH, (2, 3, 4)).transpose(2, 0, 1)[::-1]
    assert brain[matter].mean() > 0.99
    assert dice(brain, matter) > 0.88
    first, second = ib.co_cluster(image, -image, 3, mask="brain", spacing=HEAD_SPACING, refine=False)
    assert np.array_equal(first.labels > 0, brain)
    assert np.array_equal(second.labels > 0, brain)


@pytest.mark.parametrize("outside", [0, np.nan])
def test_a_stripped_brain_is_kept_whole(outside):
    stripped = np.where(BRAIN, patients.head(), outside)
    assert dice(ib.find_mask(stripped, "brain", spacing=HEAD_SPACING), BRAIN) > 0.995


def test_a_mask_of_the_brain_is_used_and_a_box_is_cut_down_to_brain():
    image, box = patients.head(), np.zeros(TRUTH.shape, bool)
    assert np.mean(brain_tissues(image, mask=BRAIN).labels[TRUTH == 1] == 1) > 0.95
    box[:30, :40] = True
    labels = brain_tissues(image, mask=box).labels
    assert not labels[~box | (TRUTH == 6)].any()
    assert matter_dice(labels, box & (TRUTH != 4)) > 0.9


def test_a_control_guides_the_tissues():
    result = brain_tissues(patients.head("T1", 60), control=patients.head("T2"))
    assert matter_dice(result.labels) > 0.9
    assert result.joint_histogram is not None
    assert not result.confidence[result.labels == 0].any()


def test_the_tissues_of_a_ct_and_their_segments():
    ct, tissues = patients.chest()
    outcome = find_volume_tissues(Volume(ct, np.diag([*CT_SPACING[::-1], 1])), "body")
    assert np.mean(outcome.result.labels != tissues) < 0.002
    assert not outcome.result.labels[tissues == 0].any()
    assert [each.name for each in outcome.segments] == ["Lung and gas", "Fat", "Soft tissue", "Bone"]
    assert "~SCT^85756007^Tissue~SCT^272673000^Bone~" in outcome.segments[3].tags[TERMINOLOGY]
    assert 0.5 < outcome.result.mir <= 1
    with pytest.raises(ib.InputError, match="fixed count"):
        outcome.recut(3)
    with pytest.raises(ib.InputError, match="found anew"):
        outcome.apply(outcome.volume)


def test_a_ct_that_is_stored_with_1024_added_is_still_one():
    ct, tissues = patients.chest()
    stored = np.maximum(ct + 1024, 0).astype(np.uint16)
    result = ib.find_tissues(stored, "body", spacing=CT_SPACING)
    assert np.mean(result.labels != tissues) < 0.002
    assert any("1024 added" in note for note in result.notes)
    classes = ib.cluster_histogram(stored, 4, spacing=CT_SPACING, correct_bias=True)
    assert not classes.labels[tissues == 0].any()
    assert any("not corrected" in note for note in classes.notes)


@pytest.mark.parametrize("contrast", patients.CONTRASTS)
def test_no_scaling_makes_an_mr_head_a_ct(contrast):
    sample = sample_of(patients.head(contrast) * np.linspace(0.9, 1.1, TRUTH.shape[2]), None)
    assert all(water_in(sample * scale) is None for scale in np.geomspace(0.5, 4, 200))


def test_a_slice_a_crop_and_a_masked_part_of_a_ct_have_the_same_tissues():
    ct, tissues = patients.chest()
    assert np.mean(ib.find_tissues(ct[3], "body", spacing=CT_SPACING[1:]).labels != tissues[3]) < 0.002
    airless = np.s_[:, 22:50, 60:78]
    assert np.mean(ib.find_tissues(ct[airless], "body", spacing=CT_SPACING).labels != tissues[airless]) < 0.01
    half = np.indices(ct.shape)[2] < 70
    assert np.mean(ib.find_tissues(ct, "body", spacing=CT_SPACING, mask=half).labels != tissues * half) < 0.002


@pytest.mark.parametrize(
    ("image", "anatomy", "spacing", "message"),
    [
        (lambda: patients.chest()[0], "brain", CT_SPACING, "is a CT"),
        (lambda: real.like_mr(patients.chest()[0]), "brain", CT_SPACING, "No brain was found"),
        (patients.head, "body", HEAD_SPACING, "not a CT"),
        (patients.head, "brain", None, "spacing in millimetres"),
        (patients.head, "liver", HEAD_SPACING, "'brain' or 'body', not 'liver'"),
        (lambda: patients.head()[30], "brain", (2, 2), "3-D MR scan"),
        (lambda: np.ones((40, 40, 40)), "brain", (3, 3, 3), "No brain was found"),
        (lambda: np.zeros((40, 40, 40)), "brain", (3, 3, 3), "No brain was found"),
        (lambda: np.random.default_rng(0).random((40, 40, 40)), "brain", (3, 3, 3), "No brain was found"),
        (lambda: np.full((9, 9, 9), np.nan), "brain", None, "no data"),
    ],
)
def test_what_is_not_the_anatomy_is_refused(image, anatomy, spacing, message):
    with pytest.raises(ib.InputError, match=message):
        ib.find_tissues(image(), anatomy, spacing=spacing)


def test_progress_rises_to_the_end_and_can_cancel():
    for image, anatomy, spacing, mask in (
        (patients.head(), "brain", HEAD_SPACING, BRAIN),
        (patients.chest()[0], "body", CT_SPACING, None),
    ):
        seen = []
        ib.find_tissues(
            image, anatomy, spacing=spacing, mask=mask, progress=lambda done, _, seen=seen: seen.append(done)
        )
        assert seen == sorted(seen)
        assert seen[-1] == 1
        with pytest.raises(ZeroDivisionError):
            ib.find_tissues(image, anatomy, spacing=spacing, progress=lambda done, _: 1 / (done < 0.3))


def test_the_example_in_the_manual():
    names = run_python(CHECKOUT / "docs" / "tissues.md")
    assert list(names["millilitres"]) == ["Fluid", "Grey matter", "White matter"]
    assert np.array_equal(names["classes"].labels > 0, names["brain"])


@needs_data
def test_a_real_head_straight_from_the_scanner():
    labels, truth = real.tissues("aomic/t1", "brain"), real.scan("aomic/tissue")[0]
    assert dice(labels > 0, real.scan("aomic/brainmask")[0] > 0) > 0.95
    assert min(dice(labels[truth < 4] == k, truth[truth < 4] == k) for k in (2, 3)) > 0.85
    # Marrow over the left eye, and a carotid artery.
    assert not labels[202, 150, 166] and not labels[138, 185, 148]


@needs_data
def test_a_pet_of_a_head_has_no_named_tissues():
    with pytest.raises(ib.InputError, match="looks like a PET"):
        real.tissues("cmtk_pairs/mr_pet/pet", "brain")


@needs_data
def test_white_matter_that_is_twice_as_bright_as_grey_is_still_white():
    (image, spacing), truth = real.coarse("libfs/t1"), real.scan("libfs/tissue")[0]
    labels = ib.find_tissues(np.interp(image, [0, 20, 68, 110], [0, 8, 50, 100]), "brain", spacing=spacing).labels
    white = Cells(truth.shape, (1, 1, 1), 1.5).means(truth == 3) > 0.5
    assert dice(labels == 3, white) > 0.85


@needs_data
def test_a_bright_tumour_takes_no_tissue_s_place_and_a_slab_is_still_a_head():
    (image, spacing), brain = real.coarse("aomic/t1"), real.coarse("aomic/brainmask")[0] > 0.5
    result = ib.find_tissues(real.degraded(image, spacing, brain)["a tumour"], "brain", spacing=spacing)
    assert not doubts(result.notes)
    assert 0.35 < result.statistics.voxels[2] / result.statistics.voxels[1:].sum() < 0.5
    middle = round(np.nonzero(brain)[1].mean())
    slab = np.s_[:, middle - 25 : middle + 15]
    assert dice(ib.find_mask(image[slab], "brain", spacing=spacing), brain[slab]) > 0.95


@needs_data
def test_three_clinical_scans_of_one_head_agree():
    t1, *others = (real.tissues(f"ms_longitudinal/study1_{each}", "brain") for each in ("t1", "t2", "flair"))
    for labels in others:
        assert dice(labels > 0, real.scan("ms_longitudinal/study1_brainmask")[0] > 0) > 0.9
        assert min(dice(labels == k, t1 == k) for k in (2, 3)) > 0.6


@needs_data
def test_real_bone_with_and_without_contrast_agent():
    assert dice(real.tissues("abdomen_ct/ct", "body") == 4, real.abdominal_bone()) > 0.85
    image, organs = real.enhanced_abdomen("portal")
    bone = ib.find_tissues(image, "body", spacing=(3, 3, 3)).labels == 4
    assert dice(bone, real.abdominal_bone()) > 0.8
    assert bone[organs].mean() < 0.1


@needs_data
@pytest.mark.parametrize("name", ["sarcoma/sts001/pet", "sarcoma/sts003/pet", "sarcoma/sts003/t1", "resect/case24/t1"])
def test_real_crops_lose_nothing_and_are_no_head(name):
    image, spacing = real.scan(name)
    assert ib.find_mask(image, "body", spacing=spacing).all()
    with pytest.raises(ib.InputError, match="No brain was found"):
        ib.find_mask(image, "brain", spacing=spacing)
