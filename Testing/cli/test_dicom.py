import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.uid import EnhancedCTImageStorage, UltrasoundMultiFrameImageStorage

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_scan
from Testing.cli.files import OBLIQUE, RAMP, TILTED, dataset, placement, save_dicom, save_series


def assert_reads_as(source, voxels, ijk_to_ras=OBLIQUE):
    volume = read_scan(source)
    assert_array_equal(volume.voxels, voxels)
    assert_allclose(volume.ijk_to_ras, ijk_to_ras, atol=1e-3)


def test_an_oblique_series_among_other_files(tmp_path):
    paths = save_series(tmp_path, RAMP)
    shutil.copy(paths[2], tmp_path / "copy.dcm")
    (tmp_path / "notes.txt").write_text("Not an image")
    (tmp_path / "._IM1.dcm").write_bytes(bytes(200))
    assert_reads_as(Source(tmp_path), RAMP)


def test_each_slice_has_its_own_rescaling(tmp_path):
    slopes = (1, 0.5, 300, 2, 0.25)
    for k, slope in enumerate(slopes):
        save_dicom(tmp_path / f"{k}", RAMP[k], RescaleSlope=slope, RescaleIntercept=-1024, **placement(OBLIQUE, k))
    assert_reads_as(Source(tmp_path), RAMP * np.reshape(slopes, (-1, 1, 1)) - 1024)


def test_jpeg_2000(tmp_path):
    voxels = np.random.default_rng(0).integers(-1000, 2000, (3, 40, 48), np.int16)
    for path in save_series(tmp_path, voxels):
        image = sitk.ReadImage(path)
        writer = sitk.ImageFileWriter()
        writer.SetImageIO("GDCMImageIO")
        writer.KeepOriginalImageUIDOn()
        writer.SetFileName(str(path))
        writer.UseCompressionOn()
        writer.SetCompressor("JPEG2000")
        writer.Execute(image)
        assert b"1.2.840.10008.1.2.4.90" in path.read_bytes()
    assert_reads_as(Source(tmp_path), voxels)


def save_enhanced(path, order, slopes):
    where = placement(OBLIQUE, 0)
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=where["ImageOrientationPatient"])],
        PixelMeasuresSequence=[dataset(PixelSpacing=where["PixelSpacing"])],
    )
    frames = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=placement(OBLIQUE, k)["ImagePositionPatient"])],
            PixelValueTransformationSequence=[dataset(RescaleSlope=slope, RescaleIntercept=-10)],
        )
        for k, slope in zip(order, slopes, strict=True)
    ]
    return save_dicom(
        path,
        RAMP[order],
        SOPClassUID=EnhancedCTImageStorage,
        NumberOfFrames=len(order),
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )


def test_frames_of_one_file_are_ordered_by_position(tmp_path):
    path = save_enhanced(tmp_path / "a.dcm", [4, 2, 0, 3, 1], [2] * 5)
    assert_reads_as(Source(path), RAMP * 2 - 10)
    assert_reads_as(Source(tmp_path), RAMP * 2 - 10)


def test_frames_scaled_differently_are_refused(tmp_path):
    with pytest.raises(InputError, match="scaled differently"):
        read_scan(Source(save_enhanced(tmp_path / "a.dcm", [0, 1, 2], [1, 2, 3])))


def test_a_film_is_not_a_volume(tmp_path):
    film = {"SOPClassUID": UltrasoundMultiFrameImageStorage, "Modality": "US", "NumberOfFrames": 5, "FrameTime": 40}
    path = save_dicom(tmp_path / "a.dcm", RAMP, **film)
    with pytest.raises(InputError, match="5 frames"):
        read_scan(Source(path))
    assert_array_equal(read_scan(Source(path, frame=3)).voxels, RAMP[3:4])


def test_two_series_need_a_choice(tmp_path):
    save_series(tmp_path, RAMP)
    save_series(tmp_path, -RAMP, first_number=50, SeriesInstanceUID="1.2.3.2", SeriesNumber=7, SeriesDescription="late")
    with pytest.raises(InputError, match=r"2 series.*--series: 1 \(CT, 5 files\); 7 \(CT, late, 5 files\)"):
        read_scan(Source(tmp_path))
    assert_reads_as(Source(tmp_path, series="7"), -RAMP)
    assert_reads_as(Source(tmp_path, series="1.2.3.1"), RAMP)


def test_repeated_positions_are_frames(tmp_path):
    save_series(tmp_path, RAMP, first_number=5)
    save_series(tmp_path, -RAMP, first_number=10)
    with pytest.raises(InputError, match="2 frames"):
        read_scan(Source(tmp_path))
    assert_reads_as(Source(tmp_path, frame=1), -RAMP)


def test_an_even_gantry_tilt_is_a_sheared_grid(tmp_path):
    save_series(tmp_path, RAMP, TILTED)
    assert_reads_as(Source(tmp_path), RAMP, TILTED)


@pytest.mark.parametrize(
    ("grid", "at", "cause"),
    [(TILTED, [0, 1, 1.3, 3, 5], "tilt of 16.3 degrees"), (OBLIQUE, [0, 1, 2, 4, 5], "gaps are 2.5 to 5.0 mm. If")],
)
def test_uneven_gaps_are_refused(tmp_path, grid, at, cause):
    save_series(tmp_path, RAMP, grid, at=at)
    with pytest.raises(InputError, match=f"{cause}.*Slicer's DICOM module"):
        read_scan(Source(tmp_path))


def test_a_localiser_in_the_series_is_refused(tmp_path):
    save_series(tmp_path, RAMP)
    save_dicom(tmp_path / "scout", RAMP[0], **placement(TILTED, 0))
    with pytest.raises(InputError, match="scout"):
        read_scan(Source(tmp_path))


@pytest.mark.parametrize("kept", [0.005, 0.01, 0.02, 0.5, 0.99])
def test_a_truncated_last_slice_is_not_dropped_or_filled(tmp_path, kept):
    last = save_series(tmp_path, np.ones((3, 120, 120)))[-1]
    last.write_bytes(last.read_bytes()[: int(kept * last.stat().st_size)])
    with pytest.raises(InputError, match="incomplete"):
        read_scan(Source(tmp_path))


def test_a_folder_without_dicom(tmp_path):
    save_series(tmp_path / "deeper", RAMP)
    with pytest.raises(InputError, match="the folder that has the slices"):
        read_scan(Source(tmp_path))
