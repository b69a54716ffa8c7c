"""Files that earlier versions saved keep opening. Each numbered folder is one set of format versions."""

import json
from pathlib import Path

import numpy as np
import pytest
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.cli import main
from IBSegmentationLib.cli.writing import report
from IBSegmentationLib.volumes.segments import FORMAT_VERSION
from Testing.cli.files import load, save
from Testing.host.fixtures import scene  # noqa: F401
from Testing.nodes.building import OBLIQUE, add_volume, exported, ids, names, tag
from Testing.panel.conftest import qt, user  # noqa: F401
from Testing.saved.make import CONTROL, IMAGE, TISSUES

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"), key=lambda folder: int(folder.name))
NAMES = ["Class 1 (100 to 102)", "Class 2 (200 to 202)", "Class 3 (300 to 302)"]

pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def assert_is_known(version, today, folder):
    """The newest example has today's version, so raising a version calls for a new example."""
    assert int(version) == today if folder == FOLDERS[-1] else 1 <= int(version) <= today


def fields(value, path=""):
    """The path and the type of everything in a report."""
    if isinstance(value, dict):
        return {field for key, each in value.items() for field in fields(each, f"{path}/{key}")}
    if isinstance(value, list):
        return {field for each in value for field in fields(each, f"{path}[]")}
    return {(path, type(value))}


def test_a_segmentation_opens_in_slicer(scene, folder):  # noqa: F811
    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(folder / "tissues.seg.nrrd"))
    assert np.array_equal(exported(loaded, add_volume(IMAGE)), TISSUES)
    assert names(loaded) == NAMES
    assert_is_known(tag(loaded, ids(loaded)[0], "format"), FORMAT_VERSION, folder)
    assert json.loads(tag(loaded, ids(loaded)[2], "range")) == [300, 302]


def test_a_segmentation_serves_as_mask_and_control(folder, tmp_path):
    image, stored, output = save(tmp_path / "a.nrrd", IMAGE, OBLIQUE), folder / "tissues.seg.nrrd", tmp_path / "b.nrrd"
    segments = ["--mask-segment", NAMES[1], "--mask-segment", "IBSegmentation_3"]
    command = ["one-sided", image, "--control", stored, "--mask", stored, *segments, "--classes", 2, "-o", output]
    assert main(list(map(str, command))) == 0
    assert np.array_equal(load(output)[0], TISSUES - 1)


def test_a_report_repeats_its_run_and_its_fields_stand(folder, tmp_path, monkeypatch):
    stored = json.loads((folder / "report.json").read_bytes())
    assert_is_known(stored["format_version"], report.FORMAT_VERSION, folder)
    monkeypatch.chdir(tmp_path)
    image = save(stored["inputs"]["images"][0]["path"], IMAGE, OBLIQUE)
    control = save(stored["inputs"]["controls"][0]["path"], CONTROL, OBLIQUE)
    classes = stored["settings"]["classes"]
    bias = {True: "--correct-bias", False: "--no-correct-bias", "auto": ""}[stored["settings"]["correct_bias"]]
    main(f"{stored['method']} {image} --control {control} --classes {classes} {bias} -o a.nrrd --report r.json".split())
    today = json.loads(Path("r.json").read_bytes())
    for each in (stored, today):
        segments = each["segmentations"][0]["segments"]
        assert [segment["voxels"] for segment in segments] == np.bincount(TISSUES.ravel())[1:].tolist()
    if stored["format_version"] == today["format_version"]:
        assert {field for field in fields(stored) - fields(today) if field[0] != "/notes[]"} == set()


def test_a_scene_restores_the_choices_and_its_segments_are_still_ours(scene, user, folder):  # noqa: F811
    from IBSegmentationPanel.state import choices

    assert scene.ReadFromMRB(str(folder / "scene.mrb"), False)
    parameter_node = slicer.modules.IBSegmentationWidget.logic.getParameterNode()
    assert_is_known(parameter_node.GetParameter("format"), choices.FORMAT_VERSION, folder)
    restored = choices.Choices(parameter_node)
    assert (restored.method.name, restored.settings) == ("one-sided", {"classes": 3})
    image, control, output = (restored.node(role) for role in ("volume", "control", "output"))
    assert np.array_equal(exported(output, image), TISSUES)
    assert_is_known(tag(output, ids(output)[0], "format"), FORMAT_VERSION, folder)
    assert nodes.edited_segments(output) == []
    nodes.segment(image, "one-sided", control, output=output, classes=2)
    assert len(ids(output)) == 2
