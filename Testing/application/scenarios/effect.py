"""The effect in the real Segment Editor."""

import itertools

import numpy as np
import slicer

from IBSegmentationLib.phantom import head_pair
from Testing.application.user import segment_editor
from Testing.panel.helpers import add_segmentation, labels_in, voxels_in


def check_effect_apply_and_undo(user):
    user.load_sample("IBPhantom")
    volume = slicer.util.getNode("Phantom T1")
    segmentation = add_segmentation(volume)
    with user.editing(segmentation, volume, "") as editing:
        editing.choose("method", "histogram")
        editing.press("preview")
        editing.drag("count_slider", 4)
        editing.apply()
        assert np.mean(labels_in(segmentation, volume) == head_pair().labels) > 0.98
        # With the Data module opened, Slicer 5.12.3 logs errors whenever the editor's Undo removes a segment, even one
        # from its own Add button. The module's tree does not listen during a batch.
        slicer.mrmlScene.StartState(slicer.mrmlScene.BatchProcessState)
        segment_editor().undo()
        slicer.mrmlScene.EndState(slicer.mrmlScene.BatchProcessState)
        assert segmentation.GetSegmentation().GetNumberOfSegments() == 0


def check_splitting(user):
    """The segment that is split stays whole, and its parts can be told from all that was there."""
    user.load_sample("IBPhantom")
    volume, tissues = slicer.util.getNode("Phantom T1"), head_pair().labels
    node = add_segmentation(volume)
    with user.editing(node, volume, "") as editing:
        editing.choose("method", "histogram")
        editing.press("preview")
        editing.drag("count_slider", 2)
        editing.apply()
        segmentation = node.GetSegmentation()
        parent = segmentation.GetNthSegmentID(1)
        whole = voxels_in(node, parent, volume)
        assert whole[tissues == 4].mean() > 0.9
        segment_editor().setCurrentSegmentID(parent)
        editing.click("split_segment")
        editing.apply()
    ids = segmentation.GetSegmentIDs()
    assert np.array_equal(voxels_in(node, parent, volume), whole), "The segment lost voxels to its parts."
    assert np.array_equal(sum(voxels_in(node, part, volume) for part in ids[2:]), whole)
    for one, other in itertools.combinations([segmentation.GetSegment(each).GetColor() for each in ids], 2):
        assert np.linalg.norm(np.subtract(one, other)) > 0.1, f"Two segments have the colours {one} and {other}."
