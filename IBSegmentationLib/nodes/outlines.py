"""Segmentations, labelmaps and ROIs as volumes: as a mask, or as a control whose values are categories."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import slicer

from ..alignment import resample
from ..blocks import look_up, tally
from ..errors import InputError
from ..volumes import Category, Volume
from .geometry import Node, array_to_ras, grid_around, matrix_from, placement, voxels_of
from .inputs import LABELMAP_NODE, SEGMENTATION_NODE, Input, called, is_a, read_voxels
from .layers import LABELMAP, Segments, by_layer, covered, segments_of
from .ownership import our_segments


def is_outline(node: Any) -> bool:
    return is_a(node, SEGMENTATION_NODE) or is_a(node, LABELMAP_NODE)


def mask_input(mask: Any, scans: Sequence[Volume]) -> Input:
    """`scans` are the volumes that the mask is for."""
    if is_a(mask, LABELMAP_NODE):
        return Input.of(mask, "mask", lambda: read_voxels(mask, "mask"))
    if is_a(mask, "vtkMRMLMarkupsROINode"):
        return Input.of(mask, "mask", lambda: _read_box(mask, scans))
    if isinstance(mask, (tuple, list)) and len(mask) == 2 and is_a(mask[0], SEGMENTATION_NODE):
        node, chosen = mask[0], (_segment_id(*mask),)
        return Input.of(node, "mask", lambda: _read_union(node, chosen, scans[0]), chosen)
    if is_a(mask, SEGMENTATION_NODE):
        present = tuple(segments_of(mask))
        return Input.of(mask, "mask", lambda: _read_union(mask, _with_added(mask, present), scans[0]), present)
    raise InputError(
        "The mask must be a labelmap node, an ROI node, a segmentation node or a pair of a segmentation node and a "
        f"segment's ID or name, not {called(mask)}."
    )


def categories_input(node: Node, image: Volume) -> Input:
    """A segmentation or a labelmap as the control."""
    if is_a(node, LABELMAP_NODE):
        return Input.of(node, "control", lambda: replace(read_voxels(node, "control"), categories=_named_labels(node)))
    present = tuple(segments_of(node))
    return Input.of(node, "control", lambda: _read_categories(node, _with_added(node, present), image), present)


def _with_added(node: Node, earlier: tuple[str, ...]) -> tuple[str, ...]:
    """Also the segments that the user has added since. Those that a run has written into the node do not count."""
    ours = our_segments(node)
    return earlier + tuple(key for key in segments_of(node) if not (key in earlier or key in ours))


def _segment_id(node: Node, wanted: str) -> str:
    names = {segment_id: segment.GetName() for segment_id, segment in segments_of(node).items()}
    matches = [key for key in names if key == wanted] or [key for key, name in names.items() if name == wanted]
    if not matches:
        raise InputError(f'"{node.GetName()}" has no segment with the ID or name {wanted!r}.')
    if len(matches) > 1:
        raise InputError(f'"{node.GetName()}" has several segments named {wanted!r}. Give one of the IDs {matches}.')
    return matches[0]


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


def _read_union(node: Node, segment_ids: tuple[str, ...], image: Volume) -> Volume:
    chosen = _chosen_segments(node, segment_ids, image, "mask")
    parts = [replace(layer, voxels=covered(layer.voxels, sharing)) for layer, sharing in _layers(node, chosen)]
    parts = _on_one_grid([part for part in parts if part.voxels.any()], node, "mask")
    return parts[0] if len(parts) == 1 else replace(parts[0], voxels=np.any([part.voxels for part in parts], axis=0))


def _read_categories(node: Node, segment_ids: tuple[str, ...], image: Volume) -> Volume:
    """The segments, numbered from the largest to the smallest. Where they overlap, the smaller one counts."""
    chosen = _chosen_segments(node, segment_ids, image, "control")
    layers = _layers(node, chosen)
    sizes: dict[str, float] = {}
    for layer, sharing in layers:
        highest = max(segment.GetLabelValue() for segment in sharing.values())
        counts = tally(layer.voxels.clip(0, highest + 1), highest + 2) * layer.voxel_millilitres
        sizes |= {key: counts[segment.GetLabelValue()] for key, segment in sharing.items()}
    painted = sorted((key for key in sizes if sizes[key]), key=lambda key: (-sizes[key], segment_ids.index(key)))
    numbers = {key: number for number, key in enumerate(painted, 1)}
    parts = []
    for layer, sharing in layers:
        renumbered = {segment.GetLabelValue(): numbers[key] for key, segment in sharing.items() if key in numbers}
        if renumbered:
            table = np.zeros(max(renumbered) + 2, np.min_scalar_type(len(numbers)))
            table[list(renumbered)] = list(renumbered.values())
            parts.append(replace(layer, voxels=look_up(table, layer.voxels)))
    parts = _on_one_grid(parts, node, "control")
    categories = {number: Category(chosen[key].GetName(), chosen[key].GetColor()) for key, number in numbers.items()}
    return replace(parts[0], voxels=np.max([part.voxels for part in parts], axis=0), categories=categories)


def _named_labels(labelmap: Node) -> dict[int, Category]:
    """The entries of its colour table. Slicer's stock tables call any labelmap's values "tissue", "bone" and so on."""
    table = labelmap.GetDisplayNode().GetColorNode() if labelmap.GetDisplayNode() else None
    if table is None or table.GetSingletonTag():
        return {}
    named, colour = {}, [0.0] * 4
    for label in range(1, table.GetNumberOfColors()):
        if table.GetColorName(label) not in ("", table.GetNoName()) and table.GetColor(label, colour):
            named[label] = Category(table.GetColorName(label), (colour[0], colour[1], colour[2]))
    return named


def _chosen_segments(node: Node, segment_ids: tuple[str, ...], image: Volume, role: str) -> Segments:
    segmentation = node.GetSegmentation()
    if segmentation.GetSourceRepresentationName() != LABELMAP:
        segmentation = _voxelised(segmentation, np.linalg.inv(placement(node)[0]) @ image.ijk_to_ras, image.shape)
    chosen = {segment_id: segmentation.GetSegment(segment_id) for segment_id in segment_ids}
    if None in chosen.values():
        raise InputError(f'A segment of the {role} is no longer in "{node.GetName()}".')
    return chosen


def _layers(node: Node, chosen: Segments) -> list[tuple[Volume, Segments]]:
    """Each layer that has voxels, and the chosen segments in it."""
    to_world, warp = placement(node)
    layers = []
    for layer, sharing in by_layer(chosen).items():
        labels = voxels_of(layer)
        if labels is not None:
            ijk_to_ras = array_to_ras(layer, matrix_from(layer.GetImageToWorldMatrix))
            layers.append((Volume(labels, to_world @ ijk_to_ras, node.GetName(), warp), sharing))
    return layers


def _on_one_grid(parts: list[Volume], node: Node, role: str) -> list[Volume]:
    if not parts:
        raise InputError(f'The {role} is empty: nothing is painted in the chosen segments of "{node.GetName()}".')
    if len(parts) == 1:
        return parts
    grid = grid_around(min(parts, key=lambda part: part.voxel_millilitres), parts)
    return [replace(grid, voxels=resample(part, grid, nearest=True, outside=0)) for part in parts]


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
