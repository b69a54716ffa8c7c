"""A fit, and the cuts that the sliders take from it. Nothing here touches the scene, so it suits any thread."""

import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from IBSegmentationLib.information.curve import Curve
from IBSegmentationLib.jobs.segmenting import Outcome
from IBSegmentationLib.nodes import Job
from IBSegmentationLib.progress import Callback
from IBSegmentationLib.regions.region_fits import default_boxes
from IBSegmentationLib.result import Result
from IBSegmentationLib.settings import METHODS
from IBSegmentationLib.volumes.segments import MAX_SEGMENTS, Segment, label_colour

# How far the count slider goes until a higher number is typed. Further on, one pixel would skip counts.
_SLIDER_REACH = {"classes": 16, "total_classes": 32, "regions": 100}


@dataclass(frozen=True, eq=False)
class Candidate:
    """The labels for `settings`. One that is not `final` has no statistics, and covers the first volume only.

    `count` is as the curve counts: over both volumes for co-clustering.
    `maps` holds each map that was asked for ("change", "confidence"), or None where the result has none.
    """

    settings: dict[str, Any]
    outcomes: tuple[Outcome, ...]
    count: int
    segments: list[Segment]
    final: bool = False
    maps: dict[str, np.ndarray | None] = field(default_factory=dict)
    changed_millilitres: float | None = None

    @property
    def result(self) -> Result:
        return self.outcomes[0].result

    def has(self, settings: dict[str, Any], maps: Collection[str]) -> bool:
        return self.final and self.settings == settings and set(maps) <= self.maps.keys()


def final_cut(
    settings: dict[str, Any], outcomes: tuple[Outcome, ...], maps: Collection[str], progress: Callback
) -> Candidate:
    """Computes all that the library leaves until first use, so that the main thread never has to."""
    for outcome in outcomes:
        progress(1, "Measuring")
        _ = outcome.segments, outcome.result.joint_histogram
    first, computed = outcomes[0], {}
    for name in maps:
        progress(1, "Measuring")
        computed[name] = getattr(first.result, name)
    changed = first.changed_millilitres if "change" in maps else None
    count = sum(outcome.result.count for outcome in outcomes)
    return Candidate(settings, outcomes, count, first.segments, True, computed, changed)


class Exploration:
    """Runs a job, and then cuts its result at any count. The sliders and quick cuts have to wait for `curve`."""

    def __init__(self, job: Job, progress: Callback) -> None:
        self.job = job
        self.outcomes = job.run(progress)
        result = self.outcomes[0].result
        self.curve: Curve | None = None
        self._refined = result.settings["refine"]
        self._finding_curve = threading.Lock()  # a cancelled worker may still be at it
        self.suggested = int(np.sum(result.suggested))
        self.count_setting = "total_classes" if len(self.outcomes) > 1 else METHODS[job.method].count
        self._reach = max(_SLIDER_REACH[self.count_setting], self.suggested)

    def find_curve(self, progress: Callback) -> Curve:
        with self._finding_curve:
            return self.outcomes[0].result.find_curve(progress)

    def can_cut_quickly(self, settings: dict[str, Any]) -> bool:
        """Regions that are not on the curve at hand, being finer or otherwise refined, have to be found first."""
        if self.curve is None or self.count_setting != "regions":
            return self.curve is not None
        return bool(
            settings["refine"] == self._refined
            and (settings.get("regions") or 1) <= self.curve.counts[-1]
            and (settings.get("mir") or 0) <= self.curve.mir[-1]
        )

    def follow(self, cut: Candidate) -> None:
        """Regions come with the curve that they were cut from."""
        if self.count_setting == "regions":
            self.curve, self._refined = cut.result.curve, cut.settings["refine"]

    def quick_cut(self, settings: dict[str, Any], curve: Curve) -> Candidate:
        """One pass through a lookup table, which suits the main thread. Classes are raw, and regions as they stay."""
        raw = settings if self.count_setting == "regions" else settings | {"refine": False}
        first = self.outcomes[0].recut(**raw)
        # The sliders' stops give the total without labelling the second volume, which is not on show.
        if "mir" in settings and len(self.outcomes) > 1:
            count = curve.count_keeping(settings["mir"], "bins")
        elif "total_classes" in settings:
            count = settings["total_classes"]
        else:
            count = first.result.count + sum(second.recut(**raw).result.count for second in self.outcomes[1:])
        labels = range(1, min(first.result.count, MAX_SEGMENTS) + 1)
        segments = [Segment(f"IBSegmentation_{label}", label, str(label), label_colour(label), {}) for label in labels]
        return Candidate(settings, (first,), count, segments)

    def cut(self, settings: dict[str, Any], maps: Collection[str], progress: Callback) -> Candidate:
        outcomes = tuple(outcome.recut(progress=progress, **settings) for outcome in self.outcomes)
        return final_cut(settings, outcomes, maps, progress)

    def highest_count(self, curve: Curve) -> int:
        """The most that can be typed. Refined regions go on past their curve, from a finer start."""
        finer = self.count_setting == "regions" and self._refined
        return max(int(curve.counts[-1]), default_boxes(int(self.outcomes[0].result.histogram.sum())) if finer else 0)

    def slider_end(self, count: int, curve: Curve) -> int:
        """The highest count on the slider. It never falls, or the slider would shift under the pointer."""
        self._reach = min(max(self._reach, count), int(curve.counts[-1]))
        return self._reach
