from itertools import combinations

import numpy as np
import pytest

import IBSegmentationLib as ib

from . import reference

FIRST, SECOND = np.random.default_rng(0).integers(-1, 3, (2, 6, 7))


def test_dice():
    assert ib.metrics.dice([1, 1, 1, 0], [0, 1, 1, 1]) == pytest.approx(2 / 3)
    assert ib.metrics.dice([0, 0], [0, 0]) == 1


def test_consistency_errors_follow_the_papers_formulas():
    def errors(one, other):
        return [np.mean(other[one == one[at]] != other[at]) for at in np.ndindex(one.shape)]

    there, back = errors(FIRST, SECOND), errors(SECOND, FIRST)
    assert ib.metrics.lce(FIRST, SECOND) == pytest.approx(np.minimum(there, back).mean())
    assert ib.metrics.gce(FIRST, SECOND) == pytest.approx(min(np.mean(there), np.mean(back)))
    assert ib.metrics.gce(FIRST, FIRST * 10 + SECOND) == 0


def test_rand_index_counts_pairs():
    pairs = combinations(zip(FIRST.flat, SECOND.flat, strict=True), 2)
    assert ib.metrics.rand_index(FIRST, SECOND) == pytest.approx(
        np.mean([(a == c) == (b == d) for (a, b), (c, d) in pairs])
    )


def test_variation_of_information():
    expected = reference.entropy(FIRST) + reference.entropy(SECOND) - 2 * reference.mutual_information(FIRST, SECOND)
    assert ib.metrics.variation_of_information(FIRST, SECOND) == pytest.approx(expected)


def test_covering_is_of_the_reference():
    assert ib.metrics.covering([1, 1, 1, 1], [1, 1, 1, 2]) == pytest.approx((3 * 3 / 4 + 1 / 4) / 4)
    assert ib.metrics.covering([1, 1, 1, 2], [1, 1, 1, 1]) == pytest.approx(3 / 4)


def test_shapes_must_agree():
    with pytest.raises(ib.InputError, match=r"\(6, 7\) and \(7, 6\)"):
        ib.metrics.lce(FIRST, SECOND.T)
