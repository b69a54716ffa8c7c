"""Qt mouse events in a slice view, at points of the patient."""

import numpy as np
import qt
import slicer

BUTTONS = {"Left": qt.Qt.LeftButton, "Right": qt.Qt.RightButton, "Middle": qt.Qt.MiddleButton}


class Mouse:
    """Over the axial view, which is first scrolled to `ras`."""

    def __init__(self, ras, button="Left", control=False, shift=False):
        widget = slicer.app.layoutManager().sliceWidget("Red")
        self.node, self.view = widget.mrmlSliceNode(), widget.sliceView()
        self.node.JumpSliceByOffsetting(*ras)
        self._button, self._held = BUTTONS[button], qt.Qt.NoButton
        self._keys = qt.Qt.ControlModifier * control | qt.Qt.ShiftModifier * shift
        self._to_ras = np.zeros((4, 4))
        # The view may still be changing its size, after the module's panel has.
        while True:
            for _ in range(3):
                slicer.app.processEvents()
            slicer.util.forceRenderAllViews()
            former, self._to_ras = self._to_ras, slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())
            self.move(ras)
            if np.array_equal(former, self._to_ras):
                break

    def move(self, ras):
        x, y = np.linalg.solve(self._to_ras, [*ras, 1])[:2] / self.view.devicePixelRatioF()
        self._at = qt.QPoint(round(x), round(self.view.height - 1 - y))
        self._send(qt.QEvent.MouseMove, qt.Qt.NoButton)

    def press(self):
        self._held = self._button
        self._send(qt.QEvent.MouseButtonPress, self._button)

    def release(self):
        self._held = qt.Qt.NoButton
        self._send(qt.QEvent.MouseButtonRelease, self._button)

    def scroll(self):
        at, notch = qt.QPointF(self._at), qt.QPoint(0, 120)
        event = qt.QWheelEvent(at, at, qt.QPoint(), notch, self._held, self._keys, qt.Qt.NoScrollPhase, False)
        qt.QApplication.sendEvent(self.view.childAt(self._at), event)

    def _send(self, kind, button):
        event = qt.QMouseEvent(kind, qt.QPointF(self._at), button, self._held, self._keys)
        qt.QApplication.sendEvent(self.view.childAt(self._at), event)


def drag_through(points, **how):
    mouse = Mouse(points[0], **how)
    mouse.press()
    for point in points[1:]:
        mouse.move(point)
    mouse.release()
