"""The steps of the manual's tutorials and console page, for a user of the host or of the application."""

import ast
import re

import numpy as np
import slicer

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.phantom import head_operation, head_pair
from Testing import CHECKOUT
from Testing.panel.helpers import add_segmentation, labels_in, last_segmentation, output_of, segments_in, voxels_in

DOCS = CHECKOUT / "docs"
TUMOUR_RAS = (30, 24, 14)


def examples_of(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)


def run(page):
    names = {"slicer": slicer}
    exec("".join(examples_of(page)), names)
    return names


def named_tissues(user):
    user.load_sample("IBPhantom")
    assert (user.reads("method"), user.reads("volume")) == ("Tissues of a head or a body", "Phantom T1")
    user.apply()
    found = segments_in(output_of(user), output_of(user, "volume"))
    assert dice(found["Grey matter"], head_pair().labels == 2) > 0.9
    assert dice(found["White matter"], head_pair().labels == 3) > 0.9


def tissue_classes(user):
    user.load_sample("IBPhantom")
    user.choose("method", "histogram")
    assert user.reads("volume") == "Phantom T1"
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


def intraoperative_panel(user):
    user.load_sample("IBOperation")
    user.choose("method", "update-plan")
    assert user.reads("volume") == "Phantom intraoperative"
    user.choose("preoperative", slicer.util.getNode("Phantom preoperative"))
    user.choose("plan", slicer.util.getNode("Phantom plan"))
    assert user.reads("tumour") == "Tumour"
    user.apply()
    assert "Extent of resection" in user.reads("report"), user.reads("report") + user.reads("doubts")
    _check_the_update(last_segmentation())


def intraoperative_code(user):
    user.load_sample("IBOperation")
    update = run("tutorial-intraoperative")["update"]
    assert abs(update.extent_of_resection - head_operation().extent_of_resection) < 0.05
    _check_the_update(update.segmentation)


def _check_the_update(segmentation):
    found, truth = segments_in(segmentation, slicer.util.getNode("Phantom intraoperative")), head_operation()
    assert dice(found["Cavity"], truth.cavity) > 0.85
    assert dice(found["Residual tumour"], truth.labels == 1) > 0.75
    assert dice(found["Ventricles"], truth.labels == 2) > 0.9


def console(user):
    user.load_sample("IBPhantom")
    names, tissues = run("tutorial-console"), head_pair().labels
    assert dice(names["tumour"], tissues == 4) > 0.95
    true_ml = np.sum(tissues == 4) * np.prod(names["t1"].GetSpacing()) / 1000
    np.testing.assert_allclose(names["tumour_ml"], true_ml, rtol=0.05)
    assert names["parts"].count == 5
    np.testing.assert_array_equal(names["parts"].labels > 0, names["result"].labels == 3)


TUTORIALS = (named_tissues, tissue_classes, picking_the_tumour, intraoperative_panel, intraoperative_code, console)
