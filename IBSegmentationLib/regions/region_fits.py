"""Fits whose segments are boxes, or regions of merged boxes."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..errors import InputError
from ..fit import Cut, Fit
from ..image.binning import Bins
from ..image.channels import bins_of
from ..image.pyramid import Pyramid
from ..image.scan import Scan
from ..image.statistics import Totals
from ..information.curve import MOST_SUGGESTED, TOLERANCE, Curve, suggested_count
from ..information.tables import joint_counts, rounded
from ..notes import Note
from ..progress import SILENT, Progress
from ..settings import Settings
from .boxes import measure, painted, parts
from .fine import FINE_REGIONS, fine_count, quickly_refined, refined
from .graph import adjacent
from .labelling import group_count, grouped_labels, labels_by_brightness
from .merging import WORTHWHILE, Hierarchy, merge_by_loss
from .splitting import Splitting, SplitTree, Stop

REGION_BINS = 32
# Several channels have more to tell apart.
_CHANNEL_BINS = 64
# The default split. Finer boxes hold too few voxels to have a histogram, and mostly measure noise.
_MOST_BOXES, _FEWEST_BOXES, _VOXELS_PER_BOX = 10_000, 64, 32
# Above this many voxels it is made on pooled ones. A box one cell thick is then cut
# if that gains this share of its entropy.
_MOST_CELLS, _THIN_GAIN = 1_000_000, 0.03
_ROUGH_BOXES, _ROUGH_CELLS = 5000, 300_000


def default_boxes(voxels: int) -> int:
    return min(max(voxels // _VOXELS_PER_BOX, _FEWEST_BOXES), _MOST_BOXES)


class Boxes:
    """The first stage of split-and-merge and of histogram clustering. `volume` is `count` where nothing is included.

    Boxes that only guide classes may be `rough`.
    """

    def __init__(
        self, scan: Scan, bins: Bins, settings: Settings, at_least: int, progress: Progress, rough: bool = False
    ) -> None:
        self.bins = bins
        budget = default_boxes(scan.voxels)
        stop = _given_split(settings) or ("count", budget if at_least <= budget else 2 * at_least)
        if _splits_by_default(settings) and at_least <= budget and scan.voxels > _MOST_CELLS:
            boxes, cells = (_ROUGH_BOXES, _ROUGH_CELLS) if rough else (budget, _MOST_CELLS)
            low, high = _pooled_boxes(scan, bins, ("count", boxes), cells, progress.part(0, 0.95))
        else:
            splitting = SplitTree(bins, settings["partition"], progress.part(0, 0)).split(stop, progress.part(0, 0.95))
            low, high = splitting.low, splitting.high
        self.count, self.volume = len(low), painted(low, high, bins.codes, bins.count, progress.part(0.95, 1))

    def merged(self, solver: str, progress: Progress) -> Hierarchy:
        table = joint_counts(self.volume, self.bins.codes, (self.count, self.bins.count), progress.part(0, 0.1))
        edges = adjacent(self.volume, self.count, progress.part(0.1, 0.2))
        return Hierarchy(table, (*edges, np.ones(len(edges[0]))), partial(merge_by_loss, solver), progress.part(0.2, 1))


@dataclass(frozen=True, eq=False)
class _Tree:
    """Each voxel's box or fine region, their totals and their merges: all that it takes to cut at any count."""

    atoms: np.ndarray
    totals: Totals
    hierarchy: Hierarchy

    def reaches(self, settings: Settings) -> bool:
        curve = self.hierarchy.curve
        return (settings["regions"] or 1) <= len(curve.counts) and (settings["mir"] or 0) <= curve.mir[-1] + TOLERANCE


class RegionFit(Fit):
    """The papers' merges of boxes, and compact merges of refined fine regions. Each is made when first needed."""

    method = "split-merge"

    def __init__(self, scan: Scan, settings: Settings, progress: Progress) -> None:
        self.scan, self.notes, self._settings = scan, scan.notes, settings
        progress(0, "Splitting")
        self.bins = _region_bins(scan, settings)
        self._trees: dict[int | None, _Tree] = {}
        self._first = self._tree_for(settings, progress)

    def curve(self, progress: Progress) -> Curve:
        return self._first.hierarchy.curve

    @property
    def suggested(self) -> int:
        return self._first.hierarchy.suggested

    def cut(self, settings: Settings, progress: Progress) -> Cut:
        tree = self._tree_for(settings, progress)
        curve = tree.hierarchy.curve
        if settings["mir"] is not None:
            count = curve.count_keeping(settings["mir"], "split_mir", "split_regions")
        elif settings["max_loss"] is not None:
            count = curve.count_before_losing(settings["max_loss"])
        else:
            count = settings["regions"] or tree.hierarchy.suggested
        if count > len(curve.counts):
            raise InputError(
                f"{count:,} regions were asked for, but at most {len(curve.counts):,} are possible with the boxes "
                "made. Ask for fewer or, unless every box is uniform already, raise {split_mir} or {split_regions}.",
                "split_mir",
                "split_regions",
            )
        labels = labels_by_brightness(tree.totals, tree.hierarchy.regions(count))
        mir, efficiency = float(curve.mir[count - 1]), float(curve.efficiency[count - 1])
        return Cut(tree.atoms, labels, count, mir, efficiency, curve=curve, suggested=tree.hierarchy.suggested)

    def labels(self, cut: Cut, refine: bool, progress: Progress) -> np.ndarray:
        """The atoms of a refined cut are refined already."""
        return super().labels(cut, False, progress)

    def _tree_for(self, settings: Settings, progress: Progress) -> _Tree:
        """Of the fewest fine regions that reach the stop."""
        if not settings["refine"]:
            return self._raw(progress)
        fine = FINE_REGIONS
        while True:
            if fine not in self._trees:
                self._trees[fine] = self._refined_tree(fine, progress)
            tree, progress = self._trees[fine], progress.part(1, 1)
            if tree.reaches(settings) or fine >= max(len(self._raw(progress).hierarchy.curve.counts), FINE_REGIONS + 1):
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
        if fine == FINE_REGIONS and _splits_by_default(self._settings):
            atoms, hierarchy = quickly_refined(self.scan, self.bins, progress)
        else:
            raw = self._raw(progress.part(0, 0.5))
            boxes = len(raw.hierarchy.curve.counts)
            count = fine_count(boxes) if fine == FINE_REGIONS else min(fine, boxes)
            # When very many regions are wanted, each is refined on its own.
            groups = group_count(raw.hierarchy.curve.bits, count) if count <= FINE_REGIONS else count
            grouped = grouped_labels(raw.atoms, raw.totals, *map(raw.hierarchy.regions, (count, groups)))
            atoms, hierarchy = refined(self.scan, self.bins, *grouped, progress.part(0.5, 1))
        return _Tree(atoms, Totals.of(atoms, self.scan.values, len(hierarchy.regions(1)) + 1), hierarchy)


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
        return int(curve.counts[suggested_count(curve.bits, WORTHWHILE) - 1])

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
        boxes = painted(splitting.low, splitting.high, self.bins.codes, self.bins.count)
        labels = labels_by_brightness(Totals.of(boxes, self.scan.values, count + 1), np.arange(count))
        return Cut(boxes, labels, count, float(curve.mir[-1]), float(curve.efficiency[-1]), None, notes, curve)

    def _stop_in(self, settings: Settings) -> Stop:
        return _stop(settings["regions"], settings["mir"], settings["max_error"]) or ("count", self.suggested)


def _pooled_boxes(scan: Scan, bins: Bins, stop: Stop, most: int, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """The corners of boxes that are found on pooled voxels, and cut between single ones where a cell was too thick."""
    pyramid = Pyramid(scan, most, progress.part(0, 0.1))
    stride, cells = np.array(pyramid.stride), pyramid.bins(bins.count)
    del pyramid
    splitting = SplitTree(cells, "bsp", progress.part(0.1, 0.1)).split(stop, progress.part(0.1, 0.9))
    low, high = splitting.low * stride, np.minimum(splitting.high * stride, bins.codes.shape)
    done = []
    while len(low):
        thin = ((high - low <= stride) & (high - low > 1)).any(axis=1)
        done.append((low[~thin], high[~thin]))
        if not thin.any():
            break
        boxes = measure(bins, low[thin], high[thin], "bsp", progress.part(1, 1))
        boxes = boxes[boxes["voxels"] > 0]
        # Chance alone gains about a bit for each bin.
        worthwhile = boxes["gain"] > rounded(_THIN_GAIN * boxes["cost"] + 2 * (bins.count - 1))
        done.append((boxes["low"][~worthwhile], boxes["high"][~worthwhile]))
        _, low, high = parts(boxes[worthwhile])
    low, high = (np.concatenate(corners) for corners in zip(*done, strict=True))
    return low, high


def _region_bins(scan: Scan, settings: Settings) -> Bins:
    return bins_of(scan, settings, REGION_BINS if len(scan.channels) == 1 else _CHANNEL_BINS).varied()


def _given_split(settings: Settings) -> Stop | None:
    first_stage_error = settings["max_error"] if "regions" in settings else None
    return _stop(settings["split_regions"], settings["split_mir"], first_stage_error)


def _splits_by_default(settings: Settings) -> bool:
    return _given_split(settings) is None and (settings["solver"], settings["partition"]) == ("auto", "bsp")


def _stop(count: int | None, mir: float | None, error: float | None) -> Stop | None:
    if count is not None:
        return "count", count
    if mir is not None:
        return "mir", mir
    return None if error is None else ("error", error)
