"""A run's inputs, copied out of the scene so that it can compute on any thread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..image.masks import Mask
from ..jobs.segmenting import Outcome, listed, segment_volumes
from ..jobs.tissues import find_volume_mask
from ..progress import Callback, Progress
from ..registration import AlignmentCheck, worst_alignment
from ..settings import ANATOMIES, method_named, resolve
from ..volumes import Volume
from ..volumes.resampling import resample
from .geometry import detached
from .inputs import Input, channels_of, check_is_one_image, volume_input
from .outlines import categories_input, is_outline, mask_input


@dataclass(frozen=True)
class Snapshot:
    """The nodes that a job has read."""

    inputs: tuple[Input, ...]

    def check_unchanged(self) -> None:
        """Raise `InputError` if an input has left the scene, moved or been changed. For the main thread."""
        for each in self.inputs:
            each.check_unchanged()

    def is_stale(self) -> bool:
        """Whether `check_unchanged` would raise."""
        try:
            self.check_unchanged()
        except InputError:
            return True
        return False


@dataclass(frozen=True)
class Job(Snapshot):
    """What `prepare` returns. `run`, `reapply` and `check_alignment` do not touch the scene, and suit any thread."""

    method: str
    images: tuple[Input, ...]
    controls: tuple[Input, ...]
    mask: Mask
    settings: dict[str, Any]
    # Narrows a `mask` that has yet to be found.
    area: Volume | None = None

    def inside(self, area: Volume) -> "Job":
        """The job, limited to the true voxels of `area`. Its mask must be None or an anatomy."""
        return replace(self, mask=detached(area)) if self.mask is None else replace(self, area=detached(area))

    @property
    def volumes(self) -> tuple[Input, ...]:
        """The inputs on whose grids the outcomes lie, in their order: the first image, then the first control."""
        return self.images[0], *self.controls[:1]

    @property
    def image_channels(self) -> list[Volume]:
        return _channels(self.images)

    @property
    def control_channels(self) -> list[Volume]:
        return _channels(self.controls)

    def run(self, progress: Callback | None = None) -> tuple[Outcome, ...]:
        """Compute. `progress` gets a fraction and a stage; raising from it cancels."""
        image, control = self.image_channels, self.control_channels
        mask = self._narrowed_mask(progress)
        return segment_volumes(self.method, image, control, mask, progress=progress, **self.settings)

    def reapply(self, outcome: Outcome, progress: Callback | None = None) -> Outcome:
        """An earlier outcome's classes on this job's image, without fitting again."""
        return outcome.apply(self.image_channels, self.control_channels, self._narrowed_mask(progress), progress)

    def check_alignment(self) -> AlignmentCheck | None:
        """`registration.check_alignment` for the control that lines up worst; None without a control."""
        image = channels_of(self.images[0].copy)[0]
        controls = [channels_of(control.copy)[0] for control in self.controls]
        return worst_alignment(image, controls) if controls else None

    def _narrowed_mask(self, progress: Callback | None) -> Mask:
        if self.area is None or not isinstance(self.mask, str):
            return self.mask
        found = find_volume_mask(self.image_channels[0], self.mask, progress=Progress(progress).part(0, 0))
        return replace(found, voxels=found.voxels & (resample(self.area, found, nearest=True, outside=0) != 0))


def _channels(inputs: Sequence[Input]) -> list[Volume]:
    return [channel for each in inputs for channel in channels_of(each.copy)]


def prepare(volume: Any, method: str, control: Any = None, mask: Any = None, **settings: Any) -> Job:
    """Check the inputs and copy them out of the scene. Call it on the main thread. See `segment` for the arguments."""
    method_named(method).check_control(bool(listed(control)))
    resolve(method, settings)
    return read_job(volume, method, control, mask, settings)


def read_job(volume: Any, method: str, control: Any, mask: Any, settings: dict[str, Any]) -> Job:
    takes = method_named(method)
    images = tuple(volume_input(node, "volume") for node in listed(volume) or [None])
    controls = tuple(
        categories_input(node, images[0].copy)
        if takes.takes_any_control and is_outline(node)
        else volume_input(node, "control")
        for node in listed(control)
    )
    masked = images[:1] + (controls if takes.labels_control else ())
    if not takes.takes_channels:
        for each in masked:
            check_is_one_image(each.copy)
    mask_inputs, mask_volume = read_mask(mask, [each.copy for each in masked])
    return Job(images + controls + mask_inputs, method, images, controls, mask_volume, settings)


def read_mask(mask: Any, scans: Sequence[Volume]) -> tuple[tuple[Input, ...], Mask]:
    """The node that a `mask` argument names, if any, and its voxels."""
    if mask is None or (isinstance(mask, str) and mask in ANATOMIES):
        return (), mask
    if isinstance(mask, Volume):
        return (), detached(mask)
    read = mask_input(mask, scans)
    return (read,), read.copy
