"""Write an array of numbers, such as a change map, into a scalar volume node."""

import numpy as np
import slicer
import vtk

from ..errors import InputError
from ..volumes.segments import TAG_PREFIX
from .geometry import Node, fill, voxels_of
from .inputs import SCALAR_NODE, called, check_in_scene, is_a

_KIND = f"{TAG_PREFIX}map"


def write_map(values: np.ndarray, volume: Node, kind: str, output: Node | None, highest: float = 1) -> Node:
    """`values` lie on the voxels of `volume`, and are shown from 0 to `highest`."""
    if output is None:
        scene = volume.GetScene()
        output = scene.AddNewNodeByClass(SCALAR_NODE, scene.GenerateUniqueName(f"{volume.GetName()} {kind}"))
    else:
        _check_output(output, volume, kind)
    with slicer.util.NodeModify(output):
        output.CopyOrientation(volume)
        output.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        output.SetAndObserveImageData(fill(vtk.vtkImageData(), values, volume.GetImageData().GetExtent()))
        output.SetAttribute(_KIND, kind)
    output.CreateDefaultDisplayNodes()
    display = output.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0, highest)
    return output


def _check_output(output: Node, volume: Node, kind: str) -> None:
    if not is_a(output, SCALAR_NODE) or output.GetClassName() != SCALAR_NODE:
        raise InputError(f"The output must be a scalar volume node, not {called(output)}.")
    check_in_scene(output, "output")
    if output is volume or (voxels_of(output.GetImageData()) is not None and not output.GetAttribute(_KIND)):
        raise InputError(f'The {kind} volume would replace the voxels of "{output.GetName()}". Choose an empty volume.')
