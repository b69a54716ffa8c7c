"""What the plots and the table show, as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from IBSegmentationLib.information.curve import Curve
from IBSegmentationLib.jobs.segmenting import Outcome
from IBSegmentationLib.result import Result
from IBSegmentationLib.volumes.segments import Segment

from .exploration import Candidate, Exploration

_BLUE, _ORANGE, _GREEN, _GREY = (0.12, 0.44, 0.75), (0.9, 0.45, 0.05), (0.1, 0.6, 0.3), (0.35, 0.35, 0.35)
# The share of the voxels at each end that an axis leaves out, so that one outlier does not flatten the rest.
_TAIL = 0.0005
_SHADES = 5


@dataclass(frozen=True)
class Series:
    """`style` is "line", "dashes" or "squares". A NaN breaks a line."""

    name: str
    x: Any
    y: Any
    colour: tuple[float, float, float]
    style: str = "line"


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    y_title: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    series: list[Series]
    legend: bool = True


def chart_of(name: str, fit: Exploration, cut: Candidate) -> Chart | None:
    """None for a chart that this result does not have. Several channels have no intensity axis."""
    edges, joint = cut.result.bin_edges, cut.result.joint_histogram
    if name == "curve":
        return _curve(fit, fit.curve, cut) if fit.curve else None
    if name == "histogram" and edges is not None:
        return _histogram(cut.result, edges)
    return _joint_histogram(cut, edges, joint) if name == "joint" and edges is not None and joint is not None else None


def table_of(outcome: Outcome, segments: list[Segment]) -> dict[str, list[Any]]:
    """Each column by its title, with a row for each segment."""
    statistics = outcome.result.statistics

    def rounded(values: np.ndarray, digits: int) -> list[float]:
        return [float(f"{value:.{digits}g}") for value in values]

    return {
        _("Segment"): [segment.name for segment in segments],
        _("Volume (mL)"): rounded(statistics.voxels * outcome.volume.voxel_millilitres, 4),
        _("Lowest"): rounded(statistics.minimum, 6),
        _("Highest"): rounded(statistics.maximum, 6),
        _("Mean"): rounded(statistics.mean, 4),
    }


def _curve(fit: Exploration, curve: Curve, cut: Candidate) -> Chart:
    shown = curve.counts <= fit.slider_end(cut.count, curve)
    counts, mir, efficiency = curve.counts[shown], 100 * curve.mir[shown], 100 * curve.efficiency[shown]
    # Slicer's legend is opaque and always at the top right, where the curve would run.
    y_range = (0.0, 1.35 * max(mir.max(), efficiency.max(), 1))
    series = [
        Series(_("MIR"), counts, mir, _BLUE),
        Series(_("Efficiency"), counts, efficiency, _GREY),
        Series(_("Chosen"), *_lines([cut.count], y_range), _ORANGE),
        Series(_("Suggested"), *_lines([fit.suggested], y_range), _GREEN, "dashes"),
    ]
    return Chart(_("MIR for each count"), _("Segments"), _("Per cent"), (0, counts[-1] + 1), y_range, series)


def _histogram(result: Result, edges: np.ndarray) -> Chart:
    voxels = result.histogram
    density = voxels / np.diff(edges)
    # A background can outnumber every tissue many times over.
    y_range = (0.0, 1.1 * min(density.max(), 3 * np.percentile(density, 90)))
    series = [Series(_("Voxels"), _centres(edges), density, _BLUE)]
    if result.thresholds is not None:
        series.append(Series(_("Thresholds"), *_lines(result.thresholds, y_range), _ORANGE))
    x_range = _bulk(edges, voxels, result.thresholds)
    return Chart(_("Histogram"), _("Intensity"), _("Voxels per unit of intensity"), x_range, y_range, series)


def _joint_histogram(cut: Candidate, x_edges: np.ndarray, joint: Any) -> Chart:
    """Slicer's plots have no heat map, so the cells are squares in a few shades."""
    result, counts, y_edges = cut.result, joint.counts, joint.control_edges
    y_title = _("Intensity of the second volume")
    if y_edges is None:
        y_edges, y_title = np.arange(counts.shape[1] + 1) - 0.5, _("Category of the second volume")
    y_thresholds = cut.outcomes[1].result.thresholds if len(cut.outcomes) > 1 else None
    x_range = _bulk(x_edges, counts.sum(axis=1), result.thresholds)
    y_range = _bulk(y_edges, counts.sum(axis=0), y_thresholds)

    rows, columns = np.nonzero(counts)
    density = counts[rows, columns] / (np.diff(x_edges)[rows] * np.diff(y_edges)[columns])
    # Each shade holds half as many cells as the paler one before it.
    shades = np.searchsorted(np.quantile(density, 1 - 0.5 ** np.arange(1, _SHADES)), density)
    series = []
    for shade in np.unique(shades):
        cells, paleness = shades == shade, 0.88 * (1 - shade / (_SHADES - 1))
        x, y = _centres(x_edges)[rows[cells]], _centres(y_edges)[columns[cells]]
        series.append(Series(_("Voxels"), x, y, (paleness, paleness, 0.4 + 0.6 * paleness), "squares"))
    series.append(Series(_("Thresholds"), *_lines(result.thresholds, y_range), _ORANGE))
    if y_thresholds is not None:
        series.append(Series(_("Second thresholds"), *_lines(y_thresholds, x_range)[::-1], _GREEN))
    return Chart(_("Joint histogram and classes"), _("Intensity"), y_title, x_range, y_range, series, legend=False)


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2


def _bulk(edges: np.ndarray, voxels: np.ndarray, thresholds: np.ndarray | None) -> tuple[float, float]:
    """The range that holds nearly all of the voxels, and every threshold."""
    first, last = np.searchsorted(np.cumsum(voxels), np.array([_TAIL, 1 - _TAIL]) * voxels.sum())
    ends = [edges[first], edges[last + 1], *([] if thresholds is None else thresholds)]
    return float(min(ends)), float(max(ends))


def _lines(positions: Any, span: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of an upright line at each position."""
    return np.repeat(positions, 3), np.tile([*span, np.nan], len(positions))
