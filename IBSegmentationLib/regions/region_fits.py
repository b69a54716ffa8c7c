"""Fits whose segments are boxes, or regions of merged boxes."""

from dataclasses import dataclass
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
from ..information.curve import MOST_SUGGESTED, TOLERANCE, Curve, suggested_count
from ..information.tables import joint_counts
from ..notes import Note
from ..progress import SILENT, Progress
from ..settings import Settings
from .boundaries import refine_regions
from .graph import adjacent
from .merging import Hierarchy
from .pieces import connected_pieces
from .splitting import Splitting, SplitTree, Stop

REGION_BINS = 32
# Several channels have more to tell apart.
_CHANNEL_BINS = 64
# The suggested count is the last that adds this share to the information kept.
_WORTHWHILE = 0.025
# The default split. Finer boxes hold too few voxels to have a histogram, and mostly measure noise.
_MOST_BOXES, _FEWEST_BOXES, _VOXELS_PER_BOX = 10_000, 64, 32
# The spatial stage: how many regions it first puts onto the anatomy, and its rounds.
_FINE_REGIONS, _ROUNDS = 250, 6


def default_boxes(voxels: int) -> int:
    return min(max(voxels // _VOXELS_PER_BOX, _FEWEST_BOXES), _MOST_BOXES)


class Boxes:
    """The first stage of split-and-merge and of histogram clustering. `volume` is `count` where nothing is included."""

    def __init__(self, scan: Scan, bins: Bins, settings: Settings, at_least: int, progress: Progress) -> None:
        self.bins = bins
        first_stage_error = settings["max_error"] if "regions" in settings else None
        given = _stop(settings["split_regions"], settings["split_mir"], first_stage_error)
        budget = default_boxes(scan.voxels)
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
        return Hierarchy(table, (*edges, np.ones(len(edges[0]))), solver, progress.part(0.2, 1))


@dataclass(frozen=True, eq=False)
class _Tree:
    """Each voxel's box or fine region, their totals and their merges: all that it takes to cut at any count."""

    atoms: np.ndarray
    totals: Totals
    hierarchy: Hierarchy

    @property
    def suggested(self) -> int:
        return suggested_count(self.hierarchy.curve.bits, _WORTHWHILE)

    def reaches(self, settings: Settings) -> bool:
        curve = self.hierarchy.curve
        return (settings["regions"] or 1) <= len(curve.counts) and (settings["mir"] or 0) <= curve.mir[-1] + TOLERANCE


class RegionFit(Fit):
    """The papers' merges of boxes, and compact merges of refined fine regions. Each is made when first needed."""

    method = "split-merge"

    def __init__(self, scan: Scan, settings: Settings, progress: Progress) -> None:
        self.scan, self.notes, self._settings = scan, scan.notes, settings
        self.bins = _region_bins(scan, settings)
        self._trees: dict[int | None, _Tree] = {}
        self._first = self._tree_for(settings, progress)

    def curve(self, progress: Progress) -> Curve:
        return self._first.hierarchy.curve

    @property
    def suggested(self) -> int:
        return self._first.suggested

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        tree = self._tree_for(settings, progress)
        curve = tree.hierarchy.curve
        if settings["mir"] is not None:
            count = curve.count_keeping(settings["mir"], "split_mir", "split_regions")
        elif settings["max_loss"] is not None:
            count = curve.count_before_losing(settings["max_loss"])
        else:
            count = settings["regions"] or tree.suggested
        if count > len(curve.counts):
            raise InputError(
                f"{count:,} regions were asked for, but at most {len(curve.counts):,} are possible with the boxes "
                "made. Ask for fewer or, unless every box is uniform already, raise {split_mir} or {split_regions}.",
                "split_mir",
                "split_regions",
            )
        labels = _labels(tree.totals, tree.hierarchy.regions(count))
        mir, efficiency = float(curve.mir[count - 1]), float(curve.efficiency[count - 1])
        return Cut(tree.atoms, labels, count, mir, efficiency, curve=curve)

    def labels(self, cut: Cut, refine: bool, progress: Progress) -> np.ndarray:
        """The atoms of a refined cut are refined already."""
        return super().labels(cut, False, progress)

    def _tree_for(self, settings: Settings, progress: Progress) -> _Tree:
        """Of the fewest fine regions that reach the stop."""
        if not settings["refine"]:
            return self._raw(progress)
        fine = _FINE_REGIONS
        while True:
            if fine not in self._trees:
                self._trees[fine] = self._refined_tree(fine, progress)
            tree, progress = self._trees[fine], progress.part(1, 1)
            if tree.reaches(settings) or fine >= max(
                len(self._raw(progress).hierarchy.curve.counts), _FINE_REGIONS + 1
            ):
                return tree
            fine *= 8

    def _raw(self, progress: Progress) -> _Tree:
        if None not in self._trees:
            at_least, solver = self._settings["regions"] or 1, self._settings["solver"]
            boxes = Boxes(self.scan, self.bins, self._settings, at_least, progress.part(0, 0.6, "Splitting"))
            hierarchy = boxes.merged(solver, progress.part(0.6, 1, "Merging"))
            self._trees[None] = _Tree(
                boxes.volume, Totals.of(boxes.volume, self.scan.values, boxes.count + 1), hierarchy
            )
        return self._trees[None]

    def _refined_tree(self, fine: int, progress: Progress) -> _Tree:
        scan, raw = self.scan, self._raw(progress.part(0, 0.5))
        boxes = len(raw.hierarchy.curve.counts)
        fine = min(fine, boxes if fine > _FINE_REGIONS else max(boxes // 4, min(boxes, 32)))
        labels = look_up(_labels(raw.totals, raw.hierarchy.regions(fine)), raw.atoms)
        weights, progress = neighbour_weights(labels.shape, scan.spacing), progress.part(0.5, 1, "Refining")
        labels = refine_regions(
            labels, np.arange(fine + 1, dtype=labels.dtype), self.bins, weights, _ROUNDS, progress.part(0, 0.4)
        )
        draft = self._compact_tree(labels, np.arange(fine + 1), progress.part(0.4, 0.6))
        if fine > _FINE_REGIONS or draft.suggested == 1:
            return draft
        # Large regions have surer histograms, and outvote noise better.
        labels = look_up(_labels(draft.totals, np.arange(len(draft.totals.sizes) - 1)), draft.atoms)
        groups = np.zeros(len(draft.totals.sizes), labels.dtype)
        groups[_labels(draft.totals, np.arange(len(groups) - 1))] = _labels(
            draft.totals, draft.hierarchy.regions(draft.suggested)
        )
        labels = refine_regions(labels, groups, self.bins, weights, _ROUNDS, progress.part(0.6, 0.8))
        return self._compact_tree(labels, groups, progress.part(0.8, 1))

    def _compact_tree(self, labels: np.ndarray, groups: np.ndarray, progress: Progress) -> _Tree:
        scan = self.scan
        atoms, count, contacts = connected_pieces(labels, groups, scan.spacing, progress.part(0, 0.85))
        table = joint_counts(atoms, self.bins.codes, (count, self.bins.count), progress.part(0.85, 0.9))
        hierarchy = Hierarchy(table, contacts, "compact", progress.part(0.9, 1, "Merging"))
        return _Tree(atoms, Totals.of(atoms, scan.values, count + 1), hierarchy)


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
