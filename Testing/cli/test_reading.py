import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_mask, read_scan
from Testing.cli.files import OBLIQUE, RAMP, TILTED, load, save

NOISE = np.random.default_rng(0).integers(0, 256, (12, 40, 48), np.uint8)


def read(path, frame=None):
    return read_scan(Source(path, frame))


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".nii", ".nii.gz", ".hdr", ".mha", ".mhd"])
def test_volumes_keep_their_voxels_and_place(tmp_path, suffix):
    scan = read(save(tmp_path / f"a{suffix}", RAMP))
    assert_array_equal(scan.voxels, RAMP)
    assert_allclose(scan.ijk_to_ras, OBLIQUE, atol=1e-5)
    assert scan.notes == ()


@pytest.mark.parametrize("name", ["A.NII.GZ", "A.NII", "A.nii.GZ", "A.Nii.gz", "A.NRRD", "A.MHA"])
def test_names_in_capitals(tmp_path, name):
    path = save(tmp_path / name.lower(), RAMP).rename(tmp_path / name)
    assert_array_equal(read(path).voxels, RAMP)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("byte_order", "<>")
def test_scaled_nifti(tmp_path, kind, byte_order):
    image = kind(RAMP.T, OBLIQUE, kind.header_class(endianness=byte_order), dtype=np.int16)
    image.header.set_slope_inter(0.5, -100)
    image.to_filename(tmp_path / "a.nii.gz")
    volume = read(tmp_path / "a.nii.gz")
    assert_array_equal(volume.voxels, RAMP * 0.5 - 100)
    assert_allclose(volume.ijk_to_ras, OBLIQUE, atol=1e-5)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.AnalyzeImage])
def test_nan_and_infinity_survive(tmp_path, kind):
    voxels = RAMP.astype(np.float32)
    voxels[1, 2, 3], voxels[2, 3, 4] = np.nan, np.inf
    kind(voxels.T, np.eye(4)).to_filename(tmp_path / "a.hdr")
    assert_array_equal(read(tmp_path / "a.hdr").voxels, voxels)


@pytest.mark.parametrize("unit", ["mm", "meter", "micron"])
@pytest.mark.parametrize("sform_code", [0, 1, 2, 4])
@pytest.mark.parametrize("qform_code", [0, 1, 2])
def test_nifti_lies_where_itk_puts_it(tmp_path, qform_code, sform_code, unit):
    image = nibabel.Nifti1Image(RAMP.T, None)
    image.header.set_qform(np.diag([0.8, 1.1, 2.5, 1]), qform_code)
    image.header.set_sform(OBLIQUE, sform_code)
    image.header.set_xyzt_units(unit)
    image.to_filename(tmp_path / "a.nii")
    assert_allclose(read(tmp_path / "a.nii").ijk_to_ras, load(tmp_path / "a.nii")[1], rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize(("sform", "qform_code"), [(OBLIQUE, 0), (OBLIQUE, 1), (TILTED, 1)])
def test_a_nifti_header_at_odds_with_itself_lies_where_itk_puts_it_with_a_note(tmp_path, sform, qform_code):
    image = nibabel.Nifti1Image(RAMP.T, None)
    image.header.set_qform(np.diag([1, 2, 3, 1]), qform_code)
    image.header.set_sform(sform, "scanner")
    image.to_filename(tmp_path / "a.nii")
    scan = read(tmp_path / "a.nii")
    assert_allclose(scan.ijk_to_ras, load(tmp_path / "a.nii")[1], atol=1e-5)
    assert scan.notes


def test_a_sheared_nifti_stays_sheared(tmp_path):
    nibabel.Nifti1Image(RAMP.T, TILTED).to_filename(tmp_path / "a.nii")
    assert_allclose(read(tmp_path / "a.nii").ijk_to_ras, TILTED, atol=1e-5)


@pytest.mark.parametrize(("suffix", "error"), [(".png", 0), (".tif", 0), (".bmp", 0), (".jpg", 2), (".JPG", 2)])
def test_pictures(tmp_path, suffix, error):
    Image.fromarray(NOISE[0]).save(tmp_path / f"a{suffix}", quality=100 if error else None)
    scan = read(tmp_path / f"a{suffix}")
    assert_allclose(scan.voxels.astype(float), NOISE[:1], atol=error)
    assert not scan.has_size


def test_colour_is_kept_unless_a_channel_is_chosen(tmp_path):
    colours = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [90, 90, 90]]], np.uint8)
    Image.fromarray(colours).save(tmp_path / "a.png")
    Image.fromarray(colours).quantize(4).save(tmp_path / "palette.png")
    for path in (*tmp_path.glob("*.png"), *(save(tmp_path / name, colours[None]) for name in ("a.nrrd", "a.mha"))):
        assert_array_equal(read(path).voxels, colours[None])
    assert_array_equal(read(tmp_path / "a.png", frame=1).voxels, [[[0, 255, 0, 90]]])


@pytest.mark.parametrize("mode", ["LA", "RGB", "RGBA"])
def test_a_grey_picture_saved_in_colour_is_grey(tmp_path, mode):
    Image.fromarray(NOISE[0]).convert(mode).save(tmp_path / "a.png")
    assert_array_equal(read(tmp_path / "a.png").voxels, NOISE[:1])


def test_transparent_pixels_are_no_data(tmp_path):
    Image.fromarray(np.array([[[9, 9, 9, 255], [255, 255, 255, 0]]], np.uint8)).save(tmp_path / "a.png")
    assert_array_equal(read(tmp_path / "a.png").voxels, [[[9, np.nan]]])
    assert_array_equal(read_mask(tmp_path / "a.png").voxels, [[[True, False]]])


@pytest.mark.parametrize("suffix", [".nrrd", ".nii"])
@pytest.mark.parametrize("shape", [(8, 8, 3), (3, 8, 8)])
def test_an_axis_of_three_is_not_colour(tmp_path, suffix, shape):
    voxels = np.arange(192, dtype=np.uint8).reshape(shape)
    assert_array_equal(read(save(tmp_path / f"a{suffix}", voxels)).voxels, voxels)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
@pytest.mark.parametrize("as_components", [False, True])
def test_four_dimensions_need_a_frame(tmp_path, suffix, as_components):
    frames = [sitk.ReadImage(save(tmp_path / "one.nrrd", RAMP + 1000 * index)) for index in range(3)]
    path = tmp_path / f"a{suffix}"
    sitk.WriteImage((sitk.Compose if as_components else sitk.JoinSeries)(frames), path)
    for frame in (None, 3, -1):
        with pytest.raises(InputError, match=r"3 frames.*0 to 2.*--frame"):
            read(path, frame)
    volume = read(path, 2)
    assert_array_equal(volume.voxels, RAMP + 2000)
    assert_allclose(volume.ijk_to_ras, OBLIQUE, atol=1e-5)


def test_a_sequence_of_three_byte_volumes_is_not_colour(tmp_path):
    path = save(tmp_path / "a.seq.nrrd", np.stack([NOISE] * 3, axis=-1))
    path.write_bytes(path.read_bytes().replace(b"kinds: vector", b"kinds: list"))
    with pytest.raises(InputError, match="3 frames"):
        read(path)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii", ".mha"])
def test_complex_values_are_refused(tmp_path, suffix):
    with pytest.raises(InputError, match=r"magnitude|2 frames"):
        read(save(tmp_path / f"a{suffix}", RAMP.astype(np.complex64)))


@pytest.mark.parametrize("kept", [0, 0.002, 0.5, 0.95])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    "suffix", [".nrrd", ".nii", ".nii.gz", ".mha", ".vtk", ".gipl.gz", ".mrc", ".png", ".jpg", ".tif", ".bmp"]
)
def test_truncated_files_are_refused_quietly(tmp_path, capfd, suffix, compress, kept):
    path = tmp_path / f"a{suffix}"
    flat = suffix in (".png", ".jpg", ".bmp")
    sitk.WriteImage(sitk.GetImageFromArray(NOISE.reshape(-1, 48) if flat else NOISE), path, compress)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    capfd.readouterr()
    with pytest.raises(InputError, match=r"damaged|empty"):
        read(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".vtk", ".tif", ".gipl", ".gipl.gz", ".mrc"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_whole_stacks_are_not_taken_for_truncated(tmp_path, suffix, dtype):
    assert_array_equal(read(save(tmp_path / f"a{suffix}", NOISE.astype(dtype), np.eye(4))).voxels, NOISE)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_damaged_byte_in_compressed_voxels(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", NOISE, compress=True)
    content = bytearray(path.read_bytes())
    content[-2000] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_a_header_that_claims_a_trillion_voxels(tmp_path):
    nrrd = save(tmp_path / "a.nrrd", RAMP)
    nrrd.write_bytes(nrrd.read_bytes().replace(b"sizes: 9 7 5", b"sizes: 10000 10000 10000"))
    header = nibabel.Nifti1Header()
    header.set_data_shape((10000,) * 3)
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(100))
    for path in (nrrd, tmp_path / "a.nii"):
        with pytest.raises(InputError, match="claims 10000 x 10000 x 10000"):
            read(path)


def test_mask_values_of_a_labelmap(tmp_path):
    path = save(tmp_path / "a.nii.gz", RAMP % 4)
    assert_array_equal(read_mask(path).voxels, RAMP % 4 > 0)
    assert_array_equal(read_mask(path, ["1", "3"]).voxels, RAMP % 2 == 1)
    with pytest.raises(InputError, match="has the value 7"):
        read_mask(path, ["7"])
    with pytest.raises(InputError, match="no named segments"):
        read_mask(path, ["liver"])
