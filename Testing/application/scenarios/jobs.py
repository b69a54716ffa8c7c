"""The users' jobs on real scans, in a window of 1600 by 900, with the clicks counted from the module as it opens."""

import contextlib
import functools
import logging

import numpy as np
import slicer
import vtk

from IBSegmentationLib.metrics import dice
from Testing import CHECKOUT, DATA, tutorials
from Testing.application.inside import SCRATCH
from Testing.application.mouse import drag_through
from Testing.application.user import segment_editor
from Testing.panel.helpers import last_segmentation, output_of, presenter, segments_in, settle
from Testing.shapes import place_of

# To open a list and pick from it.
CLICKS_OF = {"choose": 2, "click": 1}


def with_data(check):
    @functools.wraps(check)
    def checked(user):
        if DATA.is_dir():
            check(user)
        else:
            logging.warning("Not run, since it needs the evaluation data.")

    return checked


@contextlib.contextmanager
def counting(user, expected):
    """Yields the list of clicks, for those made outside the panel."""
    slicer.util.mainWindow().resize(1600, 900)
    clicks = []

    def counted(action):
        return lambda *given: clicks.append(CLICKS_OF[action]) or getattr(type(user), action)(user, *given)

    user.choose, user.click = counted("choose"), counted("click")
    yield clicks
    assert sum(clicks) == expected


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


@with_data
def check_job_head(user):
    volume, tissue = load("aomic", "t1"), load_voxels("aomic", "tissue")
    with counting(user, expected=1):
        user.apply()
    found, scored = segments_in(output_of(user), volume), (tissue >= 1) & (tissue <= 3)
    for name, label in (("Grey matter", 2), ("White matter", 3)):
        assert dice(found[name] & scored, tissue == label) > 0.8, name
    assert in_sight(user.find("table"))


@with_data
def check_job_body(user):
    volume = load("body_ct", "ct")
    with counting(user, expected=1):
        user.apply()
    bone = segments_in(output_of(user), volume)["Bone"]
    assert np.median(slicer.util.arrayFromVolume(volume)[bone]) > 150


@with_data
def check_job_update(user):
    preoperative, new = (load("preop_intraop_mr", name) for name in ("preop_t1", "intraop_t1"))
    with counting(user, expected=7):
        user.choose("method", "update-plan")
        user.choose("volume", new)
        user.choose("preoperative", preoperative)
        user.apply()
    cavity, voxels = segments_in(last_segmentation(), new)["Cavity"], slicer.util.arrayFromVolume(new)
    assert cavity.any() and np.median(voxels[cavity]) < 0.6 * np.median(voxels[voxels > 0]), "It is not the dark hole."
    assert in_sight(user.find("table"))


@with_data
def check_job_outline(user):
    volume, tumour = load("sarcoma", "sts001", "pet"), load_voxels("sarcoma", "sts001", "tumour_on_pet") > 0
    voxels, ijk_to_ras = slicer.util.arrayFromVolume(volume), vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(ijk_to_ras)
    hottest = np.unravel_index(np.argmax(voxels * tumour), voxels.shape)
    with counting(user, expected=2) as clicks:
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
    user.find("count_box").value = 1000
    settle(user)
    assert presenter().cut.count == 1000
    labels = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetLabelLayer().GetVolumeNode()
    assert len(np.unique(slicer.util.arrayFromVolume(labels))) == 256


def check_comparing_and_saving_an_update(user):
    """The stand-in for the preoperative scan is drawn, and is not in the saved scene. The rest is."""
    path = str(SCRATCH / "Updated.mrb")
    tutorials.intraoperative_panel(user)
    user.click("compare")
    layer = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetForegroundLayer()
    slicer.util.forceRenderAllViews()
    assert layer.GetReslice().GetOutput().GetScalarRange()[1] > 0
    assert slicer.util.saveScene(path)
    slicer.mrmlScene.Clear(0)
    slicer.util.loadScene(path)
    settle(user)
    assert layer.GetVolumeNode() is None
    assert [user.reads(role) for role in ("preoperative", "plan", "tumour")] == [
        "Phantom preoperative",
        "Phantom plan",
        "Tumour",
    ]
    assert not slicer.util.getNode("Phantom preoperative to Phantom intraoperative").IsLinear()
    assert slicer.util.getNode("Phantom intraoperative plan table").GetCellText(3, 0) == "Extent of resection"


def check_scenes_of_earlier_versions(user):
    for path in sorted((CHECKOUT / "Testing" / "saved").glob("*/scene.mrb")):
        slicer.mrmlScene.Clear(0)
        slicer.util.loadScene(str(path))
        shown = [user.reads(name) for name in ("method", "volume", "control", "classes")]
        assert shown == ["Classes guided by a second volume", "image", "control", "3"]
        assert len(segments_in(output_of(user), output_of(user, "volume"))) == 3
