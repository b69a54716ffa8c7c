"""Fits whose segments are intervals of intensity."""

import numpy as np

from ..binning import Bins, Distribution
from ..blocks import index_type, look_up
from ..curve import MOST_SUGGESTED, TOLERANCE, Curve, count_within_error, ratio, suggested_count
from ..errors import InputError
from ..information import Table, is_chance, joint_counts
from ..intervals.one_sided import RowClustering
from ..intervals.solvers import interval_of_row
from ..intervals.two_sided import CoClustering, Partition
from ..progress import Progress
from ..settings import Settings
from ..subject import CLASS_BINS, Subject, bins_of, varied
from .base import Cut, Fit, JointHistogram
from .regions import REGION_BINS, Boxes

# The suggested count is the last that adds this share to the information kept.
_WORTHWHILE = 0.08
# With fewer voxels than this, a real relation between two images can look like chance.
_ENOUGH_TO_JUDGE = 5000
# From this size on, a stretch of intensity that the control misses is a tissue and no accident.
_UNSEEN_SHARE, _UNSEEN_VOXELS = 0.02, 20


class RowFit(Fit):
    """Clusters the image's bins against something else, which stays as it is."""

    def __init__(
        self, method: str, subject: Subject, bins: Bins, table: Table, solver: str, progress: Progress
    ) -> None:
        self.method, self.subject, self.bins, self.notes = method, subject, bins, subject.notes
        self._clustering = RowClustering(table, solver, progress)

    @property
    def suggested(self) -> int:
        return suggested_count(self._clustering.curve_up_to(MOST_SUGGESTED + 2).bits, _WORTHWHILE)

    def curve(self, progress: Progress) -> Curve:
        return self._clustering.curve

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        if settings["mir"] is not None:
            count = self._clustering.curve.count_keeping(settings["mir"], "Raise bins.")
        elif settings["max_loss"] is not None:
            count = self._clustering.curve.count_before_losing(settings["max_loss"])
        elif settings["max_error"] is not None:
            count = count_within_error(self._clustering.errors(), settings["max_error"], "Raise max_error.")
        else:
            count = settings["classes"] or self.suggested
        _check_count(count, self.bins.count, "the image")
        curve = self._clustering.curve_up_to(count)
        return _intervals(
            self.bins, self._clustering.partitions(count)[-1], float(curve.mir[-1]), float(curve.efficiency[-1])
        )


def fit_histogram(subject: Subject, settings: Settings, progress: Progress) -> RowFit:
    scan = subject.scan
    distribution = Distribution(scan)
    bins = varied(distribution.bins(settings["bins"], CLASS_BINS, settings["binning"]))
    coarse = bins if settings["bins"] else distribution.bins(None, REGION_BINS, settings["binning"])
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
    return RowFit("histogram", subject, bins, table, settings["solver"], progress.part(0.9, 1, "Clustering"))


def fit_one_sided(subject: Subject, settings: Settings, progress: Progress) -> RowFit:
    progress = progress.part(0, 1, "Clustering")
    bins, table = subject.joint_table(progress.part(0, 0.75))
    varied(bins)
    if settings["control_is_labels"] and subject.control_bins.count == 1:
        raise InputError(
            "The control has a single label where the image counts. Check that its segments overlap the image and "
            "the mask, and register the two if they lie apart."
        )
    control = varied(subject.control_bins, "The control")
    doubts = _doubts(table)
    unseen = _unseen(table, bins)
    guided = np.column_stack([table, unseen]) if unseen.any() else table
    fit = RowFit("one-sided", subject, bins, guided, settings["solver"], progress.part(0.75, 1))
    fit.notes += doubts + _note_on_unseen(unseen, bins, "They count as a tissue of their own.")
    fit.joint_histogram = JointHistogram(table, control.edges if subject.control_has_intensities else None)
    return fit


class CoFit(Fit):
    """One image's side of a co-clustering."""

    method = "co-cluster"

    def __init__(
        self, clustering: CoClustering, side: int, subject: Subject, bins: tuple[Bins, Bins], doubts: tuple[str, ...]
    ) -> None:
        self.subject, self.bins = subject, bins[side]
        self.notes = (subject.scan.notes if side else subject.notes) + doubts
        self.joint_histogram = JointHistogram(clustering.table.T if side else clustering.table, bins[1 - side].edges)
        self._clustering, self._side = clustering, side

    @property
    def suggested(self) -> tuple[int, int]:
        """For each image, what one-sided clustering would suggest."""
        first, second = (suggested_count(bits, _WORTHWHILE) for bits in self._clustering.one_sided_bits)
        return first, second

    def curve(self, progress: Progress) -> Curve:
        return self._clustering.curve(progress)

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        partition = self._partition(settings, progress)
        bits, efficiency = self._clustering.measure(partition)
        return _intervals(self.bins, partition[self._side], float(ratio(bits, self._clustering.bits)), efficiency)

    def _partition(self, settings: Settings, progress: Progress) -> Partition:
        clustering, total = self._clustering, settings["total_classes"]
        shape = clustering.table.shape
        if settings["mir"] is not None:
            needed = (settings["mir"] - TOLERANCE) * clustering.bits
            totals = range(2, sum(shape))
            total = next((n for n in totals if clustering.measured(n, progress)[0] >= needed), sum(shape))
        elif settings["max_loss"] is not None:
            total = self.curve(progress).count_before_losing(settings["max_loss"])
        if total is not None:
            if total > sum(shape):
                raise InputError(f"{total} classes in total were asked for, but at most {sum(shape)} are possible.")
            return clustering.with_total(total, progress)
        counts = settings["classes"] or self.suggested
        counts = counts if isinstance(counts, tuple) else (counts, counts)
        for count, most, name in zip(counts, shape, ("the image", "the second image"), strict=True):
            _check_count(count, most, name)
        return clustering.with_counts(counts)


def fit_co_clusters(first: Subject, second: Subject, settings: Settings, progress: Progress) -> tuple[CoFit, CoFit]:
    """Each subject has the other as its control. Each is binned on its own grid, and counted on the first's."""
    progress = progress.part(0, 1, "Clustering")
    bins = (
        varied(bins_of(first.scan, settings, CLASS_BINS)),
        varied(bins_of(second.scan, settings, CLASS_BINS), "The second image"),
    )
    progress(0.2)
    first.bin_control_as(second, bins[1])
    second.bin_control_as(first, bins[0])
    shape = (bins[0].count, bins[1].count)
    table = joint_counts(bins[0].codes, first.control_bins.codes, shape, progress.part(0.3, 0.45))
    doubts = _doubts(table)
    clustering = CoClustering(table, settings["solver"], progress.part(0.45, 1))
    remedy = "They join the nearest class; mask them out, or use one-sided clustering."
    notes = [
        doubts + _note_on_unseen(_unseen(each, own), own, remedy)
        for each, own in zip((table, table.T), bins, strict=True)
    ]
    return CoFit(clustering, 0, first, bins, notes[0]), CoFit(clustering, 1, second, bins, notes[1])


def _intervals(bins: Bins, starts: np.ndarray, mir: float, efficiency: float) -> Cut:
    labels = np.append(interval_of_row(starts, bins.count) + 1, 0).astype(index_type(len(starts)))
    return Cut(bins.atoms, bins.by_atom(labels), len(starts), mir, efficiency, starts)


def _check_count(count: int, most: int, name: str) -> None:
    if count > most:
        raise InputError(
            f"{count} classes were asked for, but at most {most} are possible: {name} fills {most} bins. "
            "Ask for fewer or, if it has more distinct values than that, raise bins."
        )


def _unseen(table: np.ndarray, bins: Bins) -> np.ndarray:
    """What each bin would add to the table, in the well-filled stretches of intensity that the control all but misses.

    The table says nothing of such a tissue, so it would join another at no cost.
    """
    counted = table.sum(axis=1)
    expected = bins.sizes * (counted.sum() / bins.sizes.sum())
    missed = counted < 0.1 * expected
    stretch = np.cumsum(np.diff(missed, prepend=False))
    is_tissue = np.bincount(stretch, expected) >= max(_UNSEEN_SHARE * counted.sum(), _UNSEEN_VOXELS)
    return np.where(missed & is_tissue[stretch], np.ceil(expected), 0).astype(table.dtype)


def _note_on_unseen(unseen: np.ndarray, bins: Bins, outcome: str) -> tuple[str, ...]:
    if not unseen.any():
        return ()
    share = bins.sizes[unseen > 0].sum() / bins.sizes.sum()
    return (f"Some intensities, of {share:.0%} of the voxels, occur only where the control has no data. {outcome}",)


def _doubts(table: np.ndarray) -> tuple[str, ...]:
    """Refuses a control that is unrelated to the image, or notes it where there are too few voxels to be sure."""
    if not is_chance(table):
        return ()
    finding = "The control shares no information with the image beyond chance"
    if table.sum() >= _ENOUGH_TO_JUDGE:
        raise InputError(
            f"{finding}, so it cannot guide the classes. Check that both show the same anatomy and are "
            "registered, or use histogram clustering on the image alone."
        )
    return (f"{finding}, as far as {table.sum():,} voxels can tell. The classes may be meaningless.",)
