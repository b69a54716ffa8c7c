"""The manual's pictures and the sample data's thumbnails. Only generated, CC0 and CC BY scans may be shown."""

import numpy as np
import SimpleITK as sitk
import slicer
from PIL import Image

from IBSegmentationLib import nodes
from IBSegmentationLib.nodes.inputs import read_voxels
from Testing import CHECKOUT, DATA
from Testing.benchmarks.operations import TUMOUR, Recipe, operate
from Testing.benchmarks.outlining_targets import next_click
from Testing.panel.helpers import add_segmentation, settle, voxels_in
from Testing.shapes import place_of

from .hands import Hands
from .inside import SCRATCH

IMAGES = CHECKOUT / "docs" / "images"
ICONS = CHECKOUT / "IBSegmentation" / "Resources" / "Icons"
LARGEST_BYTES = 250_000
GREYS = 52
Layout = slicer.vtkMRMLLayoutNode


def draw_panel(user):
    slicer.util.loadVolume(str(DATA / "aomic" / "t1.nii.gz"))
    user.apply()
    _look_from(left=70, above=20, zoom=1.35)
    _window(offset_mm=22)
    for name, offset in (("Red", 22), ("Green", -5), ("Yellow", 14)):
        _zoom(name, 1.3).SetSliceOffset(offset)
    _save(_grabbed(slicer.util.mainWindow()), IMAGES / "panel.png")


def draw_interactive(user):
    _patient_19("t1")
    user.choose("method", "histogram")
    user.choose("plot", "curve")
    user.press("preview")
    settle(user)
    _save(_window(offset_mm=8), IMAGES / "interactive.png")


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
    """A real head, with a tumour put in and an operation simulated. Its ventricles are FreeSurfer's."""
    truth = operate(Recipe("aomic", "t1", "t1", 104))
    new, preoperative = _loaded(truth.new, "Intraoperative T1"), _loaded(truth.preoperative, "Preoperative T1")
    anatomy = sitk.Resample(
        sitk.ReadImage(DATA / "aomic" / "aseg.nii.gz"), truth.plan, interpolator=sitk.sitkNearestNeighbor
    )
    planned, parts = (slicer.util.arrayFromVolume(_loaded(each, "Labels")) for each in (truth.plan, anatomy))
    tumour = planned == TUMOUR
    plan = add_segmentation(preoperative, Tumour=tumour, Ventricles=np.isin(parts, (4, 43)) & ~tumour)
    plan.SetName("Plan")
    plan.GetSegmentation().GetSegment("Ventricles").SetColor(1, 0.8, 0)
    user.choose("method", "update-plan")
    for role, node in (("volume", new), ("preoperative", preoperative), ("plan", plan)):
        user.choose(role, node)
    slicer.util.setSliceViewerLayers(background=new)
    _window(offset_mm=0)
    for name in ("Red", "Green", "Yellow"):
        _zoom(name, 1.3)
    user.apply()
    _look_from(left=40, above=20, zoom=1.8)
    _save(_grabbed(slicer.util.mainWindow()), IMAGES / "intraoperative.png")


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
    for sample in ("IBPhantom", "IBGlioma", "IBOperation", "IBResection"):
        slicer.mrmlScene.Clear(0)
        user.load_sample(sample)
        _save(_axial(128, offset_mm=14), ICONS / f"{sample}.png")


def _patient_19(*names):
    return [slicer.util.loadVolume(str(DATA / "ms_ljubljana" / "patient19" / f"{name}.nii.gz")) for name in names]


def _loaded(image, name):
    sitk.WriteImage(image, SCRATCH / f"{name}.nrrd")
    return slicer.util.loadVolume(str(SCRATCH / f"{name}.nrrd"))


def _zoom(name, factor):
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    logic.FitSliceToAll()
    width, height, depth = logic.GetSliceNode().GetFieldOfView()
    logic.GetSliceNode().SetFieldOfView(width / factor, height / factor, depth)
    return logic


def _look_from(left, above, zoom):
    """In degrees from the front, on black, and without the box round the scene."""
    view = slicer.app.layoutManager().threeDWidget(0).threeDView()
    view.mrmlViewNode().SetBackgroundColor(0, 0, 0)
    view.mrmlViewNode().SetBackgroundColor2(0, 0, 0)
    view.mrmlViewNode().SetBoxVisible(False)
    view.mrmlViewNode().SetAxisLabelsVisible(False)
    camera = view.cameraNode().GetCamera()
    camera.SetPosition(*np.add(camera.GetFocalPoint(), (0, 500 / zoom, 0)))
    camera.SetViewUp(0, 0, 1)
    camera.Azimuth(left)
    camera.Elevation(above)
    view.cameraNode().ResetClippingRange()


def _grab(widget, offset_mm):
    annotations = slicer.modules.DataProbeInstance.infoWidget.sliceAnnotations
    annotations.bottomLeft = False
    annotations.updateSliceViewFromGUI()
    slicer.app.processEvents()
    axial = slicer.app.layoutManager().sliceWidget("Red").sliceLogic()
    axial.FitSliceToAll()
    axial.SetSliceOffset(offset_mm)
    slicer.app.layoutManager().threeDWidget(0).threeDView().resetFocalPoint()
    return _grabbed(widget)


def _grabbed(widget):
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


def _paletted(picture):
    """Greys get a palette of their own, or they would take nearly all of it from the small coloured segments."""
    pixels = np.asarray(picture)
    coloured = Image.fromarray(pixels[np.ptp(pixels, axis=-1) > 3][np.newaxis])
    colours = coloured.quantize(256 - GREYS, kmeans=100).getpalette()
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.linspace(0, 255, GREYS).astype(int).repeat(3).tolist(), *colours[: 3 * (256 - GREYS)]])
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)


def _save(picture, path):
    picture.save(path, optimize=True)
    if path.stat().st_size > LARGEST_BYTES:
        _paletted(picture).save(path, optimize=True)
