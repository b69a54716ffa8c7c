"""A method's run on volumes in patient space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.masks import Mask, labels_outside
from ..image.pairing import ScanPair, pair_volumes
from ..methods import segment_pairs
from ..progress import Callback, Progress
from ..registration import worst_alignment
from ..result import Result
from ..settings import CHANGED_ABOVE, METHODS, Method, Settings, method_named, resolve
from ..volumes import Category, Volume
from ..volumes.segments import SURROUNDS, Segment
from .named import TissueResult
from .naming import describe

# One volume, or several as channels.
Volumes = Volume | Sequence[Volume]


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, the volume on whose grid its labels lie, and the control's segments if it is a segmentation."""

    volume: Volume
    result: Result
    categories: Mapping[int, Category] = field(default_factory=dict)

    @cached_property
    def segments(self) -> list[Segment]:
        segments = describe(self.result, self.categories)
        # By default the surroundings have no label.
        if self.result.settings.get("padding", "auto") == "auto":
            return segments
        outside = labels_outside(self.volume, self.result.labels)
        return [
            replace(each, tags=each.tags | {SURROUNDS: "1"}) if each.label in outside else each for each in segments
        ]

    @property
    def changed(self) -> np.ndarray | None:
        """The voxels that contradict the control, if the result has a change map."""
        return None if self.result.change is None else self.result.change > CHANGED_ABOVE

    @property
    def changed_millilitres(self) -> float | None:
        changed = self.changed
        return None if changed is None else np.count_nonzero(changed) * self.volume.voxel_millilitres

    def recut(self, count: int | tuple[int, int] | None = None, **changes: Any) -> "Outcome":
        """See `Result.recut`."""
        return replace(self, result=self.result.recut(count, **changes))

    def apply(
        self,
        image: Volumes,
        control: Volumes | None = None,
        mask: Mask = None,
        progress: Callback | None = None,
    ) -> "Outcome":
        """The same classes on another volume. The control is optional."""
        if isinstance(self.result, TissueResult):
            self.result.apply()
        images, controls, settings, steps = listed(image), listed(control), self.result.settings, Progress(progress)
        if controls and (controls[0].categories is not None) and not settings.get("control_is_labels"):
            raise InputError("These classes were fitted with a scan as control, not a segmentation. Fit them again.")
        method = METHODS[self.result.method].reapplied(bool(controls))
        (pair,) = _checked_pairs(method, images, controls, mask, settings, steps.part(0, 0.3))
        return Outcome(images[0], self.result.apply_to(pair, steps.part(0.3, 1)), _categories(controls))


def segment_volumes(
    name: str,
    image: Volumes,
    control: Volumes | None = None,
    mask: Mask = None,
    *,
    progress: Callback | None = None,
    **given: Any,
) -> tuple[Outcome, ...]:
    """Brings the control and the mask onto the image's grid, and segments it. Co-clustering segments both."""
    method, images, controls, steps = method_named(name), listed(image), listed(control), Progress(progress)
    if not images:
        raise InputError("No volume was given to segment.")
    method.check_control(bool(controls))
    if any(each.categories is not None for each in controls):
        if not method.takes_any_control or len(controls) > 1:
            raise InputError("A segmentation can guide the one-sided method only, and must be its only control.")
        given["control_is_labels"] = True
    settings = resolve(name, given)
    pairs = _checked_pairs(method, images, controls, mask, settings, steps.part(0, 0.15))
    results = segment_pairs(method, pairs, settings, steps.part(0.15, 1))
    volumes = images[:1] + controls
    return tuple(Outcome(volumes[side], result, _categories(controls)) for side, result in enumerate(results))


def listed(given: Any) -> list[Any]:
    """Nothing, one input or several, as a list."""
    return list(given) if isinstance(given, (list, tuple)) else [] if given is None else [given]


def _categories(controls: Sequence[Volume]) -> Mapping[int, Category]:
    return (controls[0].categories or {}) if controls else {}


def _checked_pairs(
    method: Method,
    images: Sequence[Volume],
    controls: Sequence[Volume],
    mask: Mask,
    settings: Settings,
    progress: Progress,
) -> list[ScanPair]:
    """With a note unless the volumes are seen to line up."""
    (scan, control), *others = pair_volumes(method, images, controls, mask, settings, progress)
    return [(scan, control and control.noting(*worst_alignment(images[0], controls).notes)), *others]
