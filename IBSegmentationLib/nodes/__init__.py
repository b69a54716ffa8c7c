"""Segment MRML volume nodes, in Slicer's Python console or on `slicer-core`.

>>> from IBSegmentationLib import nodes
>>> result = nodes.segment(intraoperative, "one-sided", control=preoperative, classes=4)  # doctest: +SKIP
>>> result.segmentation  # doctest: +SKIP
"""

from .jobs import Job, prepare
from .lookup import nodes_of_class
from .registering import (
    NodeRegistration,
    RegistrationJob,
    commit_registration,
    prepare_registration,
    quantise,
    register,
)
from .results import NodeResult, commit, segment
from .segmentations import edited_segments, write_labels

__all__ = [
    "Job",
    "NodeRegistration",
    "NodeResult",
    "RegistrationJob",
    "commit",
    "commit_registration",
    "edited_segments",
    "nodes_of_class",
    "prepare",
    "prepare_registration",
    "quantise",
    "register",
    "segment",
    "write_labels",
]
