"""Follow the outlining tutorial on its sample, and run its code."""

from Testing import glioma_tutorial
from Testing.panel.test_tutorials import TutorialUser


class HostHands:
    def __init__(self, editing):
        self._editing, self._editor = editing, editing.window
        self.drag_through = self._editor.drag_through

    def allow_overlap(self):
        self._editor.node.SetOverwriteMode(self._editor.node.OverwriteNone)

    def choose_source(self, volume):
        self._editor.logic.SetSourceVolumeNode(volume)

    def name_segment(self, name):
        self._editing.type("outline_name", name)


def test_the_ten_actions(user):
    user.window.exit()
    glioma_tutorial.on_the_sample(TutorialUser(user.module), HostHands)


def test_the_code(user):
    user.window.exit()
    glioma_tutorial.in_the_console(TutorialUser(user.module))
