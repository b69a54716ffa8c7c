"""The host refuses what Slicer refuses, and copies the habits of PythonQt that PySide does not have."""

import functools
import gc
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import slicer

from Testing import DATA
from Testing.host import members
from Testing.host.scene import recorded_faults

API_FILE = DATA.parent / "slicer-api.json"


@pytest.mark.skipif(not API_FILE.exists(), reason="the list of Slicer's members is absent")
@pytest.mark.parametrize("class_name", [name for name, offered in members.CLASSES.items() if not offered.seen_in])
def test_every_offered_member_exists_in_slicer_5_10_and_5_12(class_name):
    api = json.loads(API_FILE.read_text())
    classes = api["plain_qt_5_15"] | api["qt_classes"]
    properties, signals, plain_names, signatures, ancestors = {}, set(), set(), set(), [class_name]
    for ancestor in ancestors:
        real = classes.get(ancestor, {"bases": ["QObject"] if ancestor == "QApplication" else []})
        ancestors += real["bases"]
        properties = {k: v for k, v in real.get("properties", {}).items() if v.get("in_5_10", True)} | properties
        plain_names.update(*real.get("enums", {}).values())
        plain_names.update(real.get("other_names", []))
        signals.update(*map(spellings, real.get("signals", [])))
        for kind in ("slots", "invokables", "decorators"):
            signatures.update(*map(spellings, real.get(kind, [])))

    offered = members.CLASSES[class_name]
    assert offered.base is None or offered.base in ancestors
    for entry in offered.properties.split() + offered.read_only.split():
        name, kind = entry.split(":", 1)
        assert (properties[name]["type"], properties[name]["writable"]) == (kind, entry in offered.properties.split())
    for signature in offered.methods.split():
        name, _ = members.split_signature(signature)
        assert name not in properties, "a property hides a method of the same name"
        assert signature.replace("~", " ") in signatures or name in plain_names
    assert set(offered.constants.split()) <= plain_names
    assert set(offered.signals.split()) <= signals


def spellings(member):
    """A member's signatures with and without its optional parameters."""
    if isinstance(member, str):
        return [member]
    if not member.get("in_5_10", True) or "signature_5_10" in member:
        return []
    name, kinds = members.split_signature(member["signature"])
    return [f"{name}({','.join(kinds[:count])})" for count in range(member["required"], len(kinds) + 1)]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("qt.QLabel().text()", TypeError),
        ("qt.QComboBox().count()", TypeError),
        ("qt.QComboBox().currentData()", TypeError),
        ("qt.QWidget().width()", TypeError),
        ("qt.QComboBox().count = 3", AttributeError),
        ("qt.QPushButton().foo = 1", AttributeError),
        ("qt.QLabel(text='a')", ValueError),
        ("qt.QComboBox().addItem('a', userData=1)", ValueError),
        ("qt.QSpinBox().value = '3'", AttributeError),
        ("qt.QSpinBox().value = None", AttributeError),
        ("qt.QSpinBox().setValue(np.float32(3))", ValueError),
        ("qt.QSpinBox().setRange(1)", ValueError),
        ("qt.QTimer().singleShot = True", AttributeError),
        ("qt.Qt.PlainText.value", AttributeError),
        ("qt.Qt.TextFormat.PlainText", AttributeError),
        ("qt.pyqtSignal", AttributeError),
        ("qt.QtWidgets", AttributeError),
        ("qt.QCheckBox().checkStateChanged", AttributeError),
        ("slicer.i18n.tr(None)", ValueError),
        ("qt.QSlider().orientation = 'horizontal'", AttributeError),
        ("slicer.qMRMLTableView().setMRMLTableNode(slicer.mrmlScene)", ValueError),
        ("slicer.qSlicerSegmentEditorAbstractEffect().setName('a')", AttributeError),
        ("ctk.ctkCollapsibleButton().setCollapsed(True)", AttributeError),
        ("slicer.qMRMLNodeComboBox().setNodeTypes([])", AttributeError),
        ("slicer.qMRMLNodeComboBox().setNoneEnabled(True)", AttributeError),
        ("slicer.qMRMLNodeComboBox().currentNodeID()", TypeError),
        ("slicer.qMRMLNodeComboBox().currentIndex", AttributeError),
        ("slicer.qMRMLNodeComboBox().setCurrentNode(slicer.mrmlScene)", ValueError),
    ],
)
def test_refuses(qt, code, error):
    import ctk

    with pytest.raises(error):
        exec(code, {"qt": qt, "ctk": ctk, "slicer": slicer, "np": np})


def test_converts_values_as_pythonqt_does(qt):
    label, spin_box, box = qt.QLabel(), qt.QSpinBox(), qt.QComboBox()
    label.text = None
    label.name = "greeting"
    label.textFormat = qt.Qt.PlainText
    assert (label.text, label.objectName, label.textFormat) == ("None", "greeting", 0)
    spin_box.value = 3.9
    assert spin_box.value == 3
    spin_box.setValue(np.int64(7))
    assert spin_box.value == 7
    box.addItem("pair", [1, 2])
    assert box.currentData == (1, 2)


def test_isinstance_ignores_cpp_bases(qt):
    assert not isinstance(qt.QComboBox(), qt.QWidget)
    assert qt.QComboBox().inherits("QWidget")


def test_a_subclass_may_add_attributes_unless_qt_has_the_name(qt):
    class Mine(qt.QWidget):
        pass

    mine = Mine()
    mine.answer = 42
    assert mine.answer == 42
    for name in ("x", "size", "layout", "update"):
        with pytest.raises(AttributeError):
            setattr(mine, name, 1)


@pytest.mark.parametrize("signature", ["currentIndexChanged(QString)", "currentIndexChanged", "valueChanged(int)"])
def test_a_wrong_signal_returns_false_and_is_a_fault(qt, signature):
    with recorded_faults() as faults:
        assert qt.QComboBox().connect(signature, print) is False
    assert signature in faults[0]


def test_slots_get_as_many_arguments_as_they_have_parameters(qt):
    button, calls = qt.QPushButton(), []
    button.connect("clicked(bool)", lambda: calls.append("none"))
    button.connect("clicked(bool)", lambda x=5: calls.append(x))
    button.clicked.connect(lambda x=6: calls.append(x))
    button.connect("clicked()", lambda x=7: calls.append(x))
    button.connect("clicked(bool)", functools.partial(lambda *given: calls.append(given), "bound"))
    button.click()
    assert sorted(calls, key=str) == [("bound", False), 7, False, False, "none"]


def test_disconnecting_ends_the_calls(qt):
    box, calls = qt.QSpinBox(), []
    box.connect("valueChanged(int)", calls.append)
    box.value = 1
    assert box.disconnect("valueChanged(int)", calls.append)
    box.value = 2
    assert calls == [1]


def test_exceptions_in_slots_and_observers_and_vtk_errors_are_swallowed_and_are_faults(qt, scene):
    button = qt.QPushButton()
    button.connect("clicked()", lambda: 1 / 0)
    node = scene.AddNewNodeByClass("vtkMRMLTextNode")
    tag = node.AddObserver("ModifiedEvent", lambda *_: {}["missing"])
    with recorded_faults() as faults:
        button.click()
        node.Modified()
        scene.AddNewNodeByClass("vtkMRMLNoSuchNode")
    node.RemoveObserver(tag)
    for fault, cause in zip(faults, ["ZeroDivisionError", "KeyError", "vtkMRMLNoSuchNode"], strict=True):
        assert cause in fault


def test_only_referenced_timers_fire(qt):
    calls = []

    def start(name):
        timer = qt.QTimer()
        timer.setSingleShot(True)
        timer.connect("timeout()", lambda: calls.append(name))
        timer.start(0)
        return timer

    start("dropped")
    kept = start("kept")
    slicer.app.processEvents()
    assert calls == ["kept"]
    assert not kept.active


def test_children_die_with_their_parent(qt):
    parent = qt.QWidget()
    child = qt.QLabel("a", parent)
    del parent
    gc.collect()
    with pytest.raises(ValueError, match="destroyed"):
        child.setText("b")


def test_a_worker_thread_may_not_translate(qt):
    with ThreadPoolExecutor() as pool, pytest.raises(RuntimeError, match="main thread"):
        pool.submit(slicer.i18n.tr, "a").result()


def test_a_worker_thread_may_not_touch_a_widget(qt):
    label = qt.QLabel()
    with ThreadPoolExecutor() as pool, pytest.raises(RuntimeError, match="main thread"):
        pool.submit(setattr, label, "text", "a").result()
    assert label.text == ""


def test_a_node_selector_moves_to_another_node_when_its_own_is_removed(qt, scene):
    selector, heard = slicer.qMRMLNodeComboBox(), []
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
    selector.noneEnabled = True
    assert not selector.enabled
    selector.setMRMLScene(scene)
    selector.connect("currentNodeChanged(vtkMRMLNode*)", heard.append)
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    assert (selector.enabled, selector.nodeCount(), selector.currentNode()) == (True, 2, None)
    selector.setCurrentNode(volume)
    scene.RemoveNode(volume)
    assert (heard[0], heard[-1]) == (volume, labelmap)
