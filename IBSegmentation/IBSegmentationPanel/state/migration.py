"""Bring the choices of a scene that an earlier version saved into today's format."""

import json
from typing import Any

from IBSegmentationLib.nodes.outlines import is_outline

# Raised when the meaning of a stored choice changes.
FORMAT_VERSION = 2


def migrate(parameter_node: Any) -> None:
    if parameter_node.GetParameter("format") == "1":
        _from_format_1(parameter_node)
        parameter_node.SetParameter("format", "2")


def _from_format_1(node: Any) -> None:
    """Its default task was "histogram", and its "intraoperative" was "one-sided" with the change shown."""
    task = node.GetParameter("method") or "histogram"
    was_chosen = task == "intraoperative"
    settings, options = (node.GetParameter(f"{kind}.intraoperative") for kind in ("settings", "options"))
    has_own = node.GetParameter("settings.one-sided") or node.GetParameter("options.one-sided")
    if was_chosen or ((settings or options) and not has_own and task != "one-sided"):
        shown = {"overlay": "change", "change_segment": True} | json.loads(options or "{}")
        node.SetParameter("settings.one-sided", settings or "{}")
        node.SetParameter("options.one-sided", json.dumps(shown))
    if was_chosen and (control := node.GetNodeReference("control")):
        node.SetNodeReferenceID("plan" if is_outline(control) else "preoperative", control.GetID())
    node.SetParameter("method", "one-sided" if was_chosen else task)
