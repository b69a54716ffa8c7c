"""The plots, the table, the overlay, Show 3D and Copy as Python."""

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

from IBSegmentationLib import nodes
from Testing.host.plot_view import series_of, shown_chart
from Testing.panel.helpers import (
    add_head_in_air,
    add_segmentation,
    labels_in,
    output_of,
    presenter,
    preview_node,
    set_number,
)


def plotted():
    return {series.GetName(): (x, y) for series, x, y in series_of(shown_chart())}


def library_result(head, method="one-sided", index=0, **settings):
    return nodes.prepare(head.volume, method, control=head.control, **settings).run()[index].result


def test_the_curve_marks_the_chosen_and_the_suggested_count(window, guided, head):
    guided.press("preview")
    assert not shown_chart()
    guided.choose("plot", "curve")
    guided.drag("count_slider", 7)
    guided.wait()
    result, series = library_result(head), plotted()
    counts, mir = series["MIR"]
    np.testing.assert_allclose(mir, 100 * result.curve.mir[counts.astype(int) - 1])
    np.testing.assert_allclose(series["Efficiency"][1], 100 * result.curve.efficiency[: len(counts)])
    assert (set(series["Chosen"][0]), set(series["Suggested"][0])) == ({7}, {result.suggested})
    guided.choose("plot", "")
    assert not slicer.util.getNodesByClass("vtkMRMLPlotSeriesNode")
    assert window.layout.GetViewArrangement() == window.layout.SlicerLayoutOneUpRedSliceView


def test_the_histogram_has_every_voxel_and_the_thresholds(window, guided, head):
    set_number(guided, "classes", 4)
    guided.choose("plot", "histogram")
    guided.press("preview")
    result, series = library_result(head, classes=4), plotted()
    assert np.sum(series["Voxels"][1] * np.diff(result.bin_edges)) == pytest.approx(np.sum(head.labels > 0))
    np.testing.assert_array_equal(np.unique(series["Thresholds"][0]), result.thresholds)


def test_the_joint_histogram_has_the_classes_of_both_volumes(window, guided, head):
    guided.choose("method", "co-cluster")
    set_number(guided, "classes", 3)
    guided.choose("plot", "joint")
    guided.press("preview")
    series = plotted()
    for index, name in enumerate(("Thresholds", "Second thresholds")):
        expected = library_result(head, "co-cluster", index, classes=3).thresholds
        np.testing.assert_array_equal(np.unique(series[name][index]), expected)
    # Of the series named "Voxels", the last is the densest. White matter is bright in one scan and dark in the other.
    x, y = series["Voxels"]
    assert np.any((abs(x - 760) < 50) & (abs(y - 360) < 50))
    assert not np.any((abs(x - 360) < 50) & (abs(y - 760) < 50))


def test_the_table_describes_each_segment_and_is_kept_by_apply(guided, head):
    set_number(guided, "classes", 4)
    guided.press("preview")
    labels, voxels = labels_in(preview_node(), head.volume), slicer.util.arrayFromVolume(head.volume)
    rows = guided.table("table")
    assert len(rows) == 4
    for label, row in enumerate(rows, start=1):
        values = voxels[labels == label]
        expected = values.min(), values.max(), values.mean(), len(values) * np.prod(head.volume.GetSpacing()) / 1000
        shown = [float(row[title]) for title in ("Lowest", "Highest", "Mean", "Volume (mL)")]
        assert shown == pytest.approx(expected, rel=1e-3)
    guided.apply()
    assert guided.table("table") == rows
    assert [table.GetSaveWithScene() for table in slicer.util.getNodesByClass("vtkMRMLTableNode")] == [1]
    assert rows[0]["Segment"] == output_of(guided).GetSegmentation().GetNthSegment(0).GetName()


def test_the_confidence_is_shown_over_the_volume_and_follows_the_count(window, guided, head):
    guided.press("preview")
    guided.choose("overlay", "confidence")
    guided.wait()
    guided.drag("count_slider", 6)
    assert window.layers.GetForegroundVolumeID() is None
    guided.wait()
    shown = slicer.util.array(window.layers.GetForegroundVolumeID())
    np.testing.assert_array_equal(shown, library_result(head, classes=6).confidence)
    guided.press("refine")
    assert window.layers.GetForegroundVolumeID() is None
    assert not guided.sees("overlay")


def surfaces_of(node):
    """For each segment, whether it has a surface, and whether the 3-D view would show one."""
    return [
        (
            node.GetClosedSurfaceInternalRepresentation(key).GetNumberOfPoints() > 0,
            node.GetDisplayNode().GetSegmentVisibility3D(key),
        )
        for key in node.GetSegmentation().GetSegmentIDs()
    ]


def test_show_3d_never_makes_a_surface_of_the_air_round_the_patient(user):
    volume, head = add_head_in_air()
    air, tissue = (False, False), (True, True)
    user.click("expert")
    user.choose("padding_mode", "(none)")
    set_number(user, "classes", 3)
    user.click("show_3d")
    user.press("preview")
    assert surfaces_of(preview_node()) == [air, tissue, tissue]
    user.apply()
    output = output_of(user)
    assert surfaces_of(output) == [air, tissue, tissue]
    assert output.GetSegmentation().GetConversionParameter("Conversion method") == "0"
    user.drag("count_slider", 2)
    user.apply()
    assert surfaces_of(output) == [air, tissue]

    user.choose("mask", add_segmentation(volume, head=head))
    user.apply()
    assert surfaces_of(output) == [tissue, tissue]
    user.click("undo")
    assert surfaces_of(output) == [air, tissue]
    assert nodes.edited_segments(output) == []


def test_air_inside_the_patient_has_a_surface(user):
    volume, _ = add_head_in_air()
    voxels = slicer.util.arrayFromVolume(volume)
    voxels[voxels > 450] -= 580
    user.choose("method", "split-merge")
    user.click("expert")
    user.choose("padding_mode", "(none)")
    set_number(user, "regions", 3)
    user.click("show_3d")
    user.apply()
    labels, surfaces = labels_in(output_of(user), volume), surfaces_of(output_of(user))
    assert surfaces[labels[0, 0, 0] - 1] == (False, False)
    assert surfaces[labels[20, 20, 20] - 1] == (True, True)


def test_show_3d_makes_surfaces_but_not_while_dragging(guided, head):
    def has_surfaces(node):
        return node.GetSegmentation().ContainsRepresentation("Closed surface")

    guided.press("preview")
    guided.click("show_3d")
    assert has_surfaces(preview_node())
    guided.drag("count_slider", 2)
    assert not has_surfaces(preview_node())
    guided.apply()
    output = output_of(guided)
    surface = output.GetClosedSurfaceInternalRepresentation(output.GetSegmentation().GetNthSegmentID(1))
    assert surface.GetNumberOfPoints() > 100
    guided.click("show_3d")
    assert not has_surfaces(output)


@pytest.mark.parametrize("method", ["split-merge", "histogram", "one-sided", "co-cluster"])
def test_the_copied_python_repeats_the_result(user, head, method):
    # The same name twice, which Slicer would also read as a pattern.
    for volume in (head.volume, head.control):
        volume.SetName("it's [脑]\n*")
    user.choose("method", method)
    user.choose("volume", head.control)
    if method != "histogram":
        user.choose("channel_1" if method == "split-merge" else "control", head.volume)
    user.choose("mask", add_segmentation(head.volume, inner=head.labels > 1, outer=head.labels == 1))
    user.choose("mask_segment", "inner")
    user.choose("preset", "MR")
    user.press("preview")
    user.drag("mir_slider", user.find("mir_slider").maximum() // 2)
    user.wait()
    user.click("copy")
    shown = labels_in(preview_node(), head.control)
    presenter().cancel()
    names = {"slicer": slicer}
    exec(QtWidgets.QApplication.clipboard().text(), names)
    np.testing.assert_array_equal(labels_in(names["result"].segmentation, head.control), shown)
    np.testing.assert_array_equal(shown > 0, head.labels > 1)
