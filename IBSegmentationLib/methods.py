"""The methods, on 2-D or 3-D arrays of any real type.

All of them take these keywords, and the settings that `settings.SETTINGS` declares for them:

mask
    The voxels to segment. The others count for nothing, and are labelled 0.
spacing
    The voxel size, in the array's axis order.
channel_axis
    The axis that holds several channels: of the image when making regions, of the control in one-sided clustering.
progress
    Called with the fraction done and the name of the stage. Raising from it cancels.
"""

from typing import Any

import numpy as np

from .errors import InputError
from .progress import Callback, Progress
from .result import Result
from .scan import check_same_shape, read_control, read_image, split_channels
from .segmenting import segment_scans
from .settings import paddings, resolve


def split(image: Any, regions: int | None = None, **keywords: Any) -> Result:
    """Cut the image into boxes, each time where that gains most information on its intensities.

    Bardera et al. 2009, III-A. Stops at `regions`, `mir` or `max_error`. `partition` is "bsp" or "quadtree".
    """
    return _segment("split", image, None, regions=regions, **keywords)[0]


def split_and_merge(image: Any, regions: int | None = None, **keywords: Any) -> Result:
    """Cut the image into boxes, then merge the neighbours whose histograms are most alike.

    Bardera et al. 2009, III. Merging stops at `regions`, `mir` or `max_loss`; splitting at `split_regions`,
    `split_mir` or `max_error`.
    """
    return _segment("split-merge", image, None, regions=regions, **keywords)[0]


def cluster_histogram(image: Any, classes: int | None = None, **keywords: Any) -> Result:
    """Find the intensity classes that say most about where in the image a voxel lies.

    Bardera et al. 2009, IV, against `merge_regions` regions; with `merge_regions=None`, Rigau et al. 2004, against
    the boxes. Stops at `classes`, `mir`, `max_loss` or `max_error`; splitting at `split_regions` or `split_mir`.
    """
    return _segment("histogram", image, None, classes=classes, **keywords)[0]


def cluster_one_sided(image: Any, control: Any, classes: int | None = None, **keywords: Any) -> Result:
    """Find the intensity classes of `image` that say most about `control`, an aligned array of the same shape.

    Bardera et al. 2009, V-A. Stops at `classes`, `mir`, `max_loss` or `max_error`.
    """
    return _segment("one-sided", image, control, classes=classes, **keywords)[0]


def co_cluster(
    image: Any, other: Any, classes: int | tuple[int, int] | None = None, **keywords: Any
) -> tuple[Result, Result]:
    """Find classes in both of two aligned arrays that say most about each other. Returns a result for each.

    Bardera et al. 2009, V-B. Stops at `classes` (for each image), `total_classes`, `mir` or `max_loss`.
    """
    first, second = _segment("co-cluster", image, other, classes=classes, **keywords)
    return first, second


def _segment(
    method: str,
    image: Any,
    control: Any,
    /,
    *,
    mask: Any = None,
    spacing: Any = None,
    channel_axis: int | None = None,
    progress: Callback | None = None,
    **given: Any,
) -> tuple[Result, ...]:
    settings = resolve(method, given)
    if channel_axis is not None and method in ("histogram", "co-cluster"):
        raise InputError(
            f"The {method} method cuts one intensity scale into intervals, so it takes one channel. "
            "Several can be segmented by split-and-merge, or be the control of one-sided clustering."
        )
    report = Progress(progress)
    report(0, "Reading")
    padding, control_padding = paddings(settings)
    if method == "one-sided":
        scan = read_image([image], mask, spacing, padding)
        pairs = [(scan, read_control(split_channels(control, channel_axis, "the control"), scan, control_padding))]
    elif method == "co-cluster":
        scan = read_image([image], mask, spacing, padding)
        check_same_shape(np.shape(control), scan.shape, "the second image")
        second = read_image([control], mask, spacing, control_padding, "the second image")
        pairs = [
            (scan, read_control([control], scan, control_padding, "the second image", twin=second)),
            (second, read_control([image], second, padding, twin=scan)),
        ]
    else:
        scan = read_image(split_channels(image, channel_axis, "the image"), mask, spacing, padding)
        return segment_scans(method, [(scan, None)], settings, report)
    return segment_scans(method, pairs, settings, report)
