import re

import numpy as np
import slicer

from IBSegmentationLib.phantom import head_pair
from IBSegmentationLib.volumes.segments import MAX_SEGMENTS
from Testing import CHECKOUT
from Testing.nodes.building import add_volume, exported, paint

PAGE = (CHECKOUT / "docs" / "console.md").read_text(encoding="utf-8")


def test_the_examples_run(scene):
    pair = head_pair(32)
    image = add_volume(pair.image.voxels, pair.image.ijk_to_ras, "Intraoperative")
    add_volume(pair.control.voxels, pair.control.ijk_to_ras, "Preoperative")
    paint(scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Outlines"), "brain", pair.labels > 0, image, "Brain")

    console = {"slicer": slicer}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, console)
        result = console["result"]
        assert np.array_equal(exported(result.segmentation, image), result.labels)
    assert np.array_equal(result.labels > 0, pair.labels > 0)


def test_the_segment_limit_is_the_one_stated():
    assert f"{MAX_SEGMENTS:,} labels" in PAGE
