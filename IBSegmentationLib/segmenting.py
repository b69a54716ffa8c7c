"""From checked scans to results: the path that arrays, files and nodes share."""

from collections.abc import Sequence

from .fits.base import Fit, Settings
from .fits.classes import fit_co_clusters, fit_histogram, fit_one_sided
from .fits.regions import RegionFit, SplitFit
from .progress import Progress
from .result import Result, cut
from .scan import Scan


def segment_scans(method: str, scans: Sequence[Scan], settings: Settings, progress: Progress) -> tuple[Result, ...]:
    """`scans` holds the image, then the control on its grid, then for co-clustering the control on its own grid."""
    fitting = progress.part(0, 0.9)
    fits: tuple[Fit, ...]
    if method == "co-cluster":
        fits = fit_co_clusters(scans[0], scans[2], scans[1], settings, fitting)
    elif method == "one-sided":
        fits = (fit_one_sided(scans[0], scans[1], settings, fitting),)
    else:
        fit = {"split": SplitFit, "split-merge": RegionFit, "histogram": fit_histogram}[method]
        fits = (fit(scans[0], settings, fitting),)
    labelling = progress.part(0.9, 1)
    return tuple(
        cut(fit, settings, labelling.part(index / len(fits), (index + 1) / len(fits))) for index, fit in enumerate(fits)
    )
