"""Put a job's outcomes into the scene: all of them, or none."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..jobs.naming import provenance
from ..jobs.segmenting import Outcome
from ..notes import Note
from ..progress import Callback
from ..result import Result
from ..settings import METHODS
from ..volumes.segments import MAX_SEGMENTS, Segment
from .geometry import Node
from .inputs import LABELMAP_NODE, SEGMENTATION_NODE, Input, called, check_in_scene, is_a
from .jobs import Job, prepare, read_job
from .labelmaps import LabelmapOutput, show_labelmap
from .layers import hide_enclosing
from .lookup import nodes_of_class
from .maps import write_map
from .outlines import is_outline
from .segmentations import SegmentationOutput, check_segmentation
from .wrapping import Wrapper

_CHANGE_COLOUR = (1.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class NodeResult(Wrapper):
    """Everything that a `Result` has, and `segmentation`, the node that it was written to."""

    outcome: Outcome
    notes: tuple[Note, ...]
    _volume: Input
    _output: SegmentationOutput | LabelmapOutput

    @property
    def result(self) -> Result:
        return self.outcome.result

    @property
    def segmentation(self) -> Node:
        return self._output.node

    def recut(self, count: Any = None, *, overwrite: bool = False, **keywords: Any) -> "NodeResult":
        """Do `Result.recut`, write that into the output node, and return the new result."""
        outcome = self.outcome.recut(count, **keywords)
        self._volume.check_unchanged()
        check_output(self.segmentation)
        with all_or_nothing(self._volume.node.GetScene()) as on_failure:
            return _write(outcome, self._volume, (), self.segmentation, overwrite, on_failure)

    def apply(
        self,
        volume: Node,
        control: Any = None,
        mask: Any = None,
        output: Node | None = None,
        overwrite: bool = False,
        progress: Callback | None = None,
    ) -> "NodeResult":
        """Label another volume node with these classes, without fitting again. See `segment` for the arguments."""
        job = read_job(volume, self.method, control, mask, {})
        _checked_outputs(job, output, None)
        return commit(job, [job.reapply(self.outcome, progress)], output, overwrite=overwrite)[0]

    def confidence_volume(self, output: Node | None = None) -> Node:
        """A scalar volume node that says how sure each voxel's class is, up to 1."""
        if self.result.confidence is None:
            raise InputError("Only refined classes have a confidence.")
        self._volume.check_unchanged()
        return write_map(self.result.confidence, self._volume.node, "confidence", output)

    def change_volume(self, output: Node | None = None) -> Node:
        """A scalar volume node that says how far the volume and the control disagree, from 0 to 1."""
        return write_map(self._change(), self._volume.node, "change", output)

    def add_change_segment(self) -> str:
        """Add the changed voxels as a segment that overlaps the classes, and return its ID. A new run removes it."""
        self._change()
        changed, millilitres = self.outcome.changed, self.outcome.changed_millilitres
        assert changed is not None and millilitres is not None
        if not isinstance(self._output, SegmentationOutput):
            raise InputError("A labelmap cannot hold overlapping segments. Use change_volume instead.")
        check_output(self.segmentation)
        name = f"Changed ({millilitres:{'.1f' if millilitres >= 1 else '.2g'}} mL)"
        described = Segment("IBSegmentation_change", 1, name, _CHANGE_COLOUR, provenance(self.result))
        return self._output.add(changed, self._volume.node, described)

    def undo(self) -> None:
        """Put the output node back as it was before this result was written, overwritten edits included."""
        self.check_undo()
        self._output.restore()

    def check_undo(self) -> None:
        """Raise the `InputError` that `undo` would, and change nothing."""
        check_undoable(self._output)

    def _change(self) -> np.ndarray:
        if self.result.change is None:
            raise InputError("Only refined classes that had a control have a change map.")
        self._volume.check_unchanged()
        return self.result.change

    def _wrapped(self) -> Result:
        return self.result

    def __repr__(self) -> str:
        return f"<{self.method} result in {self.segmentation.GetName()!r}: {self.count} labels, MIR {self.mir:.3f}>"


def segment(
    volume: Any,
    method: str,
    control: Any = None,
    mask: Any = None,
    output: Node | None = None,
    control_output: Node | None = None,
    overwrite: bool = False,
    progress: Callback | None = None,
    **settings: Any,
) -> Any:
    """Segment a volume node. Returns a `NodeResult`, or for co-cluster one for each volume.

    volume: a scalar or vector volume node or, for split-merge, a list of them. The output lies on the first.
    method: "split-merge", "histogram", "one-sided" or "co-cluster". The last two need a control.
    control: a second volume node or, for one-sided, a list of them, a segmentation or a labelmap.
    mask: "brain" or "body"; or a labelmap, ROI or segmentation node, or `(segmentation_node, segment_id_or_name)`.
        Like the control, a node may lie on any grid and under any transform.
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
    with all_or_nothing(job.volumes[0].node.GetScene()) as on_failure:
        return tuple(
            _write(outcome, job.volumes[index], job.inputs, outputs[index], overwrite, on_failure)
            for index, outcome in enumerate(outcomes)
        )


def _checked_outputs(job: Job, output: Node | None, control_output: Node | None) -> tuple[Node | None, Node | None]:
    if control_output is not None and not METHODS[job.method].labels_control:
        raise InputError(f"The {job.method} method does not segment a control, so it takes no control_output.")
    if control_output is not None and control_output is output:
        raise InputError("Each of the two volumes needs an output of its own.")
    for node in (output, control_output):
        if node is not None:
            check_output(node)
    return output, control_output


def check_output(node: Node) -> None:
    if not is_outline(node):
        raise InputError(f"The output must be a segmentation node or a labelmap node, not {called(node)}.")
    check_in_scene(node, "output")
    if is_a(node, SEGMENTATION_NODE):
        check_segmentation(node)


def check_undoable(output: SegmentationOutput | LabelmapOutput) -> None:
    check_output(output.node)
    if output.changed_since_written():
        raise InputError(f'"{output.node.GetName()}" has changed since this result; undoing would lose that.')


@contextmanager
def all_or_nothing(scene: Any) -> Iterator[ExitStack]:
    """If the block fails, run what it put on the stack and remove the nodes that it added."""

    def data_nodes() -> list[Node]:
        return nodes_of_class(scene, "vtkMRMLDisplayNode", "vtkMRMLDisplayableNode", "vtkMRMLColorNode")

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
    outcome: Outcome,
    volume: Input,
    inputs: Sequence[Input],
    node: Node | None,
    overwrite: bool,
    on_failure: ExitStack,
) -> NodeResult:
    result = outcome.result
    notes = list(result.notes)
    needs_labelmap = result.count > MAX_SEGMENTS and not is_a(node, LABELMAP_NODE)
    if node is None or needs_labelmap:
        scene = volume.node.GetScene()
        name = scene.GenerateUniqueName(f"{volume.node.GetName()} {result.method}")
        node = scene.AddNewNodeByClass(LABELMAP_NODE if needs_labelmap else SEGMENTATION_NODE, name)
    if needs_labelmap:
        notes.append(
            Note(f'More than {MAX_SEGMENTS:,} segments would slow Slicer down, so "{name}" is a labelmap.', "chosen")
        )

    read_from_node = [each for each in inputs if each.node is node]
    output = SegmentationOutput(node) if is_a(node, SEGMENTATION_NODE) else LabelmapOutput(node)
    on_failure.callback(output.restore)
    if isinstance(output, SegmentationOutput):
        input_ids = [key for each in read_from_node for key in each.segment_ids]
        notes += output.write([(result.labels, outcome.segments)], volume.node, overwrite, input_ids)
        if node.GetDisplayNode() is None:
            node.CreateDefaultDisplayNodes()
            hide_enclosing(node)
    else:
        notes += output.write(result.labels, volume.node, outcome.segments, provenance(result), bool(read_from_node))
    if needs_labelmap:
        show_labelmap(node)
    return NodeResult(outcome, tuple(notes), volume, output)
