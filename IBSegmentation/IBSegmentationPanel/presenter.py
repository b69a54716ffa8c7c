"""What the panel does, with no toolkit in it: the choices, why Apply is unavailable, the run and its report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _

from IBSegmentationLib import InputError

from .choices import NODE_CLASSES, Choices
from .job import BackgroundJob

Scene = slicer.vtkMRMLScene

OUTPUT_OF = {"volume": "output", "control": "control_output"}
# Observer priorities, to hear of a change before or after the node selectors do.
FIRST, LAST = 100.0, -100.0


@dataclass(frozen=True)
class Report:
    """How the last run ended, in plain text."""

    headline: str = ""
    notes: tuple[str, ...] = ()
    failed: bool = False


@dataclass(frozen=True)
class _Run:
    nodes: dict[str, Any]
    prepared: Any
    job: BackgroundJob


class Presenter:
    """A view passes the user's actions to these methods, and redraws itself from `on_change`.

    While `needs_polling`, it must also call `poll` from a timer with no delay.
    """

    def __init__(self, get_parameter_node: Callable[[], Any]) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.choices = Choices(get_parameter_node())
        self.report = Report()
        self.progress = (0, "")
        self._get_parameter_node = get_parameter_node
        self._run: _Run | None = None
        self._cancelled_jobs: list[BackgroundJob] = []
        self._entered = False
        self._in_batch = False
        self._removals = 0  # under way; removing a node can remove others
        self._scene_observers = slicer.util.VTKObservationMixin()
        self._choice_observers = slicer.util.VTKObservationMixin()
        for event, callback, priority in (
            (Scene.StartCloseEvent, self._on_scene_closing, FIRST),
            (Scene.StartBatchProcessEvent, self._on_batch_started, FIRST),
            (Scene.EndBatchProcessEvent, self._on_batch_ended, LAST),
            (Scene.NodeAboutToBeRemovedEvent, self._on_node_leaving, FIRST),
            (Scene.NodeRemovedEvent, self._on_node_left, LAST),
            (Scene.NodeAddedEvent, self._on_node_added, LAST),
        ):
            self._scene_observers.addObserver(slicer.mrmlScene, event, callback, priority=priority)
        self._observe_choices()

    # What to show

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def needs_polling(self) -> bool:
        return self.running or bool(self._cancelled_jobs)

    def mask_segments(self) -> dict[str, str]:
        """The name of each segment of the mask by its ID, if the mask is a segmentation."""
        mask = self.choices.node("mask")
        if not (mask and mask.IsA("vtkMRMLSegmentationNode")):
            return {}
        segmentation = mask.GetSegmentation()
        return {each: segmentation.GetSegment(each).GetName() for each in segmentation.GetSegmentIDs()}

    def obstacle(self) -> str:
        """Why Apply is unavailable, or "" if it is not."""
        nodes, segment = self.choices.nodes, self.choices.mask_segment
        mask, outputs = nodes["mask"], [nodes[role] for role in OUTPUT_OF.values() if nodes.get(role)]
        if not nodes["volume"]:
            return _("Choose a volume to segment.")
        if "control" in nodes and not nodes["control"]:
            return _("This task needs a second volume of the same patient.")
        if nodes.get("control") is nodes["volume"]:
            return _("The second volume must differ from the first.")
        if segment and segment not in self.mask_segments():
            return _("The mask's segment has been deleted. Choose another.")
        if mask in outputs and mask.IsA("vtkMRMLLabelMapVolumeNode"):
            return _("The result would overwrite the mask. Choose another output.")
        if len(set(outputs)) < len(outputs):
            return _("Each volume needs an output of its own.")
        return ""

    # The user's actions

    def enter(self) -> None:
        self._entered = True
        self._offer_a_volume()

    def leave(self) -> None:
        self._entered = False
        self._stop(_("Stopped because you left the module."))

    def close(self) -> None:
        self.on_change = lambda: None
        self.cancel()
        self._scene_observers.removeObservers()
        self._choice_observers.removeObservers()
        while self.needs_polling:
            self.poll()

    def choose_node(self, role: str, node: Any) -> None:
        # A selector jumps to another node when the scene changes under it. That is no choice of the user's.
        if self._in_batch or self._removals or node is self.choices.node(role):
            return
        with slicer.util.NodeModify(self.choices.parameter_node):
            self.choices.set_node(role, node)
            if role == "mask":
                self.choices.set_mask_segment("")
            # The next run must not replace the result for another volume, or a result that now serves as the mask.
            for source, output in OUTPUT_OF.items():
                if role == source or (role == "mask" and node is self.choices.node(output)):
                    self.choices.set_node(output, None)

    def apply(self) -> None:
        from IBSegmentationLib import nodes

        if self.running or self.obstacle():
            return
        chosen, segment = self.choices.nodes, self.choices.mask_segment
        try:
            prepared = nodes.prepare(
                chosen["volume"],
                self.choices.method.name,
                control=chosen.get("control"),
                mask=(chosen["mask"], segment) if segment else chosen["mask"],
                **self.choices.settings,
            )
        except Exception as error:
            self._fail(error)
            return
        self._run = _Run(chosen, prepared, BackgroundJob(prepared.run))
        self.progress = (0, "")
        self._announce(Report())

    def cancel(self) -> None:
        self._stop(_("Cancelled."))

    def poll(self) -> None:
        """Let the workers run for a moment, and take up their progress or result."""
        if self._cancelled_jobs and self._cancelled_jobs[0].wait_briefly():
            del self._cancelled_jobs[0]
            self._changed()
        if (run := self._run) is None:
            return
        if run.job.wait_briefly() and not self._in_batch:
            self._finish(run)
            return
        fraction, stage = run.job.progress
        if (progress := (int(100 * fraction), stage)) != self.progress:
            self.progress = progress
            self._changed()

    # The run

    def _finish(self, run: _Run) -> None:
        from IBSegmentationLib import nodes

        self._run = None
        outputs = {role: run.nodes[role] for role in OUTPUT_OF.values() if role in run.nodes}
        try:
            results = nodes.commit(run.prepared, run.job.outcome(), **outputs)
        except Exception as error:
            self._fail(error)
            return
        for role, result in zip(outputs, results, strict=True):
            self.choices.set_node(role, result.segmentation)
        notes = [note for result in results for note in result.notes]
        notes += _show_in_slice_views(run.nodes["volume"], *(result.segmentation for result in results))
        self._announce(Report("\n".join(map(_summary, results)), tuple(dict.fromkeys(notes))))

    def _stop(self, reason: str) -> None:
        if self._run:
            self._run.job.cancel()
            self._cancelled_jobs.append(self._run.job)
            self._run = None
            self._announce(Report(reason))

    def _fail(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self._announce(Report(str(error), failed=True))
            return
        headline = _("Unexpected error: {error}. The Python console has the details.").format(error=repr(error))
        self._announce(Report(headline, failed=True))
        raise error

    def _announce(self, report: Report) -> None:
        self.report = report
        self._changed()

    def _changed(self, *_event: object) -> None:
        if not (self._in_batch or self._removals):
            self.on_change()

    # The scene

    def _offer_a_volume(self) -> None:
        """If no volume is chosen, choose the one on show, or else the first."""
        if self._entered and not self.choices.node("volume"):
            shown = slicer.app.applicationLogic().GetSelectionNode().GetActiveVolumeID()
            volumes = filter(_is_input_volume, slicer.util.getNodesByClass("vtkMRMLVolumeNode"))
            self.choose_node("volume", max(volumes, key=lambda volume: volume.GetID() == shown, default=None))

    def _observe_choices(self) -> None:
        self._choice_observers.removeObservers()
        observe = self._choice_observers.addObserver
        observe(self.choices.parameter_node, vtk.vtkCommand.ModifiedEvent, self._on_choices_changed)
        if mask := self.choices.node("mask"):
            segmentation = slicer.vtkSegmentation
            for event in (segmentation.SegmentAdded, segmentation.SegmentRemoved, segmentation.SegmentModified):
                observe(mask, event, self._changed)

    def _on_choices_changed(self, *_event: object) -> None:
        self._observe_choices()
        self._changed()

    def _on_scene_closing(self, *_event: object) -> None:
        self.cancel()
        self.report = Report()

    def _on_batch_started(self, *_event: object) -> None:
        self._in_batch = True

    def _on_batch_ended(self, *_event: object) -> None:
        self.choices = Choices(self._get_parameter_node())
        self._in_batch = False
        self._offer_a_volume()
        self._on_choices_changed()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_leaving(self, _scene: Any, _event: str, node: Any) -> None:
        self._removals += 1
        if self._run and node in self._run.nodes.values():
            self._stop(_("Stopped because {name} was deleted.").format(name=node.GetName()))

    def _on_node_left(self, *_event: object) -> None:
        self._removals -= 1
        self._changed()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_added(self, _scene: Any, _event: str, node: Any) -> None:
        if _is_input_volume(node):
            self._offer_a_volume()


def _is_input_volume(node: Any) -> bool:
    return node.GetClassName() in NODE_CLASSES["volume"] and not node.GetHideFromEditors()


def _show_in_slice_views(volume: Any, output: Any, control_output: Any = None) -> list[str]:
    """Show the volume under its result, and return notes."""
    label = output if output.IsA("vtkMRMLLabelMapVolumeNode") else "keep-current"
    slicer.util.setSliceViewerLayers(background=volume, label=label)
    if control_output is None or not control_output.IsA("vtkMRMLSegmentationNode"):
        return []
    control_output.SetDisplayVisibility(False)
    note = _("{name} is hidden, as it would cover the first result. Show it in the Data module.")
    return [note.format(name=control_output.GetName())]


def _summary(result: Any) -> str:
    return _("{name}: {count} segments, which keep {percent} % of the information.").format(
        name=result.segmentation.GetName(), count=result.count, percent=round(100 * result.mir)
    )
