"""From checked scans to results: the path that arrays, files and nodes share."""

from collections.abc import Callable, Sequence

from .fits.base import Fit
from .fits.classes import fit_co_clusters, fit_histogram, fit_one_sided
from .fits.regions import RegionFit, SplitFit
from .progress import Progress
from .result import Result, cut
from .scan import Scan
from .settings import Settings
from .subject import Subject

_FITS: dict[str, Callable[[Subject, Settings, Progress], Fit]] = {
    "split": SplitFit,
    "split-merge": RegionFit,
    "histogram": fit_histogram,
    "one-sided": fit_one_sided,
}


def segment_scans(
    method: str, pairs: Sequence[tuple[Scan, Scan | None]], settings: Settings, progress: Progress
) -> tuple[Result, ...]:
    """Each pair is a scan to label and its control. Co-clustering has two."""
    subjects = [Subject(scan, control, settings) for scan, control in pairs]
    share = 0.55 if settings.get("refine") else 0.95
    fitting, labelling = progress.part(0, share), progress.part(share, 1)
    fits: tuple[Fit, ...]
    if method == "co-cluster":
        fits = fit_co_clusters(subjects[0], subjects[1], settings, fitting)
    else:
        fits = (_FITS[method](subjects[0], settings, fitting),)
    return tuple(
        cut(fit, settings, labelling.part(index / len(fits), (index + 1) / len(fits)), fit.subject)
        for index, fit in enumerate(fits)
    )
