"""Files as scanners and other programs really wrote them."""

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from IBSegmentationLib.cli.reading import Source, read_mask, read_scan
from Testing.cli.files import load


@pytest.fixture
def awkward(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return data / "io_awkward"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("nibabel/anatomical.nii", ""),
        ("nibabel/example4d.nii.gz", "--frame 1"),
        ("nibabel/example_nifti2.nii.gz", "--frame 1"),
        ("nibabel/functional.nii", "--frame 19"),
        ("nibabel/resampled_anat_moved.nii", ""),
        ("slicer/CTChest4.nrrd", ""),
        ("slicer/Segmentation.seg.nrrd", ""),
        ("pydicom/693_UNCR.dcm", ""),
        ("pydicom/693_J2KR.dcm", ""),
        ("pydicom/emri_small_big_endian.dcm", ""),
        ("pydicom/US1_J2KR.dcm", ""),
        ("dicom_mr_oblique", ""),
        ("dicom_ct_padding", ""),
        ("rgb_volume/VHFColor.mhd", ""),
    ],
)
def test_segments(awkward, ibseg, name, options):
    ibseg(f"histogram --classes 3 --split-regions 300 -o out.seg.nrrd --preview out.png {options}", awkward / name)
    assert set(np.unique(load("out.seg.nrrd")[0])) - {0} == {1, 2, 3}


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("nibabel/example4d.nii.gz", "--frame"),
        ("slicer/SegmentationOverlapping.seg.nrrd", "only as a mask"),
        ("dicom_ct_gantry_tilt", "1.1 to 7.0 mm, with a gantry tilt of 18.5 degrees"),
        ("pydicom", "--series"),
        ("rgb_volume/VHFColor.raw", "the header"),
    ],
)
def test_refuses(awkward, refused, name, way_out):
    assert way_out in refused("histogram -o out.seg.nrrd", awkward / name)


@pytest.mark.parametrize("name", ["dicom_mr_oblique", "dicom_ct_padding"])
def test_regular_series_agree_with_itk(awkward, name):
    sitk.WriteImage(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(awkward / name))), "itk.nrrd")
    voxels, ijk_to_ras = load("itk.nrrd")
    volume = read_scan(Source(awkward / name))
    assert_array_equal(volume.voxels, voxels)
    assert_allclose(volume.ijk_to_ras, ijk_to_ras, atol=1e-3)


def test_dicom_values_agree_with_pydicom(awkward):
    def read(name):
        return read_scan(Source(awkward / "pydicom" / name)).voxels

    stored = pydicom.dcmread(awkward / "pydicom/693_UNCR.dcm").pixel_array
    assert_array_equal(read("693_J2KR.dcm")[0], np.where(stored == -2000, np.nan, stored - 1024))
    big_endian = "emri_small_big_endian.dcm"
    assert_array_equal(read(big_endian), pydicom.dcmread(awkward / "pydicom" / big_endian).pixel_array)


def test_nan_is_excluded(awkward, ibseg):
    path = awkward / "nibabel/resampled_anat_moved.nii"
    ibseg("histogram --classes 2 --padding none -o out.nrrd", path)
    assert_array_equal(load("out.nrrd")[0] == 0, np.isnan(nibabel.load(path).get_fdata().T))


def test_segments_of_slicers_own_file(awkward):
    path = awkward / "slicer/SegmentationOverlapping.seg.nrrd"
    layers, _ = load(path)
    assert_array_equal(read_mask(path, ["ribs"]).voxels, layers[..., 0] == 1)
    assert_array_equal(read_mask(path, ["overlapping sphere"]).voxels, layers[..., 1] == 1)
