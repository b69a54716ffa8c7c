"""The ten actions of docs/tutorial-outlining.md, for a user of the host or of the application."""

import numpy as np
import slicer
from scipy import ndimage

from IBSegmentationLib.metrics import dice
from IBSegmentationLib.nodes.inputs import read_voxels
from Testing.benchmarks.outlining_targets import next_click
from Testing.panel.helpers import add_segmentation, voxels_in
from Testing.shapes import place_of
from Testing.tutorials import run

NAMES = ("Whole tumour", "Necrosis", "Enhancing")


def outline_glioma(user, hands_of, flair, t1c, truths):
    """The Dice of each segment with its truth. Each click is at the deepest voxel of the largest error.

    `hands_of` gives, for the user of the effect, what works the rest of the Segment Editor.
    """
    node, scan = add_segmentation(flair), read_voxels(flair, "volume")
    truths = dict(zip(NAMES, truths, strict=True))

    def held(name):
        return voxels_in(node, node.GetSegmentation().GetSegmentIdBySegmentName(name), flair)

    def click(name):
        if wanted := next_click(held(name), truths[name], scan.spacing):
            index, inside = wanted
            hands.drag_through([place_of(index, scan.ijk_to_ras)], button="Left" if inside else "Right")

    with user.editing(node, flair, "") as editing:  # 1
        hands = hands_of(editing)
        hands.allow_overlap()  # 2
        hands.name_segment("Whole tumour")  # 3
        hands.drag_through([place_of(end, scan.ijk_to_ras) for end in _across(truths[NAMES[0]], scan.spacing)])  # 4
        hands.choose_source(t1c)  # 5
        hands.name_segment("Necrosis")  # 6
        click("Necrosis")  # 7
        hands.name_segment("Enhancing")  # 8
        click("Enhancing")  # 9
        click("Enhancing")  # 10
    assert node.GetSegmentation().GetNumberOfSegments() == len(NAMES)
    return [dice(held(name), truth) for name, truth in truths.items()]


def on_the_sample(user, hands_of):
    scores = outline_glioma(user, hands_of, *_sample(user))
    assert min(scores) > 0.9, scores


def in_the_console(user):
    flair, _, truths = _sample(user)
    node = run("tutorial-outlining")["whole"].segmentation
    for name, truth in zip(NAMES, truths, strict=True):
        assert dice(voxels_in(node, node.GetSegmentation().GetSegmentIdBySegmentName(name), flair), truth) > 0.9, name
    outliner = run("effect")["outliner"]
    assert dice(voxels_in(outliner.segmentation, outliner.segment_id, flair), truths[0]) > 0.9


def _across(truth, spacing):
    """The ends of the longest straight stroke in one slice that passes the deepest voxel and stays 3 mm inside."""
    (k, *middle), _ = next_click(np.zeros_like(truth), truth, spacing)
    inside = ndimage.distance_transform_edt(truth[k], spacing[1:]) >= 3

    def reach(step):
        end = np.array(middle, float)
        while inside[tuple(np.rint(end + step).astype(int))]:
            end += step
        return end

    steps = (np.array([np.sin(angle), np.cos(angle)]) for angle in np.arange(0, np.pi, np.pi / 12))
    ends = max(((reach(-step), reach(step)) for step in steps), key=lambda pair: np.linalg.norm(pair[1] - pair[0]))
    return [(k, *end) for end in ends]


def _sample(user):
    from IBSegmentationPanel.glioma import ENHANCING, NECROSIS, OEDEMA, glioma

    user.load_sample("IBGlioma")
    labels = glioma().labels
    truths = np.isin(labels, (OEDEMA, ENHANCING, NECROSIS)), labels == NECROSIS, labels == ENHANCING
    return slicer.util.getNode("Glioma FLAIR"), slicer.util.getNode("Glioma T1c"), truths
