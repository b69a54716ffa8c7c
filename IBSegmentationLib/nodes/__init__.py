"""Segment MRML volume nodes, in Slicer's Python console or on `slicer-core`.

>>> from IBSegmentationLib import nodes
>>> result = nodes.segment(intraoperative, "one-sided", control=preoperative, classes=4)  # doctest: +SKIP
>>> result.segmentation  # doctest: +SKIP
"""

from .jobs import Job, prepare
from .lookup import nodes_of_class
from .outlining import NodeOutliner as Outliner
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
from .tissues import TissueJob, find_mask, find_tissues, prepare_tissues
from .updating import NodeUpdate, UpdateJob, commit_update, prepare_update, update_plan

__all__ = [
    "Job",
    "NodeRegistration",
    "NodeResult",
    "NodeUpdate",
    "Outliner",
    "RegistrationJob",
    "TissueJob",
    "UpdateJob",
    "commit",
    "commit_registration",
    "commit_update",
    "edited_segments",
    "find_mask",
    "find_tissues",
    "nodes_of_class",
    "prepare",
    "prepare_registration",
    "prepare_tissues",
    "prepare_update",
    "quantise",
    "register",
    "segment",
    "update_plan",
    "write_labels",
]
