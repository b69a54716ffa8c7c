"""Outlining one structure by clicks."""

import numpy as np

import IBSegmentationLib as ib


def blobs(shape=(40, 48, 56), noise=5):
    z, y, x = np.indices(shape)
    first = ((z - 18) / 8) ** 2 + ((y - 20) / 10) ** 2 + ((x - 16) / 9) ** 2 <= 1
    second = (z - 22) ** 2 + (y - 30) ** 2 + (x - 42) ** 2 <= 36
    return 100 + 60 * (first | second) + np.random.default_rng(0).normal(0, noise, shape), first, second


def test_each_click_takes_its_structure_and_undo_takes_it_back():
    image, first, second = blobs()
    outliner = ib.Outliner(image)
    one = outliner.add((18, 20, 16))
    two = outliner.add((22, 30, 42))
    assert ib.metrics.dice(one, first) > 0.85 and ib.metrics.dice(two, first | second) > 0.85
    assert np.count_nonzero((one != two)[outliner.changed]) == np.count_nonzero(one != two)
    assert np.array_equal(outliner.undo(), one)
    assert not outliner.undo().any()


def test_it_goes_on_from_a_box_of_another_segmentation():
    image, first, second = blobs()
    outliner = ib.Outliner(image)
    outliner.set_outline((first | second)[5:, 6:, 2:], corner=(5, 6, 2))
    assert ib.metrics.dice(outliner.remove((22, 30, 42)), first) > 0.95
