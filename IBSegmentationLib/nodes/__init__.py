"""Segment MRML volume nodes, in Slicer's Python console or on `slicer-core`.

>>> from IBSegmentationLib import nodes
>>> result = nodes.segment(intraoperative, "one-sided", control=preoperative, classes=4)  # doctest: +SKIP
>>> result.segmentation  # doctest: +SKIP
"""

from .jobs import Job, prepare
from .results import NodeResult, commit, segment
from .segmentations import edited_segments, write_labels

__all__ = ["Job", "NodeResult", "commit", "edited_segments", "prepare", "segment", "write_labels"]
