"""What the user has chosen, kept in a parameter node so that it is saved with the scene."""

import contextlib
import json
from typing import Any

from IBSegmentationLib import InputError
from IBSegmentationLib.settings import METHODS, SETTINGS, STOPS, Method, settings_of

DEFAULT_METHOD = "histogram"

_VOLUMES = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode"]
_LABELS = ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"]

# The exact classes of node that can play each role. The roles are named after the arguments of `nodes.segment`.
NODE_CLASSES = {
    "volume": _VOLUMES,
    "control": _VOLUMES,
    "mask": [*_LABELS, "vtkMRMLMarkupsROINode"],
    "output": _LABELS,
    "control_output": _LABELS,
}


class Choices:
    """Typed access to the parameter node. Each method remembers its own settings."""

    def __init__(self, parameter_node: Any) -> None:
        self.parameter_node = parameter_node

    @property
    def method(self) -> Method:
        return METHODS.get(self.parameter_node.GetParameter("method"), METHODS[DEFAULT_METHOD])

    def set_method(self, name: str) -> None:
        self.parameter_node.SetParameter("method", name)

    @property
    def nodes(self) -> dict[str, Any]:
        """The node, or None, in each role that the method uses."""
        used = {"control": self.method.needs_control, "control_output": self.method.name == "co-cluster"}
        return {role: self.node(role) for role in NODE_CLASSES if used.get(role, True)}

    def node(self, role: str) -> Any:
        return self.parameter_node.GetNodeReference(role)

    def set_node(self, role: str, node: Any) -> None:
        self.parameter_node.SetNodeReferenceID(role, node.GetID() if node else None)

    @property
    def mask_segment(self) -> str:
        """The ID of the one segment to use as the mask, or "" for the whole mask node."""
        return self.parameter_node.GetParameter("mask_segment") if self.node("mask") else ""

    def set_mask_segment(self, segment_id: str) -> None:
        self.parameter_node.SetParameter("mask_segment", segment_id)

    @property
    def settings(self) -> dict[str, Any]:
        """The method's settings that differ from their defaults, less any that this version would refuse."""
        method = self.method.name
        stored = json.loads(self.parameter_node.GetParameter(f"settings.{method}") or "{}")
        settings = {}
        for setting in settings_of(method):
            if stored.get(setting.name, setting.default) != setting.default:
                with contextlib.suppress(InputError):
                    settings[setting.name] = setting.checked(stored[setting.name], method)
        return settings

    def set_setting(self, name: str, value: Any) -> None:
        """A stage of a method takes one stop, so giving one withdraws the others."""
        stages = STOPS[self.method.name]
        rivals = [stop for stage in stages if name in stage for stop in stage] if value is not None else []
        kept = {other: kept for other, kept in self.settings.items() if other not in rivals}
        self.set_settings(kept | {name: SETTINGS[name].checked(value, self.method.name)})

    def set_settings(self, settings: dict[str, Any]) -> None:
        self.parameter_node.SetParameter(f"settings.{self.method.name}", json.dumps(settings))
