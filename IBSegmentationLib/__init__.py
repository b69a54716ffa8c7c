"""Unsupervised segmentation of 2-D and 3-D images by the information bottleneck.

>>> import IBSegmentationLib as ib
>>> result = ib.cluster_one_sided(t2, t1, classes=3, mask=brain)  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from . import metrics
    from .jobs.outlining import Outliner
    from .jobs.tissues import find_mask, find_tissues
    from .jobs.updating import update_plan
    from .methods import cluster_histogram, cluster_one_sided, co_cluster, split, split_and_merge
    from .registration import register
    from .result import Result

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Outliner",
    "Result",
    "cluster_histogram",
    "cluster_one_sided",
    "co_cluster",
    "find_mask",
    "find_tissues",
    "metrics",
    "register",
    "split",
    "split_and_merge",
    "update_plan",
]

_HOMES = {
    "Outliner": ".jobs.outlining",
    "Result": ".result",
    "find_mask": ".jobs.tissues",
    "find_tissues": ".jobs.tissues",
    "register": ".registration",
    "update_plan": ".jobs.updating",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that Slicer's start-up and `ibseg --help` do not wait for numpy and scipy.
    if name == "metrics":
        return import_module(".metrics", __name__)
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, ".methods"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
