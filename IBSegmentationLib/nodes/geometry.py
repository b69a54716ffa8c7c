"""Voxels, matrices and transforms between VTK and numpy."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from ..volumes import Volume

# MRML's classes carry no type information.
Node = Any


@dataclass(frozen=True)
class TransformWarp:
    """A non-linear transform node's map to the world, equal to another taken from that node in the same state."""

    node_id: str
    modified: int
    transform: Any = field(compare=False)

    def to_world(self, points: np.ndarray) -> np.ndarray:
        return _transformed(self.transform, points)

    def from_world(self, points: np.ndarray) -> np.ndarray:
        return _transformed(self.transform.GetInverse(), points)

    def detached(self) -> "TransformWarp":
        copy = vtk.vtkGeneralTransform()
        slicer.vtkMRMLTransformNode.DeepCopyTransform(copy, self.transform)
        return replace(self, transform=copy)


def _transformed(transform: Any, points: np.ndarray) -> np.ndarray:
    before, after = vtk.vtkPoints(), vtk.vtkPoints()
    before.SetData(numpy_support.numpy_to_vtk(np.ascontiguousarray(points, float)))
    after.SetDataTypeToDouble()
    transform.TransformPoints(before, after)
    return numpy_support.vtk_to_numpy(after.GetData())


def matrix_from(getter: Any) -> np.ndarray:
    """The result of a VTK method that fills in a 4x4 matrix."""
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def placement(node: Node) -> tuple[np.ndarray, TransformWarp | None]:
    """The way from a node's own space to the world: the linear transforms just above it, then the rest."""
    matrix = np.eye(4)
    parent = node.GetParentTransformNode()
    while parent is not None and parent.IsLinear():
        matrix = matrix_from(parent.GetMatrixTransformToParent) @ matrix
        parent = parent.GetParentTransformNode()
    if parent is None:
        return matrix, None
    to_world = vtk.vtkGeneralTransform()
    parent.GetTransformToWorld(to_world)
    # An inverse is computed on first use, which would otherwise count as a change.
    to_world.Update()
    return matrix, TransformWarp(parent.GetID(), parent.GetTransformToWorldMTime(), to_world)


def voxels_of(image: Any) -> np.ndarray | None:
    """A live (k, j, i) view of an image, with a fourth axis if it has several components. None if it is empty."""
    if image is None or image.GetNumberOfPoints() == 0 or image.GetPointData().GetScalars() is None:
        return None
    values = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    return values.reshape(*image.GetDimensions()[::-1], *values.shape[1:])


def first_index(image: Any) -> tuple[int, int, int]:
    """The (i, j, k) of an image's first voxel, which need not be zero in VTK."""
    return image.GetExtent()[::2]


def array_to_ras(image: Any, ijk_to_ras: np.ndarray) -> np.ndarray:
    """`ijk_to_ras` for indices counted from the image's first voxel."""
    shift = np.eye(4)
    shift[:3, 3] = first_index(image)
    return ijk_to_ras @ shift


def fill(image: Any, labels: np.ndarray, extent: tuple[int, ...]) -> Any:
    """Give `image` its own copy of `labels`."""
    image.SetExtent(extent)
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(labels.ravel(), deep=True))
    return image


def detached(volume: Volume) -> Volume:
    """A copy that shares nothing with the scene, for use on another thread."""
    warp = volume.warp.detached() if isinstance(volume.warp, TransformWarp) else None
    return replace(volume, voxels=volume.voxels.copy(), warp=warp)


def identical(a: Volume, b: Volume) -> bool:
    """Whether the voxels are the same, bit for bit, and in the same place."""
    if (a.voxels.shape, a.voxels.dtype, a.warp, a.categories) != (b.voxels.shape, b.voxels.dtype, b.warp, b.categories):
        return False
    bits = f"u{a.voxels.itemsize}"
    return np.allclose(a.ijk_to_ras, b.ijk_to_ras, rtol=1e-12, equal_nan=True) and np.array_equal(
        a.voxels.view(bits), b.voxels.view(bits)
    )
