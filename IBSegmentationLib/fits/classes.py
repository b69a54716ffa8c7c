"""Fits whose segments are intervals of intensity."""

import numpy as np

from ..binning import Bins, Distribution, encode
from ..blocks import index_type, look_up
from ..curve import TOLERANCE, Curve, count_within_error, ratio
from ..errors import InputError
from ..information import Table, is_chance, joint_counts
from ..intervals.one_sided import RowClustering
from ..intervals.solvers import interval_of_row
from ..intervals.two_sided import CoClustering, Partition
from ..progress import Progress
from ..scan import Scan
from .base import Cut, Fit, Settings, binned
from .regions import REGION_BINS, Boxes

CLASS_BINS = 256
DEFAULT_CLASSES = 4
# With fewer voxels than this, a real relation between two images can look like chance.
_ENOUGH_TO_JUDGE = 5000


class RowFit(Fit):
    """Clusters the image's bins against something else, which stays as it is."""

    def __init__(
        self, method: str, scan: Scan, bins: Bins, table: Table, notes: tuple[str, ...], solver: str, progress: Progress
    ) -> None:
        self.method, self.scan, self.bins, self.notes = method, scan, bins, notes
        self._clustering = RowClustering(table, solver, progress)

    @property
    def curve(self) -> Curve:
        return self._clustering.curve

    def cut(self, settings: Settings) -> Cut:
        curve = self.curve
        if settings["mir"] is not None:
            count = curve.count_keeping(settings["mir"], "Raise bins.")
        elif settings["max_loss"] is not None:
            count = curve.count_before_losing(settings["max_loss"])
        elif settings["max_error"] is not None:
            count = count_within_error(self._clustering.errors(), settings["max_error"], "Raise max_error.")
        else:
            count = settings["classes"] or min(DEFAULT_CLASSES, self.bins.count)
        _check_count(count, self.bins.count, "the image")
        starts = self._clustering.partitions[count - 1]
        return _intervals(self.bins, starts, float(curve.mir[count - 1]), float(curve.efficiency[count - 1]))


def fit_histogram(scan: Scan, settings: Settings, progress: Progress) -> RowFit:
    distribution = Distribution(scan)
    bins = binned(distribution, settings, CLASS_BINS)
    coarse = bins if settings["bins"] else binned(distribution, settings, REGION_BINS)
    del distribution
    boxes = Boxes(scan, coarse, settings, 1, progress.part(0, 0.55, "Splitting"))
    regions, count = boxes.volume, boxes.count
    if settings["merge_regions"] is not None:
        hierarchy = boxes.merged(settings["solver"], progress.part(0.55, 0.85, "Merging"))
        count = min(settings["merge_regions"], len(hierarchy.curve.counts))
        regions = look_up(np.append(hierarchy.regions(count), count).astype(index_type(count)), regions)
    if count == 1:
        raise InputError("The image was split into one box only, which says nothing of its bins. Split it further.")
    table = joint_counts(bins.codes, regions, (bins.count, count), progress.part(0.85, 0.9, "Clustering"))
    return RowFit("histogram", scan, bins, table, scan.notes, settings["solver"], progress.part(0.9, 1, "Clustering"))


def fit_one_sided(scan: Scan, control: Scan, settings: Settings, progress: Progress) -> RowFit:
    progress = progress.part(0, 1, "Clustering")
    bins = binned(Distribution(scan), settings, CLASS_BINS)
    progress(0.25)
    control_bins = binned(Distribution(control), settings, CLASS_BINS, "The control")
    table = joint_counts(bins.codes, control_bins.codes, (bins.count, control_bins.count), progress.part(0.5, 0.75))
    notes = scan.notes + control.notes + _notes_on_pair(table, scan)
    return RowFit("one-sided", scan, bins, table, notes, settings["solver"], progress.part(0.75, 1))


class CoFit(Fit):
    """One image's side of a co-clustering."""

    method = "co-cluster"

    def __init__(self, clustering: CoClustering, side: int, scan: Scan, bins: Bins, notes: tuple[str, ...]) -> None:
        self.scan, self.bins, self.notes = scan, bins, notes
        self._clustering, self._side = clustering, side

    @property
    def curve(self) -> Curve:
        return self._clustering.curve

    def cut(self, settings: Settings) -> Cut:
        partition = self._partition(settings)
        bits, efficiency = self._clustering.measure(partition)
        return _intervals(self.bins, partition[self._side], float(ratio(bits, self._clustering.bits)), efficiency)

    def _partition(self, settings: Settings) -> Partition:
        clustering, total = self._clustering, settings["total_classes"]
        shape = clustering.table.shape
        if settings["mir"] is not None:
            needed = (settings["mir"] - TOLERANCE) * clustering.bits
            totals = range(2, sum(shape))
            total = next((n for n in totals if clustering.measure(clustering.with_total(n))[0] >= needed), sum(shape))
        elif settings["max_loss"] is not None:
            total = self.curve.count_before_losing(settings["max_loss"])
        if total is not None:
            if total > sum(shape):
                raise InputError(f"{total} classes in total were asked for, but at most {sum(shape)} are possible.")
            return clustering.with_total(total)
        counts = settings["classes"] or (min(DEFAULT_CLASSES, shape[0]), min(DEFAULT_CLASSES, shape[1]))
        counts = counts if isinstance(counts, tuple) else (counts, counts)
        for count, most, name in zip(counts, shape, ("the image", "the second image"), strict=True):
            _check_count(count, most, name)
        return clustering.with_counts(counts)


def fit_co_clusters(
    first: Scan, second: Scan, second_on_first: Scan, settings: Settings, progress: Progress
) -> tuple[CoFit, CoFit]:
    """The table is counted on the first image's grid, and the second image is binned on its own."""
    progress = progress.part(0, 1, "Clustering")
    bins = binned(Distribution(first), settings, CLASS_BINS)
    progress(0.15)
    other = binned(Distribution(second), settings, CLASS_BINS, "The second image")
    codes = encode(second_on_first, other.edges[1:-1])
    table = joint_counts(bins.codes, codes, (bins.count, other.count), progress.part(0.3, 0.45))
    pair_notes = _notes_on_pair(table, first)
    clustering = CoClustering(table, settings["solver"], progress.part(0.45, 1))
    return (
        CoFit(clustering, 0, first, bins, first.notes + second_on_first.notes + pair_notes),
        CoFit(clustering, 1, second, other, second.notes + pair_notes),
    )


def _intervals(bins: Bins, starts: np.ndarray, mir: float, efficiency: float) -> Cut:
    labels = np.append(interval_of_row(starts, bins.count) + 1, 0).astype(index_type(len(starts)))
    return Cut(bins.codes, labels, len(starts), mir, efficiency, starts)


def _check_count(count: int, most: int, name: str) -> None:
    if count > most:
        raise InputError(
            f"{count} classes were asked for, but at most {most} are possible: {name} fills {most} bins. "
            "Ask for fewer or, if it has more distinct values than that, raise bins."
        )


def _notes_on_pair(table: np.ndarray, scan: Scan) -> tuple[str, ...]:
    notes = []
    counted = int(table.sum())
    if counted < scan.voxels:
        notes.append(
            f"The control has data for {np.floor(1000 * counted / scan.voxels) / 10:g} % of the image's voxels. "
            "Only that overlap was counted; the rest is labelled from the image alone."
        )
    if is_chance(table):
        finding = "The control shares no information with the image beyond chance"
        if counted >= _ENOUGH_TO_JUDGE:
            raise InputError(
                f"{finding}, so it cannot guide the classes. Check that both show the same anatomy and are "
                "registered, or use histogram clustering on the image alone."
            )
        notes.append(f"{finding}, as far as {counted:,} voxels can tell. The classes may be meaningless.")
    return tuple(notes)
