"""A segmentation's own grid, on which segments are read and written a box at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..outlines.extents import Extent, between, ends, joined, shifted
from ..volumes import Volume, moved
from ..volumes.outlines import covered
from .geometry import Node, array_to_ras, fill, first_index, matrix_from, placement, voxels_of
from .layers import LABELMAP, Segments, by_layer

_Converter = slicer.vtkSegmentationConverter
_Resampler = slicer.vtkOrientedImageDataResample


def geometry_of(segmentation: Node) -> str:
    """The grid on which the Segment Editor edits it, as Slicer writes it down. Empty until one has been chosen."""
    return segmentation.GetSegmentation().GetConversionParameter(_Converter.GetReferenceImageGeometryParameterName())


def state_of(segments: Segments) -> list[tuple[int, int] | None]:
    """Equal for as long as the segments' voxels are untouched. VTK never gives out a modification time twice."""
    layers = ((segment.GetRepresentation(LABELMAP), segment.GetLabelValue()) for segment in segments.values())
    return [layer and (layer.GetMTime(), label) for layer, label in layers]


@dataclass(frozen=True, eq=False)
class SegmentGrid:
    """`image` has the grid in the segmentation's own space, and `volume` has it in the world. Neither holds voxels."""

    image: Any
    volume: Volume

    @classmethod
    def of(cls, segmentation: Node) -> "SegmentGrid":
        image, geometry = slicer.vtkOrientedImageData(), geometry_of(segmentation)
        if not (geometry and _Converter.DeserializeImageGeometry(geometry, image, False)) or image.IsEmpty():
            raise InputError(f'"{segmentation.GetName()}" has no geometry. Specify one in the Segment Editor.')
        to_world, warp = placement(segmentation)
        voxels = np.broadcast_to(False, image.GetDimensions()[::-1])
        return cls(image, Volume(voxels, to_world @ _own_matrix(image), segmentation.GetName(), warp))

    def indices(self, points: np.ndarray) -> np.ndarray:
        """Rows of fractional (k, j, i), for rows of (r, a, s) in the world."""
        own = self.volume.warp.from_world(points) if self.volume.warp else points
        return moved(np.linalg.inv(self.volume.ijk_to_ras), own)[:, ::-1]

    def box_round(self, segments: Segments) -> Extent | None:
        """The part of the grid that the segments' layers cover."""
        boxes = []
        for layer in by_layer(segments):
            if voxels_of(layer) is not None:
                corners = np.array(list(product(*((-0.5, length - 0.5) for length in layer.GetDimensions()))))
                reach = moved(np.linalg.inv(_own_matrix(self.image)) @ _own_matrix(layer), corners)[:, ::-1]
                low, high = np.clip([np.floor(reach.min(axis=0)), np.ceil(reach.max(axis=0))], 0, self.volume.shape)
                boxes += [between(low, high)] if np.all(low < high) else []
        return enclosing(boxes)

    def read(self, segments: Segments, box: Extent) -> np.ndarray:
        """Which voxels of the box are in any of the segments."""
        low, high = ends(box)
        inside = np.zeros(high - low, bool)
        for layer, sharing in by_layer(segments).items():
            if voxels_of(layer) is None:
                continue
            on_grid = layer if self.shares_voxels_with(layer) else self._resampled(layer, box)
            if (labels := voxels_of(on_grid)) is None:
                continue
            corner = np.subtract(first_index(on_grid), first_index(self.image))[::-1]
            start, stop = np.maximum(low, corner), np.minimum(high, corner + labels.shape)
            if np.all(start < stop):
                common, values = between(start, stop), [segment.GetLabelValue() for segment in sharing.values()]
                inside[shifted(common, -low)] |= covered(labels[shifted(common, -corner)], values)
        return inside

    def shares_voxels_with(self, layer: Any) -> bool:
        return bool(_Resampler.DoGeometriesMatch(layer, self.image))

    def labelmap(self, voxels: np.ndarray, box: Extent) -> Any:
        """An image of this box alone, with which Slicer can modify a segment."""
        image = self._part(box)
        return fill(image, voxels.astype(np.uint8), image.GetExtent())

    def _part(self, box: Extent) -> Any:
        image = slicer.vtkOrientedImageData()
        image.CopyStructure(self.image)
        image.CopyDirections(self.image)
        spans = zip(first_index(self.image), box[::-1], strict=True)
        image.SetExtent([first + end for first, span in spans for end in (span.start, span.stop - 1)])
        return image

    def _resampled(self, layer: Any, box: Extent) -> Any:
        """By Slicer, which does the same to a layer when it is first written to."""
        resampled = slicer.vtkOrientedImageData()
        _Resampler.ResampleOrientedImageToReferenceOrientedImage(layer, self._part(box), resampled)
        return resampled


@dataclass(frozen=True, eq=False)
class SegmentEdit:
    """The `voxels` of a box of the grid join a segment, or leave it."""

    grid: SegmentGrid
    box: Extent
    voxels: np.ndarray
    adding: bool

    @property
    def millilitres(self) -> float:
        return np.count_nonzero(self.voxels) * self.grid.volume.voxel_millilitres

    @property
    def opposite(self) -> "SegmentEdit":
        return replace(self, adding=not self.adding)

    def write(self, segmentation: Node, segment_id: str) -> None:
        """Into this segment and no other. Where it comes to overlap one, it moves to a layer of its own."""
        logic, segments = slicer.vtkSlicerSegmentationsModuleLogic, segmentation.GetSegmentation()
        layer = segments.GetSegment(segment_id).GetRepresentation(LABELMAP)
        if voxels_of(layer) is not None and not self.grid.shares_voxels_with(layer):
            # Slicer would resample the other segments of the layer too.
            segments.SeparateSegmentLabelmap(segment_id)
        voxels, mode = (self.voxels, logic.MODE_MERGE_MASK) if self.adding else (~self.voxels, logic.MODE_MERGE_MIN)
        if not logic.SetBinaryLabelmapToSegment(self.grid.labelmap(voxels, self.box), segmentation, segment_id, mode):
            raise RuntimeError(f'Slicer could not modify a segment of "{segmentation.GetName()}".')


def enclosing(boxes: Iterable[Extent | None]) -> Extent | None:
    present = [box for box in boxes if box is not None]
    return reduce(joined, present) if present else None


def _own_matrix(image: Any) -> np.ndarray:
    return array_to_ras(image, matrix_from(image.GetImageToWorldMatrix))
