"""The three class methods: what each counts the image's bins against, and how it is cut."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays.blocks import index_type, look_up
from ..errors import InputError
from ..fit import Cut, JointHistogram
from ..image.bias import corrected
from ..image.binning import Bins, Distribution, encode
from ..image.channels import bins_of
from ..image.pairing import ScanPair
from ..image.scan import Scan
from ..information.curve import MOST_SUGGESTED, Curve, count_at_cliff, count_within_error, ratio
from ..information.tables import is_chance, joint_counts
from ..notes import Note
from ..progress import Progress
from ..regions.region_fits import REGION_BINS, Boxes
from ..settings import Settings
from .class_fit import ClassFit
from .control import CLASS_BINS, Control, joint_table
from .one_sided import RowClustering
from .refining import ClassRefiner
from .solvers import interval_of_row
from .two_sided import CoClustering, Partition

# With fewer voxels than this, a real relation between two images can look like chance.
_ENOUGH_TO_JUDGE = 5000
# From this size on, a stretch of intensity that the control misses is a tissue and no accident.
_UNSEEN_SHARE, _UNSEEN_VOXELS = 0.02, 20


class RowFit(ClassFit):
    """Clusters the image's bins against something else, which stays as it is."""

    def __init__(
        self,
        method: str,
        scan: Scan,
        control: Control | None,
        bins: Bins,
        clustering: RowClustering,
        settings: Settings,
    ) -> None:
        super().__init__(method, scan, control, bins, settings)
        self._clustering = clustering

    @property
    def suggested(self) -> int:
        return _suggested(self._clustering.curve_up_to(MOST_SUGGESTED + 2).bits, self.refiner)

    def curve(self, progress: Progress) -> Curve:
        return self._clustering.curve

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        if settings["mir"] is not None:
            count = self._clustering.curve.count_keeping(settings["mir"], "bins")
        elif settings["max_loss"] is not None:
            count = self._clustering.curve.count_before_losing(settings["max_loss"])
        elif settings["max_error"] is not None:
            count = count_within_error(self._clustering.errors(), settings["max_error"])
        else:
            count = settings["classes"] or self.suggested
        _check_count(count, self.bins.count, "the image")
        curve = self._clustering.curve_up_to(count)
        return _intervals(
            self.bins, self._clustering.partitions(count)[-1], float(curve.mir[-1]), float(curve.efficiency[-1])
        )


def fit_histogram(scan: Scan, settings: Settings, progress: Progress) -> RowFit:
    scan = corrected(scan, settings)
    distribution = Distribution(scan)
    bins = distribution.bins(settings["bins"], CLASS_BINS, settings["binning"]).varied()
    coarse = bins if settings["bins"] else distribution.bins(None, REGION_BINS, settings["binning"])
    del distribution
    boxes = Boxes(scan, coarse, settings, 1, progress.part(0, 0.55, "Splitting"), rough=True)
    regions, count = boxes.volume, boxes.count
    if settings["merge_regions"] is not None:
        hierarchy = boxes.merged(settings["solver"], progress.part(0.55, 0.85, "Merging"))
        count = min(settings["merge_regions"], len(hierarchy.curve.counts))
        regions = look_up(np.append(hierarchy.regions(count), count).astype(index_type(count)), regions)
    if count == 1:
        raise InputError("The image was split into one box only, which says nothing of its bins. Split it further.")
    table = joint_counts(bins.codes, regions, (bins.count, count), progress.part(0.85, 0.9, "Clustering"))
    clustering = RowClustering(table, settings["solver"], progress.part(0.9, 1, "Clustering"))
    return RowFit("histogram", scan, None, bins, clustering, settings)


def fit_one_sided(scan: Scan, control_scan: Scan, settings: Settings, progress: Progress) -> RowFit:
    scan, progress = corrected(scan, settings), progress.part(0, 1, "Clustering")
    bins, control, table = joint_table(scan, control_scan, settings, progress.part(0, 0.75))
    bins.varied()
    if control.is_labels and control.bins.count == 1:
        raise InputError(
            "The control has a single label where the image counts. Check that its segments overlap the image and "
            "the mask, and register the two if they lie apart."
        )
    control.bins.varied("The control")
    doubts = _doubts(table)
    unseen = _unseen(table, bins)
    guided = np.column_stack([table, unseen]) if unseen.any() else table
    fit = RowFit(
        "one-sided", scan, control, bins, RowClustering(guided, settings["solver"], progress.part(0.75, 1)), settings
    )
    fit.notes += doubts + _note_on_unseen(unseen, bins, "They count as a tissue of their own.")
    fit.joint_histogram = JointHistogram(table, control.bins.edges if control.has_intensities else None)
    return fit


class CoFit(ClassFit):
    """One image's side of a co-clustering. `refiners` are those of both sides."""

    refiners: Sequence[Callable[[], ClassRefiner]]

    def __init__(
        self, clustering: CoClustering, side: int, scan: Scan, control: Control, bins: Bins, settings: Settings
    ) -> None:
        super().__init__("co-cluster", scan, control, bins, settings)
        table = clustering.table.T if side else clustering.table
        remedy = "They join the nearest class; mask them out, or use one-sided clustering."
        self.notes = (scan.notes if side else self.notes) + _note_on_unseen(_unseen(table, bins), bins, remedy)
        self.joint_histogram = JointHistogram(table, control.bins.edges)
        self._clustering, self._side = clustering, side

    @property
    def suggested(self) -> tuple[int, int]:
        """For each image, what one-sided clustering would suggest."""
        first, second = map(_suggested, self._clustering.one_sided_bits, self.refiners)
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
            total = clustering.total_keeping(settings["mir"], progress)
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


def fit_co_clusters(pairs: Sequence[ScanPair], settings: Settings, progress: Progress) -> list[CoFit]:
    """Each scan has the other as its control. Each is binned on its own grid, and counted on the first's."""
    progress = progress.part(0, 1, "Clustering")
    scans = [corrected(scan, settings) for scan, _ in pairs]
    names = ("The image", "The second image")
    bins = [bins_of(scan, settings, CLASS_BINS).varied(name) for scan, name in zip(scans, names, strict=True)]
    progress(0.2)
    controls = [_as_control(pairs[side][1], scans[1 - side], bins[1 - side], settings) for side in (0, 1)]
    table = joint_counts(
        bins[0].codes, controls[0].bins.codes, (bins[0].count, bins[1].count), progress.part(0.3, 0.45)
    )
    doubts = _doubts(table)
    clustering = CoClustering(table, settings["solver"], progress.part(0.45, 1))
    fits = [CoFit(clustering, side, scans[side], controls[side], bins[side], settings) for side in (0, 1)]
    for fit in fits:
        fit.notes += doubts
        fit.refiners = [each.refiner for each in fits]
    return fits


def _as_control(control: Scan | None, own: Scan, bins: Bins, settings: Settings) -> Control:
    """`own` and `bins` are the same volume on its own grid."""
    assert control is not None
    is_corrected = own.uncorrected is not None
    if control.values is not own.given_values or control.included is not own.included:
        bins = bins.with_codes(encode(corrected(control, settings) if is_corrected else control, bins.edges[1:-1]))
    return Control(control, bins, is_uniform=is_corrected)


def _suggested(bits: np.ndarray, refiner: Callable[[], ClassRefiner]) -> int:
    """Where the bits kept by 1, 2, 3... classes fall off a cliff, or else as many as the tissue model finds."""
    return count_at_cliff(bits) or min(refiner().suggested, len(bits))


def _intervals(bins: Bins, starts: np.ndarray, mir: float, efficiency: float) -> Cut:
    labels = np.append(interval_of_row(starts, bins.count) + 1, 0).astype(index_type(len(starts)))
    return Cut(bins.atoms, bins.by_atom(labels), len(starts), mir, efficiency, starts)


def _check_count(count: int, most: int, name: str) -> None:
    if count > most:
        raise InputError(
            f"{count} classes were asked for, but at most {most} are possible: {name} fills {most} bins. "
            "Ask for fewer or, if it has more distinct values than that, raise {bins}.",
            "bins",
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


def _note_on_unseen(unseen: np.ndarray, bins: Bins, outcome: str) -> tuple[Note, ...]:
    if not unseen.any():
        return ()
    share = bins.sizes[unseen > 0].sum() / bins.sizes.sum()
    finding = f"Some intensities, of {share:.0%} of the voxels, occur only where the control has no data."
    return (Note(f"{finding} {outcome}"),)


def _doubts(table: np.ndarray) -> tuple[Note, ...]:
    """Refuses a control that is unrelated to the image, or notes it where there are too few voxels to be sure."""
    if not is_chance(table):
        return ()
    finding = "The control shares no information with the image beyond chance"
    if table.sum() >= _ENOUGH_TO_JUDGE:
        raise InputError(
            f"{finding}, so it cannot guide the classes. Check that both show the same anatomy and are "
            "registered, or use histogram clustering on the image alone."
        )
    return (Note(f"{finding}, as far as {table.sum():,} voxels can tell. The classes may be meaningless.", "doubt"),)
