"""Fits whose segments are boxes, or regions of merged boxes."""

from functools import cached_property

import numpy as np

from ..arrays.blocks import look_up
from ..errors import InputError
from ..fit import Cut, Fit
from ..image.binning import Bins
from ..image.channels import bins_of
from ..image.lattice import lattice_stride, thinned
from ..image.patches import neighbour_weights
from ..image.scan import Scan
from ..image.statistics import Totals
from ..information.curve import MOST_SUGGESTED, Curve, suggested_count
from ..information.tables import joint_counts
from ..notes import Note
from ..progress import SILENT, Progress
from ..regions.graph import adjacent
from ..regions.merging import Hierarchy
from ..regions.splitting import Splitting, SplitTree, Stop
from ..settings import Settings
from .boundaries import refine_regions
from .crumbs import without_crumbs
from .regrouping import Regrouping

REGION_BINS = 32
# Several channels have more to tell apart.
_CHANNEL_BINS = 64
# The suggested count is the last that adds this share to the information kept.
_WORTHWHILE = 0.025
# The default split. Finer boxes hold too few voxels to have a histogram, and mostly measure noise.
_MOST_BOXES, _FEWEST_BOXES, _VOXELS_PER_BOX = 10_000, 64, 32
# The spatial stage: how many regions it first puts onto the anatomy, and its rounds before and after regrouping.
_FINE_REGIONS, _ROUNDS, _LAST_ROUNDS = 250, 6, 3


class Boxes:
    """The first stage of split-and-merge and of histogram clustering. `volume` is `count` where nothing is included."""

    def __init__(self, scan: Scan, bins: Bins, settings: Settings, at_least: int, progress: Progress) -> None:
        self.bins = bins
        first_stage_error = settings["max_error"] if "regions" in settings else None
        given = _stop(settings["split_regions"], settings["split_mir"], first_stage_error)
        budget = min(max(scan.voxels // _VOXELS_PER_BOX, _FEWEST_BOXES), _MOST_BOXES)
        stop = given or ("count", budget if at_least <= budget else 2 * at_least)
        may_thin = (
            given is None and at_least <= budget and (settings["solver"], settings["partition"]) == ("auto", "bsp")
        )
        stride = lattice_stride(scan) if may_thin else (1, 1, 1)
        lattice = thinned(bins.codes, stride)
        if lattice.min() == bins.count:
            lattice, stride = bins.codes, (1, 1, 1)
        tree = SplitTree(bins.with_codes(lattice), settings["partition"], progress.part(0, 0))
        splitting = tree.split(stop, progress.part(0, 0.95))
        self.count, self.volume = len(splitting.low), splitting.paint(bins, stride, progress.part(0.95, 1))

    def merged(self, solver: str, progress: Progress) -> Hierarchy:
        table = joint_counts(self.volume, self.bins.codes, (self.count, self.bins.count), progress.part(0, 0.1))
        edges = adjacent(self.volume, self.count, progress.part(0.1, 0.2))
        return Hierarchy(table, edges, solver, progress.part(0.2, 1))


class RegionFit(Fit):
    method = "split-merge"

    def __init__(self, scan: Scan, settings: Settings, progress: Progress) -> None:
        self.scan, self.notes = scan, scan.notes
        self.bins = _region_bins(scan, settings)
        boxes = Boxes(scan, self.bins, settings, settings["regions"] or 1, progress.part(0, 0.6, "Splitting"))
        self._boxes = boxes.volume
        self._hierarchy = boxes.merged(settings["solver"], progress.part(0.6, 1, "Merging"))
        self._totals = Totals.of(boxes.volume, scan.values, boxes.count + 1)
        self._regrouping: Regrouping | None = None

    def curve(self, progress: Progress) -> Curve:
        return self._hierarchy.curve

    @property
    def suggested(self) -> int:
        return suggested_count(self._hierarchy.curve.bits, _WORTHWHILE)

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        curve = self._hierarchy.curve
        if settings["mir"] is not None:
            count = curve.count_keeping(settings["mir"], "split_mir", "split_regions")
        elif settings["max_loss"] is not None:
            count = curve.count_before_losing(settings["max_loss"])
        else:
            count = settings["regions"] or self.suggested
        if count > len(curve.counts):
            raise InputError(
                f"{count:,} regions were asked for, but at most {len(curve.counts):,} are possible with the boxes "
                "made. Ask for fewer or, unless every box is uniform already, raise {split_mir} or {split_regions}.",
                "split_mir",
                "split_regions",
            )
        return Cut(
            self._boxes, self._box_labels(count), count, float(curve.mir[count - 1]), float(curve.efficiency[count - 1])
        )

    def _refined(self, cut: Cut, progress: Progress) -> np.ndarray:
        """The labels after the spatial stage, which works on finer regions first and then regroups them."""
        scan, count, fine = self.scan, cut.count, min(_FINE_REGIONS, len(self._hierarchy.curve.counts) // 4)
        if count >= fine:
            labels, rounds = look_up(self._box_labels(count), self._boxes), _ROUNDS
        else:
            self._regrouping = self._regrouping or self._regrouped(fine, progress.part(0, 0.3))
            labels, rounds = self._regrouping.labels(count), _LAST_ROUNDS
        weights = neighbour_weights(labels.shape, scan.spacing)
        labels = refine_regions(labels, count, self.bins, weights, rounds, progress.part(0.3, 0.8))
        return without_crumbs(labels, count, progress.part(0.8, 1))

    def _box_labels(self, count: int) -> np.ndarray:
        return _labels(self._totals, self._hierarchy.regions(count))

    def _regrouped(self, count: int, progress: Progress) -> Regrouping:
        raw = look_up(self._box_labels(count), self._boxes)
        return Regrouping(self.scan, raw, count, self.bins, _ROUNDS, progress)


class SplitFit(Fit):
    method = "split"

    def __init__(self, scan: Scan, settings: Settings, progress: Progress) -> None:
        self.scan, self.notes = scan, scan.notes
        self.bins = _region_bins(scan, settings)
        progress = progress.part(0, 1, "Splitting")
        self._tree = SplitTree(self.bins, settings["partition"], progress.part(0, 0))
        self._stop = self._stop_in(settings)
        self._splitting = self._tree.split(self._stop, progress)

    def curve(self, progress: Progress) -> Curve:
        return self._splitting.curve

    @cached_property
    def suggested(self) -> int:
        curve = self._tree.split(("count", 2 * MOST_SUGGESTED), SILENT).curve
        return int(curve.counts[suggested_count(curve.bits, _WORTHWHILE) - 1])

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        stop = self._stop_in(settings)
        splitting: Splitting = self._splitting if stop == self._stop else self._tree.split(stop, progress)
        count, curve, asked = len(splitting.low), splitting.curve, settings["regions"]
        if asked is not None and count < asked:
            raise InputError(f"{asked:,} regions were asked for, but at most {count:,} are possible: all are uniform.")
        notes: tuple[Note, ...] = ()
        if asked is not None and count > asked:
            note = f"A quadtree cut makes several boxes at once, so there are {count:,} in place of {asked:,}."
            notes = (Note(note, "chosen"),)
        boxes = splitting.paint(self.bins)
        labels = _labels(Totals.of(boxes, self.scan.values, count + 1), np.arange(count))
        return Cut(boxes, labels, count, float(curve.mir[-1]), float(curve.efficiency[-1]), None, notes, curve)

    def _stop_in(self, settings: Settings) -> Stop:
        return _stop(settings["regions"], settings["mir"], settings["max_error"]) or ("count", self.suggested)


def _labels(totals: Totals, regions: np.ndarray) -> np.ndarray:
    """Each box's label, given its region, and 0 for the excluded voxels, whose totals come last."""
    ranks = Totals(np.bincount(regions, totals.sizes[:-1]), np.bincount(regions, totals.sums[:-1])).ranks()
    return np.append(ranks[regions], ranks.dtype.type(0))


def _region_bins(scan: Scan, settings: Settings) -> Bins:
    return bins_of(scan, settings, REGION_BINS if len(scan.channels) == 1 else _CHANNEL_BINS).varied()


def _stop(count: int | None, mir: float | None, error: float | None) -> Stop | None:
    if count is not None:
        return "count", count
    if mir is not None:
        return "mir", mir
    return None if error is None else ("error", error)
