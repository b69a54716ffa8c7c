"""Short texts that change when the user edits a segment or a node, and not when it is saved and loaded."""

import zlib
from typing import Any

import slicer

from ..volumes.marks import digest, fingerprint, position_sums
from .geometry import Node, first_index, voxels_of
from .layers import Segments, by_layer


def segment_fingerprints(segments: Segments) -> dict[str, str]:
    """For each ID, a digest of the segment's voxels, name, colour and tags, whatever its layer, label and extent."""
    unset = {*_tags(slicer.vtkSegment()).items(), ("Segmentation.Status", "notstarted")}
    fingerprints = {}
    for layer, sharing in by_layer(segments).items():
        labels, highest = voxels_of(layer), max(segment.GetLabelValue() for segment in sharing.values())
        sums = None if labels is None else position_sums(labels, first_index(layer), highest)
        for segment_id, segment in sharing.items():
            position_sum = 0 if sums is None else sums[segment.GetLabelValue()]
            tags = dict(_tags(segment).items() - unset)
            fingerprints[segment_id] = fingerprint(position_sum, segment.GetName(), segment.GetColor(), tags)
    return fingerprints


def voxels_fingerprint(image: Any) -> str:
    """Empty if all voxels are 0."""
    voxels = voxels_of(image)
    return f"{zlib.crc32(voxels.data):x}" if voxels is not None and voxels.any() else ""


def colours_fingerprint(table: Node) -> str:
    """A digest of a colour table's names, colours and terminologies."""
    entries, colour = [], [0.0] * 4
    for label in range(1, table.GetNumberOfColors()):
        table.GetColor(label, colour)
        levels = [round(255 * level) for level in colour]
        entries.append((table.GetColorName(label), levels, table.GetTerminologyAsString(label)))
    return digest(*entries)


def _tags(segment: Any) -> dict[str, str]:
    """Terminology and status are tags too. Python can list a segment's tags only by printing it."""
    bare = slicer.vtkSegment()
    bare.DeepCopyMetadata(segment)
    bare.SetName("")
    _, *lines = str(bare).partition("Tags:")[2].rstrip("\n").split("\n      ")
    return {key: value for key, _, value in (line.partition(": ") for line in lines)}
