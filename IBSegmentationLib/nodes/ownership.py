"""Which segments of a node are a run's, and which are the user's."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk

from ..volumes.marks import FINGERPRINT, HOME, home_tag
from ..volumes.segments import TAG_PREFIX
from .fingerprints import segment_fingerprints
from .geometry import Node
from .layers import Segments, segments_of

_FORMAT = f"{TAG_PREFIX}format"
# Slicer's own writer puts a comment between these two lines.
_START_OF_IBSEG_FILE = b"NRRD0004\ntype:"


def our_segments(node: Node) -> Segments:
    """Those that a run wrote into this very node, edited or not."""
    marked = {key: segment for key, segment in segments_of(node).items() if segment.HasTag(_FORMAT)}
    if run := run_of(node):
        return {key: segment for key, segment in marked.items() if tag_of(segment, HOME) == home_tag(run, key)}
    homeless = {key: segment for key, segment in marked.items() if not segment.HasTag(HOME)}
    return homeless if _is_whole_run(homeless) else {}


def edited_ids(node: Node, ours: Segments) -> list[str]:
    written = {key: tag_of(segment, FINGERPRINT) for key, segment in ours.items()}
    if not all(written.values()):
        written |= _fingerprints_in_file(node)
    now = segment_fingerprints(ours)
    return [key for key in ours if written[key] != now[key]]


def run_of(node: Node) -> str:
    segmentation = node.GetSegmentation()
    # Asking for a parameter that is absent logs an error.
    return segmentation.GetConversionParameter(HOME) if HOME in segmentation.SerializeAllConversionParameters() else ""


def set_run(node: Node, run: str) -> None:
    node.GetSegmentation().SetConversionParameter(HOME, run)


def claim(segment: Any, segment_id: str, fingerprint: str, run: str) -> None:
    segment.SetTag(FINGERPRINT, fingerprint)
    segment.SetTag(HOME, home_tag(run, segment_id))


def disown(segment: Any) -> None:
    """Make a segment the user's for good."""
    for name in (_FORMAT, FINGERPRINT, HOME):
        segment.RemoveTag(name)


def tag_of(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return value.get()


def _is_whole_run(segments: Segments) -> bool:
    """Version 0.1.0 did not record a segment's node. A part of a run may have been moved there, so it is spared."""
    numbers = sorted(key.replace("_new", "") for key in segments if not key.startswith("IBSegmentation_change"))
    if not numbers or numbers != sorted(f"IBSegmentation_{label + 1}" for label in range(len(numbers))):
        return False
    settings = json.loads(tag_of(next(iter(segments.values())), f"{TAG_PREFIX}settings") or "{}")
    asked = settings.get("classes") or settings.get("regions")
    return len(numbers) in np.ravel(asked) if asked else len(numbers) > 1


def _fingerprints_in_file(node: Node) -> dict[str, str]:
    """`ibseg` 0.1.0 wrote no fingerprints, but its file shows what it made until Slicer saves over that."""
    path = Path(node.GetStorageNode().GetFullNameFromFileName() if node.GetStorageNode() else "")
    try:
        with path.open("rb") as file:
            if file.read(len(_START_OF_IBSEG_FILE)) != _START_OF_IBSEG_FILE:
                return {}
    except OSError:
        return {}
    scene = slicer.vtkMRMLScene()
    original = scene.AddNode(slicer.vtkMRMLSegmentationNode())
    storage = scene.AddNode(slicer.vtkMRMLSegmentationStorageNode())
    storage.SetFileName(str(path))
    return segment_fingerprints(segments_of(original)) if storage.ReadData(original) else {}
