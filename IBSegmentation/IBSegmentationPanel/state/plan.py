"""What the plan update still needs, and the segments that the plan offers as the tumour."""

import contextlib
from typing import Any

from slicer.i18n import tr as _

from IBSegmentationLib import InputError
from IBSegmentationLib.nodes.plans import segment_names

from .choices import Choices


def update_obstacle(choices: Choices, segments: dict[str, str]) -> str:
    new, preoperative = choices.node("volume"), choices.node("preoperative")
    if not new:
        return _("Choose the new scan.")
    if not preoperative:
        return _("Choose the preoperative scan.")
    if new is preoperative:
        return _("The new scan and the preoperative scan must differ.")
    if choices.tumour and choices.tumour not in segments:
        return _("The tumour's segment is no longer in the plan. Choose another.")
    return ""


class PlanSegments:
    """Reading a labelmap's values takes a pass over its voxels, so that is repeated only once it has changed."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._read_at: Any = None

    def of(self, plan: Any) -> dict[str, str]:
        if plan is None:
            return {}
        if plan.IsA("vtkMRMLSegmentationNode"):
            return segment_names(plan)
        now = [each and each.GetMTime() for each in (plan, plan.GetImageData(), plan.GetDisplayNode())]
        if now != self._read_at:
            self._read_at, self._names = now, {}
            with contextlib.suppress(InputError):  # the run will say what is wrong with it
                self._names = segment_names(plan)
        return self._names

    def likely_tumour(self, plan: Any) -> str:
        """The only segment that is named like one, or ""."""
        keys = [key for key, name in self.of(plan).items() if "tumo" in name.casefold()]
        return keys[0] if len(keys) == 1 else ""
