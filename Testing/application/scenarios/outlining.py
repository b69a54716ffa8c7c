"""Outlining in the real Segment Editor, with Qt's mouse events."""

import numpy as np
import qt
import slicer
import vtk
from vtk.util import numpy_support

from IBSegmentationLib import Outliner
from IBSegmentationLib.phantom import head_pair
from Testing import glioma_tutorial
from Testing.application.hands import Hands
from Testing.application.mouse import Mouse, drag_through
from Testing.application.user import segment_editor
from Testing.panel.helpers import add_segmentation, voxels_in
from Testing.shapes import place_of

VENTRICLE_RAS = (-9, -4, 14)
TUMOUR, VENTRICLE = (45, 60, 57), (45, 45, 37)


def check_tutorial_outlining(user):
    glioma_tutorial.on_the_sample(user, Hands)


def check_tutorial_outlining_code(user):
    glioma_tutorial.in_the_console(user)


def check_outlining_clicks(user):
    user.load_sample("IBPhantom")
    volume, scan = slicer.util.getNode("Phantom T1"), head_pair().image
    twin = Outliner(scan.voxels, scan.spacing)
    tumour, ventricle = (place_of(index, scan.ijk_to_ras) for index in (TUMOUR, VENTRICLE))
    node = add_segmentation(volume)
    with user.editing(node, volume, "") as editing:
        assert editing.reads("method") == "Outline one structure"
        assert not editing.sees("preview")

        def held():
            return voxels_in(node, segment_editor().currentSegmentID(), volume)

        drag_through([tumour])
        first = held()
        assert np.array_equal(first, twin.add(TUMOUR))
        assert editing.reads("outline_report").startswith("Added")
        for how in ({"button": "Right"}, {"control": True}):
            drag_through([ventricle])
            both = held()
            assert np.array_equal(both, twin.add(VENTRICLE))
            drag_through([tumour], **how)
            assert qt.QApplication.activePopupWidget() is None
            assert np.array_equal(held(), twin.remove(TUMOUR))
            for earlier in (both, first):
                segment_editor().undo()
                twin.undo()
                assert np.array_equal(held(), earlier)
        drag_through([(0, 0, 500)])
        assert "outside" in editing.reads("outline_report")


def check_outlining_stroke_and_views(user):
    user.load_sample("IBPhantom")
    volume = slicer.util.getNode("Phantom T1")
    node = add_segmentation(volume)
    segment = node.GetSegmentation().AddEmptySegment("A", "A", (1, 0, 1))
    way = [np.add(VENTRICLE_RAS, (0, step, 0)) for step in (-12, -6, 0, 6, 12)]
    with user.editing(node, volume, segment):
        mouse = Mouse(way[0])
        for how, measure in (
            ({"button": "Right"}, mouse.node.GetFieldOfView),
            ({"button": "Middle"}, mouse.node.GetXYZOrigin),
            ({"shift": True}, mouse.node.GetXYZOrigin),
        ):
            before = measure()
            drag_through(way, **how)
            after = measure()
            assert not np.allclose(after, before), f"A drag with {how} did not move the view."
            Mouse(way[0])
            assert np.allclose(measure(), after), f"The view still follows the pointer after a drag with {how}."
        mouse = Mouse(way[0])
        before = mouse.node.GetSliceOffset()
        mouse.scroll()
        assert mouse.node.GetSliceOffset() != before
        assert not voxels_in(node, segment, volume).any()

        mouse = Mouse(way[0])
        mouse.press()
        for point in way[1:]:
            mouse.move(point)
        assert _green_pixels(mouse.view) > 20, "The stroke does not show."
        mouse.release()
        assert _green_pixels(mouse.view) == 0
        assert voxels_in(node, segment, volume).any()


def _green_pixels(view):
    view.forceRender()
    grabber = vtk.vtkWindowToImageFilter()
    grabber.SetInput(view.renderWindow())
    grabber.Update()
    red, green, _blue = numpy_support.vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).astype(int).T
    return np.count_nonzero(green - red > 120)
