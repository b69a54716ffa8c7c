"""Accuracy that only full-size scans can show."""

import numpy as np
import pytest

import IBSegmentationLib as ib
from Testing.benchmarks.accuracy import dice, tissues
from Testing.benchmarks.cases import brainweb, load

pytestmark = pytest.mark.usefixtures("data")


def test_intervals_alone():
    assert dice(tissues(brainweb("t2"), brainweb("t1"), False, refine=False).labels) >= 0.85


# The best that ANTs Atropos reaches, with or without N4 and the control: `python -m Testing.benchmarks.accuracy`.
@pytest.mark.parametrize(
    ("scan", "noise", "control", "correct_bias", "atropos"),
    [
        ("t1", 0, "t2", True, 0.959),
        ("t1", 12, "t2", True, 0.928),
        ("t2", 16, "t1", False, 0.948),
        ("t1", 12, None, False, 0.909),
    ],
)
def test_refined_tissues_beat_atropos(scan, noise, control, correct_bias, atropos):
    assert dice(tissues(brainweb(scan, noise), control and brainweb(control), correct_bias).labels) > atropos


def test_refining_keeps_the_ventricles_of_a_ct():
    image = load("cmtk_pairs/ct_mr/ct")
    result = ib.cluster_histogram(image, spacing=(5, 1.4, 1.4), mask=(image > -10) & (image < 70))
    middle = np.s_[14:18, 35:115, 35:90]
    fluid = (image[middle] > 0) & (image[middle] < 14)
    brain = (image[middle] > 25) & (image[middle] < 45)
    label = np.bincount(result.labels[middle][fluid]).argmax()
    assert np.mean(result.labels[middle][fluid] == label) > 0.9
    assert np.mean(result.labels[middle][brain] == label) < 0.02
