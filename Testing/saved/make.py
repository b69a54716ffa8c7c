"""Store examples of today's formats: `python -m Testing.saved.make FOLDER`.

Run it into a new folder when a format version rises. The earlier folders stay, so that their files keep opening.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np

from IBSegmentationLib import cli, nodes
from Testing.cli.files import save
from Testing.host.application import load_module, start_application
from Testing.host.scene import start_scene
from Testing.nodes.building import OBLIQUE, add_volume

TISSUES = np.ones((5, 7, 9), np.uint8)
TISSUES[1:4, 1:6, 2:8] = 2
TISSUES[:, 4:, :3] = 3
IMAGE = (100 * TISSUES.astype(int) + np.indices(TISSUES.shape).sum(axis=0) % 3).astype(np.int16)
CONTROL = np.array([0, 50, 10, 30], np.int16)[TISSUES]


def make_files(folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        save("image.nrrd", IMAGE, OBLIQUE)
        save("control.nrrd", CONTROL, OBLIQUE)
        command = "one-sided image.nrrd --control control.nrrd --classes 3 -o tissues.seg.nrrd --report report.json"
        assert cli.main(command.split()) == 0
        for name in ("tissues.seg.nrrd", "report.json"):
            (folder / name).write_bytes(Path(name).read_bytes())


def make_scene(folder):
    scene = start_scene()
    start_application()
    load_module()
    from IBSegmentationPanel.state.choices import Choices

    image, control = add_volume(IMAGE, name="image"), add_volume(CONTROL, name="control")
    output = nodes.segment(image, "one-sided", control, classes=3).segmentation
    choices = Choices(sys.modules["IBSegmentation"].IBSegmentationLogic().getParameterNode())
    choices.set_task("one-sided")
    choices.set_setting("classes", 3)
    for role, node in (("volume", image), ("control", control), ("output", output)):
        choices.set_node(role, node)
    assert scene.WriteToMRB(str(folder / "scene.mrb"))


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    target.mkdir()
    make_files(target)
    make_scene(target)
