"""How well the two volumes line up, and moving the second onto the first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import slicer
from slicer.i18n import tr as _

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.nodes.outlines import is_outline

from ..fitting.worker import BackgroundJob, Worker
from ..scene.borrowing import in_scene, remove
from ..scene.watching import NodeWatcher
from .choices import Choices

# Long enough for a transform slider that is being dragged to come to rest.
_PAUSE_SECONDS = 0.2


class PairCheck:
    """Keeps `text` up to date, in the background, with how the chosen volumes overlap."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.text = ""
        self.warns = False
        self.worker = Worker()
        self._on_change = on_change
        self._pair: tuple[Any, ...] = ()
        self._watcher = NodeWatcher(self._on_touched)

    def follow(self, *pair: Any) -> None:
        """`pair` is the volume and the control, or nothing."""
        if pair != self._pair:
            self._pair = pair
            self._watcher.watch(pair)
            self._plan()

    def _plan(self) -> None:
        self.text, self.warns = _("Checking the overlap…") if self._pair else "", False
        self.worker.stop()
        if self._pair:
            self.worker.after(_PAUSE_SECONDS, self._start)

    def _on_touched(self) -> None:
        self._plan()
        self._on_change()

    def _start(self) -> None:
        try:
            job = nodes.prepare(self._pair[0], "one-sided", control=self._pair[1])
        except InputError as error:
            self._say(str(error), warns=True)
        else:
            self.worker.start(lambda _progress: job.check_alignment(), self._take)

    def _take(self, ended: BackgroundJob) -> None:
        try:
            check = ended.outcome()
        except InputError as error:
            self._say(str(error), warns=True)
            return
        texts = {
            "misaligned": _("Overlap {percent} %, but the two look misaligned. Align them first."),
            "unknown": _("Overlap {percent} %. Cannot judge whether the two line up. Check that in the slice views."),
            "aligned": _("Overlap {percent} %. No sign of misalignment."),
        }
        text = texts[check.verdict] if check.overlap else _("The two do not overlap. Align them first.")
        self._say(text.format(percent=round(100 * check.overlap)), warns=check.verdict != "aligned")

    def _say(self, text: str, warns: bool) -> None:
        self.text, self.warns = text, warns
        self._on_change()


def scan_to_move(choices: Choices) -> Any:
    """The control or, for a segmentation, the scan that it was drawn on. None if there is none to register."""
    control = choices.node("control")
    if not is_outline(control):
        return control
    role = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
    scan = control.GetNodeReference(role)
    usable = scan and not is_outline(scan) and scan is not choices.node("volume")
    return scan if usable and scan.GetParentTransformNode() is control.GetParentTransformNode() else None


@dataclass(eq=False)
class Move:
    """A pose that was found. `movers` go under a new transform together, so no voxel is ever resampled."""

    job: nodes.RegistrationJob
    found: Any
    movers: list[Any]
    transform: Any = None

    @property
    def improves(self) -> bool:
        return bool(self.found.nmi_after > self.found.nmi_before)

    def move(self) -> None:
        self.transform = nodes.commit_registration(self.job, self.found).transform_node
        for node in self.movers:
            node.SetAndObserveTransformNodeID(self.transform.GetID())

    @property
    def can_undo(self) -> bool:
        return in_scene(self.transform) and any(n.GetParentTransformNode() is self.transform for n in self.movers)

    def undo(self) -> None:
        for node in self.movers:
            if node.GetParentTransformNode() is self.transform:
                node.SetAndObserveTransformNodeID(self.transform.GetTransformNodeID())
        # The user may have put something else under it.
        transformables = slicer.util.getNodesByClass("vtkMRMLTransformableNode")
        if not any(node.GetParentTransformNode() is self.transform for node in transformables):
            remove(self.transform)

    def describe(self) -> str:
        figures = _("The match (normalised mutual information) goes from {before:.3f} to {after:.3f}.").format(
            before=self.found.nmi_before, after=self.found.nmi_after
        )
        names = _(" and ").join(node.GetName() for node in self.movers)
        if not self.improves:
            doubt = "" if self.found.confident else " " + _("That does not show that the two line up.")
            return _("No better pose was found, so nothing was moved.") + doubt
        if self.found.confident:
            verdict = _("Aligned {names}, with confidence.")
        elif self.transform:
            verdict = _("Moved {names}, without confidence. Check the slice views.")
        else:
            verdict = _("Not confident of the pose found, so nothing was moved.")
        text = f"{verdict.format(names=names)} {figures}"
        if self.transform:
            text += " " + _("To move other nodes along, put them under {name}.").format(name=self.transform.GetName())
        return text
