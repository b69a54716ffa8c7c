"""Paths with any letters. SimpleITK is held to what it can open on Windows."""

import os
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from PIL import Image
from pydicom.uid import JPEGLosslessSV1

from IBSegmentationLib.cli.reading import Source, read_scan
from Testing.cli.files import RAMP, compress, save, save_series

FOLDER = Path("Müller/脑 1")


@pytest.fixture(params=["temp", "Müller temp"])
def as_on_windows(tmp_path, monkeypatch, request):
    """Call it once the inputs are written."""

    def strict(function):
        def call(*arguments, **options):
            paths = [str(each) for each in arguments if isinstance(each, (str, Path))]
            assert all(path.isascii() and len(path) < 260 for path in paths), paths
            return function(*arguments, **options)

        return call

    def begin():
        for name in ("ReadImage", "WriteImage", "ReadTransform", "WriteTransform"):
            monkeypatch.setattr(sitk, name, strict(getattr(sitk, name)))
        for name in ("SetFileName", "GetImageIOFromFileName"):
            monkeypatch.setattr(sitk.ImageFileReader, name, strict(getattr(sitk.ImageFileReader, name)))

    monkeypatch.chdir(tmp_path)
    for folder in (FOLDER, tmp_path / request.param):
        folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / request.param))
    yield begin
    assert list((tmp_path / request.param).iterdir()) == []
    assert Path.cwd() == tmp_path


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd", ".nii.gz", ".hdr", ".vtk", ".tif", ".mnc"])
def test_reading(as_on_windows, suffix):
    path = save(FOLDER / f"Größe{suffix}", RAMP, np.eye(4))
    as_on_windows()
    assert_array_equal(read_scan(Source(path)).voxels, RAMP)


def test_reading_analyze_pictures_and_compressed_dicom(as_on_windows):
    nibabel.AnalyzeImage(RAMP.T, np.eye(4)).to_filename(FOLDER / "ö.hdr")
    for k, pixels in enumerate(RAMP):
        Image.fromarray(pixels.astype(np.uint16)).save(FOLDER / f"ö{k}.png")
    for path in save_series(Path("ü"), RAMP):
        compress(path, JPEGLosslessSV1)
    as_on_windows()
    for path in (FOLDER / "ö.img", FOLDER, Path("ü")):
        assert_array_equal(read_scan(Source(path)).voxels, RAMP)


@pytest.mark.parametrize("files", ["ö%d.raw 0 4 1", "LIST\n" + "\n".join(f"ö{k}.raw" for k in range(5))])
def test_a_header_with_a_file_for_each_slice(as_on_windows, files):
    for k, pixels in enumerate(RAMP):
        (FOLDER / f"ö{k}.raw").write_bytes(pixels.astype("<i2").tobytes())
    headers = {
        "a.nhdr": "NRRD0004\ntype: int16\ndimension: 3\nsizes: 9 7 5\nendian: little\nencoding: raw\ndata file: ",
        "a.mhd": "ObjectType = Image\nNDims = 3\nDimSize = 9 7 5\nElementType = MET_SHORT\nElementDataFile = ",
    }
    as_on_windows()
    for name, header in headers.items():
        (FOLDER / name).write_text(f"{header}{files}\n", encoding="utf-8")
        assert_array_equal(read_scan(Source(FOLDER / name)).voxels, RAMP)


def test_writing(head, as_on_windows, ibseg):
    as_on_windows()
    ibseg("register t1.nrrd t1.nrrd -o", FOLDER / "ö.tfm", "--resampled", FOLDER / "ö.mha")
    assert "Transform" in (FOLDER / "ö.tfm").read_text()
    assert read_scan(Source(FOLDER / "ö.mha")).shape == head.image.shape


def test_a_long_path(as_on_windows):
    folder = Path(*["long" * 25] * 3)
    folder.mkdir(parents=True)
    path = save(folder / "a.nrrd", RAMP)
    as_on_windows()
    assert_array_equal(read_scan(Source(path)).voxels, RAMP)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf8(tmp_path):
    path = save(tmp_path / "a.nrrd", RAMP).rename(tmp_path / os.fsdecode(b"M\xfcller.nrrd"))
    assert_array_equal(read_scan(Source(path)).voxels, RAMP)
