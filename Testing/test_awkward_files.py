"""Files as scanners and other programs really wrote them, through the console, the panel and the effect."""

import nibabel
import numpy as np
import pytest
import slicer
from numpy.testing import assert_array_equal

from IBSegmentationLib import InputError, nodes
from Testing.host.editor import SegmentEditor
from Testing.host.fixtures import scene  # noqa: F401
from Testing.host.scene import load_volume
from Testing.host.user import User
from Testing.panel.conftest import qt, user  # noqa: F401
from Testing.panel.helpers import add_segmentation, labels_in, output_of, set_number, voxels_in

# Slicer loads a series from any of its files. It does not load the 4-D NIfTI files as volumes.
VOLUMES = [
    "dicom_ct_gantry_tilt/11.dcm",
    "dicom_ct_padding/1-151.dcm",
    "dicom_mr_oblique/1-071.dcm",
    "nibabel/anatomical.nii",
    "nibabel/resampled_anat_moved.nii",
    "pydicom/693_J2KR.dcm",
    "pydicom/693_UNCR.dcm",
    "pydicom/US1_J2KR.dcm",
    "pydicom/emri_small_big_endian.dcm",
    "rgb_volume/VHFColor.mhd",
    "slicer/CTChest4.nrrd",
    "slicer/Segmentation.seg.nrrd",
]
# Far fewer than by default, for speed.
BOXES = 200

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture
def awkward(data):
    return data / "io_awkward"


@pytest.fixture
def panel(user):  # noqa: F811
    return user


@pytest.fixture
def open_effect(panel):
    """Leaves the panel, and gives a user at the effect and the empty segmentation that it edits."""
    editors = []

    def open_on(volume):
        panel.window.exit()
        segmentation = add_segmentation(volume)
        editors.append(SegmentEditor("IB Segmentation", segmentation, volume))
        editing = User(panel.module, editors[-1])
        editing.choose("method", "histogram")
        return editing, segmentation

    yield open_on
    for editor in editors:
        editor.destroy_widget()


def apply_three_classes(at):
    set_number(at, "classes", 3)
    at.click("expert")
    set_number(at, "split_regions", BOXES)
    at.apply()


def labels_on(volume, segmentation):
    """Read back by Slicer, whose export wants a scalar volume for the grid."""
    grid = slicer.util.addVolumeFromArray(np.zeros(slicer.util.arrayFromVolume(volume).shape[:3], np.uint8))
    grid.CopyOrientation(volume)
    return labels_in(segmentation, grid)


@pytest.mark.parametrize("name", VOLUMES)
def test_the_console_the_panel_and_the_effect_agree(awkward, panel, open_effect, name):
    volume = load_volume(awkward / name)
    result = nodes.segment(volume, "histogram", classes=3, split_regions=BOXES)
    assert set(np.unique(result.labels)) - {0} == {1, 2, 3}
    assert_array_equal(labels_on(volume, result.segmentation), result.labels)

    panel.choose("volume", volume)
    apply_three_classes(panel)
    assert_array_equal(labels_on(volume, output_of(panel)), result.labels)

    effect, edited = open_effect(volume)
    apply_three_classes(effect)
    assert_array_equal(labels_on(volume, edited), result.labels)


def test_layers_loaded_as_a_volume_are_refused_with_the_way_out(awkward, panel, open_effect):
    volume = load_volume(awkward / "slicer/SegmentationOverlapping.seg.nrrd")
    with pytest.raises(InputError, match="Vector to Scalar"):
        nodes.segment(volume, "histogram")
    panel.choose("volume", volume)
    panel.apply()
    assert "Vector to Scalar" in panel.reads("report")
    effect, edited = open_effect(volume)
    effect.apply()
    assert "Vector to Scalar" in effect.reads("report")
    assert not edited.GetSegmentation().GetSegmentIDs()


@pytest.mark.parametrize("name", ["Segmentation.seg.nrrd", "SegmentationOverlapping.seg.nrrd"])
def test_slicers_segmentations_as_mask_and_control(awkward, name):
    volume = load_volume(awkward / "slicer/CTChest4.nrrd")
    drawn = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(awkward / "slicer" / name))
    last = drawn.GetSegmentation().GetSegmentIDs()[-1]
    result = nodes.segment(volume, "histogram", mask=(drawn, last), classes=2, padding=None)
    assert_array_equal(result.labels > 0, voxels_in(drawn, last, volume))
    guided = nodes.segment(volume, "one-sided", control=drawn, classes=3)
    lung = voxels_in(drawn, drawn.GetSegmentation().GetSegmentIdBySegmentName("right lung"), volume)
    assert np.median(guided.labels[lung]) < np.median(guided.labels[result.labels == 2])


def test_nan_that_slicer_reads_as_zero_can_be_left_out_as_padding(awkward):
    path = awkward / "nibabel/resampled_anat_moved.nii"
    result = nodes.segment(load_volume(path), "histogram", classes=2, padding=0)
    # Slicer reverses the slices of a left-handed grid.
    assert_array_equal(result.labels[::-1] == 0, np.isnan(nibabel.load(path).get_fdata().T))
