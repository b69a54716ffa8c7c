"""The manual's pictures and the sample data's thumbnails. Only generated scans and CC BY data may be shown."""

import numpy as np
import slicer
from PIL import Image

from IBSegmentationLib import nodes
from IBSegmentationLib.nodes.inputs import read_voxels
from Testing import CHECKOUT, DATA, tutorials
from Testing.benchmarks.outlining_targets import next_click
from Testing.panel.helpers import add_segmentation, settle, voxels_in
from Testing.shapes import place_of

from .hands import Hands
from .inside import SCRATCH

IMAGES = CHECKOUT / "docs" / "images"
ICONS = CHECKOUT / "IBSegmentation" / "Resources" / "Icons"
LARGEST_BYTES = 250_000
Layout = slicer.vtkMRMLLayoutNode


def draw_panel(user):
    t1, t2 = _patient_19("t1", "t2")
    user.choose("method", "one-sided")
    user.choose("volume", t1)
    user.choose("control", t2)
    user.press("preview")
    user.drag("count_slider", 3)
    user.press("show_3d")
    settle(user)
    _save(_window(offset_mm=8), IMAGES / "panel.png")


def draw_interactive(user):
    _patient_19("t1")
    user.choose("plot", "curve")
    user.press("preview")
    user.drag("count_slider", 4)
    settle(user)
    _save(_window(offset_mm=8), IMAGES / "interactive.png")


def draw_effect(user):
    tutorials.picking_the_tumour(user)
    slicer.app.layoutManager().setLayout(Layout.SlicerLayoutOneUpRedSliceView)
    _save(_window(offset_mm=14), IMAGES / "effect.png")


def draw_outlining(user):
    folder = DATA / "sarcoma" / "sts003"
    truth, t1 = (slicer.util.loadVolume(str(folder / f"{name}.nii.gz")) for name in ("tumour_on_t1", "t1"))
    scan, tumour, node = read_voxels(t1, "volume"), slicer.util.arrayFromVolume(truth) > 0, add_segmentation(t1)
    with user.editing(node, t1, "") as editing:
        hands = Hands(editing)
        hands.name_segment("Sarcoma")
        node.CreateClosedSurfaceRepresentation()
        (segment,) = node.GetSegmentation().GetSegmentIDs()
        _window(offset_mm=0)
        for _ in range(3):
            index, inside = next_click(voxels_in(node, segment, t1), tumour, scan.spacing)
            hands.drag_through([place_of(index, scan.ijk_to_ras)], button="Left" if inside else "Right")
    centre = place_of(np.argwhere(tumour).mean(axis=0), scan.ijk_to_ras)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        slicer.app.layoutManager().sliceWidget(view.GetLayoutName()).sliceLogic().FitSliceToAll()
        view.JumpSliceByOffsetting(*centre)
    _save(_window(offset_mm=centre[2]), IMAGES / "outlining.png")


def draw_intraoperative(user):
    tutorials.previewing_the_resection(user)
    user.choose("plot", "joint")
    settle(user)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByOffsetting(48, 12, 14)
    _save(_window(offset_mm=14), IMAGES / "intraoperative.png")


def draw_console(_user):
    flair, t1 = _patient_19("flair", "t1")
    slicer.util.setSliceViewerLayers(background=flair)
    slices = [_axial(330, offset_mm=8)]
    result = nodes.segment(flair, "one-sided", control=t1, classes=3)
    for count in (3, 5):
        result = result.recut(count)
        slices.append(_axial(330, offset_mm=8))
    picture = Image.new("RGB", (330 * len(slices), 330))
    for index, each in enumerate(slices):
        picture.paste(each, (330 * index, 0))
    _save(picture, IMAGES / "console.png")


def draw_thumbnails(user):
    for sample in ("IBPhantom", "IBGlioma", "IBResection"):
        user.load_sample(sample)
        _save(_axial(128, offset_mm=14), ICONS / f"{sample}.png")


def _patient_19(*names):
    return [slicer.util.loadVolume(str(DATA / "ms_ljubljana" / "patient19" / f"{name}.nii.gz")) for name in names]


def _grab(widget, offset_mm):
    annotations = slicer.modules.DataProbeInstance.infoWidget.sliceAnnotations
    annotations.bottomLeft = False
    annotations.updateSliceViewFromGUI()
    slicer.app.processEvents()
    axial = slicer.app.layoutManager().sliceWidget("Red").sliceLogic()
    axial.FitSliceToAll()
    axial.SetSliceOffset(offset_mm)
    slicer.app.layoutManager().threeDWidget(0).threeDView().resetFocalPoint()
    slicer.app.processEvents()
    slicer.util.forceRenderAllViews()
    widget.grab().save(str(SCRATCH / "grabbed.png"))
    return Image.open(SCRATCH / "grabbed.png").convert("RGB")


def _window(offset_mm):
    slicer.util.setDataProbeVisible(False)
    slicer.util.setApplicationLogoVisible(False)
    slicer.util.setStatusBarVisible(False)
    slicer.util.mainWindow().resize(1280, 860)
    return _grab(slicer.util.mainWindow(), offset_mm)


def _axial(size, offset_mm):
    """The square in the middle of the axial view."""
    picture = _grab(slicer.app.layoutManager().sliceWidget("Red").sliceView(), offset_mm)
    side = min(picture.size)
    left, top = (picture.width - side) // 2, (picture.height - side) // 2
    return picture.resize((size, size), Image.Resampling.LANCZOS, (left, top, left + side, top + side))


def _save(picture, path):
    picture.save(path, optimize=True)
    if path.stat().st_size > LARGEST_BYTES:
        picture.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)
