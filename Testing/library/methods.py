"""Marks for tests that hold for several methods."""

import pytest

from Testing.calls import CALLS

every_method = pytest.mark.parametrize("segment", CALLS.values(), ids=CALLS)
class_methods = pytest.mark.parametrize("segment", list(CALLS.values())[1:], ids=list(CALLS)[1:])
raw_and_refined = pytest.mark.parametrize("refine", [False, True], ids=["raw", "refined"])
