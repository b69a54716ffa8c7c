"""Follow each tutorial on the sample data, and run its code."""

import contextlib
import re

import pytest
from PySide6 import QtWidgets

from Testing.host import sample_data
from Testing.host.editor import SegmentEditor
from Testing.host.user import User
from Testing.tutorials import DOCS, TUTORIALS


class TutorialUser(User):
    """Also does what the tutorials ask for outside the panel."""

    def load_sample(self, name):
        sample_data.press_button(name)

    def clipboard(self):
        return QtWidgets.QApplication.clipboard().text()

    @contextlib.contextmanager
    def editing(self, segmentation, volume, segment_id):
        self.window.exit()
        editor = SegmentEditor("IB Segmentation", segmentation, volume)
        editor.node.SetSelectedSegmentID(segment_id)
        yield TutorialUser(self.module, editor)
        editor.destroy_widget()

    def click_at(self, ras):
        self.window.click_at(ras)


@pytest.mark.parametrize("follow", TUTORIALS)
def test_tutorial(user, scene, follow):
    scene.Clear(0)
    user.window.exit()
    follow(TutorialUser(user.module))


def test_the_pictures_exist_are_small_and_say_where_they_come_from(user):
    assert all(source.thumbnail.is_file() for source in sample_data.sources.values())
    for page in DOCS.glob("tutorial-*.md"):
        pictures = re.findall(r"!\[.*?\]\((.*?)\)\n\n(.*)", page.read_text("utf-8"))
        assert pictures
        for path, caption in pictures:
            assert (DOCS / path).stat().st_size < 250_000
            assert "In Slicer" in caption
