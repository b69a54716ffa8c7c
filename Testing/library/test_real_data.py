"""Accuracy on BrainWeb, which only the full-size scans can show."""

import pytest

from Testing.benchmarks.accuracy import dice, tissues
from Testing.benchmarks.cases import brainweb

pytestmark = pytest.mark.usefixtures("data")


def test_intervals_alone():
    assert dice(tissues(brainweb("t2"), brainweb("t1"), False, refine=False).labels) >= 0.88


@pytest.mark.parametrize(
    ("scan", "noise", "control", "correct_bias", "at_least"),
    [
        ("t1", 0, "t2", True, 0.965),
        ("t1", 12, "t2", True, 0.95),
        ("t2", 16, "t1", False, 0.955),
        ("t1", 12, None, False, 0.92),
    ],
)
def test_refined_tissues(scan, noise, control, correct_bias, at_least):
    assert dice(tissues(brainweb(scan, noise), control and brainweb(control), correct_bias).labels) >= at_least
