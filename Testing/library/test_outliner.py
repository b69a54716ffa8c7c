"""Outlining one structure by clicks."""

import doctest
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

import IBSegmentationLib as ib
from IBSegmentationLib.jobs import outlining
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.outlines.lattice import Links
from Testing import CHECKOUT, DATA
from Testing.benchmarks.outlining_targets import HELD_OUT, clicking, read, target
from Testing.manual import run_python

FIRST, SECOND = (18, 20, 16), (22, 30, 42)


def ellipsoid(shape, centre, radii):
    axes = np.ogrid[tuple(slice(side) for side in shape)]
    return (
        sum(
            ((along - at) / radius) ** 2
            for along, at, radius in zip(axes, centre, np.broadcast_to(radii, len(shape)), strict=True)
        )
        <= 1
    )


def scan_of(truth, noise=5, contrast=60):
    return 100 + contrast * truth + np.random.default_rng(0).normal(0, noise, truth.shape)


def blobs(noise=5):
    first, second = ellipsoid((40, 48, 56), FIRST, (8, 10, 9)), ellipsoid((40, 48, 56), SECOND, 6)
    return scan_of(first | second, noise), first, second


def test_the_example_runs():
    failed, attempted = doctest.testmod(outlining, extraglobs={"np": np})
    assert attempted and not failed


def test_the_manual_runs():
    names = run_python(CHECKOUT / "docs" / "outlining.md")
    assert dice(names["voxels"], names["lesion"]) > 0.99


def test_each_click_takes_its_structure_and_undo_takes_it_back():
    image, first, second = blobs()
    outliner = ib.Outliner(image)
    one, two = outliner.add(FIRST), outliner.add(SECOND)
    assert dice(one, first) > 0.99 and dice(two, first | second) > 0.99
    assert outliner.changed == ndimage.find_objects((one != two).astype(int))[0]
    assert dice(outliner.remove(FIRST), second) > 0.99
    assert np.array_equal(outliner.undo(), two)
    assert np.array_equal(outliner.undo(), one)
    assert np.array_equal(outliner.add(SECOND), two)
    assert [outliner.undo().any() for _ in range(3)] == [True, False, False]
    assert outliner.changed is None


@pytest.mark.parametrize("noise", [0, 6])
@pytest.mark.parametrize("radius", [2.5, 5, 12, 40])
def test_one_click_ends_on_the_voxels_own_edges_at_any_size(radius, noise):
    truth = ellipsoid((110, 120, 130), (55, 58, 66), radius * np.array([1, 1.2, 1.4]))
    assert dice(ib.Outliner(scan_of(truth, noise, -60)).add((55, 58, 66)), truth) > 0.98


def test_a_faint_structure_has_no_holes_or_crumbs():
    truth = ellipsoid((60, 64, 70), (30, 32, 34), (14, 16, 18))
    outline = ib.Outliner(scan_of(truth, noise=30)).add((30, 32, 34))
    assert dice(outline, truth) > 0.93
    assert ndimage.label(outline)[1] == ndimage.label(~outline)[1] == 1


def test_a_ring_keeps_the_hole_that_the_image_shows():
    ring = ellipsoid((90, 100), (45, 50), 30) & ~ellipsoid((90, 100), (45, 50), 18)
    outliner = ib.Outliner(scan_of(ring))
    for point in ((45, 26), (45, 74), (21, 50), (69, 50)):
        outline = outliner.add(point)
    assert outline.shape == ring.shape and dice(outline, ring) > 0.98


def test_thick_slices():
    truth = ellipsoid((12, 90, 100), (6, 45, 50), (2.6, 24, 30))
    assert dice(ib.Outliner(scan_of(truth), spacing=(6, 0.6, 0.6)).add((6, 45, 50)), truth) > 0.98


def test_a_channel_tells_apart_what_another_cannot():
    left, right = ellipsoid((40, 44, 60), (20, 22, 24), 11), ellipsoid((40, 44, 60), (20, 22, 36), 11)
    channels = [scan_of(left | right), 1000 * scan_of(left[::-1])[::-1]]
    outline = ib.Outliner(channels, channel_axis=0).add((20, 22, 24))
    assert dice(outline, left) > 0.97
    assert np.array_equal(ib.Outliner(np.stack(channels, -1), channel_axis=-1).add((20, 22, 24)), outline)


def test_a_stroke_takes_all_that_it_crosses():
    truth = ellipsoid((30, 40, 120), (15, 20, 60), (6, 6, 52))
    image = scan_of(truth * np.where(np.arange(120) < 60, 1, 2))
    assert dice(ib.Outliner(image).add([(15, 20, i) for i in range(20, 100)]), truth) > 0.95


def test_a_click_on_its_neck_takes_a_leak_back_and_leaves_the_rest():
    image, first, second = blobs()
    neck = np.zeros_like(first)
    neck[19:22, 24:28, 20:40] = True
    outliner = ib.Outliner(image + 60 * (neck & ~first & ~second), outline=first | neck | second)
    outliner.add(FIRST)
    outline = outliner.remove((20, 26, 30))
    assert not outline[second].any() and dice(outline, first) > 0.98


def test_marks_are_obeyed_whatever_the_image_says_and_each_only_goes_its_own_way():
    random = np.random.default_rng(1)
    outliner, marks = ib.Outliner(blobs()[0][18]), {}
    for step in range(30):
        point, inside, before = tuple(random.integers(10, 24, 2)), step % 3 != 2, outliner.outline
        after = outliner.add(point) if inside else outliner.remove(point)
        marks[point] = inside
        assert all(after[each] == side for each, side in marks.items())
        assert (after >= before).all() if inside else (after <= before).all()


def test_it_mends_a_box_of_another_segmentation_near_the_click_only():
    image, first, second = blobs()
    given = (first & (np.arange(56) < 20)) | np.roll(second, 2, axis=0)
    outliner = ib.Outliner(image)
    outliner.set_outline(np.pad(3 * given[5:], ((0, 4), (2, 0), (0, 0))), corner=(5, -2, 0))
    assert np.array_equal(outliner.outline, given)
    outline = outliner.add((18, 20, 22))
    assert dice(outline[..., :30], first[..., :30]) > 0.99
    assert np.array_equal(outline[..., 30:], given[..., 30:])


def test_an_outline_handed_over_outdates_the_marks_against_it():
    image, first, _ = blobs()
    outliner = ib.Outliner(image)
    outliner.remove((18, 20, 20))
    outliner.set_outline(first)
    outliner.set_outline(first)
    assert outliner.changed is None
    outliner.set_outline(np.zeros_like(first))
    assert outliner.add(FIRST)[18, 20, 20]
    outliner.undo()
    assert np.array_equal(outliner.undo(), first)
    assert not outliner.undo().any()


def test_what_is_masked_out_or_not_finite_counts_for_nothing_and_stays_as_it_is():
    image, first, second = blobs()
    mask = np.broadcast_to(np.arange(56) < 20, image.shape)
    outline = ib.Outliner(image, mask=mask).add((18, 20, 14))
    assert dice(outline, first & mask) > 0.98 and not outline[~mask].any()
    for filling in (np.nan, np.inf):
        assert np.array_equal(ib.Outliner(np.where(mask, image, filling)).add((18, 20, 14)), outline)
    assert np.array_equal(ib.Outliner(np.where(mask, image, 1e6), mask=mask).add((18, 20, 14)), outline)
    kept = ib.Outliner(image, mask=mask, outline=first | second).remove((18, 20, 14))
    assert np.array_equal(kept & ~mask, (first | second) & ~mask) and kept[mask].sum() < 0.05 * first.sum()


def test_a_structure_that_only_padding_surrounds():
    image, first, _ = blobs()
    assert dice(ib.Outliner(np.where(first, image, -3024)).add(FIRST), first) > 0.98


def test_the_value_in_the_corners_can_be_outlined_too():
    image, first, _ = blobs()
    body = ellipsoid(image.shape, (20, 24, 24), (19, 22, 23))
    assert dice(ib.Outliner(np.where(body & ~first, image, 0)).add(FIRST), first) > 0.98


@pytest.mark.parametrize(("factor", "offset"), [(-1, 0), (1e-9, 0), (1e12, 0), (1, 1e9)])
def test_the_units_do_not_matter(factor, offset):
    image = blobs(noise=20)[0]
    given = image * factor + offset
    kept = given.copy()
    assert dice(ib.Outliner(given).add(FIRST), ib.Outliner(image).add(FIRST)) > 0.995
    assert np.array_equal(given, kept)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2, 2), (7, 1, 9), (20, 20, 20)])
def test_a_tiny_or_flat_image_still_obeys(shape):
    outliner, corner = ib.Outliner(np.ones(shape, np.uint8)), (0,) * len(shape)
    assert outliner.add(corner)[corner]
    assert not outliner.remove(corner)[corner]
    outliner.set_outline(np.ones(shape))
    assert not outliner.remove(corner)[corner]


def test_a_click_allocates_no_more_on_a_large_scan_than_the_outline_that_it_returns():
    image = np.zeros((200, 400, 400), np.int16)
    image[:40, :48, :56] = blobs()[0]
    outliner = ib.Outliner(image)
    outliner.add(FIRST)
    tracemalloc.start()
    outliner.remove((18, 20, 23))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * image.size


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: ib.Outliner(image).add((40, 0, 0)), "outside the image"),
        (lambda image: ib.Outliner(image).add((-1, 0, 0)), "outside the image"),
        (lambda image: ib.Outliner(image).add((1, 2)), "index of 3 numbers"),
        (lambda image: ib.Outliner(image).add([]), "index of 3 numbers"),
        (lambda image: ib.Outliner(image).add((1, np.nan, 2)), "index of 3 numbers"),
        (lambda image: ib.Outliner(image, mask=image > 130).add((0, 0, 0)), "outside the mask"),
        (lambda image: ib.Outliner(image * np.nan).add(FIRST), "no data at the mark"),
        (lambda image: ib.Outliner(image, spacing=(1, 0, 1)), "3 positive numbers"),
        (lambda image: ib.Outliner(image, mask=image[1:]), "the mask has shape"),
        (lambda image: ib.Outliner(image, outline=image[0]), "the outline has shape"),
        (lambda image: ib.Outliner([image] * 10, channel_axis=0), "10 channels"),
        (lambda image: ib.Outliner([image, image[1:]], channel_axis=0), "one shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ib.InputError, match=message):
        call(blobs()[0])


def test_a_walk_solves_its_linear_system():
    random = np.random.default_rng(0)
    links = Links(np.ones((1, 1, 12), bool), np.ones(3))
    ease, prize = random.uniform(0.1, 1, 11).astype(np.float32), random.random((1, 1, 12), np.float32)
    weights = np.diag(ease, 1) + np.diag(ease, -1)
    exact = np.linalg.solve(np.diag(weights.sum(axis=0) + 1 / 9) - weights, prize.ravel() / 9)
    assert np.allclose(links.walk([ease], np.ones_like(prize), prize, 3).ravel(), exact, atol=1e-3)


def test_a_climb_counts_only_the_way_up_and_stops_at_missing_cells():
    counted = np.array([[[1, 1, 1, 1, 1, 0, 1]]], bool)
    climbs = Links(counted, np.ones(3)).climb(np.arange(7).reshape(1, 1, 7) == 1, np.float32([6, 5, 2, 4, 3, 3, 3]))
    assert climbs.ravel()[:5].tolist() == [1, 0, 0, 2, 2] and climbs.ravel()[6] > 1000


@pytest.mark.skipif(not DATA.exists(), reason="needs the evaluation data")
@pytest.mark.parametrize(
    ("name", "floor"),
    [("glioma 5, FLAIR", 0.75), ("sarcoma 3, PET", 0.85), ("left kidney, CT", 0.9), ("spinal cord, T2*", 0.7)],
)
def test_five_clicks_on_a_real_scan(name, floor):
    case = target(*HELD_OUT[name])
    *_, (_, _, score) = clicking(ib.Outliner(case.channels, case.spacing, channel_axis=0), case, 5)
    assert score > floor


@pytest.mark.skipif(not DATA.exists(), reason="needs the evaluation data")
def test_a_mask_by_name():
    image, spacing = read("abdomen_ct/ct")
    with pytest.raises(ib.InputError, match="outside the mask"):
        ib.Outliner(image, spacing, mask="body").add((50, 2, 2))
