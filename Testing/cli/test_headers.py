"""Where a header puts its voxels, in which unit, and that the labels lie there too."""

import gzip
from pathlib import Path

import nibabel
import numpy as np
import pytest
from nibabel.testing import data_path
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_control, read_mask, read_scan
from Testing.cli.files import FLIP, OBLIQUE, RAMP, TILTED, load, save


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, frame=None):
    return read_scan(Source(Path(path), frame))


def save_nrrd(path, fields, voxels=RAMP, encoding="utf-8"):
    header = f"NRRD0004\ntype: int16\ndimension: 3\nsizes: 9 7 5\nendian: little\nencoding: raw\n{fields}\n"
    Path(path).write_bytes(header.encode(encoding) + voxels.astype("<i2").tobytes())
    return Path(path)


def in_space(*units):
    quoted = " ".join(f'"{unit}"' for unit in units)
    place = "space: left-posterior-superior\nspace directions: (2,0,0) (0,3,0) (0,0,4)\nspace origin: (10,20,30)\n"
    return place + f"space units: {quoted}\n" * bool(units)


def patch(path, offset, value):
    content = bytearray(Path(path).read_bytes())
    content[offset : offset + 4] = np.float32(value).tobytes()
    Path(path).write_bytes(content)


@pytest.mark.parametrize(
    ("unit", "millimetres"),
    [
        *[(unit, 1e-3) for unit in ("microns", "um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "Micrometre")],
        *[
            ("nm", 1e-6),
            ("mm", 1),
            ("", 1),
            ("millimeters", 1),
            ("cm", 10),
            ("m", 1e3),
            ("meter", 1e3),
            ("inches", 25.4),
        ],
    ],
)
def test_the_units_of_a_nrrd(unit, millimetres):
    scan = read(save_nrrd("a.nrrd", in_space(unit, unit, unit)))
    assert_allclose(scan.ijk_to_ras[:3], millimetres * np.array([[-2, 0, 0, -10], [0, -3, 0, -20], [0, 0, 4, 30]]))
    assert scan.has_size


def test_a_unit_for_each_axis():
    fields = 'spacings: 2 3 4\nunits: "\N{MICRO SIGN}m" "nm" "mm"\n'
    assert_allclose(read(save_nrrd("a.nrrd", fields, encoding="latin-1")).spacing, (4, 3e-6, 2e-3))


@pytest.mark.parametrize("fields", ["", "spacings: 1 1 nan\n", in_space(*["pixel"] * 3)])
def test_a_nrrd_with_no_size_gets_no_millilitres(ibseg, fields):
    printed = ibseg("histogram --classes 2 -o out.nrrd", save_nrrd("a.nrrd", fields))
    assert "voxels" in printed
    assert "mL" not in printed


def test_other_files_with_no_size():
    header = "ObjectType = Image\nNDims = 3\nDimSize = 9 7 5\n{}ElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    Path("none.mha").write_bytes(header.format("").encode() + RAMP.tobytes())
    Path("um.mha").write_bytes(header.format("ElementSpacing = 2 3 4\nDistanceUnits = um\n").encode() + RAMP.tobytes())
    nibabel.Nifti1Image(RAMP.T, None).to_filename("zero.nii")
    patch("zero.nii", 88, 0)
    assert not any(read(path).has_size for path in ("none.mha", "zero.nii", save("a.mrc", RAMP, np.eye(4))))
    assert_allclose(read("um.mha").spacing, (4e-3, 3e-3, 2e-3))


@pytest.mark.parametrize("output", ["out.nrrd", "out.seg.nrrd"])
def test_labels_keep_the_unit_and_so_overlay_where_it_is_ignored(ibseg, output):
    save_nrrd("a.nrrd", in_space(*["um"] * 3))
    save_nrrd("drawn.nrrd", in_space(), RAMP > 99)
    ibseg(f"histogram a.nrrd --mask drawn.nrrd --classes 2 -o {output}")
    assert_array_equal(load(output)[0] > 0, RAMP > 99)
    assert_allclose(load(output)[1], load("a.nrrd")[1])
    assert_allclose(read(output).ijk_to_ras, read("a.nrrd").ijk_to_ras)


@pytest.mark.parametrize("codes", [(1, 2), (1, 1), (0, 4), (2, 0), (0, 0)])
@pytest.mark.parametrize("unit", ["mm", "micron"])
def test_nifti_labels_lie_on_their_image_for_every_reader(ibseg, codes, unit):
    image = nibabel.Nifti1Image(RAMP.T, None)
    image.header.set_qform(np.diag([0.8, 1.1, -2.5, 1]), codes[0])
    image.header.set_sform(OBLIQUE, codes[1])
    image.header.set_xyzt_units(unit)
    image.header["descrip"] = b"Secret"
    image.to_filename("a.nii")
    ibseg("histogram a.nii --classes 2 -o out.nii --confidence sure.nii.gz")
    for name in ("out.nii", "sure.nii.gz"):
        assert_array_equal(nibabel.load(name).affine, nibabel.load("a.nii").affine)
        assert_array_equal(load(name)[1], load("a.nii")[1])
    assert b"Secret" not in Path("out.nii").read_bytes()


@pytest.mark.parametrize("sform", [OBLIQUE, np.diag([-1, 1, 1, 1])])
def test_a_mask_that_nibabel_saved_on_such_an_image_stays_on_its_voxels(ibseg, sform):
    image = nibabel.Nifti1Image(RAMP.T, sform)
    image.set_qform(np.eye(4), "scanner", update_affine=False)
    image.to_filename("a.nii")
    nibabel.Nifti1Image((RAMP > 99).astype(np.uint8).T, nibabel.load("a.nii").affine).to_filename("mask.nii")
    assert "voxel for voxel" in ibseg("histogram a.nii --mask mask.nii --classes 2 -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0] > 0, RAMP > 99)


def test_a_sheared_nifti_gets_sheared_labels(ibseg):
    nibabel.Nifti1Image(RAMP.T, TILTED).to_filename("a.nii")
    ibseg("histogram a.nii --classes 2 -o out.nii")
    assert_allclose(nibabel.load("out.nii").affine, TILTED, atol=1e-5)


@pytest.mark.parametrize("codes", [(0, 0), (1, 0), (0, 1), (1, 2)])
@pytest.mark.parametrize("axis", [1, 2, 3])
def test_a_negative_pixdim_mirrors_as_in_itk(ibseg, codes, axis):
    image = nibabel.Nifti1Image(RAMP.T, None)
    image.header.set_qform(OBLIQUE, codes[0])
    image.header.set_sform(OBLIQUE, codes[1])
    image.to_filename("a.nii")
    patch("a.nii", 76 + 4 * axis, -image.header["pixdim"][axis])
    assert_allclose(read("a.nii").ijk_to_ras, load("a.nii")[1], atol=1e-5)
    assert "Check left and right" in ibseg("histogram a.nii --classes 2 -o out.nii")
    assert_array_equal(load("out.nii")[1], load("a.nii")[1])
    assert_array_equal(nibabel.load("out.nii").affine, nibabel.load("a.nii").affine)


@pytest.mark.parametrize("offset", [0, 348])
def test_voxels_never_start_within_the_header(offset):
    nibabel.Nifti1Image(RAMP.T, OBLIQUE).to_filename("a.nii")
    patch("a.nii", 108, offset)
    Path("a.nii.gz").write_bytes(gzip.compress(Path("a.nii").read_bytes()))
    for name in ("a.nii", "a.nii.gz"):
        assert_array_equal(read(name).voxels, RAMP)


@pytest.mark.parametrize(
    ("written", "name"),
    [("a.nii.gz", "b.nii"), ("a.nii", "b.nii.gz"), *((f"a.{each}", "b") for each in ("nii.gz", "nrrd", "mha"))],
)
def test_the_contents_tell_the_format(written, name):
    assert_array_equal(read(save(Path(written), RAMP).rename(name)).voxels, RAMP)


@pytest.mark.parametrize("dtype", [np.int16, np.uint8])
def test_a_labelmap_whose_values_were_scaled(dtype):
    nibabel.Nifti1Image((RAMP % 4).astype(np.float32).T, OBLIQUE, dtype=dtype).to_filename("a.nii")
    patch("a.nii", 116, nibabel.load("a.nii").dataobj.inter + 2e-5)
    assert_array_equal(read_mask(Path("a.nii")).voxels, RAMP % 4 > 0)
    assert_array_equal(read_mask(Path("a.nii"), ["1"]).voxels, RAMP % 4 == 1)
    assert_array_equal(read_control(Source(Path("a.nii")), read("a.nii"), as_labels=True).voxels, RAMP % 4)


@pytest.mark.parametrize("name", ["a.mgz", "a.mgh", "A.MGZ"])
def test_freesurfer(name):
    nibabel.MGHImage(np.stack([RAMP.T, -RAMP.T], axis=-1), OBLIQUE).to_filename(name.lower())
    scan = read(Path(name.lower()).rename(name), frame=1)
    assert_array_equal(scan.voxels, -RAMP)
    assert_allclose(scan.ijk_to_ras, OBLIQUE, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint8])
def test_minc_is_in_ras(dtype):
    save("a.mnc", (RAMP % 200).astype(dtype), FLIP @ OBLIQUE)  # ITK stores the numbers that it is given.
    assert_allclose(read("a.mnc").voxels, RAMP % 200, atol=1e-6)
    assert_allclose(read("a.mnc").ijk_to_ras, OBLIQUE, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        *[("tiny.mnc", None), ("small.mnc", None), ("minc1_4d.mnc", 1), ("minc2_4d.mnc", 1)],
        *[("phantom_EPI_asc_CLEAR_2_1.PAR", 2), ("phantom_varscale.REC", 1), ("example4d+orig.HEAD", 2)],
    ],
)
def test_nibabels_own_examples(name, frame):
    image, scan = nibabel.load(data_path / name), read(data_path / name, frame)
    values = image.get_fdata() if frame is None else image.get_fdata().take(frame, 0 if "mnc" in name else 3)
    assert_allclose(scan.voxels, values if "mnc" in name else values.T, rtol=1e-6)
    assert_allclose(scan.ijk_to_ras, image.affine[:, [2, 1, 0, 3]] if "mnc" in name else image.affine)


def test_the_channels_of_an_imagej_stack_are_no_slices():
    first, *rest = (
        Image.fromarray((RAMP[k] % 99 + 100 * channel).astype(np.uint8)) for k in range(5) for channel in (0, 1)
    )
    first.save("a.tif", save_all=True, append_images=rest, description="ImageJ=1.53\nimages=10\nchannels=2\nslices=5\n")
    assert_array_equal(read("a.tif", frame=1).voxels, RAMP % 99 + 100)


def ome(order, **sizes):
    fields = " ".join(f'Size{axis}="{length}"' for axis, length in ({"T": 1, "C": 2, "Z": 5} | sizes).items())
    return f'<?xml version="1.0"?><OME><Image><Pixels ID="Pixels:0" DimensionOrder="{order}" {fields}/></Image></OME>'


@pytest.mark.parametrize(
    ("description", "slices_first"),
    [
        (ome("XYZCT"), True),
        (ome("XYCZT"), False),
        (ome("XYZCT", C=1), True),  # Two images in one file.
        ('{"shape": [2, 5, 7, 9]}', True),
        ('{"shape": [5, 2, 7, 9], "axes": "ZCYX"}', False),
    ],
)
def test_nor_are_those_of_other_tiff_files(description, slices_first):
    channels = np.array([RAMP, RAMP + 500], np.uint16)
    first, *rest = map(Image.fromarray, (channels if slices_first else channels.swapaxes(0, 1)).reshape(-1, 7, 9))
    first.save("a.tif", save_all=True, append_images=rest, description=description)
    with pytest.raises(InputError, match="2 frames"):
        read_scan(Source(Path("a.tif")))
    assert_array_equal(read_scan(Source(Path("a.tif"), 1)).voxels, channels[1])


@pytest.mark.parametrize("description", [ome("XYCZT", C=5, Z=1), "ImageJ=1.11a\nimages=5\nchannels=5\n"])
def test_a_plain_stack_that_tifffile_called_channels_is_a_stack(description):
    first, *rest = map(Image.fromarray, RAMP.astype(np.uint16))
    first.save("a.tif", save_all=True, append_images=rest, description=description)
    scan = read_scan(Source(Path("a.tif")))
    assert_array_equal(scan.voxels, RAMP)
    assert "read as slices" in scan.notes[0]


@pytest.mark.parametrize(
    ("values", "doubt"),
    [
        (RAMP / 320, "probabilities"),
        (RAMP + 1, "no voxel of 0"),
        (RAMP, None),
        (RAMP * 0 + 1, None),
        ((RAMP > 9) / 4, None),
    ],
)
def test_a_mask_that_may_be_something_else_is_doubted(values, doubt):
    notes = read_mask(save(Path("mask.nrrd"), values)).notes
    assert [(doubt in note, note.kind) for note in notes] == [(True, "doubt")] * bool(doubt)
