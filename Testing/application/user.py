"""A user of the application, with the same actions as the host's `User`. Clicks are Qt mouse events."""

import contextlib
import time

import numpy as np
import qt
import SampleData
import slicer


class ApplicationUser:
    patience_seconds = 300

    def __init__(self, window=None):
        """Opens the module, unless `window` is another widget to work in."""
        self._window = window
        if window is None:
            slicer.util.selectModule("IBSegmentation")

    @property
    def window(self):
        return self._window or slicer.util.getModuleWidget("IBSegmentation").view.widget

    def find(self, name):
        slicer.app.processEvents()
        (widget,) = slicer.util.findChildren(self.window, name=name)
        return widget

    def sees(self, name):
        return self.find(name).isVisible()

    def reads(self, name):
        """The text that a label or a box shows; empty if it is out of sight."""
        widget = _box_of(self.find(name))
        if not self.sees(name):
            return ""
        return widget.currentText if widget.inherits("QComboBox") else widget.text

    def click(self, name):
        button = self._reach(name)
        click_on(button, 8, min(button.height, 20) / 2)

    def choose(self, name, choice):
        """Pick a node (or None) in a node selector, or an entry of a combo box by its data."""
        widget = self._reach(name)
        if widget.inherits("qMRMLNodeComboBox"):
            widget.setCurrentNode(choice)
            offered = widget.currentNode() is choice
        else:
            widget.currentIndex = widget.findData(choice)
            offered = widget.findData(choice) >= 0
        if not offered:
            raise LookupError(f"{name} does not offer {choice!r}")

    def drag(self, name, *values):
        slider = self._reach(name)
        slider.setSliderDown(True)
        for value in values:
            slider.setSliderPosition(value)
        slider.setSliderDown(False)

    def wait_until(self, condition):
        deadline = time.monotonic() + self.patience_seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("the panel did not get there")
            slicer.app.processEvents()

    def wait(self):
        """Until the work under way has ended."""
        self.wait_until(lambda: not self.sees("progress"))

    def press(self, name):
        """Click a button, and wait for what it starts."""
        self.click(name)
        self.wait()

    def apply(self):
        self.press("apply")

    def load_sample(self, name):
        logic = SampleData.SampleDataLogic()
        source = logic.sourceForSampleName(name)
        source.customDownloader(source)

    def clipboard(self):
        return slicer.app.clipboard().text()

    @contextlib.contextmanager
    def editing(self, segmentation, volume, segment_id):
        """A user of the effect in the Segment Editor, with this segment selected."""
        slicer.util.selectModule("SegmentEditor")
        editor = segment_editor()
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(volume)
        editor.setCurrentSegmentID(segment_id)
        slicer.app.processEvents()
        click_on(slicer.util.findChild(editor, "IB Segmentation"), 8, 8)
        yield ApplicationUser(editor.activeEffect().optionsFrame())

    def click_at(self, ras):
        """Click on a point of the patient in the axial view."""
        widget = slicer.app.layoutManager().sliceWidget("Red")
        node, view = widget.mrmlSliceNode(), widget.sliceView()
        node.JumpSliceByOffsetting(*ras)
        slicer.util.forceRenderAllViews()
        to_ras = slicer.util.arrayFromVTKMatrix(node.GetXYToRAS())
        x, y = np.linalg.solve(to_ras, [*ras, 1])[:2] / view.devicePixelRatioF()
        point = qt.QPoint(round(x), round(view.height - 1 - y))
        click_on(view.childAt(point), point.x(), point.y())

    def _reach(self, name):
        widget = self.find(name)
        if not (widget.isVisible() and widget.isEnabled()):
            raise LookupError(f"{name} is {'disabled' if widget.isVisible() else 'out of sight'}")
        return widget


def segment_editor():
    return slicer.util.getModuleWidget("SegmentEditor").editor


def click_on(widget, x, y):
    left, none = qt.Qt.LeftButton, qt.Qt.NoButton
    steps = (qt.QEvent.MouseMove, none, none), (qt.QEvent.MouseButtonPress, left, left)
    for kind, button, held in (*steps, (qt.QEvent.MouseButtonRelease, left, none)):
        qt.QApplication.sendEvent(widget, qt.QMouseEvent(kind, qt.QPointF(x, y), button, held, qt.Qt.NoModifier))


def _box_of(widget):
    return widget.findChild(qt.QComboBox) if widget.inherits("qMRMLNodeComboBox") else widget
