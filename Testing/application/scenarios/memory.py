"""Closing the scene gives its memory back."""

import gc

import qt
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.phantom import head_pair
from Testing.application.inside import SCRATCH, megabytes_in_use
from Testing.panel.helpers import output_of, settle

CYCLES = 10
# Slicer and the allocator fill their caches in these.
WARM_UP_CYCLES = 2


def check_memory(user):
    head, paths = head_pair(128), [str(SCRATCH / name) for name in ("T1.nrrd", "T2.nrrd")]
    for scan, path in zip((head.image, head.control), paths, strict=True):
        volume = slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras)
        slicer.util.saveNode(volume, path, {"useCompression": 0})
    slicer.mrmlScene.Clear(0)
    megabytes = []
    for _ in range(WARM_UP_CYCLES + CYCLES):
        _load_apply_and_close(user, paths)
        slicer.app.sendPostedEvents(None, qt.QEvent.DeferredDelete)
        gc.collect()
        megabytes.append(megabytes_in_use())
    return megabytes[WARM_UP_CYCLES:]


def _load_apply_and_close(user, paths):
    volume, control = map(slicer.util.loadVolume, paths)
    user.choose("method", "one-sided")
    user.choose("volume", volume)
    user.choose("control", control)
    user.apply()
    assert output_of(user), user.reads("report")
    nodes.segment(control, "histogram", classes=3)
    settle(user)
    slicer.mrmlScene.Clear(0)
