"""No memory is held, and the Data module has nothing to complain of."""

import gc

import pytest
import slicer

from IBSegmentationLib import nodes
from Testing.host.scene import freed_on_close, recorded_faults, weakly
from Testing.nodes.building import CONTROL, IMAGE, add_volume, ids, one_sided


@pytest.mark.parametrize("kind", ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"])
def test_closing_the_scene_frees_the_voxels(scene, kind):
    def work():
        image, control = add_volume(IMAGE), add_volume(CONTROL)
        result = one_sided(image, control, output=scene.AddNewNodeByClass(kind)).recut(2)
        made = [result.change_volume(), result.confidence_volume(), nodes.quantise(image)]
        return [weakly(node.GetImageData()) for node in (image, control, *made)]

    images = work()
    assert all(image.Get() for image in images)
    scene.Clear(0)
    gc.collect()
    assert not any(image.Get() for image in images)


def test_the_host_sees_a_collection_that_nobody_frees(scene):
    def leak():
        with freed_on_close():
            add_volume(IMAGE, name="scan")
            leaked.append(scene.GetNodesByClass("vtkMRMLVolumeNode"))

    leaked = []
    with pytest.raises(AssertionError, match="scan"):
        leak()
    leaked[0].RemoveAllItems()


def test_the_host_sees_a_display_event_overtake_a_removal(image, control, output):
    one_sided(image, control, output=output)
    with recorded_faults() as faults, slicer.util.NodeModify(output):
        output.GetDisplayNode().SetOpacity(0.5)
        output.RemoveSegment(ids(output)[0])
    assert "The Data module still lists" in faults[0]


def test_segments_leave_before_the_data_module_looks_them_up(image, control, output):
    with recorded_faults() as faults:
        first = one_sided(image, control, classes=5, output=output)
        first.add_change_segment()
        fewer = first.recut(2)
        fewer.recut(4).undo()
        nodes.write_labels(output, fewer.labels.clip(0, 1), image, fewer.outcome.segments[:1])
    assert (faults, len(ids(output))) == ([], 1)
