"""The users' jobs on real scans, in a window of 1600 by 900. They need the evaluation data, and pass over without it.

Each prints its clicks, its time, and the longest that the window did not answer.
"""

import contextlib
import logging
import time

import numpy as np
import qt
import slicer
import vtk

from IBSegmentationLib.metrics import dice
from Testing import DATA
from Testing.application.mouse import drag_through
from Testing.application.user import segment_editor
from Testing.panel.helpers import last_segmentation, output_of, presenter, segments_in, settle
from Testing.shapes import place_of

# To open a list and pick from it.
CLICKS_OF = {"choose": 2, "click": 1}


@contextlib.contextmanager
def counting(user, job, most_clicks):
    """Counts from the module as it opens. Yields the list of clicks, for those made outside the panel."""
    slicer.util.mainWindow().resize(1600, 900)
    clicks, ticks, timer = [], [time.perf_counter()], qt.QTimer()

    def counted(action):
        return lambda *given: clicks.append(CLICKS_OF[action]) or getattr(type(user), action)(user, *given)

    user.choose, user.click = counted("choose"), counted("click")
    timer.connect("timeout()", lambda: ticks.append(time.perf_counter()))
    timer.start(20)
    try:
        yield clicks
        slicer.util.forceRenderAllViews()
    finally:
        timer.stop()
        del user.choose, user.click
    ticks.append(time.perf_counter())
    seconds, stall = ticks[-1] - ticks[0], np.diff(ticks).max()
    logging.info(f"{job}: {sum(clicks)} clicks, {seconds:.1f} s, longest stall {stall:.1f} s")
    assert sum(clicks) <= most_clicks


def load(*path):
    return slicer.util.loadVolume(str(DATA.joinpath(*path[:-1], f"{path[-1]}.nii.gz")))


def load_voxels(*path):
    """On the grid of the scan beside them, and not left in the scene."""
    node = slicer.util.loadVolume(str(DATA.joinpath(*path[:-1], f"{path[-1]}.nii.gz")), {"show": False})
    voxels = slicer.util.arrayFromVolume(node).copy()
    slicer.mrmlScene.RemoveNode(node)
    return voxels


def in_sight(widget):
    return widget.visibleRegion().boundingRect().height() == widget.height


def check_job_head(user):
    if not DATA.is_dir():
        return
    volume, tissue = load("aomic", "t1"), load_voxels("aomic", "tissue")
    with counting(user, "Tissues of a head", most_clicks=1):
        user.apply()
    found, scored = segments_in(output_of(user), volume), (tissue >= 1) & (tissue <= 3)
    for name, label in (("Grey matter", 2), ("White matter", 3)):
        assert dice(found[name] & scored, tissue == label) > 0.8, name
    assert in_sight(user.find("table"))


def check_job_body(user):
    if not DATA.is_dir():
        return
    volume = load("body_ct", "ct")
    with counting(user, "Tissues of a body", most_clicks=1):
        user.apply()
    bone = segments_in(output_of(user), volume)["Bone"]
    assert np.median(slicer.util.arrayFromVolume(volume)[bone]) > 150


def check_job_update(user):
    if not DATA.is_dir():
        return
    preoperative, new = (load("preop_intraop_mr", name) for name in ("preop_t1", "intraop_t1"))
    with counting(user, "Plan update", most_clicks=7):
        user.choose("method", "update-plan")
        user.choose("volume", new)
        user.choose("preoperative", preoperative)
        user.apply()
    cavity, voxels = segments_in(last_segmentation(), new)["Cavity"], slicer.util.arrayFromVolume(new)
    assert cavity.any() and np.median(voxels[cavity]) < 0.6 * np.median(voxels[voxels > 0]), "It is not the dark hole."
    assert in_sight(user.find("table"))


def check_job_outline(user):
    if not DATA.is_dir():
        return
    volume, tumour = load("sarcoma", "sts001", "pet"), load_voxels("sarcoma", "sts001", "tumour_on_pet") > 0
    voxels, ijk_to_ras = slicer.util.arrayFromVolume(volume), vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(ijk_to_ras)
    hottest = np.unravel_index(np.argmax(voxels * tumour), voxels.shape)
    with counting(user, "Outlining", most_clicks=2) as clicks:
        user.click("outline")
        drag_through([place_of(hottest, slicer.util.arrayFromVTKMatrix(ijk_to_ras))])
        clicks.append(1)
    (outline,) = segments_in(segment_editor().segmentationNode(), volume).values()
    assert dice(outline, tumour) > 0.4


def check_main_button_in_sight(user):
    """For each task, with every row that two scans and a mask bring."""
    slicer.util.mainWindow().resize(1600, 900)
    user.load_sample("IBOperation")
    second, plan = slicer.util.getNode("Phantom preoperative"), slicer.util.getNode("Phantom plan")
    for task in ("tissues", "update-plan", "split-merge", "histogram", "one-sided", "co-cluster"):
        user.choose("method", task)
        for role, node in (("control", second), ("preoperative", second), ("plan", plan), ("mask", plan)):
            if user.sees(role):
                user.choose(role, node)
        settle(user)
        for _ in range(5):  # each pass settles one more level of nested layouts
            slicer.app.processEvents()
        assert in_sight(user.find("apply")), task


def check_a_thousand_regions(user):
    user.load_sample("IBPhantom")
    user.choose("method", "split-merge")
    user.press("preview")
    with counting(user, "Typing 1,000 regions", most_clicks=0):
        user.find("count_box").value = 1000
        settle(user)
    assert presenter().cut.count == 1000
    labels = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetLabelLayer().GetVolumeNode()
    assert len(np.unique(slicer.util.arrayFromVolume(labels))) == 256
