"""One hierarchy behind refined regions, and thin things on pooled voxels."""

import numpy as np
import pytest
from scipy import ndimage

import IBSegmentationLib as ib
from IBSegmentationLib.information.tables import entropy, joint_counts, mutual_information
from IBSegmentationLib.progress import SILENT
from IBSegmentationLib.regions import compact, fine, pieces, region_fits
from Testing import phantoms

SHAPE = (40, 44, 48)


@pytest.fixture(scope="module")
def tissues():
    return phantoms.scan(phantoms.blobs(4, SHAPE), noise=15)


@pytest.fixture(scope="module")
def result(tissues):
    return ib.split_and_merge(tissues, 12, mask=phantoms.ball(SHAPE, (20, 22, 24), 25))


@pytest.fixture
def heavily_pooled(monkeypatch):
    monkeypatch.setattr(fine, "_MOST_CELLS", 3000)
    monkeypatch.setattr(region_fits, "_MOST_CELLS", 11000)
    monkeypatch.setattr(region_fits, "_MOST_BOXES", 100)


@pytest.mark.parametrize("count", [2, 12, 60, 900])
def test_each_region_is_one_piece_and_the_share_kept_is_that_of_the_labels(tissues, result, count):
    cut = result.recut(count)
    boxes = ndimage.find_objects(cut.labels)
    assert [ndimage.label(cut.labels[box] == label)[1] for label, box in enumerate(boxes, 1)] == [1] * count
    codes = np.searchsorted(cut.bin_edges[1:-1], tissues, "right")
    table = joint_counts(cut.labels, codes, (count + 1, len(cut.histogram)))[1:]
    assert cut.mir == cut.curve.mir[count - 1] == pytest.approx(mutual_information(table) / entropy(cut.histogram))


def test_fewer_regions_only_join_those_of_more(result):
    many, few = result.recut(30).labels, result.recut(5).labels
    assert len(np.unique(many.astype(int) * 256 + few)) == len(np.unique(many))


@pytest.mark.parametrize("refine", [False, True])
def test_a_recut_is_what_a_new_call_gives(tissues, refine):
    recut, direct = (
        ib.split_and_merge(tissues, 3, refine=not refine).recut(regions=None, refine=refine),
        ib.split_and_merge(tissues, refine=refine),
    )
    assert np.array_equal(recut.labels, direct.labels)
    assert np.array_equal(recut.curve.mir, direct.curve.mir)
    assert recut.suggested == direct.suggested == direct.count


def test_separate_parts_of_a_mask_are_joined_last(tissues):
    mask = np.ones(SHAPE, bool)
    mask[:, 20:23] = False
    labels = ib.split_and_merge(tissues, 2, mask=mask).labels
    assert {*np.unique(labels[:, :20])}.isdisjoint(np.unique(labels[:, 23:]))


@pytest.mark.usefixtures("heavily_pooled")
@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize(("axis", "place"), [(0, 20), (0, 21), (1, 22), (2, 23)])
def test_a_plate_one_voxel_thick_is_found_wherever_it_lies(axis, place, noise, refine):
    plate = np.zeros(SHAPE, bool)
    np.moveaxis(plate, axis, 0)[place, 5:-6, 4:-5] = True
    image = np.random.default_rng(0).normal(100, noise, SHAPE) + 20 * plate
    assert ib.metrics.dice(ib.split_and_merge(image, 2, refine=refine).labels == 2, plate) > 0.95


@pytest.mark.usefixtures("heavily_pooled")
def test_regions_found_on_pooled_voxels_follow_the_edge_and_the_mask_voxel_by_voxel():
    truth = 1 + phantoms.ball(SHAPE, (19, 20, 21), 12)
    mask = phantoms.ball(SHAPE, (20, 22, 24), 25)
    labels = ib.split_and_merge(phantoms.scan(truth), 2, mask=mask).labels
    assert np.array_equal(labels > 0, mask)
    # The ball has a spike of one voxel at each of its six poles, which may be smoothed away.
    assert np.count_nonzero(labels != truth * mask) <= 6


def test_a_crumb_goes_to_the_region_like_its_own_though_it_touches_another_more():
    labels = np.ones((1, 20, 30), np.uint8)
    labels[..., 10:], labels[..., 20:], labels[0, 5, 9] = 2, 3, 3
    like_second, like_first = (
        pieces.connected_pieces(labels, np.array([0, 0, 20, shade]), (1, 1, 1), SILENT)[0][0] for shade in (19, 1)
    )
    assert like_second[5, 9] == like_second[5, 10] != like_second[5, 8]
    assert like_first[5, 9] == like_first[5, 8] != like_first[5, 10]


def test_twins_that_touch_through_a_thin_neck_are_joined_after_a_broad_faint_edge():
    table = np.array([[600, 400, 0], [600, 400, 0], [400, 600, 0], [0, 0, 1000]])
    contacts = np.array([0, 0, 1]), np.array([1, 3, 2]), np.array([1.0, 100.0, 100.0])
    merges = compact.merge_compactly(np.arange(3.0)[np.newaxis], table, contacts, SILENT)
    assert (merges["kept"][0], merges["absorbed"][0]) == (1, 2)


@pytest.mark.parametrize("shape", [(11, 7, 9), (1, 20, 20), (20, 1, 20), (20, 20, 1)])
def test_pieces_and_their_contacts_are_those_of_a_count_face_by_face(shape, monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK", 1)
    monkeypatch.setattr(pieces, "_CRUMB", 0)
    labels, spacing = np.random.default_rng(0).integers(0, 4, shape, np.uint8), (4.0, 1.0, 2.0)
    found, count, (first, second, areas) = pieces.connected_pieces(labels, np.arange(4), spacing, SILENT)
    assert count == sum(ndimage.label(labels == label)[1] for label in (1, 2, 3))
    assert all(ndimage.label(found == piece)[1] == 1 for piece in range(count))
    expected = np.zeros((count + 1, count + 1))
    for axis, thickness in enumerate(spacing):
        along = np.moveaxis(found, axis, 0)
        np.add.at(expected, (along[1:], along[:-1]), 1 / thickness)
    shared = np.zeros((count, count))
    shared[first, second] = areas
    assert np.array_equal(shared, np.triu(expected + expected.T, 1)[:-1, :-1])
