"""Generated head scans, for Slicer's Sample Data module."""

from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from scipy.spatial.transform import Rotation

from IBSegmentationLib.nodes import write_labels
from IBSegmentationLib.phantom import HeadPair, head_operation, head_pair
from IBSegmentationLib.volumes import Volume
from IBSegmentationLib.volumes.segments import Segment

from .glioma import glioma

_CAVITY_RAS, _CAVITY_RADIUS_MM = (48, 12, 14), 16


def add_phantom(size: int = 96) -> list[Any]:
    """A T1-like and a T2-like scan that line up."""
    head = head_pair(size)
    return _add(head.image, head.control)


def add_glioma(size: int = 96) -> list[Any]:
    """A FLAIR-like and a T1-like scan of a tumour with oedema, an enhancing rim and necrosis."""
    return _add(*glioma(size).scans)


def add_operation(size: int = 96) -> list[Any]:
    """A scan after a resection with brain shift, the preoperative scan, and a plan drawn on that."""
    operation = head_operation(size)
    new, preoperative = _add(operation.new, operation.preoperative)
    return [new, preoperative, add_plan(operation.plan, preoperative)]


def add_resection(size: int = 96) -> list[Any]:
    """A scan part of the way through a resection, and a preoperative one with the head in another pose."""
    head = head_pair(size)
    voxels, removed = head.image.voxels.copy(), cavity(head)
    fluid = voxels[head.labels == head.names.index("Fluid") + 1]
    voxels[removed] = np.random.default_rng(0).choice(fluid, np.count_nonzero(removed))
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xz", (8, 12), degrees=True).as_matrix(), (9, -12, 6)
    return _add(
        replace(head.image, voxels=voxels, name="Intraoperative T1"),
        replace(head.control, ijk_to_ras=pose @ head.control.ijk_to_ras, name="Preoperative T2"),
    )


def cavity(head: HeadPair) -> np.ndarray:
    """The tissue in a ball that reaches from the cortex into the tumour."""
    matrix = head.image.ijk_to_ras
    ras = np.moveaxis(np.indices(head.labels.shape)[::-1], 0, -1) @ matrix[:3, :3].T + matrix[:3, 3]
    tissue = head.labels > head.names.index("Fluid") + 1
    return tissue & (np.linalg.norm(ras - _CAVITY_RAS, axis=-1) < _CAVITY_RADIUS_MM)


def add_scan(scan: Volume) -> Any:
    return slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras, slicer.mrmlScene.GenerateUniqueName(scan.name))


def add_plan(plan: Volume, scan: Any) -> Any:
    """A segmentation with the categories of `plan`, which lies on the grid of the node `scan`."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", slicer.mrmlScene.GenerateUniqueName(plan.name))
    segments = [
        Segment(each.name, label, each.name, each.colour, {}) for label, each in (plan.categories or {}).items()
    ]
    write_labels(node, plan.voxels, scan, segments)
    node.CreateDefaultDisplayNodes()
    return node


def _add(*scans: Volume) -> list[Any]:
    """Add the scans to the scene, and show the first."""
    volumes = list(map(add_scan, scans))
    application = slicer.app.applicationLogic()
    application.GetSelectionNode().SetActiveVolumeID(volumes[0].GetID())
    application.PropagateVolumeSelection()
    return volumes
