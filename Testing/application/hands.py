"""The Segment Editor's own controls and the slice views, as the outlining tutorial uses them."""

import qt
import slicer

from .mouse import drag_through
from .user import segment_editor


class Hands:
    """`editing` is the user of the effect."""

    def __init__(self, editing):
        self._editing = editing

    def allow_overlap(self):
        box = slicer.util.findChild(segment_editor(), "OverwriteModeComboBox")
        box.currentIndex = box.findText("Allow overlap")

    def choose_source(self, volume):
        slicer.util.findChild(segment_editor(), "SourceVolumeNodeComboBox").setCurrentNode(volume)
        shown = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode().GetBackgroundVolumeID()
        assert shown == volume.GetID()

    def name_segment(self, name):
        field = self._editing.find("outline_name")
        for key, text in (*((ord(letter.upper()), letter) for letter in name), (qt.Qt.Key_Return, "")):
            qt.QApplication.sendEvent(field, qt.QKeyEvent(qt.QEvent.KeyPress, key, qt.Qt.NoModifier, text))

    def drag_through(self, points, **how):
        drag_through(points, **how)
