"""The methods, on arrays. Their keywords are those that `settings.SETTINGS` declares, and a test holds them to it."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .classes.clustering import fit_co_clusters, fit_histogram, fit_one_sided
from .fit import Fit
from .image.pairing import ScanPair, pair_arrays
from .image.scan import Padding
from .progress import Callback, Progress
from .regions.region_fits import RegionFit, SplitFit
from .result import Result
from .settings import METHODS, SPLIT, Method, Settings, resolve


def split(
    image: ArrayLike,
    regions: int | None = None,
    *,
    mir: float | None = None,
    max_error: float | None = None,
    partition: str = "bsp",
    bins: int | None = None,
    binning: str = "auto",
    padding: Padding = "auto",
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    progress: Callback | None = None,
) -> Result:
    """Cut the image into boxes, each time where that gains most information on its intensities.

    Parameters
    ----------
    image : array_like
        2-D or 3-D, of any real type.
    regions : int, optional
        How many to make. With no stop at all, the suggested number.
    mir : float, optional
        Instead, the fewest segments that keep this share of the information.
    max_error : float, optional
        Instead, the fewest segments whose probability of error is at most this.
    partition : {"bsp", "quadtree"}
        Cut each box once at the best place, or in the middle of every axis.
    bins : int, optional
        The most intensity bins; 32, or 64 with channels, by default.
    binning : {"auto", "uniform"}
        Bins that follow the histogram and ignore outliers, or of equal width.
    padding : float, "auto" or None
        A value that means no data. With "auto" it is found, and air and table are left out too.
    mask : array_like, "brain" or "body", optional
        Its non-zero voxels are segmented. The others count for nothing, and are labelled 0.
    spacing : sequence of float, optional
        The voxel size, in the array's axis order.
    channel_axis : int, optional
        The axis that holds the image's channels, if it has several.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    Result
        Its `labels` have the image's shape, and run from 1 by rising mean intensity.

    Notes
    -----
    Bardera et al. 2009, III-A. Cutting a box that holds the share p of the voxels gains ``p * JS(w1, w2; h1, h2)``
    bits: the Jensen-Shannon divergence of the histograms h of its parts, weighted by their sizes w.

    Examples
    --------
    >>> split([[1, 1, 1, 9], [1, 1, 1, 9]], 2).labels.tolist()
    [[1, 1, 1, 2], [1, 1, 1, 2]]
    """
    return _segment(SPLIT, **locals())[0]


def split_and_merge(
    image: ArrayLike,
    regions: int | None = None,
    *,
    mir: float | None = None,
    refine: bool = True,
    max_loss: float | None = None,
    max_error: float | None = None,
    split_mir: float | None = None,
    split_regions: int | None = None,
    partition: str = "bsp",
    bins: int | None = None,
    binning: str = "auto",
    padding: Padding = "auto",
    solver: str = "auto",
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    progress: Callback | None = None,
) -> Result:
    """Cut the image into boxes, then merge the neighbours whose histograms are most alike.

    Parameters
    ----------
    image : array_like
        2-D or 3-D, of any real type.
    regions : int, optional
        How many to make. With no stop at all, the suggested number.
    mir : float, optional
        Instead, the fewest segments that keep this share of the information.
    refine : bool
        Decide each voxel from its neighbours too. False gives the papers' raw result.
    max_loss : float, optional
        Instead, stop merging before a step that loses more bits than this.
    max_error, split_mir, split_regions : optional
        One of them ends the splitting: at a probability of error, a share of the information or a number of boxes.
    partition : {"bsp", "quadtree"}
        Cut each box once at the best place, or in the middle of every axis.
    solver : {"auto", "greedy"}
        The best and quickest way, or the papers' exact order of merging.
    bins : int, optional
        The most intensity bins; 32, or 64 with channels, by default.
    binning : {"auto", "uniform"}
        Bins that follow the histogram and ignore outliers, or of equal width.
    padding : float, "auto" or None
        A value that means no data. With "auto" it is found, and air and table are left out too.
    mask : array_like, "brain" or "body", optional
        Its non-zero voxels are segmented. The others count for nothing, and are labelled 0.
    spacing : sequence of float, optional
        The voxel size, in the array's axis order.
    channel_axis : int, optional
        The axis that holds the image's channels, if it has several.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    Result
        Its `labels` have the image's shape, and run from 1 by rising mean intensity.

    Notes
    -----
    Bardera et al. 2009, III. Merging two regions with the shares p1 and p2 of the voxels and the histograms h1 and h2
    loses ``(p1 + p2) * JS(p1 / (p1 + p2), p2 / (p1 + p2); h1, h2)`` bits. The cheapest merge goes first.

    Examples
    --------
    >>> split_and_merge([[1, 1, 9], [1, 9, 9], [1, 1, 9]], 2, refine=False).labels.tolist()
    [[1, 1, 2], [1, 2, 2], [1, 1, 2]]
    """
    return _segment(METHODS["split-merge"], **locals())[0]


def cluster_histogram(
    image: ArrayLike,
    classes: int | None = None,
    *,
    mir: float | None = None,
    refine: bool = True,
    correct_bias: bool | str = "auto",
    max_loss: float | None = None,
    max_error: float | None = None,
    split_mir: float | None = None,
    split_regions: int | None = None,
    merge_regions: int | None = 100,
    partition: str = "bsp",
    bins: int | None = None,
    binning: str = "auto",
    padding: Padding = "auto",
    solver: str = "auto",
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    progress: Callback | None = None,
) -> Result:
    """Find the intensity classes that say most about where in the image a voxel lies.

    Parameters
    ----------
    image : array_like
        2-D or 3-D, of any real type.
    classes : int, optional
        How many to make. With no stop at all, the suggested number.
    mir : float, optional
        Instead, the fewest segments that keep this share of the information.
    refine : bool
        Decide each voxel from its neighbours too. False gives the papers' raw result.
    correct_bias : bool or "auto"
        Remove MR non-uniformity: as part of refining, if the scan shows it; or always and first; or never.
    max_loss : float, optional
        Instead, stop merging before a step that loses more bits than this.
    max_error : float, optional
        Instead, the fewest segments whose probability of error is at most this.
    split_mir, split_regions : optional
        One of them ends the splitting into boxes: at a share of the information, or at a number.
    merge_regions : int or None
        The boxes are merged into this many regions, which guide the classes. None uses the boxes themselves.
    partition : {"bsp", "quadtree"}
        Cut each box once at the best place, or in the middle of every axis.
    solver : {"auto", "greedy"}
        The best and quickest way, or the papers' exact order of merging.
    bins : int, optional
        The most intensity bins; 256 by default.
    binning : {"auto", "uniform"}
        Bins that follow the histogram and ignore outliers, or of equal width.
    padding : float, "auto" or None
        A value that means no data. With "auto" it is found, and air and table are left out too.
    mask : array_like, "brain" or "body", optional
        Its non-zero voxels are segmented. The others count for nothing, and are labelled 0.
    spacing : sequence of float, optional
        The voxel size, in the array's axis order.
    channel_axis : int, optional
        Must be None: intervals are cut from one intensity scale.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    Result
        Its `labels` have the image's shape, and run from 1 by rising mean intensity.

    Notes
    -----
    Bardera et al. 2009, IV; with ``merge_regions=None``, Rigau et al. 2004. The classes C are the intervals of the bins
    B that maximise ``I(C; R)``, R being the regions, and ``mir = I(C; R) / I(B; R)``.

    Examples
    --------
    >>> cluster_histogram([[1, 2, 8, 9], [2, 1, 9, 8]], 2, split_regions=2, refine=False).thresholds.tolist()
    [5.0]
    """
    return _segment(METHODS["histogram"], **locals())[0]


def cluster_one_sided(
    image: ArrayLike,
    control: ArrayLike,
    classes: int | None = None,
    *,
    mir: float | None = None,
    refine: bool = True,
    correct_bias: bool | str = "auto",
    control_is_labels: bool = False,
    max_loss: float | None = None,
    max_error: float | None = None,
    bins: int | None = None,
    binning: str = "auto",
    padding: Padding | tuple[Padding, Padding] = "auto",
    solver: str = "auto",
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    progress: Callback | None = None,
) -> Result:
    """Find the intensity classes of an image that say most about a second, aligned one.

    Parameters
    ----------
    image, control : array_like
        2-D or 3-D, of one shape and any real types.
    classes : int, optional
        How many to make. With no stop at all, the suggested number.
    mir : float, optional
        Instead, the fewest segments that keep this share of the information.
    refine : bool
        Decide each voxel from its neighbours too. False gives the papers' raw result.
    correct_bias : bool or "auto"
        Remove MR non-uniformity: as part of refining, if the scan shows it; or always and first; or never.
    control_is_labels : bool
        The control's values are categories, not intensities.
    max_loss : float, optional
        Instead, stop merging before a step that loses more bits than this.
    max_error : float, optional
        Instead, the fewest segments whose probability of error is at most this.
    solver : {"auto", "greedy"}
        The best and quickest way, or the papers' exact order of merging.
    bins : int, optional
        The most intensity bins; 256 by default.
    binning : {"auto", "uniform"}
        Bins that follow the histogram and ignore outliers, or of equal width.
    padding : float, "auto" or None
        A value that means no data, or one for each image. With "auto" it is found, and air and table are left out too.
    mask : array_like, "brain" or "body", optional
        Its non-zero voxels are segmented. The others count for nothing, and are labelled 0.
    spacing : sequence of float, optional
        The voxel size, in the array's axis order.
    channel_axis : int, optional
        The axis that holds the control's channels, if it has several.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    Result
        Its `labels` have the image's shape, and run from 1 by rising mean intensity.

    Notes
    -----
    Bardera et al. 2009, V-A. The classes C are the intervals of the image's bins X that maximise ``I(C; Y)``, Y being
    the control's bins, and ``mir = I(C; Y) / I(X; Y)``.

    Examples
    --------
    >>> cluster_one_sided([[1, 2, 3, 9]], [[7, 7, 0, 0]], 2, refine=False).labels.tolist()
    [[1, 1, 2, 2]]
    """
    return _segment(METHODS["one-sided"], **locals())[0]


def co_cluster(
    image: ArrayLike,
    other: ArrayLike,
    classes: int | tuple[int, int] | None = None,
    *,
    mir: float | None = None,
    refine: bool = True,
    correct_bias: bool | str = "auto",
    total_classes: int | None = None,
    max_loss: float | None = None,
    bins: int | None = None,
    binning: str = "auto",
    padding: Padding | tuple[Padding, Padding] = "auto",
    solver: str = "auto",
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    progress: Callback | None = None,
) -> tuple[Result, Result]:
    """Find classes in both of two aligned images that say most about each other.

    Parameters
    ----------
    image, other : array_like
        2-D or 3-D, of one shape and any real types.
    classes : int or pair of int, optional
        How many to make in each image. With no stop at all, the suggested numbers.
    total_classes : int, optional
        Instead, how many to make in both together; the method shares them out.
    mir : float, optional
        Instead, the fewest segments that keep this share of the information.
    refine : bool
        Decide each voxel from its neighbours too. False gives the papers' raw result.
    correct_bias : bool or "auto"
        Remove MR non-uniformity: as part of refining, if the scan shows it; or always and first; or never.
    max_loss : float, optional
        Instead, stop merging before a step that loses more bits than this.
    solver : {"auto", "greedy"}
        The best and quickest way, or the papers' exact order of merging.
    bins : int, optional
        The most intensity bins; 256 by default.
    binning : {"auto", "uniform"}
        Bins that follow the histogram and ignore outliers, or of equal width.
    padding : float, "auto" or None
        A value that means no data, or one for each image. With "auto" it is found, and air and table are left out too.
    mask : array_like, "brain" or "body", optional
        Its non-zero voxels are segmented. The others count for nothing, and are labelled 0.
    spacing : sequence of float, optional
        The voxel size, in the array's axis order.
    channel_axis : int, optional
        Must be None: each of the two images has one intensity scale.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    tuple of Result
        One for each image.

    Notes
    -----
    Bardera et al. 2009, V-B. The classes C and D are the intervals of the two images' bins X and Y that maximise
    ``I(C; D)``, and ``mir = I(C; D) / I(X; Y)``.

    Examples
    --------
    >>> first, second = co_cluster([[1, 2, 8, 9]], [[6, 6, 3, 3]], 2, refine=False)
    >>> first.labels.tolist(), second.labels.tolist()
    ([[1, 1, 2, 2]], [[2, 2, 1, 1]])
    """
    first, second = _segment(METHODS["co-cluster"], **locals())
    return first, second


def segment_pairs(method: Method, pairs: Sequence[ScanPair], settings: Settings, progress: Progress) -> list[Result]:
    """A result for each pair of scans: the path that arrays, files and nodes share."""
    share = 0.55 if settings.get("refine") else 0.95
    fitting, labelling = progress.part(0, share), progress.part(share, 1)
    scan, control = pairs[0]
    fits: Sequence[Fit]
    if method.labels_control:
        fits = fit_co_clusters(pairs, settings, fitting)
    elif control is not None:
        fits = [fit_one_sided(scan, control, settings, fitting)]
    else:
        alone: dict[str, Any] = {"split": SplitFit, "split-merge": RegionFit, "histogram": fit_histogram}
        fits = [alone[method.name](scan, settings, fitting)]
    return [
        Result.of(fit, settings, labelling.part(index / len(fits), (index + 1) / len(fits)))
        for index, fit in enumerate(fits)
    ]


def _segment(
    method: Method, /, image: Any, mask: Any, spacing: Any, channel_axis: Any, progress: Any, **given: Any
) -> list[Result]:
    control = given.pop("other" if method.labels_control else "control", None)
    method.check_control(control is not None)
    settings, steps = resolve(method.name, given), Progress(progress)
    pairs = pair_arrays(method, image, control, mask, spacing, channel_axis, settings, steps.part(0, 0.05))
    return segment_pairs(method, pairs, settings, steps.part(0.05, 1))
