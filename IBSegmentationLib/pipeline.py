"""The methods, on volumes in patient space. Files and MRML nodes both come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .errors import InputError
from .progress import Callback, Progress
from .registration import worst_alignment
from .result import Result
from .scan import Scan
from .segmenting import segment_scans
from .segments import Segment, describe
from .settings import Settings, method_named, paddings, resolve
from .volume_scans import control_scan, image_scan, single_channel
from .volumes import Category, Volume

# One volume, or several as channels.
Volumes = Volume | Sequence[Volume]


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, the volume on whose grid its labels lie, and the control's segments if it is a segmentation."""

    volume: Volume
    result: Result
    categories: Mapping[int, Category] = field(default_factory=dict)

    @property
    def segments(self) -> list[Segment]:
        return describe(self.result, self.categories)

    def recut(self, count: int | tuple[int, int] | None = None, **changes: Any) -> "Outcome":
        """See `Result.recut`."""
        return replace(self, result=self.result.recut(count, **changes))

    def apply(
        self,
        image: Volumes,
        control: Volumes | None = None,
        mask: Volume | None = None,
        progress: Callback | None = None,
    ) -> "Outcome":
        """The same classes on another volume. The control is optional."""
        settings, controls = self.result.settings, _listed(control)
        if controls and (controls[0].categories is not None) and not settings.get("control_is_labels"):
            raise InputError("These classes were fitted with a scan as control, not a segmentation. Fit them again.")
        volume, notes = single_channel(_listed(image), "the image")
        report = Progress(progress)
        scan = image_scan([volume], mask, paddings(settings)[0], "the image", report.part(0, 0.1, "Aligning"))
        aligned = _control(controls, volume, scan, settings, report.part(0.1, 0.3, "Aligning"))
        result = self.result.apply_to(scan.noting(*notes), aligned, report.part(0.3, 1))
        return Outcome(volume, result, _categories(controls))


def segment_volumes(
    method: str,
    image: Volumes,
    control: Volumes | None = None,
    mask: Volume | None = None,
    *,
    progress: Callback | None = None,
    **given: Any,
) -> tuple[Outcome, ...]:
    """Aligns the control and the mask with the image, and segments it. Co-clustering segments the control too."""
    images, controls = _listed(image), _listed(control)
    _check_roles(method, images, controls)
    if method == "one-sided" and controls[0].categories is not None:
        given["control_is_labels"] = True
    settings = resolve(method, given)
    aligning = Progress(progress).part(0, 0.15, "Aligning")
    aligning(0)

    notes: list[str] = []
    if method != "split-merge":
        images[0], notes = single_channel(images, "the image")
    padding, control_padding = paddings(settings)
    scan = image_scan(images, mask, padding, "the image", aligning.part(0, 0.2)).noting(*notes)
    if method == "co-cluster":
        controls[0], notes = single_channel(controls, "the second image")
        second = image_scan(controls, mask, control_padding, "the second image", aligning.part(0.2, 0.4)).noting(*notes)
        pairs = [
            (scan, _control(controls, images[0], scan, settings, aligning.part(0.4, 0.7), second)),
            (second, control_scan(images, controls[0], second, padding, False, aligning.part(0.7, 1), scan)),
        ]
        volumes = images + controls
    else:
        pairs, volumes = [(scan, _control(controls, images[0], scan, settings, aligning.part(0.2, 1)))], images[:1]

    results = segment_scans(method, pairs, settings, Progress(progress).part(0.15, 1))
    return tuple(
        Outcome(volume, result, _categories(controls)) for volume, result in zip(volumes, results, strict=True)
    )


def _listed(volumes: Volumes | None) -> list[Volume]:
    return [] if volumes is None else [volumes] if isinstance(volumes, Volume) else list(volumes)


def _categories(controls: Sequence[Volume]) -> Mapping[int, Category]:
    return (controls[0].categories or {}) if controls else {}


def _check_roles(method: str, images: Sequence[Volume], controls: Sequence[Volume]) -> None:
    needs_control = method_named(method).needs_control
    if not images:
        raise InputError("No volume was given to segment.")
    if needs_control and not controls:
        raise InputError(f"The {method} method needs a control: a second volume of the same anatomy.")
    if controls and not needs_control:
        raise InputError(f"The {method} method takes no control. Leave it out, or choose one-sided or co-cluster.")
    if any(each.categories is not None for each in controls) and (method != "one-sided" or len(controls) > 1):
        raise InputError("A segmentation can guide the one-sided method only, and must be its only control.")


def _control(
    controls: Sequence[Volume],
    grid: Volume,
    scan: Scan,
    settings: Settings,
    progress: Progress,
    twin: Scan | None = None,
) -> Scan | None:
    if not controls:
        return None
    are_labels = settings.get("control_is_labels", False)
    control = control_scan(controls, grid, scan, paddings(settings)[1], are_labels, progress, twin)
    return control.noting(*worst_alignment(grid, controls).notes)
