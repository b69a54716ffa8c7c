"""Every method behind one signature: image, control and count in, the image's result out."""

import IBSegmentationLib as ib

CALLS = {
    "split-merge": lambda image, control, count=None, **kw: ib.split_and_merge(image, count, **kw),
    "histogram": lambda image, control, count=None, **kw: ib.cluster_histogram(image, count, **kw),
    "one-sided": ib.cluster_one_sided,
    "co-cluster": lambda image, control, count=None, **kw: ib.co_cluster(image, control, count, **kw)[0],
}
