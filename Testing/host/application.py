"""`slicer.app`, `qt`, `ctk` and `slicer.i18n`, and the loading of a scripted module in Slicer's order."""

import functools
import importlib.util
import os
import sys
import types
from typing import ClassVar

import slicer
from PySide6 import QtCore, QtGui, QtWidgets

from Testing import CHECKOUT
from Testing.host import editor, members, sample_data, scripted, widgets
from Testing.host.pythonqt import call_and_report, unwrap, wrap, wrapper_class
from Testing.host.scene import start_scene

MODULE_FILE = CHECKOUT / "IBSegmentation" / "IBSegmentation.py"


class qSlicerScriptedLoadableModuleWidget(QtWidgets.QWidget):
    """The Qt parent of a module's Python widget object."""

    def __init__(self):
        super().__init__()
        QtWidgets.QVBoxLayout(self)
        self.python_widget = None
        self.isEntered = False

    def self(self):
        return self.python_widget

    def enter(self):
        self.isEntered = True
        self.show()
        self.call_hook("enter")

    def exit(self):
        self.isEntered = False
        self.hide()
        self.call_hook("exit")

    def load(self, source):
        """At first use and on a developer's Reload. Slicer does not call `enter` again after that."""
        name = f"{source.__name__}Widget"
        self.python_widget = getattr(source, name)(wrap(self))
        setattr(slicer.modules, name, self.python_widget)
        self.call_hook("setup")

    def call_hook(self, name):
        if hook := getattr(self.python_widget, name, None):
            call_and_report(hook)


class ModulePanel(QtWidgets.QScrollArea):
    """The scrolling place of a module's widget in the main window."""

    def __init__(self):
        super().__init__()
        self.setWidgetResizable(True)
        contents = QtWidgets.QWidget()
        self._layout, self._abandoned = QtWidgets.QVBoxLayout(contents), []
        self._layout.setSizeConstraint(QtWidgets.QLayout.SizeConstraint.SetMinAndMaxSize)
        self._layout.addStretch(0)
        self.setWidget(contents)
        self.resize(480, 400)
        self.show()

    def add(self, widget):
        self._layout.insertWidget(0, widget, 1)
        widget.enter()

    def remove(self, widget):
        widget.exit()
        # Slicer never deletes this item, so Qt goes on telling it, and not its successor, of each new size.
        self._abandoned.append(self._layout.takeAt(0))
        widget.setParent(None)


class qSlicerScriptedLoadableModule(QtCore.QObject):
    """A module file, executed by path as a top-level module with its own folder alone added to `sys.path`."""

    def __init__(self, path):
        super().__init__()
        self.setObjectName(path.stem)
        self.path = str(path)
        self.title = self.helpText = self.acknowledgementText = ""
        self.categories, self.dependencies, self.contributors = [], [], []
        self._representation = None
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        self.source = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.source)

    def widgetRepresentation(self):
        if self._representation is None:
            self._representation = qSlicerScriptedLoadableModuleWidget()
            self._representation.load(self.source)
        return self._representation

    def reload_widget(self):
        """What a developer's Reload does to the panel."""
        self._representation.call_hook("cleanup")
        while item := self._representation.layout().takeAt(0):
            if item.widget():
                item.widget().deleteLater()
        QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
        self._representation.load(self.source)

    def destroy_widget(self):
        """What quitting Slicer does to the panel. The next `widgetRepresentation()` builds another."""
        if self._representation is not None:
            self._representation.call_hook("cleanup")
            self._representation.deleteLater()
            self._representation = None
            QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)


class qSlicerModuleManager(QtCore.QObject):
    def module(self, name):
        return getattr(slicer.modules, name.lower(), None)


class qSlicerApplication(QtCore.QObject):
    """Slicer as under `--no-main-window`: there is no layout manager."""

    SIGNALS: ClassVar = {"startupCompleted()": "startup_completed"}
    startup_completed = QtCore.Signal()

    def __init__(self, logic):
        super().__init__()
        self._logic = logic
        self._manager = qSlicerModuleManager()
        self._qt_application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return None

    def moduleManager(self):
        return self._manager

    def translate(self, _context, text):
        return text

    def clipboard(self):
        return self._qt_application.clipboard()

    def processEvents(self):
        self._qt_application.processEvents()


@functools.cache
def start_application():
    """Add to the scene of `start_scene` what a scripted module imports, once for each process."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    start_scene()
    slicer.app = wrap(qSlicerApplication(slicer.app.applicationLogic()))
    for stand_in in (widgets.qMRMLNodeComboBox, widgets.qMRMLTableView, editor.qSlicerSegmentEditorAbstractEffect):
        setattr(slicer, stand_in.__name__, wrapper_class(stand_in))
    adaptor = wrapper_class(editor.qSlicerSegmentEditorScriptedEffect)
    _add_module("qSlicerSegmentationsEditorEffectsPythonQt", qSlicerSegmentEditorScriptedEffect=adaptor)
    _add_module("SegmentEditorEffects", AbstractScriptedSegmentEditorEffect=editor.AbstractScriptedSegmentEditorEffect)
    _add_module("SampleData", SampleDataLogic=sample_data.SampleDataLogic)
    slicer.qSlicerScriptedLoadableModuleWidget = wrapper_class(qSlicerScriptedLoadableModuleWidget)
    slicer.ScriptedLoadableModule = sys.modules["slicer.ScriptedLoadableModule"] = scripted
    translate = slicer.app.translate
    slicer.i18n = _add_module("slicer.i18n", tr=functools.partial(translate, "file"), translate=translate)
    _add_module("ctk", **{name: wrapper_class(getattr(widgets, name)) for name in members.CTK_CLASSES})

    classes = {
        name: getattr(QtWidgets, name, None) or getattr(QtGui, name, None) or getattr(QtCore, name)
        for name in members.QT_CLASSES
    }
    constants = {
        name: getattr(QtCore.Qt, enumeration)[name].value
        for enumeration, names in members.QT_CONSTANTS.items()
        for name in names.split()
    }
    _add_module("qt", Qt=types.SimpleNamespace(**constants), **{n: wrapper_class(c) for n, c in classes.items()})


@functools.cache
def load_module(path=MODULE_FILE):
    """Do what Slicer does with a module at start-up, and return the host's side of the module."""
    start_application()
    module = qSlicerScriptedLoadableModule(path)
    setattr(slicer.modules, path.stem.lower(), wrap(module))
    setattr(slicer.modules, f"{path.stem}Instance", getattr(module.source, path.stem)(wrap(module)))
    unwrap(slicer.app).startup_completed.emit()
    return module


def _add_module(name, **contents):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(contents)
    return module
