"""Fit once, explore, apply: what the panel and the Segment Editor effect both do, with no toolkit in it."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from slicer.i18n import tr as _

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.nodes.outlines import is_outline
from IBSegmentationLib.progress import Callback

from ..fitting.exploration import Candidate, Exploration, final_cut
from ..fitting.reports import Report, preview_report
from ..fitting.worker import BackgroundJob, Worker
from ..scene.borrowing import is_temporary
from ..scene.exhibit import Exhibit, Wishes
from ..scene.watching import NodeWatcher, SceneWatcher
from .choices import Choices
from .tasks import TISSUES

# A slider that has rested this long has settled.
SETTLE_SECONDS = 0.3


class Presenter(ABC):
    """A view passes the user's actions to these methods and to `choices`, and redraws itself from `on_change`.

    While `needs_polling`, it must also call `poll` from a timer with no delay, and show `progress` after each call.
    """

    def __init__(self, get_choices: Callable[[], Choices]) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.choices = get_choices()
        self.report = Report()
        self.fit: Exploration | None = None
        self.cut: Candidate | None = None
        self.previewing = False
        self._get_choices = get_choices
        self._exhibit = Exhibit()
        self._worker = Worker()
        self._workers = [self._worker]
        self._entered = False
        self._acting = False
        self._applying = False
        self._suspect = False
        # The job that is running or has been fitted, and the choices that it was made from.
        self._job: nodes.Job | None = None
        self._basis: Any = None
        self._scene = SceneWatcher(self)
        self._choice_watcher = NodeWatcher(self._follow_choices)
        self._input_watcher = NodeWatcher(self._on_input_touched)

    # What differs between the panel and the effect

    def _prepare(self) -> nodes.Job:
        """Copy the inputs out of the scene."""
        if self.choices.method is TISSUES:
            return nodes.prepare_tissues(**self.choices.arguments)
        return nodes.prepare(method=self.choices.method.name, **self.choices.arguments, **self.choices.settings)

    @abstractmethod
    def _write(self, job: nodes.Job, cut: Candidate) -> None:
        """Make a final cut permanent, and report it."""

    def _covered(self) -> list[Any]:
        """Nodes that would hide the preview."""
        return []

    def _watched(self) -> list[Any]:
        return list(self.choices.inputs.values())

    def _check_inputs(self, job: nodes.Job) -> None:
        job.check_unchanged()

    def _current_basis(self) -> Any:
        """Equal for as long as the choices describe the same fit."""
        return self.choices.task, self.choices.arguments, self.choices.fit_settings

    # What to show

    @property
    def busy(self) -> bool:
        return self._worker.busy

    @property
    def locked(self) -> bool:
        """Whether the work under way depends on the choices staying as they are."""
        return self.busy and (self.fit is None or self._applying)

    @property
    def progress(self) -> tuple[int, str]:
        return self._worker.progress

    @property
    def needs_polling(self) -> bool:
        return self._suspect or any(worker.needs_polling for worker in self._workers)

    @property
    def maps_offered(self) -> list[str]:
        method = self.choices.method
        if method.count != "classes" or not self.choices.cut_settings["refine"]:
            return []
        return ["change", "confidence"] if method.needs_control else ["confidence"]

    @property
    def overlay(self) -> str:
        chosen = self.choices.option("overlay")
        return chosen if chosen in self.maps_offered else ""

    @property
    def maps_wanted(self) -> set[str]:
        wanted = {self.overlay, "change" if self.choices.option("change_segment") else ""}
        return wanted & set(self.maps_offered)

    def obstacle(self) -> str:
        """Why Preview and Apply are unavailable, or "" if they are not."""
        choices, inputs = self.choices, self.choices.inputs
        scans = [node for role, node in inputs.items() if role not in ("mask", "plan")]
        if "volume" not in inputs:
            return _("Choose a volume to segment.")
        if choices.method.needs_control and "control" not in inputs:
            return _("This task needs a second volume of the same patient.")
        if len(set(scans)) < len(scans):
            return _("The volumes must differ from one another.")
        if choices.method.labels_control and is_outline(inputs["control"]):
            return _("This task needs two scans. A segmentation can guide the classes of one.")
        return ""

    # The user's actions

    def enter(self) -> None:
        self._entered = True
        self._follow_choices()

    def leave(self) -> None:
        self._entered = False
        self._end(_("Stopped because you left the module."))
        self._follow_choices()

    def close(self) -> None:
        self.on_change = lambda: None
        self.leave()
        self._scene.close()
        self._choice_watcher.close()
        self._input_watcher.close()
        while self.needs_polling:
            self.poll()

    def choose_node(self, role: str, node: Any) -> None:
        # A selector jumps to another node when the scene changes under it. That is no choice of the user's.
        if self._scene.unsettled or self._acting or node is self.choices.node(role):
            return
        with self._action():
            if not is_temporary(node):
                self._set_node(role, node)

    def choose_task(self, task: str) -> None:
        self.choices.set_task(task)

    def choose_anatomy_as_mask(self, anatomy: str) -> None:
        self.choices.set_mask_anatomy(anatomy)

    def preview(self) -> None:
        self._run(applying=False)

    def apply(self) -> None:
        self._run(applying=True)

    def cancel(self) -> None:
        self._end(_("Cancelled."))

    def poll(self) -> None:
        """Let the workers run for a moment, and take up their progress or result."""
        settled = not self._scene.unsettled
        if self._suspect and settled:
            self._suspect = False
            with self._action():
                if self._job and (self.locked or self.previewing):
                    self._check_inputs(self._job)
                elif self._job and self._job.is_stale():
                    self._drop()  # after Apply, whose report still holds
        for worker in self._workers:
            worker.poll(may_act=settled)

    # Fitting and cutting

    def _set_node(self, role: str, node: Any) -> None:
        self.choices.set_node(role, node)

    def _run(self, applying: bool) -> None:
        if self.locked or self.obstacle():
            return
        with self._action():
            if self.choices.is_job:
                self._drop()
                self._start_job()
                return
            self._applying, self.previewing = applying, self.previewing or not applying
            if self.fit is None:
                self._start_fit()
            else:
                self._check_inputs(self.fit.job)
                self._worker.stop()

    def _start_job(self) -> None:
        job = self._prepare()

        def take(cut: Candidate) -> None:
            self._drop()
            self._write(job, cut)

        self._start(job, lambda progress: final_cut({}, job.run(progress), (), progress), take)

    def _start_fit(self) -> None:
        job, settings, maps = self._prepare(), self.choices.cut_settings, self.maps_wanted

        def work(progress: Callback) -> tuple[Exploration, Candidate]:
            fit = Exploration(job, progress)
            return fit, final_cut(settings, fit.outcomes, maps, progress)

        def take(outcome: tuple[Exploration, Candidate]) -> None:
            self._check_inputs(job)
            self.fit, self.cut = outcome

        self._start(job, work, take)

    def _start(self, job: Any, work: Callable[[Callback], Any], take: Callable[[Any], None]) -> None:
        """Run `work` in the background, and give `take` what it returns. A change to the job's inputs stops it."""

        def on_end(ended: BackgroundJob) -> None:
            with self._action():
                take(ended.outcome())

        if job is not self._job:
            self._job, self._basis, self.report = job, self._current_basis(), Report()
        self._worker.start(work, on_end)

    def _explore(self, fit: Exploration, cut: Candidate) -> None:
        """Bring the cut in line with the choices: quick at once, and final in the background."""
        settings, maps = self.choices.cut_settings, self.maps_wanted
        if self._applying and cut.has(settings, maps):
            self._applying = self.previewing = False
            self._exhibit.remove_preview()
            self._write(fit.job, cut)
        elif fit.curve and cut.settings != settings and fit.can_cut_quickly(settings):
            self.cut, self.previewing = fit.quick_cut(settings, fit.curve), True
            self._worker.after(SETTLE_SECONDS, lambda: self._finish_cut(fit))
        elif fit.curve and not (cut.has(settings, maps) or self.busy):
            self.previewing |= cut.settings != settings
            self._finish_cut(fit)
        # The curve can take seconds, so it follows the first result. An Apply that drops the fit never needs it.
        if self.fit and not (fit.curve or self.busy):
            self._start(fit.job, fit.find_curve, lambda curve: setattr(fit, "curve", curve))

    def _finish_cut(self, fit: Exploration) -> None:
        cut, settings, maps = self.cut, self.choices.cut_settings, self.maps_wanted

        def work(progress: Callback) -> Candidate:
            if cut and cut.has(settings, ()):
                return final_cut(settings, cut.outcomes, maps, progress)
            return fit.cut(settings, maps, progress)

        def take(final: Candidate) -> None:
            self.cut = final
            fit.follow(final)

        self._start(fit.job, work, take)

    def _show(self, fit: Exploration, cut: Candidate) -> None:
        option = self.choices.option
        wishes = Wishes(self.previewing, self._covered(), self.overlay, option("show_3d"), option("plot"))
        if self._exhibit.show(fit, cut, wishes):
            self.report = preview_report(cut, self.report)

    def _drop(self) -> None:
        """Stop, forget the fit, and take away all that showed it."""
        self._worker.stop()
        self._job = self._basis = self.fit = self.cut = None
        self._applying = self.previewing = False
        self._exhibit.remove()

    def _end(self, reason: str) -> None:
        with self._action():
            if self.locked or self.previewing:
                self.report = Report(reason)
            self._drop()

    @contextlib.contextmanager
    def _action(self) -> Iterator[None]:
        """Around all that changes the state. It follows the choices, reports an error, and redraws once at the end."""
        if self._acting:
            yield
            return
        self._acting = True
        try:
            yield
            if not self._scene.unsettled:
                self._catch_up()
        except InputError as error:
            self._fail(error)
        except Exception as error:
            self._drop()
            headline = _("Unexpected error: {error}. The Python console has the details.").format(error=repr(error))
            self.report = Report(headline, failed=True)
            raise
        finally:
            self._acting = False
            if not self._scene.unsettled:
                self.on_change()

    def _fail(self, error: InputError) -> None:
        self._drop()
        self.report = Report(str(error), failed=True)

    def _catch_up(self) -> None:
        if self._job and self._current_basis() != self._basis:
            advice = "" if self.choices.is_job else " " + _("Press Preview to fit again.")
            self._end(_("The choices have changed.") + advice)
        if self.fit and self.cut:
            self._explore(self.fit, self.cut)
        if self.fit and self.cut:
            self._show(self.fit, self.cut)
        self._choice_watcher.watch([self.choices.parameter_node])
        self._input_watcher.watch(self._watched() if self._entered else ())

    # The scene

    def _follow_choices(self) -> None:
        with self._action():
            pass

    def _on_input_touched(self) -> None:
        # The voxels are compared at the next poll, once whoever is changing them has finished.
        already, self._suspect = self._suspect, True
        if not (already or self._acting or self._scene.unsettled):
            self.on_change()

    def on_scene_closing(self) -> None:
        with self._action():
            self._drop()
            self.report = Report()

    def on_scene_settled(self, removed: list[Any]) -> None:
        if self._acting:
            return
        with self._action():
            self.choices = self._get_choices()
            for node in filter(self._depends_on, removed):
                self._end(_("Stopped because {name} was deleted.").format(name=node.GetName()))

    def _depends_on(self, node: Any) -> bool:
        return is_temporary(node) or (self._job is not None and any(each.node is node for each in self._job.inputs))

    def on_node_added(self, node: Any) -> None:  # noqa: B027
        """Nothing to do, unless a subclass offers the node."""
