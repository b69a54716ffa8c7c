"""Write a registration into a transform node."""

from typing import TYPE_CHECKING

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from ..errors import InputError
from ..volumes import Volume
from .geometry import Node, placement
from .inputs import Input
from .lookup import nodes_of_class

if TYPE_CHECKING:
    from ..registration import Registration


def check_movable(fixed: Input, moving: Input) -> None:
    """A registration is found beneath any non-linear transform, so that must be the same for both."""
    if fixed.copy.warp != moving.copy.warp:
        names = f'"{fixed.node.GetName()}" and "{moving.node.GetName()}"'
        raise InputError(f"A non-linear transform lies between {names}. Harden it first, or take it off.")


def write_transform(found: "Registration", fixed: Node, moving: Node, output: Node | None) -> Node:
    """The node goes between the moving volume and its parent transform, so that nothing else under that moves."""
    if output is None:
        scene = moving.GetScene()
        kind = "vtkMRMLLinearTransformNode" if found.deformation is None else "vtkMRMLTransformNode"
        output = scene.AddNewNodeByClass(kind, scene.GenerateUniqueName(f"{moving.GetName()} to {fixed.GetName()}"))
    moving_to_world = found.moving_to_fixed_ras @ placement(moving)[0]
    if moving.GetParentTransformNode() is not output:
        output.SetAndObserveTransformNodeID(moving.GetTransformNodeID())
    parent_to_world = placement(output)[0]
    if found.deformation is None:
        output.SetMatrixTransformToParent(
            slicer.util.vtkMatrixFromArray(np.linalg.inv(parent_to_world) @ moving_to_world)
        )
        return output
    # From the parent is the way in which images are resampled, so showing the moving volume needs no inversion.
    from_parent = vtk.vtkGeneralTransform()
    from_parent.PostMultiply()
    for step in (_linear(parent_to_world), _grid(found.deformation.shift), _linear(np.linalg.inv(moving_to_world))):
        from_parent.Concatenate(step)
    output.SetAndObserveTransformFromParent(from_parent)
    return output


def remove_if_unused(transform: Node) -> None:
    scene = transform.GetScene()
    if scene is None or not scene.IsNodePresent(transform):
        return
    if not any(
        each.GetParentTransformNode() is transform for each in nodes_of_class(scene, "vtkMRMLTransformableNode")
    ):
        scene.RemoveNode(transform)


def _linear(matrix: np.ndarray) -> vtk.vtkTransform:
    transform = vtk.vtkTransform()
    transform.SetMatrix(slicer.util.vtkMatrixFromArray(matrix))
    return transform


def _grid(shift: Volume) -> Node:
    spacing, directions = shift.spacing[::-1], np.eye(4)
    directions[:3, :3] = shift.ijk_to_ras[:3, :3] / spacing
    field = vtk.vtkImageData()
    field.SetDimensions(shift.shape[::-1])
    field.SetSpacing(spacing)
    field.SetOrigin(shift.ijk_to_ras[:3, 3].tolist())
    field.GetPointData().SetScalars(numpy_support.numpy_to_vtk(shift.voxels.reshape(-1, 3).astype(float), deep=True))
    transform = slicer.vtkOrientedGridTransform()
    transform.SetDisplacementGridData(field)
    transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(directions))
    transform.SetInterpolationModeToLinear()
    return transform
