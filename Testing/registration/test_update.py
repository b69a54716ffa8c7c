"""Updating a plan on the generated operation."""

from functools import cache

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.phantom import head_operation

from .scenes import itk


@cache
def operation():
    return head_operation()


@cache
def update():
    return ib.update_plan(itk(operation().new), itk(operation().preoperative), itk(operation().plan), 1)


def test_it_finds_the_cavity_and_what_is_left():
    truth, found = operation(), update()
    assert found.confident
    assert ib.metrics.dice(found.cavity, truth.cavity) > 0.9
    assert ib.metrics.dice(found.residual, truth.labels == 1) > 0.8
    assert ib.metrics.dice(found.labels == 2, truth.labels == 2) > 0.9
    assert found.extent_of_resection == pytest.approx(truth.extent_of_resection, abs=0.04)
    assert found.largest_shift == pytest.approx(np.linalg.norm(truth.shift, axis=-1).max(), abs=1.5)
