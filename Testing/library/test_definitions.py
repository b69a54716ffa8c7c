"""The methods against the slow reference, on seeded random arrays."""

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.information import tables
from IBSegmentationLib.regions import boxes, merging

from . import reference

RAW = {"padding": None, "refine": False}
GREEDY = {**RAW, "solver": "greedy"}
SEEDS = range(12)


def same_bits(expected):
    return pytest.approx(expected, abs=1e-9)


def random_image(seed, values=5):
    shape = [(6, 7), (3, 4, 5), (5, 1, 8)][seed % 3]
    return np.random.default_rng(seed).integers(0, values, shape)


def random_pair(seed):
    image = random_image(seed, 9)
    noise = np.random.default_rng(seed + 100).integers(0, 4, image.shape)
    return image, (image * 5 + noise) % 7


@pytest.mark.parametrize("partition", ["bsp", "quadtree"])
@pytest.mark.parametrize("seed", SEEDS)
def test_splitting_keeps_the_same_information_at_every_step(seed, partition):
    image = random_image(seed)
    steps = list(reference.splittings(image, partition))
    curve = ib.split(image, mir=1.0, partition=partition, padding=None).curve
    assert curve.counts.tolist() == [labels.max() + 1 for labels in steps]
    assert curve.bits == same_bits([reference.mutual_information(labels, image) for labels in steps])

    labels = steps[len(steps) // 2]
    result = ib.split(image, int(labels.max()) + 1, partition=partition, padding=None)
    assert ib.metrics.rand_index(result.labels, labels) == 1


@pytest.mark.parametrize("seed", range(3))
def test_splitting_stops_at_the_first_step_that_is_good_enough(seed):
    image = random_image(seed)
    steps = list(reference.splittings(image, "bsp"))
    by_mir = next(each for each in steps if reference.mutual_information(each, image) >= 0.6 * reference.entropy(image))
    by_error = next(each for each in steps if reference.bayes_error(each, image) <= 0.31)
    assert ib.split(image, mir=0.6).count == by_mir.max() + 1
    assert ib.split(image, max_error=0.31).count == by_error.max() + 1
    assert ib.split_and_merge(image, 1, max_error=0.31, **RAW).curve.counts[-1] == by_error.max() + 1


@pytest.mark.parametrize("partition", ["bsp", "quadtree"])
@pytest.mark.parametrize("seed", SEEDS)
def test_split_and_merge(seed, partition):
    image = random_image(seed)
    labels = reference.split(image, 16, partition)
    for count in (9, 5, 2):
        labels = reference.merge(labels, image, count)
        result = ib.split_and_merge(image, count, split_regions=16, partition=partition, **GREEDY)
        bits = reference.mutual_information(labels, image)
        assert reference.mutual_information(result.labels, image) == same_bits(bits)
        assert result.mir == same_bits(bits / reference.entropy(image))
        assert result.efficiency == same_bits(bits / reference.entropy(labels * 100 + image))


@pytest.mark.parametrize("merge_regions", [5, None])
@pytest.mark.parametrize("seed", SEEDS)
def test_histogram_clustering(seed, merge_regions):
    image = random_image(seed, 9)
    regions = reference.merge(reference.split(image, 12), image, merge_regions or 12)
    classes = reference.cluster(image, regions, 3)
    result = ib.cluster_histogram(image, 3, split_regions=12, merge_regions=merge_regions, **GREEDY)
    bits = reference.mutual_information(classes, regions)
    assert reference.mutual_information(result.labels, regions) == same_bits(bits)
    assert result.mir == same_bits(bits / reference.mutual_information(image, regions))
    assert result.efficiency == same_bits(bits / reference.entropy(classes * 100 + regions))


@pytest.mark.parametrize("seed", SEEDS)
def test_greedy_one_sided_clustering(seed):
    image, control = random_pair(seed)
    for count in range(1, 7):
        bits = reference.mutual_information(reference.cluster(image, control, count), control)
        result = ib.cluster_one_sided(image, control, count, **GREEDY)
        assert reference.mutual_information(result.labels, control) == same_bits(bits)
        assert result.curve.bits[count - 1] == same_bits(bits)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimal_solver_equals_exhaustive_search(seed):
    image, control = random_pair(seed)
    for count in range(1, 7):
        result = ib.cluster_one_sided(image, control, count, **RAW)
        bits = reference.most_information(image, control, count)
        assert reference.mutual_information(result.labels, control) == same_bits(bits)


@pytest.mark.parametrize("seed", SEEDS)
def test_greedy_co_clustering(seed):
    image, other = random_pair(seed)
    for stop, expected in [
        ({"total_classes": 9}, reference.co_cluster(image, other, total=9)),
        ({"total_classes": 5}, reference.co_cluster(image, other, total=5)),
        ({"classes": (2, 5)}, reference.co_cluster(image, other, counts=(2, 5))),
        ({"classes": 3}, reference.co_cluster(image, other, counts=(3, 3))),
    ]:
        first, second = ib.co_cluster(image, other, **stop, **GREEDY)
        bits = reference.mutual_information(*expected)
        assert reference.mutual_information(first.labels, second.labels) == same_bits(bits)
        assert first.mir == second.mir == same_bits(bits / reference.mutual_information(image, other))


@pytest.mark.parametrize("seed", SEEDS)
def test_alternating_co_clustering_beats_greedy_and_leaves_neither_side_a_gain(seed):
    image, other = random_pair(seed)
    first, second = ib.co_cluster(image, other, 3, **RAW)
    bits = reference.mutual_information(first.labels, second.labels)
    assert bits == same_bits(reference.most_information(image, second.labels, 3))
    assert bits == same_bits(reference.most_information(other, first.labels, 3))
    greedy = ib.co_cluster(image, other, 3, **GREEDY)[0]
    assert first.mir >= greedy.mir - 1e-12
    assert np.all(first.curve.mir >= greedy.curve.mir - 1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_other_stops_for_classes(seed):
    image, control = random_pair(seed)
    steps = [reference.cluster(image, control, count) for count in range(1, len(np.unique(image)) + 1)]
    bits = [reference.mutual_information(classes, control) for classes in steps]
    errors = [reference.bayes_error(classes, control) for classes in steps]

    def count(**stop):
        return ib.cluster_one_sided(image, control, **stop, **GREEDY).count

    assert count(mir=0.7) == 1 + next(k for k, each in enumerate(bits) if each >= 0.7 * bits[-1])
    assert count(max_loss=0.1) == 2 + max(np.flatnonzero(np.diff(bits) > 0.1))
    assert count(max_error=errors[3]) == 1 + next(k for k, each in enumerate(errors) if each <= errors[3])


def smooth_image(shape):
    z, y, x = np.indices(shape)
    noise = np.random.default_rng(0).normal(0, 2, shape)
    return np.round(8 * np.sin(x / 5 + z / 7) + 8 * np.cos(y / 4) + noise).astype(int)


def test_large_boxes_are_cut_like_small_ones(monkeypatch):
    image = smooth_image((12, 20, 25))
    gathered = ib.split(image, 200)
    monkeypatch.setattr(boxes, "_LARGE", 1)
    assert np.array_equal(ib.split(image, 200).labels, gathered.labels)


def test_batched_merging_keeps_nearly_what_strict_order_keeps():
    image = smooth_image((24, 30, 36))
    settings = {"split_regions": 8 * merging._STRICT_FROM, "bins": 64}
    batched, strict = (ib.split_and_merge(image, 100, **settings, **each) for each in (RAW, GREEDY))
    assert batched.mir == pytest.approx(strict.mir, rel=0.02)
    for count in (3000, 100):
        result = batched.recut(count)
        assert result.mir == same_bits(reference.mutual_information(result.labels, image) / reference.entropy(image))


@pytest.mark.parametrize("method", [ib.split_and_merge, ib.cluster_histogram])
def test_sparse_tables_give_what_dense_ones_give(method, monkeypatch):
    image = smooth_image((16, 20, 25))
    settings = {"split_regions": 2500, **RAW} | ({"merge_regions": None} if method is ib.cluster_histogram else {})
    expected = method(image, 5, **settings)
    monkeypatch.setattr(tables, "DENSE_CELLS", 0)
    assert np.array_equal(method(image, 5, **settings).labels, expected.labels)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("bins", [None, 20])
def test_the_short_cuts_for_large_images_of_bytes_change_nothing(refine, bins):
    image = (smooth_image((80, 84, 90)) + 100).astype(np.uint8)
    control = np.abs(image.astype(int) - 95).astype(np.uint8)
    quick, plain = (
        ib.cluster_one_sided(image.astype(dtype), control.astype(dtype), 4, refine=refine, bins=bins)
        for dtype in (np.uint8, np.int32)
    )
    assert np.array_equal(quick.labels, plain.labels)
    assert np.array_equal(quick.joint_histogram.counts, plain.joint_histogram.counts)
    assert np.array_equal(quick.histogram, np.histogram(image, quick.bin_edges)[0])
