"""Register volume nodes, and write the result into a transform node."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..image.masks import Mask
from ..progress import Callback
from ..volumes import Volume
from ..volumes.resampling import resample
from .geometry import Node
from .inputs import Input, called, channels_of, check_in_scene, check_is_one_image, is_a, volume_input
from .jobs import Snapshot, read_mask
from .maps import write_map
from .transforms import check_movable, write_transform
from .wrapping import Wrapper

if TYPE_CHECKING:
    from ..registration import Registration


@dataclass(frozen=True)
class RegistrationJob(Snapshot):
    """What `prepare_registration` returns."""

    fixed: Input
    moving: Input
    fixed_mask: Mask
    moving_mask: Mask
    deformable: bool

    def run(self, progress: Callback | None = None) -> "Registration":
        """Compute, on any thread. `progress` gets a fraction and a stage; raising from it cancels."""
        from ..registration import register_volumes

        fixed, fixed_mask = _unwarped(self.fixed.copy, self.fixed_mask)
        moving, moving_mask = _unwarped(self.moving.copy, self.moving_mask)
        return register_volumes(
            fixed, moving, fixed_mask=fixed_mask, moving_mask=moving_mask, deformable=self.deformable, progress=progress
        )


@dataclass(frozen=True, eq=False, repr=False)
class NodeRegistration(Wrapper):
    """Everything that a `Registration` has, and the node under which the moving volume lines up."""

    registration: "Registration"
    transform_node: Node

    def _wrapped(self) -> Any:
        return self.registration

    def __repr__(self) -> str:
        doubt = "" if self.confident else ", not confident"
        name = self.transform_node.GetName()
        return f"<registration in {name!r}: NMI {self.nmi_before:.3f} to {self.nmi_after:.3f}{doubt}>"


def register(
    fixed: Node,
    moving: Node,
    *,
    fixed_mask: Any = None,
    moving_mask: Any = None,
    deformable: bool = False,
    output: Node | None = None,
    apply: bool = False,
    progress: Callback | None = None,
) -> NodeRegistration:
    """Find the motion that lines `moving` up with `fixed`, starting from where they lie.

    fixed_mask, moving_mask: as the `mask` of `segment`.
    deformable: follow the anatomy place by place, after the rigid motion.
    output: a transform node, which must be linear for a rigid motion. Without one, a new one is made.
    apply: put `moving` under that node. Otherwise it stays where it is.
    """
    job = prepare_registration(fixed, moving, fixed_mask=fixed_mask, moving_mask=moving_mask, deformable=deformable)
    _check_output(job, output, apply)
    return commit_registration(job, job.run(progress), output, apply)


def prepare_registration(
    fixed: Node, moving: Node, *, fixed_mask: Any = None, moving_mask: Any = None, deformable: bool = False
) -> RegistrationJob:
    """Check the inputs and copy them out of the scene. Call it on the main thread."""
    still, moved = volume_input(fixed, "fixed volume"), volume_input(moving, "moving volume")
    if fixed is moving:
        raise InputError(f'"{fixed.GetName()}" is both the fixed and the moving volume. Choose two volumes.')
    check_movable(still, moved)
    fixed_inputs, inside_fixed = read_mask(fixed_mask, [still.copy])
    moving_inputs, inside_moving = read_mask(moving_mask, [moved.copy])
    return RegistrationJob(
        (still, moved, *fixed_inputs, *moving_inputs), still, moved, inside_fixed, inside_moving, deformable
    )


def commit_registration(
    job: RegistrationJob, found: "Registration", output: Node | None = None, apply: bool = False
) -> NodeRegistration:
    """Write what `job.run` returned, on the main thread."""
    job.check_unchanged()
    _check_output(job, output, apply)
    output = write_transform(found, job.fixed.node, job.moving.node, output)
    if apply:
        job.moving.node.SetAndObserveTransformNodeID(output.GetID())
    return NodeRegistration(found, output)


def quantise(volume: Node, output: Node | None = None, **keywords: Any) -> Node:
    """A scalar volume node with the few classes that registration works on, for other registration tools.

    `keywords` are those of `registration.quantise_volume`.
    """
    from ..registration import quantise_volume

    classes = quantise_volume(_unwarped(volume_input(volume, "volume").copy, None)[0], **keywords).voxels
    return write_map(classes, volume, "quantised", output, float(classes.max()))


def _unwarped(volume: Volume, mask: Mask) -> tuple[Volume, Mask]:
    """A volume and its mask in the space beneath the volume's non-linear transform."""
    check_is_one_image(volume)
    (volume,) = channels_of(volume)
    if isinstance(mask, Volume):
        if mask.warp != volume.warp:
            mask = replace(volume, voxels=resample(mask, volume, nearest=True, outside=0))
        mask = replace(mask, warp=None)
    return replace(volume, warp=None), mask


def _check_output(job: RegistrationJob, output: Node | None, apply: bool) -> None:
    if output is None:
        return
    if job.deformable:
        if not is_a(output, "vtkMRMLTransformNode") or is_a(output, "vtkMRMLLinearTransformNode"):
            raise InputError(f"The output must be a transform node that can hold a warp, not {called(output)}.")
    elif not (is_a(output, "vtkMRMLTransformNode") and output.IsLinear()):
        raise InputError(f"The output must be a linear transform node, not {called(output)}.")
    check_in_scene(output, "output")
    for volume in (job.fixed.node, job.moving.node):
        parent = volume.GetParentTransformNode()
        if volume is job.moving.node and parent is output and apply:
            continue
        if parent is not None and (parent is output or parent.IsTransformNodeMyParent(output)):
            raise InputError(
                f'"{volume.GetName()}" lies under "{output.GetName()}" and would move with it. Choose another output.'
            )
