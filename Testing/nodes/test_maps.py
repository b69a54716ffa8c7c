"""The change map and the confidence, as volumes and as a segment."""

import numpy as np
import pytest
import slicer

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.metrics import dice
from Testing.nodes.building import (
    OBLIQUE,
    add_linear,
    add_volume,
    exported,
    ids,
    matrix,
    names,
    node_ids,
    one_sided,
    paint,
    under,
    voxels,
)
from Testing.nodes.heads import resected_head
from Testing.nodes.test_registering import hardened

TURN = matrix(origin=(10, -4, 3), degrees=-50)
PAIR, AFTER, CAVITY = resected_head()
GRID = OBLIQUE @ np.diag([3, 3, 2, 1])


@pytest.fixture
def image(scene):
    return under(add_volume(AFTER, GRID, "image"), add_linear(TURN))


@pytest.fixture
def result(image):
    return one_sided(image, add_volume(PAIR.control.voxels, TURN @ GRID), classes=4)


def test_the_maps_lie_on_the_volume(image, result):
    change, confidence = result.change_volume(), result.confidence_volume()
    assert np.array_equal(slicer.util.arrayFromVolume(change), result.change)
    assert dice(result.change > 0.5, CAVITY) > 0.7
    assert np.array_equal(slicer.util.arrayFromVolume(confidence), result.confidence)
    for node in (change, confidence):
        assert node.GetParentTransformNode() is image.GetParentTransformNode()
        assert np.allclose(hardened(node), TURN @ GRID)
        assert (node.GetDisplayNode().GetWindowLevelMin(), node.GetDisplayNode().GetWindowLevelMax()) == (0, 1)
    before = node_ids()
    assert result.confidence_volume(change) is change
    assert node_ids() == before


def test_a_map_never_replaces_a_scan(image, result, output):
    for node, cause in [(image, "would replace"), (add_volume(AFTER), "would replace"), (output, "scalar volume")]:
        with pytest.raises(InputError, match=cause):
            result.change_volume(node)
    assert np.array_equal(slicer.util.arrayFromVolume(image), AFTER)


def test_the_change_segment_overlaps_the_classes_and_goes_with_them(image, result):
    classes, segmentation = ids(result.segmentation), result.segmentation
    segment_id = result.add_change_segment()
    assert result.add_change_segment() == segment_id
    assert ids(segmentation) == [*classes, segment_id]
    changed = voxels(segmentation, segment_id, image)
    assert np.array_equal(changed, result.change > 0.5)
    assert names(segmentation)[-1] == f"Changed ({changed.sum() * 0.7 * 0.9 * 1.6 * 18 / 1000:.1f} mL)"
    assert np.array_equal(exported(segmentation, image, classes), result.labels)
    assert nodes.edited_segments(segmentation) == []
    fewer = result.recut(3)
    assert ids(segmentation) == classes[:3]
    fewer.add_change_segment()
    fewer.undo()
    assert np.array_equal(voxels(segmentation, segment_id, image), changed)


def test_an_edited_change_segment_is_kept(image, result):
    segment_id = result.add_change_segment()
    paint(result.segmentation, segment_id, PAIR.labels == 1, image)
    assert result.add_change_segment() != segment_id
    assert np.array_equal(voxels(result.segmentation, segment_id, image), PAIR.labels == 1)


def test_results_without_maps_say_so(scene, image, result):
    with pytest.raises(InputError, match="had a control"):
        nodes.segment(image, "histogram", classes=3).change_volume()
    with pytest.raises(InputError, match="refined"):
        result.recut(4, refine=False).confidence_volume()
    image.SetOrigin(1, 2, 3)
    with pytest.raises(InputError, match="changed or moved"):
        result.change_volume()
