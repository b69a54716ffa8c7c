"""What surrounds the patient is left out, and nothing else is."""

import numpy as np
import pytest
from scipy import ndimage

import IBSegmentationLib as ib
from IBSegmentationLib.arrays import shapes
from IBSegmentationLib.arrays.cuts import cheapest_enclosure
from IBSegmentationLib.image import survey
from IBSegmentationLib.jobs.segmenting import segment_volumes
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.volumes import Volume
from IBSegmentationLib.volumes.segments import SURROUNDS
from Testing import patients, phantoms
from Testing.patients import CT_SPACING, HEAD_SPACING


def labelled(image, **keywords):
    return ib.cluster_histogram(image, 3, refine=False, **keywords).labels > 0


def test_air_blanket_and_table_are_left_out_but_lungs_are_not():
    ct, tissues = patients.chest()
    result = ib.cluster_histogram(ct, 4, spacing=CT_SPACING)
    assert not result.labels[tissues == 0].any()
    assert result.labels[tissues == 1].all()
    assert np.mean(result.labels[tissues > 0] > 0) > 0.999
    assert [note.kind for note in result.notes if "outside the patient" in note] == ["excluded"]
    assert labelled(ct, spacing=CT_SPACING, padding=None).all()
    assert np.array_equal(labelled(ct, spacing=CT_SPACING, padding=-3024), ct != -3024)


@pytest.mark.parametrize(
    "saved",
    [
        lambda image: image,
        lambda image: (image - image.mean()) / image.std(),
        lambda image: ndimage.gaussian_filter(image, 0.6),
    ],
    ids=["plain", "standardised", "smoothed"],
)
def test_the_air_round_an_mr_head_is_left_out_but_the_skull_is_not(saved):
    kept, truth = labelled(saved(patients.head()), spacing=HEAD_SPACING), patients.head_labels() > 0
    assert kept[truth].mean() > 0.999
    assert dice(kept, truth) > 0.95


def test_the_noise_round_an_mp2rage_is_left_out():
    truth = patients.head_labels()
    brain, random = (truth > 0) & (truth < 5), np.random.default_rng(0)
    image = np.array([0, 500, 1800, 2700, 2700, 0, 0])[truth] + random.normal(0, 90, truth.shape)
    image[~brain] = random.uniform(0, 4095, np.count_nonzero(~brain))
    labels = ib.cluster_histogram(image, 3, spacing=HEAD_SPACING).labels
    assert min(dice(labels == k, brain & (np.minimum(truth, 3) == k)) for k in (1, 2, 3)) > 0.9


def test_the_surroundings_are_the_same_for_a_flipped_scan():
    image = patients.head()[1:, :, 2:]
    body = ib.find_mask(image, "body", spacing=HEAD_SPACING)
    assert np.array_equal(ib.find_mask(image[::-1, ::-1, ::-1], "body", spacing=HEAD_SPACING), body[::-1, ::-1, ::-1])


def without_air():
    random, ct = np.random.default_rng(0), patients.chest()[0]
    ball = phantoms.ball((40, 40, 40), (18, 20, 22), 12)
    spots = ndimage.binary_dilation(random.random(ball.shape) < 0.002)
    return {
        "a crop through lung": ct[:, 45:80, 40:95],
        "a crop of a brain": patients.head()[22:48, 25:60, 22:50],
        "tissues side by side": phantoms.pair()[0],
        "one object on black": np.abs(100 * ball + random.normal(0, 3, ball.shape)),
        "spots on black": np.abs(100 * spots + random.normal(0, 3, ball.shape)),
        "a hot spot in tissue": ndimage.gaussian_filter(1500.0 * ball + random.exponential(100, ball.shape), 2)
        * np.linspace(0.3, 1.7, 40),
        "noise": random.random(ball.shape),
    }


@pytest.mark.parametrize("name", without_air())
def test_an_image_with_no_air_round_a_patient_loses_nothing(name):
    assert ib.find_mask(without_air()[name], "body", spacing=(2.5,) * 3).all()


def test_a_box_loses_its_air_but_a_mask_drawn_on_anatomy_or_on_air_is_kept():
    image, head = patients.head(), patients.head_labels() > 0
    box, corner = np.zeros((2, *head.shape), bool)
    box[:40], corner[:8, :8, :8] = True, True
    assert dice(labelled(image, mask=box, spacing=HEAD_SPACING), box & head) > 0.97
    for mask in (ndimage.binary_dilation(head), corner):
        assert np.array_equal(labelled(image, mask=mask, spacing=HEAD_SPACING), mask)


def test_a_masked_run_looks_for_padding_and_air_once(monkeypatch):
    calls = []
    for name in ("gaps_in", "find_foreground"):
        real = getattr(survey, name)
        monkeypatch.setattr(survey, name, lambda *given, name=name, real=real: calls.append(name) or real(*given))
    labelled(patients.head(), mask="brain", spacing=HEAD_SPACING)
    assert calls == ["gaps_in", "find_foreground"]


def test_kept_surroundings_are_tagged_at_every_count():
    volume = Volume(patients.head(), np.diag([*HEAD_SPACING, 1]))
    (outcome,) = segment_volumes("histogram", volume, classes=3, padding=None, refine=False)
    assert [SURROUNDS in each.tags for each in outcome.segments] == [True, False, False]
    assert [SURROUNDS in each.tags for each in outcome.recut(2).segments] == [True, False]


def test_distances_are_scipys_within_their_reach():
    where, spacing = np.random.default_rng(0).random((9, 20, 23)) < 0.005, (3, 1, 1.5)
    exact = ndimage.distance_transform_edt(~where, spacing)
    assert np.allclose(shapes.distance_to(where, spacing, 7)[exact <= 7], exact[exact <= 7], atol=0.02)
    assert np.array_equal(shapes.grown(where, spacing, 4.2), exact <= 4.2)


@pytest.mark.parametrize(("gain", "enclosed"), [(0, 2), (0.1, 4), (-0.5, 1)])
def test_the_cheapest_enclosure_weighs_its_surface_against_what_it_holds(gain, enclosed):
    place = np.arange(6).reshape(1, 1, 6)
    costs = [np.zeros((0, 1, 6)), np.zeros((1, 0, 6)), np.array([[[0.6, 0.2, 0.9, 0.3, 0.9]]])]
    assert np.array_equal(
        cheapest_enclosure(place == 0, place == 5, np.full(place.shape, gain), costs), place < enclosed
    )
