"""The steps of the manual's tutorials and console page, for a user of the host or of the application."""

import ast
import re

import numpy as np
import slicer

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.phantom import head_pair
from Testing import CHECKOUT
from Testing.panel.helpers import add_segmentation, labels_in, output_of, settle, voxels_in

DOCS = CHECKOUT / "docs"
TUMOUR_RAS = (30, 24, 14)


def examples_of(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)


def run(page):
    names = {"slicer": slicer}
    exec("".join(examples_of(page)), names)
    return names


def tissue_classes(user):
    user.load_sample("IBPhantom")
    assert (user.reads("method"), user.reads("volume")) == ("Tissue classes of one volume", "Phantom T1")
    user.press("preview")
    user.drag("count_slider", 6, 4)
    user.click("copy")
    user.apply()
    volume = output_of(user, "volume")
    labels = labels_in(output_of(user), volume)
    for tissue in range(1, 5):
        assert dice(labels == tissue, head_pair().labels == tissue) > 0.95
    assert ast.dump(ast.parse(user.clipboard())) == ast.dump(ast.parse("".join(examples_of("tutorial-interactive"))))
    np.testing.assert_array_equal(run("tutorial-interactive")["result"].labels, labels)


def picking_the_tumour(user):
    user.load_sample("IBPhantom")
    volume = slicer.util.getNode("Phantom T1")
    segmentation = add_segmentation(volume)
    tumour = segmentation.GetSegmentation().AddEmptySegment("Tumour", "Tumour", (1, 0.1, 0.1))
    with user.editing(segmentation, volume, tumour) as editing:
        editing.choose("method", "split-merge")
        editing.press("preview")
        editing.click_at(TUMOUR_RAS)
    assert dice(voxels_in(segmentation, tumour, volume), head_pair().labels == 4) > 0.95


def previewing_the_resection(user):
    user.load_sample("IBResection")
    user.choose("method", "intraoperative")
    user.choose("control", slicer.util.getNode("Preoperative T2"))
    settle(user)
    assert "look misaligned" in user.reads("overlap")
    user.press("align")
    user.press("preview")
    user.drag("count_slider", 4)
    settle(user)


def intraoperative_panel(user):
    previewing_the_resection(user)
    user.apply()
    _check_the_cavity(output_of(user), output_of(user, "volume"))


def intraoperative_code(user):
    user.load_sample("IBResection")
    names = run("tutorial-intraoperative")
    _check_the_cavity(names["result"].segmentation, names["new"])


def _check_the_cavity(segmentation, volume):
    from IBSegmentationPanel.samples import cavity

    removed = cavity(head_pair())
    fluid, *_, changed = segmentation.GetSegmentation().GetSegmentIDs()
    assert np.mean(voxels_in(segmentation, fluid, volume)[removed]) > 0.95
    assert dice(voxels_in(segmentation, changed, volume), removed) > 0.7


def console(user):
    user.load_sample("IBPhantom")
    names, tissues = run("tutorial-console"), head_pair().labels
    assert dice(names["tumour"], tissues == 4) > 0.95
    true_ml = np.sum(tissues == 4) * np.prod(names["t1"].GetSpacing()) / 1000
    np.testing.assert_allclose(names["tumour_ml"], true_ml, rtol=0.05)
    assert names["parts"].count == 5
    np.testing.assert_array_equal(names["parts"].labels > 0, names["result"].labels == 3)


TUTORIALS = (tissue_classes, picking_the_tumour, intraoperative_panel, intraoperative_code, console)
