"""Write labels into a segmentation node, beside whatever the user has made there."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..notes import Note
from ..volumes.marks import run_mark
from ..volumes.segments import Segment
from .fingerprints import segment_fingerprints
from .geometry import Node, matrix_from, placement, voxels_of
from .inputs import SEGMENTATION_NODE, is_a
from .layers import LABELMAP, Segments, by_layer, copies, modifying, new_segments, segments_of, set_segments
from .ownership import claim, disown, edited_ids, our_segments, run_of, set_run

_GEOMETRY = slicer.vtkSegmentationConverter.GetReferenceImageGeometryParameterName()
_GEOMETRY_ROLE = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()


def write_labels(segmentation: Node, labels: np.ndarray, volume: Node, segments: Iterable[Segment]) -> None:
    """Replace all of a segmentation node's segments by `labels`, a (k, j, i) array on the voxels of `volume`.

    It costs one copy of `labels` and spares nothing, so it suits a node that the caller owns, such as a preview.
    """
    shape = volume.GetImageData().GetDimensions()[::-1]
    if labels.shape != shape or labels.dtype.kind != "u":
        raise InputError(f"The labels must be unsigned and of shape {shape}, not {labels.dtype} of {labels.shape}.")
    with modifying(segmentation):
        _follow(segmentation, volume)
        set_segments(segmentation, new_segments(labels, volume, matrix_from(volume.GetIJKToRASMatrix), segments))


def edited_segments(output: Node | None) -> list[str]:
    """The names of the segments that an earlier run left in `output` and the user has since changed."""
    if not is_a(output, SEGMENTATION_NODE):
        return []
    ours = our_segments(output)
    return [ours[segment_id].GetName() for segment_id in edited_ids(output, ours)]


def check_segmentation(node: Node) -> None:
    source = node.GetSegmentation().GetSourceRepresentationName()
    if source != LABELMAP and segments_of(node):
        raise InputError(
            f'The segments of "{node.GetName()}" are stored as {source.lower()}, and turning them into voxels would '
            "lose detail. Choose another output."
        )


class SegmentationOutput:
    """A segmentation node, and the means to put it back as it is now."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._segments = copies(segments_of(node), without_others=False)
        self._transform_id = node.GetTransformNodeID()
        self._geometry = node.GetSegmentation().GetConversionParameter(_GEOMETRY)
        self._volume_id = node.GetNodeReferenceID(_GEOMETRY_ROLE)
        self._run = run_of(node)
        self._written: dict[str, str] = {}
        # The ID that each described segment got, which differs where one of the user's has it.
        self.ids: dict[str, str] = {}

    def write(
        self,
        layers: Sequence[tuple[np.ndarray, list[Segment]]],
        volume: Node,
        overwrite: bool,
        input_ids: Collection[str],
    ) -> list[Note]:
        """Replace the last run's segments by those of each array of labels, and return notes.

        `input_ids` are segments that this run has read.
        """
        present = segments_of(self.node)
        ours = our_segments(self.node)
        # A run inside one of our segments, or guided by it, builds on that result; it does not supersede it.
        spared = list(ours) if ours.keys() & set(input_ids) else [] if overwrite else edited_ids(self.node, ours)
        staying = {key: segment for key, segment in present.items() if key not in ours or key in spared}
        staying = copies(staying, without_others=True)
        painted = [layer for layer in by_layer(staying) if voxels_of(layer) is not None]

        ijk_to_ras = matrix_from(volume.GetIJKToRASMatrix)
        if painted:
            ijk_to_ras = self._from_space_of(volume) @ ijk_to_ras
        arriving: Segments = {}
        for labels, described in layers:
            arriving |= new_segments(labels, volume, ijk_to_ras, described)
        for segment in staying.values():
            disown(segment)
        notes = _set_apart([staying[key] for key in spared], {each.GetName() for each in arriving.values()})
        new_layer = next(iter(by_layer(arriving)))
        if not all(slicer.vtkOrientedImageDataResample.DoGeometriesMatch(new_layer, layer) for layer in painted):
            notes.append(
                Note("The output's other segments lie on another grid. Slicer resamples them all to one on saving.")
            )

        self.ids = {segment_id: _unused(segment_id, staying) for segment_id in arriving}
        arriving = {self.ids[segment_id]: segment for segment_id, segment in arriving.items()}
        fingerprints = segment_fingerprints(arriving)
        run = run_mark(fingerprints.values())
        for segment_id, segment in arriving.items():
            claim(segment, segment_id, fingerprints[segment_id], run)
        with modifying(self.node):
            if not painted:
                _follow(self.node, volume)
            set_run(self.node, run)
            set_segments(self.node, staying | arriving)
        self._written = segment_fingerprints(staying) | fingerprints
        return notes

    def add(self, inside: np.ndarray, volume: Node, described: Segment) -> str:
        """Add one of our segments on a layer of its own, in place of an unedited one with its ID. Returns the ID."""
        present, ours = segments_of(self.node), our_segments(self.node)
        segment_id = _unused(described.id, [*(present.keys() - ours.keys()), *edited_ids(self.node, ours)])
        ijk_to_ras = self._from_space_of(volume) @ matrix_from(volume.GetIJKToRASMatrix)
        (segment,) = new_segments(inside.view(np.uint8), volume, ijk_to_ras, [described]).values()
        (self._written[segment_id],) = segment_fingerprints({segment_id: segment}).values()
        claim(segment, segment_id, self._written[segment_id], run_of(self.node))
        with modifying(self.node):
            if segment_id in present:
                self.node.RemoveSegment(segment_id)
            self.node.GetSegmentation().AddSegment(segment, segment_id)
        return segment_id

    def changed_since_written(self) -> bool:
        return segment_fingerprints(segments_of(self.node)) != self._written

    def restore(self) -> None:
        with modifying(self.node):
            self.node.SetAndObserveTransformNodeID(self._transform_id)
            self.node.GetSegmentation().SetConversionParameter(_GEOMETRY, self._geometry)
            self.node.SetNodeReferenceID(_GEOMETRY_ROLE, self._volume_id)
            set_run(self.node, self._run)
            set_segments(self.node, self._segments)

    def _from_space_of(self, volume: Node) -> np.ndarray:
        """The matrix from the volume's space to the node's, whose transform must stay for the user's segments."""
        (volume_to_world, volume_warp), (own_to_world, own_warp) = placement(volume), placement(self.node)
        if volume_warp != own_warp:
            raise InputError(
                f'"{self.node.GetName()}" has segments to keep, and a non-linear transform lies between it and '
                f'"{volume.GetName()}". Choose another output, or put both under the same transform.'
            )
        return np.linalg.inv(own_to_world) @ volume_to_world


def _follow(segmentation: Node, volume: Node) -> None:
    segmentation.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)


def _set_apart(segments: list[Any], new_names: set[str]) -> list[Note]:
    """Rename kept segments that could be taken for new ones, and return a note that lists all that are kept."""
    for segment in segments:
        if segment.GetName() in new_names:
            segment.SetName(f"{segment.GetName()} (kept)")
    names = [f'"{segment.GetName()}"' for segment in segments]
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
    return [Note(f"Kept from an earlier run, beside the new segments: {listed}.", "kept")] if names else []


def _unused(segment_id: str, taken: Collection[str]) -> str:
    while segment_id in taken:
        segment_id += "_new"
    return segment_id
