"""What the module's panel adds to the presenter: the plan update, masks and outputs, Undo, Align, and reuse."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import slicer
from slicer.i18n import tr as _

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.jobs.segmenting import Outcome
from IBSegmentationLib.progress import Callback

from ..fitting.exploration import Candidate, final_cut
from ..fitting.reports import Report, change_summary, information_note, summary
from ..fitting.updates import cavity_index, update_report
from ..scene.applied import Applied
from ..scene.borrowing import Loans, in_scene
from ..scene.preview import hide
from ..scene.surfaces import show_in_3d, surfaces_remade
from ..scene.updated import Updated
from .choices import Choices
from .pair import Move, PairCheck, scan_to_move
from .plan import PlanSegments, update_obstacle
from .presenter import Presenter
from .script import as_python
from .tasks import OUTPUT_OF, UPDATE, VOLUMES


class PanelPresenter(Presenter):
    def __init__(self, get_parameter_node: Callable[[], Any]) -> None:
        super().__init__(lambda: Choices(get_parameter_node()))
        self.pair = PairCheck(self._follow_choices)
        self.doubted: Move | None = None  # found, but waiting for the user's word
        self._moves: list[Move] = []
        self._workers.append(self.pair.worker)
        self._applied: Applied | Updated | None = None
        self._applied_to = ("", "")
        self._classes: Outcome | None = None
        self._chosen: list[Any] = []
        self._plan_segments = PlanSegments()

    # What to show

    def mask_segments(self) -> dict[str, str]:
        """The name of each segment of the mask by its ID, if the mask is a segmentation."""
        mask = self.choices.nodes.get("mask")
        if not (mask and mask.IsA("vtkMRMLSegmentationNode")):
            return {}
        segmentation = mask.GetSegmentation()
        return {each: segmentation.GetSegment(each).GetName() for each in segmentation.GetSegmentIDs()}

    def plan_segments(self) -> dict[str, str]:
        return self._plan_segments.of(self.choices.nodes.get("plan"))

    def obstacle(self) -> str:
        choices = self.choices
        outputs = [node for node in choices.outputs.values() if node]
        if choices.method is UPDATE:
            return update_obstacle(choices, self.plan_segments())
        if choices.mask_segment and choices.mask_segment not in self.mask_segments():
            return _("The mask's segment has been deleted. Choose another.")
        if choices.node("mask") in outputs and choices.node("mask").IsA("vtkMRMLLabelMapVolumeNode"):
            return _("The result would overwrite the mask. Choose another output.")
        if len(set(outputs)) < len(outputs):
            return _("Each volume needs an output of its own.")
        return super().obstacle()

    @property
    def shown_table(self) -> Any:
        """Under another task or scan, the last result's numbers would pass for theirs."""
        if self._applied and not self.previewing and self._applied_to == self._subject():
            return self._applied.table
        return self._exhibit.table

    def _subject(self) -> tuple[str, str]:
        volume = self.choices.node("volume")
        return self.choices.task, volume.GetID() if volume else ""

    @property
    def can_undo(self) -> bool:
        return self._applied is not None and not self.previewing

    @property
    def can_compare(self) -> bool:
        return isinstance(self._applied, Updated) and self._applied.can_compare and self.choices.method is UPDATE

    @property
    def comparing(self) -> bool:
        return isinstance(self._applied, Updated) and self._applied.comparing

    @property
    def can_reuse(self) -> bool:
        """Whether the classes last applied could label the scan that is chosen now."""
        alike = self._classes is not None and self._classes.result.method == self.choices.method.name
        return alike and self.fit is None

    @property
    def can_undo_alignment(self) -> bool:
        return bool(self._moves) and self._moves[-1].can_undo

    def align_obstacle(self) -> str:
        if scan_to_move(self.choices):
            return ""
        return _("Aligning needs a scan, and the one that this segmentation was drawn on is not with it in the scene.")

    def as_python(self) -> str:
        return as_python(self.choices, self.maps_offered)

    # The user's actions

    def enter(self) -> None:
        super().enter()
        self._offer_a_volume()

    def choose_task(self, task: str) -> None:
        with self._action():
            was_job = self.choices.is_job
            self.choices.set_task(task)
            # The methods replace one another's results. Named tissues neither replace those nor give way to them.
            if was_job or self.choices.is_job:
                self.choices.set_node("output", None)

    def choose_anatomy_as_mask(self, anatomy: str) -> None:
        with self._action():
            self.choices.set_node("mask", None)
            self.choices.set_mask_anatomy(anatomy)

    def compare(self, shown: bool) -> None:
        """Blend the preoperative scan, as the update has moved it, into the slice views."""
        with self._action():
            if isinstance(self._applied, Updated):
                self._applied.compare(shown and self.can_compare)

    def prepare_outlining(self) -> tuple[Any, Any]:
        """A new segmentation for the Segment Editor, and its source volume. The last result is hidden."""
        volume, scene = self.choices.node("volume"), slicer.mrmlScene
        with self._action():
            self._drop()
            for result in self._applied.outputs if self._applied else ():
                hide(result, Loans())
            name = scene.GenerateUniqueName(_("{volume} outline").format(volume=volume.GetName()))
            segmentation = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
        return segmentation, volume

    def undo(self) -> None:
        with self._action():
            if applied := self._applied:
                try:
                    applied.check_undo()
                except InputError as error:  # which is no reason to drop the fit
                    self.report = replace(self.report, headline=str(error), failed=True)
                    return
                with surfaces_remade(applied.outputs):
                    applied.undo()
                self._applied = self._classes = None
                self.report = Report(_("The last result has been undone."))

    def reuse_classes(self) -> None:
        """Label the chosen scan with the classes last applied, without fitting again."""
        if self.locked or self.obstacle() or (classes := self._classes) is None:
            return
        with self._action():
            job, maps = self._prepare(), self.maps_wanted

            def work(progress: Callback) -> Candidate:
                return final_cut({}, (job.reapply(classes, progress),), maps, progress)

            def take(cut: Candidate) -> None:
                self._drop()
                self._write(job, cut)
                self._classes = classes
                headline = _("{name}: the {count} classes last applied, with no new fit.").format(
                    name=self.choices.node("output").GetName(), count=cut.count
                )
                self.report = Report(headline + change_summary(cut.changed_millilitres), self.report.notes)

            self._start(job, work, take)

    def align(self) -> None:
        """Find the pose in the background, and move the second volume there only if the search is confident."""
        if self.locked or self.obstacle() or self.align_obstacle():
            return
        with self._action():
            self._drop()
            scan, control = scan_to_move(self.choices), self.choices.node("control")
            job = nodes.prepare_registration(self.choices.node("volume"), scan)

            def take(found: Any) -> None:
                self._drop()
                alignment = Move(job, found, list(dict.fromkeys([scan, control])))
                self._report_alignment(alignment, move=found.confident and alignment.improves)

            self._start(job, job.run, take)

    def move_anyway(self) -> None:
        with self._action():
            if alignment := self.doubted:
                self._drop()
                self._report_alignment(alignment, move=True)

    def undo_alignment(self) -> None:
        with self._action():
            if self.can_undo_alignment:
                self._drop()
                self._moves.pop().undo()
                self.doubted, self.report = None, Report(_("The alignment has been undone."))

    def set_3d(self, shown: bool) -> None:
        with self._action():
            self.choices.set_option("show_3d", shown)
            if self._applied and not self.previewing:
                show_in_3d(self._applied.outputs[0], shown)

    # The presenter's hooks

    def _set_node(self, role: str, node: Any) -> None:
        self.choices.set_node(role, node)
        if role == "mask":
            self.choices.set_mask_segment("")
            self.choices.set_mask_anatomy("")
        if role == "plan":
            self.choices.set_tumour(self._plan_segments.likely_tumour(node))
        if role in OUTPUT_OF:
            self.doubted = None
        # The next run must not replace the result for another volume, or a result that now serves as an input.
        for source, output in OUTPUT_OF.items():
            if role == source or (role not in OUTPUT_OF.values() and node is self.choices.node(output)):
                self.choices.set_node(output, None)

    def _start_job(self) -> None:
        if self.choices.method is not UPDATE:
            super()._start_job()
            return
        self.compare(False)
        arguments = self.choices.arguments
        job = nodes.prepare_update(arguments.pop("volume"), **arguments)

        def work(progress: Callback) -> tuple[Any, Any]:
            update = job.run(progress)
            return update, cavity_index(update)

        def take(found: tuple[Any, Any]) -> None:
            self._drop()
            updated = self._applied = Updated(job, found[0])
            updated.show(found[1], self.choices.option("show_3d"))
            self._classes, self._applied_to = None, self._subject()
            self.report = update_report(updated.outputs[0].GetName(), updated.result, updated.notes)

        self._start(job, work, take)

    def _write(self, job: nodes.Job, cut: Candidate) -> None:
        covered, roles = self._covered(), list(self.choices.outputs)
        with surfaces_remade(self.choices.outputs.values()):
            applied = self._applied = Applied(job, cut, list(self.choices.outputs.values()))
            if self.choices.option("change_segment"):
                applied.add_change_segment()
        for role, node in zip(roles, applied.outputs, strict=True):
            self.choices.set_node(role, node)
        applied.show(covered, self.overlay, self.choices.option("show_3d"))
        self._applied_to = self._subject()
        reusable = len(cut.outcomes) == 1 and not self.choices.is_job and cut.result.thresholds is not None
        self._classes = cut.outcomes[0] if reusable else None
        changes = (cut.changed_millilitres, None)
        lines = (summary(r.segmentation.GetName(), r, c) for r, c in zip(applied.results, changes, strict=False))
        self.report = Report("\n".join(lines), (*applied.notes, *information_note(cut.result)))

    def _covered(self) -> list[Any]:
        last = self._applied.outputs if self._applied else []
        return list(filter(in_scene, [*self.choices.nodes.values(), *last]))

    def _depends_on(self, node: Any) -> bool:
        return super()._depends_on(node) or (self.locked and node in self._chosen)

    def _catch_up(self) -> None:
        super()._catch_up()
        gone = self._applied and not all(map(in_scene, self._applied.outputs))
        if self.comparing and (gone or not (self._entered and self.can_compare)):
            self.compare(False)
        if gone:
            self._applied = None
        self._chosen = list(self.choices.nodes.values())
        pair = [self.choices.inputs.get(role) for role in OUTPUT_OF]
        self.pair.follow(*(pair if self._entered and all(pair) and pair[0] is not pair[1] else ()))

    def _report_alignment(self, alignment: Move, move: bool) -> None:
        self.doubted = None
        if move:
            alignment.move()
            self._moves.append(alignment)
        elif alignment.improves:
            self.doubted = alignment
        self.report = Report(alignment.describe(), tuple(alignment.found.notes), failed=not alignment.found.confident)

    # The scene

    def on_scene_closing(self) -> None:
        self.compare(False)
        self._applied = self._classes = self.doubted = None
        self._moves.clear()
        self.pair.follow()
        super().on_scene_closing()

    def on_scene_settled(self, removed: list[Any]) -> None:
        super().on_scene_settled(removed)
        if not removed:  # a scene has been loaded
            self._offer_a_volume()

    def on_node_added(self, node: Any) -> None:
        if _is_input_volume(node):
            self._offer_a_volume()

    def _offer_a_volume(self) -> None:
        """If no volume is chosen, choose the one on show, or else the first."""
        if self._entered and not self.choices.node("volume"):
            shown = slicer.app.applicationLogic().GetSelectionNode().GetActiveVolumeID()
            volumes = filter(_is_input_volume, slicer.util.getNodesByClass("vtkMRMLVolumeNode"))
            self.choose_node("volume", max(volumes, key=lambda volume: volume.GetID() == shown, default=None))


def _is_input_volume(node: Any) -> bool:
    return node.GetClassName() in VOLUMES and not node.GetHideFromEditors()
