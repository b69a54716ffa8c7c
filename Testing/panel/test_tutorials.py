"""Follow each tutorial on the sample data, and run its code."""

import ast
import re

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.phantom import head_pair
from Testing import CHECKOUT
from Testing.host import sample_data
from Testing.host.editor import SegmentEditor
from Testing.host.user import User
from Testing.panel.helpers import add_segmentation, labels_in, output_of, settle, voxels_in

DOCS = CHECKOUT / "docs"


def code_of(tutorial):
    return "".join(re.findall(r"```python\n(.*?)```", (DOCS / f"tutorial-{tutorial}.md").read_text("utf-8"), re.DOTALL))


def run(tutorial):
    names = {"slicer": slicer}
    exec(code_of(tutorial), names)
    return names


def test_interactive(user):
    sample_data.press_button("IBPhantom")
    assert (user.reads("method"), user.reads("volume")) == ("Tissue classes of one volume", "Phantom T1")
    user.press("preview")
    user.drag("count_slider", 6, 4)
    user.click("copy")
    user.apply()
    volume = output_of(user, "volume")
    labels = labels_in(output_of(user), volume)
    for tissue in range(1, 5):
        assert dice(labels == tissue, head_pair().labels == tissue) > 0.95
    assert ast.dump(ast.parse(QtWidgets.QApplication.clipboard().text())) == ast.dump(ast.parse(code_of("interactive")))
    np.testing.assert_array_equal(run("interactive")["result"].labels, labels)


def test_picking_the_tumour(user):
    sample_data.press_button("IBPhantom")
    volume = slicer.util.getNode("Phantom T1")
    user.window.exit()
    segmentation = add_segmentation(volume)
    editor = SegmentEditor("IB Segmentation", segmentation, volume)
    editor.node.SetSelectedSegmentID(segmentation.GetSegmentation().AddEmptySegment("Tumour"))
    editing = User(user.module, editor)
    editing.choose("method", "split-merge")
    editing.press("preview")
    editor.click_at((30, 24, 14))
    editor.destroy_widget()
    assert dice(voxels_in(segmentation, "Tumour", volume), head_pair().labels == 4) > 0.95


def test_intraoperative(user):
    from IBSegmentationPanel.samples import cavity

    sample_data.press_button("IBResection")
    user.choose("method", "intraoperative")
    user.choose("control", slicer.util.getNode("Preoperative T2"))
    settle(user)
    assert "look misaligned" in user.reads("overlap")
    names = run("intraoperative")
    result, removed = names["result"], cavity(head_pair())
    assert np.mean(result.labels[removed] == 1) > 0.95
    changed = result.segmentation.GetSegmentation().GetNthSegmentID(4)
    assert dice(voxels_in(result.segmentation, changed, names["new"]), removed) > 0.7


def test_console(user):
    sample_data.press_button("IBPhantom")
    names, tissues = run("console"), head_pair().labels
    assert dice(names["tumour"], tissues == 4) > 0.95
    assert names["tumour_ml"] == pytest.approx(np.sum(tissues == 4) * np.prod(names["t1"].GetSpacing()) / 1000, 0.05)
    assert names["parts"].count == 5
    np.testing.assert_array_equal(names["parts"].labels > 0, names["result"].labels == 3)


def test_the_pictures_exist_are_small_and_say_where_they_come_from(user):
    assert all(source.thumbnail.is_file() for source in sample_data.sources.values())
    for page in DOCS.glob("tutorial-*.md"):
        pictures = re.findall(r"!\[.*?\]\((.*?)\)\n\n(.*)", page.read_text("utf-8"))
        assert pictures
        for path, caption in pictures:
            assert (DOCS / path).stat().st_size < 250_000
            assert "test host" in caption
