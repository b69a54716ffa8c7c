"""The console call that repeats the panel's choices."""

from collections.abc import Collection
from typing import Any

import slicer

from .choices import Choices
from .tasks import TISSUES, UPDATE

_LINE_LENGTH = 100


def as_python(choices: Choices, maps: Collection[str]) -> str:
    inputs = choices.arguments
    outputs = {role: node for role, node in choices.outputs.items() if node}
    arguments = [_code(inputs.pop("volume"))]
    if choices.method is UPDATE:
        start = "update = nodes.update_plan("
        arguments.append(_code(inputs.pop("preoperative")))
    elif choices.method is TISSUES:
        start = "result = nodes.find_tissues("
    else:
        start = "result, second = nodes.segment(" if choices.method.labels_control else "result = nodes.segment("
        arguments.append(repr(choices.method.name))
    arguments += [f"{name}={_code(value)}" for name, value in (inputs | outputs | choices.settings).items()]
    call = f"{start}{', '.join(arguments)})"
    if len(call) > _LINE_LENGTH:
        call = f"{start}\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
    lines = ["from IBSegmentationLib import nodes", call]
    if choices.option("overlay") in maps:
        lines.append(f"result.{choices.option('overlay')}_volume()")
    if choices.option("change_segment") and "change" in maps:
        lines.append("result.add_change_segment()")
    return "\n".join(lines) + "\n"


def _code(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_code, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_code, value))})"
    if not isinstance(value, slicer.vtkMRMLNode):
        return repr(value)
    # Slicer reads a name as a pattern, which may match another node, or none.
    by_name = slicer.util.getNodes(value.GetName(), useLists=True) == {value.GetName(): [value]}
    return f"slicer.util.getNode({(value.GetName() if by_name else value.GetID())!r})"
