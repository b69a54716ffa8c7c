"""Update a plan on a volume node that was taken during or after an operation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..notes import Note
from ..progress import Callback
from ..volumes import Volume
from ..volumes.outlines import Outline, chosen_id
from .geometry import Node
from .inputs import SEGMENTATION_NODE, Input, called, channels_of, check_is_one_image, is_a, volume_input
from .jobs import Snapshot
from .plans import Plan
from .results import all_or_nothing, check_output, check_undoable
from .segmentations import SegmentationOutput
from .transforms import check_movable, remove_if_unused, write_transform
from .wrapping import Wrapper

if TYPE_CHECKING:
    from ..jobs.updating import PlanUpdate


@dataclass(frozen=True)
class UpdateJob(Snapshot):
    """What `prepare_update` returns. `tumour` is the key of one of the plan's outlines."""

    new: Input
    preoperative: Input
    plan: Plan | None
    tumour: str | None

    def check_unchanged(self) -> None:
        super().check_unchanged()
        if self.plan is not None:
            self.plan.check_unchanged()

    def run(self, progress: Callback | None = None) -> "PlanUpdate":
        """Compute, on any thread. `progress` gets a fraction and a stage; raising from it cancels."""
        from ..jobs.updating import update_volumes

        outlines: dict[str, Outline] = self.plan.outlines if self.plan else {}
        # All lie under the same non-linear transform, if any, and so does the result.
        layers = {each.layer: replace(each.layer, warp=None) for each in outlines.values()}
        outlines = {key: replace(each, layer=layers[each.layer]) for key, each in outlines.items()}
        new, before = (replace(channels_of(each.copy)[0], warp=None) for each in (self.new, self.preoperative))
        tumour = None if self.tumour is None else outlines[self.tumour]
        return update_volumes(new, before, list(outlines.values()), tumour, progress=progress)


@dataclass(frozen=True, eq=False, repr=False)
class NodeUpdate(Wrapper):
    """Everything that a `PlanUpdate` has, and the nodes that it was written to.

    `segment_ids` are those of `segments`, in their order. The preoperative scan lines up under `transform_node`.
    """

    update: "PlanUpdate"
    notes: tuple[Note, ...]
    segment_ids: tuple[str, ...]
    transform_node: Node
    _output: SegmentationOutput

    @property
    def segmentation(self) -> Node:
        return self._output.node

    def undo(self) -> None:
        """Put the segmentation back as it was, and remove the transform node unless something lies under it."""
        self.check_undo()
        self._output.restore()
        remove_if_unused(self.transform_node)

    def check_undo(self) -> None:
        """Raise the `InputError` that `undo` would, and change nothing."""
        check_undoable(self._output)

    def _wrapped(self) -> Any:
        return self.update

    def __repr__(self) -> str:
        doubt = "" if self.confident else ", not confident"
        return (
            f"<updated plan in {self.segmentation.GetName()!r}: cavity {self.cavity_segment.millilitres:.1f} mL{doubt}>"
        )


def update_plan(
    new: Node,
    preoperative: Node,
    plan: Node | None = None,
    tumour: str | int | None = None,
    *,
    output: Node | None = None,
    overwrite: bool = False,
    progress: Callback | None = None,
) -> NodeUpdate:
    """Follow the brain shift, carry the plan onto `new`, and find the cavity. No input is changed or moved.

    plan: a segmentation or a labelmap node that lines up with `preoperative`.
    tumour: one of its segments, by ID or name, or one of a labelmap's values.
    output: a segmentation node other than the plan. Without one, a new one is made.
    overwrite: replace an earlier run's segments even if they have been edited.
    """
    job = prepare_update(new, preoperative, plan, tumour)
    _check_output(job, output)
    return commit_update(job, job.run(progress), output, overwrite)


def prepare_update(
    new: Node, preoperative: Node, plan: Node | None = None, tumour: str | int | None = None
) -> UpdateJob:
    """Check the inputs and copy them out of the scene. Call it on the main thread."""
    scans = volume_input(new, "new scan"), volume_input(preoperative, "preoperative scan")
    if new is preoperative:
        raise InputError(f'"{new.GetName()}" is both the new and the preoperative scan. Choose two volumes.')
    for scan in scans:
        check_is_one_image(scan.copy)
    check_movable(*scans)
    if plan is None:
        if tumour is not None:
            raise InputError("The tumour is one of the plan's segments, but no plan was given.")
        return UpdateJob(scans, *scans, None, None)
    read = Plan.of(plan, scans[1].copy)
    _check_lies_with(read, scans[1].copy)
    names = {key: outline.category.name for key, outline in read.outlines.items()}
    return UpdateJob(scans, *scans, read, None if tumour is None else chosen_id(names, str(tumour), called(plan)))


def commit_update(
    job: UpdateJob, update: "PlanUpdate", output: Node | None = None, overwrite: bool = False
) -> NodeUpdate:
    """Write what `job.run` returned, on the main thread. After an error the scene is as it was."""
    job.check_unchanged()
    _check_output(job, output)
    new, scene = job.new.node, job.new.node.GetScene()
    sharing: dict[Volume, list[Any]] = {}
    for each in update.segments:
        sharing.setdefault(each.layer, []).append(each.segment)
    with all_or_nothing(scene) as on_failure:
        node = output or scene.AddNewNodeByClass(SEGMENTATION_NODE, scene.GenerateUniqueName(f"{new.GetName()} plan"))
        written = SegmentationOutput(node)
        on_failure.callback(written.restore)
        notes = written.write([(layer.voxels, segments) for layer, segments in sharing.items()], new, overwrite, ())
        node.CreateDefaultDisplayNodes()
        transform = write_transform(update.registration, new, job.preoperative.node, None)
    segment_ids = tuple(written.ids[each.segment.id] for each in update.segments)
    return NodeUpdate(update, (*update.notes, *notes), segment_ids, transform, written)


def _check_lies_with(plan: Plan, preoperative: Volume) -> None:
    if any(outline.layer.warp != preoperative.warp for outline in plan.outlines.values()):
        raise InputError(
            f'A non-linear transform lies between the plan "{plan.node.GetName()}" and "{preoperative.name}". '
            "Put both under the same transform."
        )


def _check_output(job: UpdateJob, output: Node | None) -> None:
    if output is None:
        return
    if not is_a(output, SEGMENTATION_NODE):
        raise InputError(f"The output must be a segmentation node, since segments overlap, not {called(output)}.")
    if job.plan is not None and output is job.plan.node:
        raise InputError(f'"{output.GetName()}" is the plan, which is never changed. Choose another output.')
    check_output(output)
