"""The change map marks what is new or gone, and nothing else."""

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.phantom import head_pair
from Testing import DATA, phantoms

HEAD = head_pair(72)
IMAGE, CONTROL, TUMOUR = HEAD.image.voxels, HEAD.control.voxels, HEAD.labels == 4
LESION = phantoms.ball(IMAGE.shape, (32, 22, 19), 7) & (HEAD.labels > 0)


def filled(where, level):
    noisy = np.random.default_rng(1).normal(level, 42, IMAGE.shape).clip(1)
    return np.where(where, noisy, IMAGE).astype(np.int16)


def change(image, control=CONTROL, classes=4, **settings):
    return ib.cluster_one_sided(image, control, classes, **settings).change


def box_round(where, margin):
    box = np.zeros(where.shape, bool)
    box[tuple(slice(max(each.min() - margin, 0), each.max() + margin) for each in np.nonzero(where))] = True
    return box


@pytest.mark.parametrize("shift", [0, 1])
def test_a_tumour_in_both_scans_is_no_change_even_under_a_field_and_a_shift(shift):
    field = np.linspace(0.85, 1.15, IMAGE.shape[1])[:, np.newaxis]
    assert np.count_nonzero(change(IMAGE * field, np.roll(CONTROL, shift, 2)) > 0.5) == 0


@pytest.mark.parametrize(
    ("where", "level"), [(TUMOUR, 250), (LESION, 1400), (LESION, 250)], ids=["gone", "new", "cavity"]
)
def test_a_change_is_marked_alike_with_and_without_an_roi(where, level):
    image, roi = filled(where, level), box_round(where, 5)
    whole = change(image)
    assert np.mean(whole[where] > 0.5) > 0.9
    assert ib.metrics.dice(whole > 0.5, where) > 0.9
    assert np.array_equal(change(image, mask=roi), whole * roi)


def test_a_removed_tumour_is_marked_with_its_cyst_and_its_open_side():
    centre = np.argwhere(TUMOUR).mean(axis=0).round().astype(int)
    cyst = phantoms.ball(TUMOUR.shape, centre, 4)
    cyst[centre[0] :, centre[1] - 1 : centre[1] + 2, centre[2] - 1 : centre[2] + 2] = True
    marked = change(filled(TUMOUR, 250), np.where(cyst & TUMOUR, CONTROL + 280, CONTROL)) > 0.5
    assert np.mean(marked[cyst & TUMOUR]) > 0.9


def test_an_roi_through_a_change_shows_its_own_part():
    image, roi = filled(LESION, 1400), np.zeros(IMAGE.shape, bool)
    roi[30:, 20:60, 5:40] = True
    assert np.array_equal(change(image, mask=roi), change(image) * roi)


def test_neither_units_nor_classes_matter():
    image, spacing = filled(LESION, 1400), np.array([3, 1.2, 1.2])
    expected = change(image, spacing=spacing)
    assert ib.metrics.dice(expected > 0.5, LESION) > 0.85
    assert np.array_equal(change(image, spacing=spacing / 1000), expected)
    assert np.array_equal(change(image, spacing=spacing, classes=2), expected)
    assert np.array_equal(change(image, spacing=spacing * 1000) > 0.5, expected > 0.5)
    # The skin is found in millimetres, so the map is the same to the bit only where the same voxels count.
    assert np.array_equal(*(change(image, spacing=spacing * unit, padding=0) for unit in (1, 1000)))
    assert ib.metrics.dice(change(image * 1e-6, spacing=spacing) > 0.5, expected > 0.5) > 0.99


def test_a_segmentation_as_control():
    labels = {"control": HEAD.labels, "control_is_labels": True}
    assert not np.any(change(IMAGE, **labels) > 0.5)
    assert ib.metrics.dice(change(filled(LESION, 1400), **labels) > 0.5, LESION) > 0.9


def test_any_channel_of_the_control_can_show_a_change():
    blind = np.where(HEAD.labels > 0, np.random.default_rng(2).normal(500, 40, IMAGE.shape), 0)
    channels = {"control": np.stack([blind, CONTROL]), "channel_axis": 0}
    assert not np.any(change(IMAGE, **channels) > 0.5)
    assert ib.metrics.dice(change(filled(LESION, 250), **channels) > 0.5, LESION) > 0.9


def test_a_single_slice():
    marked = change(filled(LESION, 1400)[32], CONTROL[32]) > 0.5
    assert ib.metrics.dice(marked, LESION[32]) > 0.9


def test_nothing_is_marked_where_the_control_has_no_data():
    control = CONTROL.astype(np.float32)
    control[34:] = np.nan
    found = change(filled(LESION, 1400), control)
    assert not found[34:].any()
    assert np.mean(found[:34][LESION[:34]] > 0.5) > 0.9


def test_co_clustering_shows_the_change_in_both_results():
    for result in ib.co_cluster(filled(LESION, 1400), CONTROL, 4, mask=box_round(LESION, 8)):
        assert np.mean(result.change[LESION] > 0.5) > 0.7


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the evaluation data")
class TestRealScans:
    def test_two_contrasts_of_one_visit_show_no_change(self):
        from Testing.benchmarks.change import one_visit

        assert np.count_nonzero(one_visit("ms_ljubljana/patient26", "flair", "t1").result().change > 0.5) < 2000

    def test_a_wholly_removed_tumour_is_marked_within_an_roi(self):
        from Testing.benchmarks.change import removed_tumour

        case = removed_tumour("pat0003", "t1c", "t1c").with_roi()
        assert ib.metrics.dice(case.result().change > 0.5, case.truth) > 0.85
