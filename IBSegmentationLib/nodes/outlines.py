"""Segmentations, labelmaps and ROIs as volumes: as a mask, or as a control whose values are categories."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..volumes import TERMINOLOGY, Category, Volume
from ..volumes.outlines import Outline, categories_of, chosen_id, union_of
from ..volumes.resampling import grid_around, resample
from .geometry import Node, array_to_ras, matrix_from, placement, voxels_of
from .inputs import LABELMAP_NODE, SEGMENTATION_NODE, Input, called, is_a, read_voxels
from .layers import LABELMAP, by_layer, segments_of
from .ownership import our_segments, tag_of


def is_outline(node: Any) -> bool:
    return is_a(node, SEGMENTATION_NODE) or is_a(node, LABELMAP_NODE)


def mask_input(mask: Any, scans: Sequence[Volume]) -> Input:
    """`scans` are the volumes that the mask is for."""
    if is_a(mask, LABELMAP_NODE):
        return Input.of(mask, "mask", lambda: read_voxels(mask, "mask"))
    if is_a(mask, "vtkMRMLMarkupsROINode"):
        return Input.of(mask, "mask", lambda: _read_box(mask, scans))
    if isinstance(mask, (tuple, list)) and len(mask) == 2 and is_a(mask[0], SEGMENTATION_NODE):
        node, choice = mask
        names = {segment_id: segment.GetName() for segment_id, segment in segments_of(node).items()}
        chosen = (chosen_id(names, choice, f'"{node.GetName()}"'),)
        return Input.of(
            node, "mask", lambda: union_of([*read_outlines(node, chosen, scans[0], "mask").values()], "mask"), chosen
        )
    if is_a(mask, SEGMENTATION_NODE):
        present = tuple(segments_of(mask))
        return Input.of(mask, "mask", lambda: union_of(_with_added(mask, present, scans[0], "mask"), "mask"), present)
    raise InputError(
        'The mask must be "brain", "body", '
        "a labelmap node, an ROI node, a segmentation node "
        f"or a pair of a segmentation node and a segment's ID or name, not {called(mask)}."
    )


def categories_input(node: Node, image: Volume) -> Input:
    """A segmentation or a labelmap as the control."""
    if is_a(node, LABELMAP_NODE):
        return Input.of(node, "control", lambda: replace(read_voxels(node, "control"), categories=named_labels(node)))
    present = tuple(segments_of(node))
    return Input.of(
        node, "control", lambda: categories_of(_with_added(node, present, image, "control"), "control"), present
    )


def _with_added(node: Node, earlier: tuple[str, ...], image: Volume, role: str) -> list[Outline]:
    """Also the segments that the user has added since. Those that a run has written into the node do not count."""
    ours = our_segments(node)
    added = tuple(key for key in segments_of(node) if not (key in earlier or key in ours))
    return list(read_outlines(node, earlier + added, image, role).values())


def _read_box(roi: Node, scans: Sequence[Volume]) -> Volume:
    """One voxel that fills the box as the views show it, which is still a box under a non-linear transform.

    Turned inside out, it is the one empty voxel among as many of that size as cover the scans.
    """
    if min(roi.GetSize()) <= 0:
        raise InputError(f'The mask is empty: the ROI "{roi.GetName()}" has no size. Place it in a view first.')
    box_to_world = slicer.util.arrayFromVTKMatrix(roi.GetObjectToWorldMatrix())
    box = Volume(np.ones((1, 1, 1), bool), box_to_world @ np.diag([*roi.GetSize(), 1]), roi.GetName())
    if not roi.GetInsideOut():
        return box
    around = grid_around(box, [box, *scans])
    return replace(around, voxels=~resample(box, around, nearest=True, outside=0))


def named_labels(labelmap: Node) -> dict[int, Category]:
    """The entries of its colour table. Slicer's stock tables call any labelmap's values "tissue", "bone" and so on."""
    table = labelmap.GetDisplayNode().GetColorNode() if labelmap.GetDisplayNode() else None
    if table is None or table.GetSingletonTag():
        return {}
    named, colour = {}, [0.0] * 4
    for label in range(1, table.GetNumberOfColors()):
        if table.GetColorName(label) not in ("", table.GetNoName()) and table.GetColor(label, colour):
            named[label] = Category(table.GetColorName(label), (colour[0], colour[1], colour[2]))
    return named


def read_outlines(node: Node, segment_ids: tuple[str, ...], image: Volume, role: str) -> dict[str, Outline]:
    """By ID, those of the segments whose layer has voxels. Surfaces are drawn on the grid of `image`."""
    segmentation = node.GetSegmentation()
    if segmentation.GetSourceRepresentationName() != LABELMAP:
        segmentation = _voxelised(segmentation, np.linalg.inv(placement(node)[0]) @ image.ijk_to_ras, image.shape)
    chosen = {segment_id: segmentation.GetSegment(segment_id) for segment_id in segment_ids}
    if None in chosen.values():
        raise InputError(f'A segment of the {role} is no longer in "{node.GetName()}".')
    to_world, warp = placement(node)
    outlines = {}
    for layer, sharing in by_layer(chosen).items():
        if (labels := voxels_of(layer)) is not None:
            ijk_to_ras = to_world @ array_to_ras(layer, matrix_from(layer.GetImageToWorldMatrix))
            volume = Volume(labels, ijk_to_ras, node.GetName(), warp)
            for key, each in sharing.items():
                category = Category(each.GetName(), each.GetColor(), tag_of(each, TERMINOLOGY))
                outlines[key] = Outline(category, volume, each.GetLabelValue())
    return {key: outlines[key] for key in segment_ids if key in outlines}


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
        raise InputError("Slicer cannot convert the segments to a binary labelmap.")
    return copy
