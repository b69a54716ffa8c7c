"""What the user has chosen, kept in a parameter node so that it is saved with the scene."""

import contextlib
import json
from typing import Any

from IBSegmentationLib import InputError
from IBSegmentationLib.nodes.outlines import is_outline
from IBSegmentationLib.settings import (
    ANATOMIES,
    METHODS,
    PRESETS,
    SETTINGS,
    STOPS,
    Method,
    layered,
    preset,
    settings_of,
)

from .migration import FORMAT_VERSION, migrate
from .tasks import CHANNELS, NODE_CLASSES, OUTPUT_OF, TASKS, TISSUES, UPDATE, UPDATE_ROLES

DEFAULT_PRESET, NO_PRESET = "(default)", "(custom)"


class Choices:
    """Typed access to the parameter node. Each task remembers its own settings and options."""

    default_task = TISSUES.name

    def __init__(self, parameter_node: Any) -> None:
        self.parameter_node = parameter_node
        migrate(parameter_node)

    @property
    def task(self) -> str:
        stored = self.parameter_node.GetParameter("method")
        return stored if stored in TASKS else self.default_task

    @property
    def method(self) -> Method:
        return TASKS[self.task]

    @property
    def is_job(self) -> bool:
        return self.task not in METHODS

    def set_task(self, name: str) -> None:
        self._store("method", name)

    # Nodes

    @property
    def nodes(self) -> dict[str, Any]:
        """The node, or None, in each role that the task offers."""
        method, control = self.method, self.node("control")
        if method is UPDATE:
            return {role: self.node(role) for role in UPDATE_ROLES}
        channels = [role for role in CHANNELS if self.node(role)]
        channels += [role for role in CHANNELS if role not in channels][:1]
        takes_channels = method.takes_channels or (
            method.takes_any_control and control is not None and not is_outline(control)
        )
        offered = {"control": method.needs_control, "control_output": method.labels_control}
        offered |= {"preoperative": False, "plan": False}
        offered |= {role: takes_channels and role in channels for role in CHANNELS}
        return {role: self.node(role) for role in NODE_CLASSES if offered.get(role, True)}

    @property
    def inputs(self) -> dict[str, Any]:
        """The chosen nodes that a fit reads."""
        return {role: node for role, node in self.nodes.items() if node and role not in OUTPUT_OF.values()}

    @property
    def outputs(self) -> dict[str, Any]:
        return {role: node for role, node in self.nodes.items() if role in OUTPUT_OF.values()}

    @property
    def arguments(self) -> dict[str, Any]:
        """The inputs as the task's function in `nodes` takes them."""
        inputs = self.inputs
        if self.method is UPDATE:
            return inputs | ({"tumour": self.tumour} if self.tumour else {})
        if self.method is TISSUES and self.option("anatomy"):
            inputs["anatomy"] = self.option("anatomy")
        if self.mask_anatomy:
            inputs["mask"] = self.mask_anatomy
        if channels := [inputs.pop(role) for role in CHANNELS if role in inputs]:
            role = "control" if self.method.needs_control else "volume"
            inputs[role] = [inputs.get(role), *channels]
        if self.mask_segment:
            inputs["mask"] = (inputs["mask"], self.mask_segment)
        return inputs

    def node(self, role: str) -> Any:
        return self.parameter_node.GetNodeReference(role)

    def set_node(self, role: str, node: Any) -> None:
        self.parameter_node.SetParameter("format", str(FORMAT_VERSION))
        self.parameter_node.SetNodeReferenceID(role, node.GetID() if node else None)

    @property
    def mask_segment(self) -> str:
        """The ID of the one segment to use as the mask, or "" for the whole mask node."""
        return self.parameter_node.GetParameter("mask_segment") if self.nodes.get("mask") else ""

    def set_mask_segment(self, segment_id: str) -> None:
        self._store("mask_segment", segment_id)

    @property
    def mask_anatomy(self) -> str:
        """What a method finds for itself as its mask, where no node is the mask; or ""."""
        stored = self.parameter_node.GetParameter("mask_anatomy")
        return stored if stored in ANATOMIES and not (self.is_job or self.node("mask")) else ""

    def set_mask_anatomy(self, anatomy: str) -> None:
        self._store("mask_anatomy", anatomy)

    @property
    def tumour(self) -> str:
        """One of the keys of `segment_names` of the plan, or ""."""
        return self.parameter_node.GetParameter("tumour") if self.node("plan") else ""

    def set_tumour(self, key: str) -> None:
        self._store("tumour", key)

    # The library's settings

    @property
    def settings(self) -> dict[str, Any]:
        """The method's settings that differ from their defaults, less any that this version would refuse."""
        method, stored = self.method.name, self._of_task("settings")
        settings = {}
        for setting in settings_of(method):
            if stored.get(setting.name, setting.default) != setting.default:
                with contextlib.suppress(InputError):
                    settings[setting.name] = setting.checked(stored[setting.name], method)
        return settings

    @property
    def stop(self) -> dict[str, Any]:
        """The setting that decides the number of segments, if there is one."""
        return {name: value for name, value in self.settings.items() if name in STOPS[self.method.name][0]}

    @property
    def cut_settings(self) -> dict[str, Any]:
        """The settings that can change without fitting again. The count is None where something else decides it."""
        refine = self.settings.get("refine", SETTINGS["refine"].default)
        return {self.method.count: None} | self.stop | {"refine": refine}

    @property
    def fit_settings(self) -> dict[str, Any]:
        cut_settings = self.cut_settings
        return {name: value for name, value in self.settings.items() if name not in cut_settings}

    def set_setting(self, name: str, value: Any) -> None:
        method = self.method.name
        self.set_settings(layered(method, self.settings, {name: SETTINGS[name].checked(value, method)}))

    def clear_stop(self) -> None:
        stop = self.stop
        self.set_settings({name: value for name, value in self.settings.items() if name not in stop})

    def set_settings(self, settings: dict[str, Any]) -> None:
        self._store(f"settings.{self.task}", json.dumps(settings))

    @property
    def preset(self) -> str:
        """The preset that the settings amount to, whatever the stop. Of equal presets, the one last chosen."""
        for name in (self.option("preset"), DEFAULT_PRESET, *PRESETS):
            if self._preset_settings(name) | self.stop == self.settings:
                return name
        return NO_PRESET

    def set_preset(self, name: str) -> None:
        if name != NO_PRESET:
            self.set_option("preset", name)
            self.set_settings(self._preset_settings(name) | self.stop)

    def _preset_settings(self, name: str) -> dict[str, Any]:
        settings = preset(name, self.method.name) if name in PRESETS else {}
        return {key: value for key, value in settings.items() if value != SETTINGS[key].default}

    # The panel's own options

    def option(self, name: str) -> Any:
        defaults = {
            "preset": DEFAULT_PRESET,
            "overlay": "",
            "change_segment": False,
            "plot": "",
            "show_3d": self.is_job,
            "anatomy": "",
            "split_segment": False,
        }
        return self._of_task("options").get(name, defaults[name])

    def set_option(self, name: str, value: Any) -> None:
        self._store(f"options.{self.task}", json.dumps(self._of_task("options") | {name: value}))

    def _of_task(self, kind: str) -> dict[str, Any]:
        return json.loads(self.parameter_node.GetParameter(f"{kind}.{self.task}") or "{}")

    def _store(self, name: str, text: str) -> None:
        self.parameter_node.SetParameter("format", str(FORMAT_VERSION))
        self.parameter_node.SetParameter(name, text)
