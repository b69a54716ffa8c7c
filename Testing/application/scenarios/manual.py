"""What the manual tells a user to do."""

import numpy as np
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.phantom import head_pair
from Testing import tutorials
from Testing.panel.helpers import add_segmentation, labels_in


def check_tutorial_tissues(user):
    tutorials.named_tissues(user)


def check_tutorial_classes(user):
    tutorials.tissue_classes(user)


def check_tutorial_tumour(user):
    tutorials.picking_the_tumour(user)


def check_tutorial_intraoperative(user):
    tutorials.intraoperative_panel(user)


def check_tutorial_intraoperative_code(user):
    tutorials.intraoperative_code(user)


def check_tutorial_console(user):
    tutorials.console(user)


def check_console_page(_user):
    head = head_pair(32)
    volume = slicer.util.addVolumeFromArray(head.image.voxels, head.image.ijk_to_ras, "Intraoperative")
    slicer.util.addVolumeFromArray(head.control.voxels, head.control.ijk_to_ras, "Preoperative")
    add_segmentation(volume, Brain=head.labels > 0).SetName("Outlines")
    names = {"slicer": slicer}
    for example in tutorials.examples_of("console"):
        exec(example, names)
        np.testing.assert_array_equal(labels_in(names["result"].segmentation, volume), names["result"].labels)


def check_recutting_with_surfaces(_user):
    head = head_pair(32)
    result = nodes.segment(
        slicer.util.addVolumeFromArray(head.image.voxels, head.image.ijk_to_ras), "histogram", classes=6
    )
    result.segmentation.CreateClosedSurfaceRepresentation()
    for count in (3, 5):
        slicer.util.forceRenderAllViews()
        result = result.recut(count)
        segments = result.segmentation.GetSegmentation()
        surfaces = [segments.GetNthSegment(n).GetRepresentation("Closed surface") for n in range(count)]
        assert all(each.GetNumberOfPoints() for each in surfaces)
    result.undo()
