"""The panel among Slicer's own views and modules."""

import itertools

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from IBSegmentationLib import nodes
from IBSegmentationLib.phantom import head_pair
from Testing.application.inside import SCRATCH
from Testing.panel.helpers import labels_in, output_of, preview_node, settle


def choose_the_pair(user, task):
    user.load_sample("IBPhantom")
    user.choose("method", task)
    if user.sees("control"):
        user.choose("control", slicer.util.getNode("Phantom T2"))
    return slicer.util.getNode("Phantom T1")


def check_every_task(user):
    for task in ("split-merge", "histogram", "one-sided", "co-cluster"):
        slicer.mrmlScene.Clear(0)
        volume = choose_the_pair(user, task)
        user.choose("plot", "curve")
        user.press("preview")
        user.apply()
        labels, tissues = labels_in(output_of(user), volume), head_pair().labels
        grey, white = (np.bincount(labels[tissues == tissue]).argmax() for tissue in (2, 3))
        assert 0 != grey != white != 0, f"{task} does not tell grey matter from white."


def check_removing_segments(user):
    """The Data module's tree logs errors if it hears of a segment's display after the segment has gone."""
    volume = choose_the_pair(user, "histogram")
    user.press("preview")
    user.drag("count_slider", 6, 3, 5)
    user.apply()
    user.click("undo")
    result = nodes.segment(volume, "histogram", classes=5).recut(2)
    assert result.segmentation.GetSegmentation().GetNumberOfSegments() == 2
    result.undo()
    assert result.segmentation.GetSegmentation().GetNumberOfSegments() == 5


def check_show_3d(user):
    """Noisy air round the head is a class, and its surface would be a box that hides the rest."""
    image = head_pair(64).image
    noise = np.random.default_rng(0).rayleigh(0.02 * image.voxels.max(), image.voxels.shape)
    volume = slicer.util.addVolumeFromArray(image.voxels + noise, image.ijk_to_ras, "Unmasked")
    user.choose("method", "histogram")
    user.choose("volume", volume)
    user.press("preview")
    user.press("show_3d")
    _check_the_surfaces(user, volume)
    user.apply()
    _check_the_surfaces(user, volume)


def _check_the_surfaces(user, volume):
    settle(user)
    view = slicer.app.layoutManager().threeDWidget(0).threeDView()
    view.resetFocalPoint()
    view.forceRender()
    actors = view.renderWindow().GetRenderers().GetFirstRenderer().GetActors()
    shown = [each.GetMapper().GetInput() for each in actors if each.GetVisibility() and each.GetMapper()]
    # Not the view's own frame and letters.
    surfaces = [each for each in shown if isinstance(each, vtk.vtkPolyData) and each.GetNumberOfPoints() > 1000]
    assert surfaces, "The 3-D view is empty."
    points, bounds = np.vstack([vtk_to_numpy(each.GetPoints().GetData()) for each in surfaces]), np.zeros(6)
    volume.GetRASBounds(bounds)
    for corner in itertools.product(*bounds.reshape(3, 2)):
        assert np.linalg.norm(points - corner, axis=1).min() > 20, "A surface reaches a corner of the scan."


def check_scene_saved_during_preview(user):
    """It loads as if the preview had been cancelled."""
    layouts, path = slicer.app.layoutManager(), str(SCRATCH / "During a preview.mrb")
    choose_the_pair(user, "one-sided")
    user.choose("overlay", "change")
    layout = layouts.layout
    user.choose("plot", "joint")
    user.press("preview")
    settle(user)
    assert layouts.layout != layout
    assert slicer.util.saveScene(path)
    assert preview_node(), "Saving ended the preview."
    slicer.mrmlScene.Clear(0)
    slicer.util.loadScene(path)
    settle(user)
    assert layouts.layout == layout, "An empty plot view has taken the place of the 3-D view."
    assert not preview_node()
    user.press("preview")
    settle(user)
    assert layouts.sliceWidget("Red").sliceLogic().GetForegroundLayer().GetVolumeNode(), "There is no overlay."


def check_cancelling_coclustering(user):
    """The preview does not wait for the curve, and Cancel works while the curve is being found."""
    choose_the_pair(user, "co-cluster")
    settle(user)
    user.click("preview")
    user.wait_until(preview_node)
    assert user.sees("progress") and not user.sees("count_slider"), "The preview waited for the curve."
    user.click("cancel")
    assert not (preview_node() or user.sees("progress"))
    settle(user)
    assert not preview_node()
