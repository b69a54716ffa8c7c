"""Every method behind one signature, for tests that hold for all of them."""

import pytest

import IBSegmentationLib as ib

CALLS = {
    "split-merge": lambda image, control, count=None, **kw: ib.split_and_merge(image, count, **kw),
    "histogram": lambda image, control, count=None, **kw: ib.cluster_histogram(image, count, **kw),
    "one-sided": ib.cluster_one_sided,
    "co-cluster": lambda image, control, count=None, **kw: ib.co_cluster(image, control, count, **kw)[0],
}
every_method = pytest.mark.parametrize("segment", CALLS.values(), ids=CALLS)
class_methods = pytest.mark.parametrize("segment", list(CALLS.values())[1:], ids=list(CALLS)[1:])
raw_and_refined = pytest.mark.parametrize("refine", [False, True], ids=["raw", "refined"])
