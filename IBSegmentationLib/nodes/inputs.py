"""Volume and mask nodes as volumes in world space. What is read here may still share its voxels with the scene."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from ..alignment import resample
from ..errors import InputError
from ..progress import Progress
from ..volumes import Volume
from .geometry import Node, array_to_ras, matrix_from, placement, voxels_of
from .layers import LABELMAP, by_layer, covered, segments_of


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


def read_volume(node: Node, role: str) -> Volume:
    """The intensities of a scalar volume node."""
    if not is_a(node, "vtkMRMLScalarVolumeNode"):
        raise InputError(f"The {role} must be a scalar volume node, not {called(node)}.")
    if is_a(node, "vtkMRMLLabelMapVolumeNode"):
        raise InputError(
            f'The {role} "{node.GetName()}" is a labelmap, whose values are not intensities. Use it as the mask, '
            "or convert it to a scalar volume in the Volumes module."
        )
    return _read_voxels(node, role)


def _read_voxels(node: Node, role: str) -> Volume:
    check_in_scene(node, role)
    image = node.GetImageData()
    if image is not None and (image.GetNumberOfScalarComponents() > 1 or image.GetPointData().GetTensors()):
        raise InputError(
            f'The {role} "{node.GetName()}" has several values in each voxel. Choose one, or the luminance, with the '
            "Vector to Scalar Volume module."
        )
    voxels = voxels_of(image)
    if voxels is None:
        raise InputError(f'The {role} "{node.GetName()}" has no voxels.')
    to_world, warp = placement(node)
    return Volume(voxels, to_world @ array_to_ras(image, matrix_from(node.GetIJKToRASMatrix)), node.GetName(), warp)


@dataclass(frozen=True)
class Mask:
    """The non-zero voxels of any of `parts`, or with `inverted` all the others."""

    parts: tuple[Volume, ...]
    inverted: bool = False

    def as_volume(self, image: Volume, progress: Progress) -> Volume:
        if len(self.parts) == 1 and not self.inverted:
            return self.parts[0]
        inside = np.zeros(image.shape, bool)
        for part in self.parts:
            inside |= resample(part, image, nearest=True, outside=0, progress=progress)
        return Volume(inside ^ self.inverted, image.ijk_to_ras, self.parts[0].name, image.warp)


def chosen_mask(mask: Any) -> tuple[Node, tuple[str, ...]]:
    """The node that a `mask` argument names and, for a segmentation, the IDs of the segments meant."""
    if isinstance(mask, (tuple, list)) and len(mask) == 2 and is_a(mask[0], "vtkMRMLSegmentationNode"):
        return mask[0], (_segment_id(*mask),)
    if is_a(mask, "vtkMRMLSegmentationNode"):
        return mask, tuple(segments_of(mask))
    if is_a(mask, "vtkMRMLLabelMapVolumeNode") or is_a(mask, "vtkMRMLMarkupsROINode"):
        return mask, ()
    raise InputError(
        "The mask must be a labelmap node, an ROI node, a segmentation node or a pair of a segmentation node and a "
        f"segment's ID or name, not {called(mask)}."
    )


def _segment_id(node: Node, wanted: str) -> str:
    names = {segment_id: segment.GetName() for segment_id, segment in segments_of(node).items()}
    matches = [key for key in names if key == wanted] or [key for key, name in names.items() if name == wanted]
    if not matches:
        raise InputError(f'"{node.GetName()}" has no segment with the ID or name {wanted!r}.')
    if len(matches) > 1:
        raise InputError(f'"{node.GetName()}" has several segments named {wanted!r}. Give one of the IDs {matches}.')
    return matches[0]


def read_mask(node: Node, segment_ids: tuple[str, ...], image: Volume) -> Mask:
    check_in_scene(node, "mask")
    if is_a(node, "vtkMRMLLabelMapVolumeNode"):
        return Mask((_read_voxels(node, "mask"),))
    if is_a(node, "vtkMRMLMarkupsROINode"):
        return Mask((_read_box(node),), inverted=bool(node.GetInsideOut()))
    parts = tuple(_read_segments(node, segment_ids, image))
    if not parts:
        raise InputError(f'The mask is empty: nothing is painted in the chosen segments of "{node.GetName()}".')
    return Mask(parts)


def _read_box(roi: Node) -> Volume:
    """One voxel that fills the box as the views show it, which is still a box under a non-linear transform."""
    if min(roi.GetSize()) <= 0:
        raise InputError(f'The mask is empty: the ROI "{roi.GetName()}" has no size. Place it in a view first.')
    box_to_world = slicer.util.arrayFromVTKMatrix(roi.GetObjectToWorldMatrix())
    return Volume(np.ones((1, 1, 1), bool), box_to_world @ np.diag([*roi.GetSize(), 1]), roi.GetName())


def _read_segments(node: Node, segment_ids: tuple[str, ...], image: Volume) -> Iterable[Volume]:
    """One volume for each layer that holds any of the segments."""
    to_world, warp = placement(node)
    segmentation = node.GetSegmentation()
    if segmentation.GetSourceRepresentationName() != LABELMAP:
        segmentation = _voxelised(segmentation, np.linalg.inv(to_world) @ image.ijk_to_ras, image.shape)
    chosen = {segment_id: segmentation.GetSegment(segment_id) for segment_id in segment_ids}
    if None in chosen.values():
        raise InputError(f'A segment of the mask is no longer in "{node.GetName()}".')
    for layer, segments in by_layer(chosen).items():
        labels = voxels_of(layer)
        if labels is None:
            continue
        inside = covered(labels, segments)
        if inside.any():
            ijk_to_ras = array_to_ras(layer, matrix_from(layer.GetImageToWorldMatrix))
            yield Volume(inside, to_world @ ijk_to_ras, node.GetName(), warp)


def _voxelised(segmentation: Any, ijk_to_ras: np.ndarray, shape: tuple[int, ...]) -> Any:
    """A copy of a segmentation made of surfaces or contours, with labelmaps on the given grid."""
    converter = slicer.vtkSegmentationConverter
    extent = [end for length in shape[::-1] for end in (0, length - 1)]
    copy = slicer.vtkSegmentation()
    copy.DeepCopy(segmentation)
    copy.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(),
        converter.SerializeImageGeometry(slicer.util.vtkMatrixFromArray(ijk_to_ras), extent),
    )
    if not copy.CreateRepresentation(LABELMAP, True):
        raise InputError("Slicer cannot convert the mask's segments to a binary labelmap.")
    return copy
