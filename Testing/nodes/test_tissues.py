"""Masks and named tissues of volume nodes."""

import pytest
import SimpleITK as sitk
import slicer
from numpy.testing import assert_array_equal

import IBSegmentationLib as ib
from IBSegmentationLib import InputError, nodes
from Testing import phantoms
from Testing.nodes.building import add_volume, exported, ids, matrix, names, node_ids, voxels

SPACING = (3.0, 2.0, 2.0)


@pytest.fixture(scope="module")
def ct():
    return phantoms.body_ct()


def test_a_ct_gets_named_segments_with_the_labels_of_the_array_call(scene, ct):
    volume = add_volume(ct, matrix(SPACING[::-1], degrees=20))
    result = nodes.find_tissues(volume, "body")
    expected = ib.find_tissues(ct, "body", spacing=SPACING)
    assert_array_equal(exported(result.segmentation, volume), expected.labels)
    assert names(result.segmentation) == list(result.names) == ["Lung and gas", "Fat", "Soft tissue", "Bone"]
    assert "Bone" in result.segmentation.GetSegmentation().GetNthSegment(3).GetTerminology()
    again = nodes.find_tissues(volume, "body", output=result.segmentation)
    assert len(ids(again.segmentation)) == 4 and not nodes.edited_segments(again.segmentation)


def test_a_mask_by_name_is_the_one_that_find_mask_gives(scene, ct):
    volume = add_volume(ct, matrix(SPACING[::-1]))
    body = nodes.find_mask(volume, "body")
    assert_array_equal(voxels(body, "Body", volume), ib.find_mask(ct, "body", spacing=SPACING))
    by_name, by_node = (nodes.segment(volume, "histogram", mask=mask, classes=3) for mask in ("body", body))
    assert_array_equal(by_name.labels, by_node.labels)
    nodes.segment(volume, "histogram", classes=2, output=body)
    assert "Body" in names(body)


def test_what_is_not_the_anatomy_is_refused_and_leaves_no_node(scene, ct):
    volume = add_volume(ct, matrix(SPACING[::-1]))
    before = node_ids()
    for find in (nodes.find_tissues, nodes.find_mask):
        for anatomy in ("brain", "knee"):
            with pytest.raises(InputError, match="brain"):
                find(volume, anatomy)
    assert node_ids() == before


def test_a_whole_head_gives_the_labels_of_the_array_call(scene, data):
    head = sitk.BinShrink(sitk.ReadImage(data / "aomic/t1.nii.gz"), (2, 2, 2))
    volume = add_volume(sitk.GetArrayFromImage(head), matrix(head.GetSpacing()))
    result = nodes.find_tissues(volume, "brain")
    expected = ib.find_tissues(slicer.util.arrayFromVolume(volume), "brain", spacing=head.GetSpacing()[::-1])
    assert_array_equal(exported(result.segmentation, volume), expected.labels)
