"""What a released manual showed in Slicer's console still runs, and the names that it showed still exist."""

import json
from importlib import import_module
from operator import attrgetter

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

import IBSegmentationLib as ib
from IBSegmentationLib import nodes
from IBSegmentationLib.phantom import head_pair
from Testing.host import sample_data
from Testing.host.fixtures import scene  # noqa: F401
from Testing.manual import RELEASED, run_python
from Testing.nodes.building import add_volume, exported, paint
from Testing.panel.conftest import qt, user  # noqa: F401

pytestmark = pytest.mark.parametrize("manual", RELEASED, ids=lambda manual: manual.name)


def shown(manual, kind):
    return {owner: names.split() for owner, names in json.loads((manual / "names.json").read_bytes())[kind].items()}


def test_the_names_can_be_imported(manual):
    for module, names in shown(manual, "modules").items():
        assert [name for name in names if not hasattr(import_module(module), name)] == [], module


def test_the_console_page_runs_and_its_objects_have_their_members(scene, manual):  # noqa: F811
    pair = head_pair(32)
    image = add_volume(pair.image.voxels, pair.image.ijk_to_ras, "Intraoperative")
    control = add_volume(pair.control.voxels, pair.control.ijk_to_ras, "Preoperative")
    paint(scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Outlines"), "brain", pair.labels > 0, image, "Brain")
    console = run_python(manual / "console.md", slicer=slicer)
    result = console["result"]
    assert np.array_equal(exported(result.segmentation, image) > 0, pair.labels > 0)

    arrays = pair.image.voxels, pair.control.voxels
    objects = {
        "result": [result, ib.cluster_one_sided(*arrays)],
        "node result": [result],
        "registration": [ib.register(*map(sitk.GetImageFromArray, arrays))],
        "node registration": [console["found"]],
        "job": [console["job"]],
        "outcome": console["outcomes"],
        "alignment check": [nodes.prepare(image, "one-sided", control).check_alignment()],
    }
    for kind, members in shown(manual, "members").items():
        for each in objects[kind]:
            attrgetter(*members)(each)  # Raises for the one that is gone.


@pytest.mark.parametrize(
    ("tutorial", "sample"), [("interactive", "IBPhantom"), ("console", "IBPhantom"), ("intraoperative", "IBResection")]
)
def test_a_tutorial_runs(user, manual, tutorial, sample):  # noqa: F811
    sample_data.press_button(sample)
    result = run_python(manual / f"tutorial-{tutorial}.md", slicer=slicer)["result"]
    assert np.mean(result.labels == head_pair().labels) > 0.95
