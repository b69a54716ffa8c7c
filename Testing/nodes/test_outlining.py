"""`nodes.Outliner`."""

import numpy as np
import pytest
import slicer

import IBSegmentationLib as ib
from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.metrics import dice
from Testing.nodes.building import (
    OBLIQUE,
    add_grid_transform,
    add_labelmap,
    add_linear,
    add_volume,
    contents,
    matrix,
    names,
    node_ids,
    paint,
    through_seg_nrrd,
    under,
    voxels,
)
from Testing.shapes import BLOCKS, CENTRES, SCAN, place_of

equal = np.testing.assert_array_equal
FIRST, SECOND, THIRD = (place_of(centre, OBLIQUE) for centre in CENTRES.values())


@pytest.fixture
def scan(scene):
    return add_volume(SCAN, name="scan")


def held(outliner, volume):
    return voxels(outliner.segmentation, outliner.segment_id, volume)


def add_markups(kind, *points):
    node = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRMLMarkups{kind}Node")
    for point in points:
        node.AddControlPoint(*point)
    return node


def test_each_step_is_the_librarys(scan):
    twin, outliner = ib.Outliner(SCAN, scan.GetSpacing()[::-1]), nodes.Outliner(scan, segment="Block")
    for step, block in (("add", 1), ("add", 3), ("remove", 1), ("undo", 0), ("remove", 3), ("undo", 0), ("undo", 0)):
        expected = getattr(twin, step)(*[CENTRES[block]] if block else [])
        equal(getattr(outliner, step)(*[place_of(CENTRES[block], OBLIQUE)] if block else []), expected)
        equal(held(outliner, scan), expected)
    assert dice(expected, BLOCKS == 1) > 0.9
    assert names(outliner.segmentation) == ["Block"]
    assert not outliner.undo().any()
    assert not outliner.undo().any()
    equal(slicer.util.arrayFromVolume(scan), SCAN)


@pytest.mark.parametrize("linear", [True, False])
def test_points_are_where_a_transformed_volume_is_seen(scan, linear):
    transform = add_linear(matrix(origin=(40, 0, 9), degrees=50)) if linear else add_grid_transform((14, 0, 0), 1)
    outliner = nodes.Outliner(under(scan, transform))
    seen = [0.0] * 3
    scan.TransformPointToWorld(THIRD, seen)
    assert dice(outliner.add(seen), BLOCKS == 3) > 0.9
    assert outliner.segmentation.GetParentTransformNode() is transform
    equal(held(outliner, scan), outliner.outline)


def test_a_volume_that_changes_between_clicks_is_read_again(scan):
    outliner = nodes.Outliner(scan)
    outliner.add(FIRST)
    slicer.util.arrayFromVolume(scan)[:, :, 37:] = 100
    slicer.util.arrayFromVolumeModified(scan)
    expected = (BLOCKS == 3) & (np.arange(48) < 37)
    assert dice(outliner.add(place_of((9, 14, 33), OBLIQUE)) & (BLOCKS != 1), expected) > 0.9


def test_a_further_volume_on_another_grid_shows_what_the_first_does_not(scene):
    blank = add_volume(np.random.default_rng(1).normal(100, 10, SCAN.shape))
    flipped = add_volume(SCAN[:, :, ::-1], OBLIQUE @ matrix((-1, 1, 1), (47, 0, 0)) @ matrix(origin=(0.2, 0, 0)))
    assert dice(nodes.Outliner([blank, flipped]).add(FIRST), BLOCKS == 1) > 0.8


def test_a_mask_bounds_the_outline(scan):
    allowed = np.broadcast_to(np.arange(48) < 14, SCAN.shape)
    outliner = nodes.Outliner(scan, mask=add_labelmap(allowed))
    outline = outliner.add(FIRST)
    assert dice(outline, (BLOCKS == 1) & allowed) > 0.9
    assert not outline[~allowed].any()
    with pytest.raises(InputError, match="outside the mask"):
        outliner.add(THIRD)


@pytest.mark.parametrize("reloaded", [False, True])
def test_it_goes_on_from_a_segment_and_spares_the_others(scan, output, tmp_path, reloaded):
    paint(output, "other", (BLOCKS == 1) | (BLOCKS == 3), scan)
    paint(output, "mine", BLOCKS == 2, scan, "Mine")
    output.GetSegmentation().CollapseBinaryLabelmaps(False)
    output = through_seg_nrrd(output, tmp_path / "a.seg.nrrd") if reloaded else output
    before = contents(output, scan)
    outliner = nodes.Outliner(scan, output=output, segment="Mine")
    assert dice(outliner.add(FIRST), np.isin(BLOCKS, (1, 2))) > 0.9
    assert dice(outliner.remove(SECOND), BLOCKS == 1) > 0.9
    equal(held(outliner, scan), outliner.outline)
    assert contents(output, scan)[0] == before[0]
    outliner.undo()
    outliner.undo()
    assert contents(output, scan) == before


def test_undo_keeps_what_was_painted_since(scan):
    outliner = nodes.Outliner(scan)
    paint(outliner.segmentation, outliner.segment_id, outliner.add(FIRST) | (BLOCKS == 2), scan)
    equal(outliner.undo(), BLOCKS == 2)
    equal(held(outliner, scan), BLOCKS == 2)


def test_a_segmentation_keeps_its_own_grid_and_so_do_segments_on_another(scan, output):
    paint(output, "other", BLOCKS == 1, scan)
    before = contents(output, scan)
    fine = add_volume(np.zeros((20, 72, 96), np.uint8), OBLIQUE @ matrix((0.5, 0.5, 1), (-0.25, -0.25, 0)))
    output.SetReferenceImageGeometryParameterFromVolumeNode(fine)
    outliner = nodes.Outliner(scan, output=output)
    assert dice(outliner.add(FIRST), (BLOCKS == 1).repeat(2, 1).repeat(2, 2)) > 0.85
    equal(held(outliner, fine), outliner.outline)
    other = output.GetSegmentation().GetSegment("other").GetRepresentation("Binary labelmap")
    assert other.GetSpacing() == pytest.approx(scan.GetSpacing())
    assert contents(output, scan)[0] == before[0]


def test_a_point_list_is_clicks_and_a_line_is_a_stroke(scan):
    outliner = nodes.Outliner(scan)
    clicks = under(add_markups("Fiducial", FIRST - (5, 0, 0), SECOND - (5, 0, 0)), add_linear(matrix(origin=(5, 0, 0))))
    assert dice(outliner.add(clicks), np.isin(BLOCKS, (1, 2))) > 0.9
    assert not outliner.outline[9, 18, 11]
    assert not outliner.undo().any()
    for kind in ("Line", "Curve"):
        assert outliner.add(add_markups(kind, FIRST, SECOND))[9, 10:27, 11].all()
        assert not outliner.undo().any()


def test_a_picture(scene):
    picture = add_volume(np.repeat(SCAN[9:10, ..., None] // 4, 3, 3).astype(np.uint8), kind="vtkMRMLVectorVolumeNode")
    assert dice(nodes.Outliner(picture).add(place_of((0, 10, 11), OBLIQUE)), BLOCKS[9:10] == 1) > 0.9


def test_a_bad_mark_is_refused_and_changes_nothing(scan):
    outliner = nodes.Outliner(scan)
    before = outliner.add(FIRST)
    for mark, words in (
        ((1, 2), "A mark is a point"),
        ((np.nan, 0, 0), "A mark is a point"),
        (scan, "A mark is a point"),
        ((900, 0, 0), "outside the grid"),
        (add_markups("Fiducial"), "has no points"),
        (add_markups("Fiducial", THIRD, (900, 0, 0)), "outside the grid"),
    ):
        with pytest.raises(InputError, match=words):
            outliner.add(mark)
        equal(held(outliner, scan), before)
    assert not outliner.undo().any()
    outliner.segmentation.GetSegmentation().RemoveSegment(outliner.segment_id)
    with pytest.raises(InputError, match="no longer"):
        outliner.add(FIRST)


def test_bad_inputs_are_refused_and_leave_no_node(scan):
    labelmap, far = add_labelmap(BLOCKS), add_volume(SCAN, matrix(origin=(900, 0, 0)))
    before = node_ids()
    for arguments, words in (
        ({"volume": SCAN}, "scalar volume node"),
        ({"volume": labelmap}, "is a labelmap"),
        ({"volume": [scan] * 10}, "channels in all"),
        ({"volume": [scan, far]}, "does not overlap"),
        ({"volume": scan, "output": labelmap}, "must be a segmentation"),
        ({"volume": far, "mask": labelmap}, "does not overlap"),
    ):
        with pytest.raises(InputError, match=words):
            nodes.Outliner(**arguments)
        assert node_ids() == before
