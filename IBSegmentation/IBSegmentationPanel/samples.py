"""Generated head scans, for Slicer's Sample Data module."""

from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from scipy.spatial.transform import Rotation

from IBSegmentationLib.phantom import head_pair
from IBSegmentationLib.volumes import Volume


def add_phantom(size: int = 96) -> list[Any]:
    """A T1-like and a T2-like scan that line up."""
    head = head_pair(size)
    return _add(head.image, head.control)


def add_resection(size: int = 96) -> list[Any]:
    """A scan with fluid where the tumour was, and a preoperative one with the head in another pose."""
    head = head_pair(size)
    tumour, fluid = (head.labels == head.names.index(name) + 1 for name in ("Tumour", "Fluid"))
    voxels = head.image.voxels.copy()
    voxels[tumour] = np.random.default_rng(0).choice(voxels[fluid], np.count_nonzero(tumour))
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xz", (8, 12), degrees=True).as_matrix(), (9, -12, 6)
    return _add(
        replace(head.image, voxels=voxels, name="Intraoperative T1"),
        replace(head.control, ijk_to_ras=pose @ head.control.ijk_to_ras, name="Preoperative T2"),
    )


def _add(*scans: Volume) -> list[Any]:
    """Add the scans to the scene, and show the first."""
    name = slicer.mrmlScene.GenerateUniqueName
    volumes = [slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras, name(scan.name)) for scan in scans]
    application = slicer.app.applicationLogic()
    application.GetSelectionNode().SetActiveVolumeID(volumes[0].GetID())
    application.PropagateVolumeSelection()
    return volumes
