import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.uid import EnhancedCTImageStorage, UltrasoundMultiFrameImageStorage

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_scan
from Testing.cli.files import OBLIQUE, RAMP, TILTED, compress, dataset, load, placement, save_dicom, save_series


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


@pytest.mark.parametrize(
    "syntax",
    [
        *(uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless),
        *(uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
    ],
    ids=lambda syntax: syntax.keyword,
)
@pytest.mark.parametrize("photometric", ["MONOCHROME2", "MONOCHROME1"])
def test_transfer_syntaxes(tmp_path, syntax, photometric):
    voxels = np.random.default_rng(0).integers(-1000, 2000, (3, 100, 120), np.int16)
    paths = save_series(tmp_path, voxels, RescaleSlope=2, RescaleIntercept=-5, PhotometricInterpretation=photometric)
    for path in paths:
        compress(path, syntax)
    assert_reads_as(Source(tmp_path), (voxels if photometric == "MONOCHROME2" else -1 - voxels) * 2 - 5)
    paths[-1].write_bytes(paths[-1].read_bytes()[:-300])
    with pytest.raises(InputError, match="incomplete"):
        read_scan(Source(tmp_path))


def test_unsigned_monochrome1_is_inverted_as_in_itk(tmp_path):
    twelve_bits = {"BitsStored": 12, "HighBit": 11, "PixelRepresentation": 0, "RescaleSlope": 2, "RescaleIntercept": -9}
    path = save_dicom(tmp_path / "a.dcm", RAMP[0], PhotometricInterpretation="MONOCHROME1", **twelve_bits)
    assert_array_equal(read_scan(Source(path)).voxels, sitk.GetArrayFromImage(sitk.ReadImage(path)))


@pytest.mark.parametrize("implicit", [False, True])
def test_files_with_no_preamble(tmp_path, implicit):
    for path in save_series(tmp_path, RAMP):
        pydicom.dcmwrite(path, pydicom.Dataset(dict(pydicom.dcmread(path))), implicit_vr=implicit, little_endian=True)
        assert b"DICM" not in path.read_bytes()
    assert_reads_as(Source(tmp_path), RAMP)


def test_a_modality_lut(tmp_path):
    table = (np.arange(300) ** 1.5).astype("<u2")
    lut = dataset(ModalityLUTType="US")
    lut.add_new("LUTDescriptor", "SS", [300, 5, 16])
    lut.add_new("LUTData", "OW", table.tobytes())
    save_series(tmp_path, RAMP, ModalityLUTSequence=[lut])
    assert_reads_as(Source(tmp_path), table[np.clip(RAMP - 5, 0, 299)])


@pytest.mark.parametrize(
    ("declared", "stored"),
    [
        ([("PixelPaddingValue", "SS", -2000)], [-2000, -2000]),
        ([("PixelPaddingValue", "US", 63536)], [-2000, -2000]),
        ([("PixelPaddingValue", "SS", 3000)], [3000, 3000]),
        ([("PixelPaddingValue", "SS", -1500), ("PixelPaddingRangeLimit", "SS", -2000)], [-1600, -1900]),
    ],
)
def test_declared_padding_is_no_data(tmp_path, declared, stored):
    voxels, expected = RAMP.copy(), RAMP * 2.0 - 1024
    voxels[:, 0, 3], voxels[:, 3, 4] = stored
    expected[:, 0, 3] = expected[:, 3, 4] = np.nan
    for path in save_series(tmp_path, voxels, RescaleSlope=2, RescaleIntercept=-1024):
        file = pydicom.dcmread(path)
        for element in declared:
            file.add_new(*element)
        file.save_as(path)
    assert_reads_as(Source(tmp_path), expected)


def test_padding_none_keeps_declared_padding(tmp_path, ibseg):
    save_series(tmp_path / "ct", np.where(RAMP % 9 == 0, -2000, RAMP), PixelPaddingValue=-2000)
    for padding in ("auto", "none"):
        ibseg(f"histogram --classes 2 --padding {padding} --overwrite -o", tmp_path / "out.nrrd", tmp_path / "ct")
        assert_array_equal(load(tmp_path / "out.nrrd")[0] == 0, (RAMP % 9 == 0) & (padding == "auto"))


def test_anatomy_that_has_the_padding_value_stays(tmp_path):
    pixels = RAMP[0].copy()
    pixels[0], pixels[3, 4], pixels[3, 5] = 0, 0, 1
    path = save_dicom(tmp_path / "a.dcm", pixels, PixelPaddingValue=0)
    assert_array_equal(read_scan(Source(path)).voxels[0], np.vstack([np.full(9, np.nan), pixels[1:]]))


def test_a_dose(tmp_path):
    dose = {
        "Modality": "RTDOSE",
        "NumberOfFrames": 5,
        "DoseGridScaling": 0.5,
        "GridFrameOffsetVector": [0, 2.5, 5, 7.5, 10],
    }
    assert_reads_as(Source(save_dicom(tmp_path / "a.dcm", RAMP, **dose, **placement(OBLIQUE, 0))), RAMP / 2)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_reconstruction_in_nuclear_medicine(tmp_path, sign):
    where = placement(OBLIQUE, 0 if sign > 0 else 4)
    spect = {"Modality": "NM", "NumberOfFrames": 5, "SpacingBetweenSlices": 2.5 * sign, "SliceVector": [1, 2, 3, 4, 5]}
    spect |= {"PixelSpacing": where.pop("PixelSpacing"), "DetectorInformationSequence": [dataset(**where)]}
    assert_reads_as(Source(save_dicom(tmp_path / "a.dcm", RAMP[::sign], **spect)), RAMP)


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


def test_each_frame_has_its_own_rescaling(tmp_path):
    path = save_enhanced(tmp_path / "a.dcm", [2, 0, 1], [3, 1, 0.5])
    assert_reads_as(Source(path), RAMP[:3] * np.reshape([1, 0.5, 3], (-1, 1, 1)) - 10)


def test_a_film_is_not_a_volume(tmp_path):
    film = {"SOPClassUID": UltrasoundMultiFrameImageStorage, "Modality": "US", "NumberOfFrames": 5, "FrameTime": 40}
    path = save_dicom(tmp_path / "a.dcm", RAMP, **film)
    with pytest.raises(InputError, match="5 frames"):
        read_scan(Source(path))
    assert_array_equal(read_scan(Source(path, frame=3)).voxels, RAMP[3:4])


def test_two_series_need_a_choice(tmp_path):
    save_series(tmp_path, RAMP)
    save_series(tmp_path, -RAMP, first_number=50, SeriesInstanceUID="1.2.3.2", SeriesNumber=7, SeriesDescription="late")
    with pytest.raises(InputError, match=r"2 series.*--series: 1 \(CT, 5 images of 9 x 7\); 7 \(CT, late, 5 images"):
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


@pytest.mark.parametrize(
    "stray",
    [
        placement(TILTED, 0),
        placement(OBLIQUE, 2) | {"ImageType": ["DERIVED", "SECONDARY", "LOCALIZER"]},
        placement(OBLIQUE, 9) | {"PixelSpacing": [3, 3]},
        {},
    ],
)
def test_a_localiser_in_the_series_is_left_out(tmp_path, stray):
    save_series(tmp_path, RAMP)
    save_dicom(tmp_path / "A", -RAMP[0], **stray)
    assert_reads_as(Source(tmp_path), RAMP)
    assert "localiser" in read_scan(Source(tmp_path)).notes[0]


def test_two_stacks_in_one_series_are_frames(tmp_path):
    save_series(tmp_path, RAMP)
    save_series(tmp_path, -RAMP[:4], TILTED, first_number=10)
    with pytest.raises(InputError, match=r"2 frames.*normal"):
        read_scan(Source(tmp_path))
    assert_reads_as(Source(tmp_path, frame=1), -RAMP[:4], TILTED)


@pytest.mark.parametrize("kept", [0, 0.001, 0.005, 0.01, 0.02, 0.5, 0.99])
def test_a_truncated_last_slice_is_not_dropped_or_filled(tmp_path, kept):
    last = save_series(tmp_path, np.ones((3, 120, 120)))[-1]
    last.write_bytes(last.read_bytes()[: int(kept * last.stat().st_size)])
    with pytest.raises(InputError, match="incomplete"):
        read_scan(Source(tmp_path))
