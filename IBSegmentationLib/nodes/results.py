"""Put a job's outcomes into the scene: all of them, or none."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..pipeline import Outcome
from ..progress import Callback
from ..result import Result
from ..segments import MAX_SEGMENTS, describe, provenance
from .geometry import Node
from .inputs import called, check_in_scene, is_a
from .jobs import Job, MaskInput, VolumeInput, prepare
from .labelmaps import LabelmapOutput, show_labelmap
from .segmentations import SegmentationOutput, check_segmentation

_SEGMENTATION = "vtkMRMLSegmentationNode"
_LABELMAP = "vtkMRMLLabelMapVolumeNode"


@dataclass(frozen=True, eq=False, repr=False)
class NodeResult:
    """Everything that a `Result` has, and `segmentation`, the node that it was written to."""

    result: Result
    notes: tuple[str, ...]
    _volume: VolumeInput
    _output: SegmentationOutput | LabelmapOutput

    @property
    def segmentation(self) -> Node:
        return self._output.node

    def recut(self, count: Any = None, *, overwrite: bool = False, **keywords: Any) -> "NodeResult":
        """Do `Result.recut`, write that into the output node, and return the new result."""
        result = self.result.recut(count, **keywords)
        self._volume.check_unchanged()
        _check_output(self.segmentation)
        with _all_or_nothing(self._volume.node.GetScene()) as on_failure:
            return _write(result, self._volume, None, self.segmentation, overwrite, on_failure)

    def undo(self) -> None:
        """Put the output node back as it was before this result was written, overwritten edits included."""
        _check_output(self.segmentation)
        if self._output.changed_since_written():
            raise InputError(f'"{self.segmentation.GetName()}" has changed since this result; undoing would lose that.')
        self._output.restore()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "result":
            raise AttributeError(name)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name in dir(self.result) if not name.startswith("_"))})

    def __repr__(self) -> str:
        return f"<{self.method} result in {self.segmentation.GetName()!r}: {self.count} labels, MIR {self.mir:.3f}>"


def segment(
    volume: Node,
    method: str,
    control: Node | None = None,
    mask: Any = None,
    output: Node | None = None,
    control_output: Node | None = None,
    overwrite: bool = False,
    progress: Callback | None = None,
    **settings: Any,
) -> Any:
    """Segment a scalar volume node. Returns a `NodeResult`, or for co-cluster one for each volume.

    method: "split-merge", "histogram", "one-sided" or "co-cluster". The last two need a `control` volume node.
    mask: a labelmap, ROI or segmentation node, or `(segmentation_node, segment_id_or_name)`. Like the control, it
        may lie on any grid and under any transform.
    output, control_output: a segmentation or labelmap node. Without one, a new segmentation is made.
    overwrite: replace an earlier run's segments even if they have been edited.
    progress: called with a fraction and a stage; raising from it cancels.
    settings: those of the array functions, such as `classes`, `regions` or `mir`.
    """
    job = prepare(volume, method, control, mask, **settings)
    _checked_outputs(job, output, control_output)
    results = commit(job, job.run(progress), output, control_output, overwrite)
    return results if len(results) > 1 else results[0]


def commit(
    job: Job,
    outcomes: Sequence[Outcome],
    output: Node | None = None,
    control_output: Node | None = None,
    overwrite: bool = False,
) -> tuple[NodeResult, ...]:
    """Write what `job.run` returned, on the main thread. After an error the scene is as it was."""
    job.check_unchanged()
    outputs = _checked_outputs(job, output, control_output)
    with _all_or_nothing(job.volumes[0].node.GetScene()) as on_failure:
        return tuple(
            _write(outcome.result, job.volumes[index], job.mask, outputs[index], overwrite, on_failure)
            for index, outcome in enumerate(outcomes)
        )


def _checked_outputs(job: Job, output: Node | None, control_output: Node | None) -> tuple[Node | None, Node | None]:
    if control_output is not None and job.method != "co-cluster":
        raise InputError(f"The {job.method} method does not segment a control, so it takes no control_output.")
    if control_output is not None and control_output is output:
        raise InputError("Each of the two volumes needs an output of its own.")
    for node in (output, control_output):
        if node is not None:
            _check_output(node)
    return output, control_output


def _check_output(node: Node) -> None:
    if not (is_a(node, _SEGMENTATION) or is_a(node, _LABELMAP)):
        raise InputError(f"The output must be a segmentation node or a labelmap node, not {called(node)}.")
    check_in_scene(node, "output")
    if is_a(node, _SEGMENTATION):
        check_segmentation(node)


@contextmanager
def _all_or_nothing(scene: Any) -> Iterator[ExitStack]:
    """If the block fails, run what it put on the stack and remove the nodes that it added."""

    def data_nodes() -> list[Node]:
        kinds = ("vtkMRMLDisplayNode", "vtkMRMLDisplayableNode", "vtkMRMLColorNode")
        return [node for kind in kinds for node in scene.GetNodesByClass(kind)]

    def remove_added() -> None:
        for node in data_nodes():
            if node not in before and scene.IsNodePresent(node):
                scene.RemoveNode(node)

    before = set(data_nodes())
    with ExitStack() as on_failure:
        on_failure.callback(remove_added)
        yield on_failure
        on_failure.pop_all()


def _write(
    result: Result,
    volume: VolumeInput,
    mask: MaskInput | None,
    node: Node | None,
    overwrite: bool,
    on_failure: ExitStack,
) -> NodeResult:
    notes = list(result.notes)
    needs_labelmap = result.count > MAX_SEGMENTS and not is_a(node, _LABELMAP)
    if node is None or needs_labelmap:
        scene = volume.node.GetScene()
        name = scene.GenerateUniqueName(f"{volume.node.GetName()} {result.method}")
        node = scene.AddNewNodeByClass(_LABELMAP if needs_labelmap else _SEGMENTATION, name)
    if needs_labelmap:
        notes.append(f'More than {MAX_SEGMENTS:,} segments would slow Slicer down, so "{name}" is a labelmap.')

    mask = mask if mask is not None and mask.node is node else None
    output = SegmentationOutput(node) if is_a(node, _SEGMENTATION) else LabelmapOutput(node)
    on_failure.callback(output.restore)
    if isinstance(output, SegmentationOutput):
        notes += output.write(result.labels, volume.node, describe(result), overwrite, mask.segment_ids if mask else ())
        node.CreateDefaultDisplayNodes()
    else:
        notes += output.write(result.labels, volume.node, describe(result), provenance(result), mask is not None)
    if needs_labelmap:
        show_labelmap(node)
    return NodeResult(result, tuple(notes), volume, output)
