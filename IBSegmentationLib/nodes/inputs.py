"""Volume nodes as volumes in world space, and the record of what a node held when it was read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..volumes import Volume
from ..volumes.colour import is_colour, without_alpha
from .geometry import Node, array_to_ras, detached, identical, matrix_from, placement, voxels_of

SEGMENTATION_NODE = "vtkMRMLSegmentationNode"
LABELMAP_NODE = "vtkMRMLLabelMapVolumeNode"
SCALAR_NODE = "vtkMRMLScalarVolumeNode"


def is_a(node: Any, class_name: str) -> bool:
    return isinstance(node, slicer.vtkMRMLNode) and bool(node.IsA(class_name))


def called(node: Any) -> str:
    """How a message refers to whatever was passed for a node."""
    if is_a(node, "vtkMRMLNode"):
        return f'"{node.GetName()}" ({node.GetClassName()})'
    return repr(node) if node is None or isinstance(node, str) else f"a value of type {type(node).__name__}"


def check_in_scene(node: Node, role: str) -> None:
    if node.GetScene() is None or not node.GetScene().IsNodePresent(node):
        raise InputError(f'The {role} "{node.GetName()}" is not in the scene.')


@dataclass(frozen=True)
class Input:
    """A node, and a copy of what it held. `segment_ids` are the segments that count, if it is a segmentation."""

    node: Node
    role: str
    copy: Volume
    segment_ids: tuple[str, ...]
    _read: Callable[[], Volume] = field(repr=False)

    @classmethod
    def of(cls, node: Node, role: str, read: Callable[[], Volume], segment_ids: tuple[str, ...] = ()) -> "Input":
        """`read` gives the node as it is now, and may share its voxels with the scene."""
        check_in_scene(node, role)
        return cls(node, role, detached(read()), segment_ids, read)

    def check_unchanged(self) -> None:
        check_in_scene(self.node, self.role)
        if not identical(self.copy, self._read()):
            raise InputError(
                f'The {self.role} "{self.node.GetName()}" has changed or moved since it was read. Run it again.'
            )


def volume_input(node: Node, role: str) -> Input:
    """The intensities of a scalar or vector volume node."""
    if not is_a(node, SCALAR_NODE):
        raise InputError(f"The {role} must be a scalar volume node, not {called(node)}.")
    if is_a(node, LABELMAP_NODE):
        raise InputError(
            f'The {role} "{node.GetName()}" is a labelmap, whose values are not intensities. Use it as the mask or as '
            "the one-sided method's control, or convert it to a scalar volume in the Volumes module."
        )
    if is_a(node, "vtkMRMLTensorVolumeNode") and not is_a(node, "vtkMRMLVectorVolumeNode"):
        raise InputError(f'The {role} "{node.GetName()}" holds tensors. Make a scalar map of it first.')
    return Input.of(node, role, lambda: read_voxels(node, role))


def read_voxels(node: Node, role: str) -> Volume:
    image = node.GetImageData()
    voxels = voxels_of(image)
    if voxels is None:
        raise InputError(f'The {role} "{node.GetName()}" has no voxels.')
    to_world, warp = placement(node)
    return Volume(voxels, to_world @ array_to_ras(image, matrix_from(node.GetIJKToRASMatrix)), node.GetName(), warp)


def check_is_one_image(volume: Volume) -> None:
    if volume.voxels.ndim == 4 and not is_colour(volume.voxels):
        raise InputError(
            f'"{volume.name}" has {volume.voxels.shape[3]} components, which are not colours. '
            "Choose one with the Vector to Scalar Volume module."
        )


def channels_of(volume: Volume) -> list[Volume]:
    """A scalar or colour volume as one item, and any other vector volume as one item for each component."""
    voxels = volume.voxels
    if voxels.ndim == 3:
        return [volume]
    if is_colour(voxels):
        return [replace(volume, voxels=without_alpha(voxels))]
    return [replace(volume, voxels=component) for component in np.moveaxis(voxels, 3, 0)]
