"""The buttons that Slicer's developer mode adds."""

import contextlib

import qt
import slicer

from Testing.panel.helpers import add_shift, node_ids, settle


@contextlib.contextmanager
def developer_mode():
    """In the temporary settings. A module's panel reads it when it is made."""
    settings = slicer.app.userSettings()
    settings.setValue("Developer/DeveloperMode", "true")
    settings.setValue("Developer/SelfTestDisplayMessageDelay", 10)
    try:
        yield
    finally:
        settings.setValue("Developer/DeveloperMode", "false")


def check_self_test(user):
    user.load_sample("IBPhantom")
    before = node_ids()
    with developer_mode():
        slicer.util.getModuleWidget("IBSegmentation").onReloadAndTest()
    assert "passed" in user.reads("report"), user.reads("report")
    assert node_ids() == before, node_ids() ^ before
    slicer.util.reloadScriptedModule("IBSegmentation")


def check_reload(user):
    """Long notes make the panel scroll. They take no room from the rows above them."""
    slicer.util.mainWindow().resize(1100, 700)
    slicer.util.getModuleWidget("IBSegmentation").onReload()
    user.load_sample("IBPhantom")
    control = slicer.util.getNode("Phantom T2")
    add_shift(control, 60)
    user.choose("method", "one-sided")
    user.choose("control", control)
    user.press("preview")
    settle(user)
    user.click("folded")
    assert user.reads("doubts") and user.reads("details")
    for _ in range(5):  # each pass settles one more level of nested layouts
        slicer.app.processEvents()
    for widget in user.window.findChildren(qt.QWidget):
        if widget.isVisible() and any(map(widget.inherits, ("QLabel", "QComboBox", "QPushButton"))):
            needed = max(widget.minimumSizeHint.height(), widget.heightForWidth(widget.width))
            assert widget.height >= needed, f"{widget} is {widget.height} pixels high, and needs {needed}"
