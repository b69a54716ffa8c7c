"""A run's inputs, copied out of the scene so that it can compute on any thread."""

from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..pipeline import Outcome, segment_volumes
from ..progress import Callback, Progress
from ..settings import method_named, resolve
from ..volumes import Volume
from .geometry import Node, detached, identical
from .inputs import Mask, chosen_mask, read_mask, read_volume


@dataclass(frozen=True)
class VolumeInput:
    """A volume node, and a copy of what it held."""

    node: Node
    role: str
    copy: Volume

    def check_unchanged(self) -> None:
        if not identical(self.copy, read_volume(self.node, self.role)):
            raise _changed(self.node, self.role)


@dataclass(frozen=True)
class MaskInput:
    """A mask node, the segments of it that count, and a copy of what they held."""

    node: Node
    segment_ids: tuple[str, ...]
    copy: Mask

    def check_unchanged(self, image: Volume) -> None:
        now = read_mask(self.node, self.segment_ids, image)
        alike = (now.inverted, len(now.parts)) == (self.copy.inverted, len(self.copy.parts))
        if not (alike and all(map(identical, now.parts, self.copy.parts))):
            raise _changed(self.node, "mask")


def _changed(node: Node, role: str) -> InputError:
    return InputError(f'The {role} "{node.GetName()}" has changed or moved since it was read. Segment it again.')


@dataclass(frozen=True)
class Job:
    """What `prepare` returns. `volumes` holds the image and then, if there is one, the control."""

    method: str
    volumes: tuple[VolumeInput, ...]
    mask: MaskInput | None
    settings: dict[str, Any]

    def run(self, progress: Callback | None = None) -> tuple[Outcome, ...]:
        """Compute, on any thread. `progress` gets a fraction and a stage; raising from it cancels."""
        image = self.volumes[0].copy
        control = self.volumes[1].copy if len(self.volumes) > 1 else None
        mask = self.mask.copy.as_volume(image, Progress(progress, "Reading the mask", 0, 0)) if self.mask else None
        return segment_volumes(self.method, image, control, mask, progress=progress, **self.settings)

    def check_unchanged(self) -> None:
        """Raise `InputError` if an input has left the scene, moved or been changed."""
        for volume in self.volumes:
            volume.check_unchanged()
        if self.mask is not None:
            self.mask.check_unchanged(self.volumes[0].copy)


def prepare(volume: Node, method: str, control: Node | None = None, mask: Any = None, **settings: Any) -> Job:
    """Check the inputs and copy them out of the scene. Call it on the main thread. See `segment` for the arguments."""
    if method_named(method).needs_control != (control is not None):
        raise InputError(f"The {method} method {'needs a' if control is None else 'takes no'} control volume.")
    resolve(method, settings)
    given = {"volume": volume} if control is None else {"volume": volume, "control": control}
    volumes = tuple(VolumeInput(node, role, detached(read_volume(node, role))) for role, node in given.items())
    if mask is None:
        return Job(method, volumes, None, settings)
    node, segment_ids = chosen_mask(mask)
    live = read_mask(node, segment_ids, volumes[0].copy)
    copy = replace(live, parts=tuple(map(detached, live.parts)))
    return Job(method, volumes, MaskInput(node, segment_ids, copy), settings)
