"""A stand-in for the Segment Editor's widget and its adaptor for scripted effects.

Masking, overwriting and Undo are Slicer's own, from `vtkSlicerSegmentEditorLogic`.
"""

import functools
import importlib.util
import sys
from pathlib import Path

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from Testing.host.pythonqt import call_and_report, unwrap, wrap

Logic = slicer.vtkSlicerSegmentEditorLogic


class AbstractScriptedSegmentEditorEffect:
    def __init__(self, scriptedEffect):
        self.scriptedEffect = scriptedEffect

    def register(self):
        registered_effects.append(unwrap(self.scriptedEffect))

    def cleanup(self):
        pass

    def xyToRas(self, xy, viewWidget):
        ras = [0.0, 0.0, 0.0]
        Logic.XyToRas([int(xy[0]), int(xy[1])], ras, unwrap(viewWidget).slice_node)
        return ras


registered_effects = []


class qSlicerSegmentEditorAbstractEffect(QtCore.QObject):
    ModificationModeAdd = int(Logic.ModificationModeAdd)
    ModificationModeRemove = int(Logic.ModificationModeRemove)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.name = self.title = ""
        self.perSegment = self.requireSegments = self.showEffectCursorInSliceView = True
        self.logic = self.frame = None
        self.actors = []

    def parameterSetNode(self):
        return self.logic and self.logic.GetSegmentEditorNode()

    def addOptionsWidget(self, widget):
        self.frame.layout().addRow(widget)

    def addActor2D(self, _view, actor):
        self.actors.append(actor)

    def removeActor2D(self, _view, actor):
        self.actors.remove(actor)

    def scheduleRender(self, _view):
        pass

    def defaultModifierLabelmap(self):
        return self.logic.GetModifierLabelmap() if self.logic.ResetModifierLabelmapToDefault() else None

    def sourceVolumeImageData(self):
        return self.logic.GetAlignedSourceVolume() if self.logic.UpdateAlignedSourceVolume() else None

    def saveStateForUndo(self):
        self.logic.SaveStateForUndo()

    def modifySegmentByLabelmap(self, segmentation, segment_id, labelmap, mode):
        mode = {int(each): each for each in (Logic.ModificationModeAdd, Logic.ModificationModeRemove)}[mode]
        self.logic.ModifySegmentByLabelmap(segmentation, segment_id, labelmap, mode, self.perSegment, False)


class qSlicerSegmentEditorScriptedEffect(qSlicerSegmentEditorAbstractEffect):
    def setPythonSource(self, path):
        """As in Slicer, the file becomes the module named after its folder, unless that has the class already."""
        module_name, class_name = Path(path).parent.name, Path(path).stem.removesuffix("Effect") + "Effect"
        if not hasattr(sys.modules.get(module_name), class_name):
            spec = importlib.util.spec_from_file_location(module_name, path)
            sys.modules[module_name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[module_name])
        self._python_effect = getattr(sys.modules[module_name], class_name)(wrap(self))
        # Not before the effect's `__init__` has run.
        self._source = path
        return True

    def pythonSource(self):
        return getattr(self, "_source", "")

    def self(self):
        return self._python_effect

    def call_hook(self, name, *arguments):
        if hook := getattr(self._python_effect, name, None):
            return call_and_report(hook, *arguments)
        return None


class qMRMLSliceWidget(QtWidgets.QWidget):
    slice_node = None


class SegmentEditor(QtWidgets.QWidget):
    """Holds a clone of the registered effect of this name. Like the module, it drops the effect when it is left."""

    def __init__(self, effect_name, segmentation, volume):
        super().__init__()
        self.view_events = []
        self.node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
        self.logic = Logic()
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetSegmentationHistory(slicer.vtkSegmentationHistory())
        self.logic.SetMaximumNumberOfUndoStates(10)
        self.logic.SetSegmentEditorNode(self.node)
        self.logic.SetSegmentationNode(segmentation)
        self.logic.SetSourceVolumeNode(volume)

        original = next(effect for effect in registered_effects if effect.name == effect_name)
        self.effect = unwrap(original.call_hook("clone"))
        self.effect.logic, self.effect.frame = self.logic, QtWidgets.QWidget()
        QtWidgets.QFormLayout(self.effect.frame).setContentsMargins(0, 0, 0, 0)
        for hook in ("setMRMLDefaults", "setupOptionsFrame"):
            self.effect.call_hook(hook)
        self.icon = QtGui.QIcon(unwrap(self.effect.call_hook("icon")))
        self.help_text = self.effect.call_hook("helpText")
        layout = QtWidgets.QVBoxLayout(self)
        layout.addWidget(self.effect.frame)
        layout.addStretch(1)

    def close_scene(self):
        """The module drops the effect and its parameter node as the scene closes."""
        self.exit()
        self.logic.SetSegmentationNode(None)
        self.logic.SetSegmentEditorNode(None)
        slicer.mrmlScene.Clear(0)

    def enter(self):
        self.show()
        self.effect.call_hook("activate")
        # Slicer draws the pointer from the icon's first size, without checking that it has one. An SVG has none.
        if self.effect.showEffectCursorInSliceView and not self.icon.availableSizes():
            raise IndexError("Slicer would read past the end of the icon's list of sizes")

    def exit(self):
        self.hide()
        self.effect.call_hook("deactivate")

    def destroy_widget(self):
        self.effect.call_hook("cleanup")
        self.logic.SetSegmentEditorNode(None)
        self.logic.SetMRMLScene(None)
        self.deleteLater()
        QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)

    def click_at(self, ras, **how):
        """Returns whether the effect took the click."""
        return self.drag_through([ras], **how)

    def drag_through(self, points, button="Left", **keys):
        """Press a button over the first point in an axial view, move through the others, and let go.

        Returns whether the effect took the press.
        """
        taken = self.mouse(f"{button}ButtonPressEvent", points[0], look_at=True, **keys)
        for point in points[1:]:
            self.mouse("MouseMoveEvent", point, **keys)
        self.mouse(f"{button}ButtonReleaseEvent", points[-1], **keys)
        return taken

    def mouse(self, event, ras, look_at=False, shift=False, control=False):
        """Returns whether the effect took the event. The view's own share of the events is in `view_events`."""
        view, interactor = _slice_widget(), vtk.vtkGenericRenderWindowInteractor()
        if look_at:
            node = view.slice_node = slicer.vtkMRMLSliceNode()
            node.SetDimensions(500, 500, 1)
            node.SetFieldOfView(250, 250, 1)
            # Off the middle of the view, so that a wrong conversion shows.
            node.JumpSliceByCentering(ras[0] + 20, ras[1] - 30, ras[2])
        to_xy = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(view.slice_node.GetXYToRAS(), to_xy)
        x, y = to_xy.MultiplyPoint([*ras, 1])[:2]
        interactor.SetEventInformation(round(x), round(y), int(control), int(shift))
        interactor.SetInteractorStyle(None)

        def deliver(caller, name):
            taken = self.effect.call_hook("processInteractionEvents", caller, getattr(vtk.vtkCommand, name), wrap(view))
            self.view_events += [] if taken else [name]
            return taken

        interactor.AddObserver("RightButtonPressEvent", deliver)
        taken = deliver(interactor, event)
        interactor.RemoveAllObservers()
        return taken


@functools.cache
def _slice_widget():
    return qMRMLSliceWidget()
