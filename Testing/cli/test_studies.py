"""Folders and archives, as they come off a disc or a PACS."""

import gc
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from pydicom.fileset import FileSet

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import HeaderQuotingError, Source, folders, read_mask, read_scan
from Testing.cli.files import ABSENT, RAMP, TILTED, save, save_dicom, save_series

GREY = (RAMP % 251).astype(np.uint8)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The temporary folder, which must be empty afterwards."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    yield
    assert list((tmp_path / "scratch").iterdir()) == []


def voxels(path, **choice):
    return read_scan(Source(Path(path), **choice)).voxels


def save_report(path):
    return save_dicom(path, RAMP[0], SOPClassUID=pydicom.uid.BasicTextSRStorage, PixelData=ABSENT, Rows=ABSENT)


def test_subfolders_among_a_viewers_files():
    paths = save_series(Path("disc/DICOM/ST0/SE1"), RAMP)
    Path("disc/more").mkdir()
    shutil.move(paths[0], "disc/more")
    save_report("disc/DICOM/ST0/SE1/IM99")
    Path("disc/DICOM/ST0/SE1/LOCKFILE").touch()
    Path("disc/viewer.exe").write_bytes(bytes(500))
    Path("disc/DICOM/loop").symlink_to("..")
    for number in (1, 2):
        Image.fromarray(GREY[0]).save(f"disc/thumb{number}.jpg")
    assert_array_equal(voxels("disc"), RAMP)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_dicomdir():
    disc = FileSet()
    for path in save_series(Path("loose"), RAMP, StudyDate="20200101", StudyTime="1200", StudyID="1"):
        disc.add(path)
    disc.write("disc")
    assert_array_equal(voxels("disc/DICOMDIR"), RAMP)
    assert_array_equal(voxels("disc"), RAMP)
    del disc
    gc.collect()  # It has a temporary folder of its own.
    sorted(Path("disc").rglob("IM*"), key=lambda path: pydicom.dcmread(path).pixel_array.max())[-1].unlink()
    with pytest.raises(InputError, match="4 of the 5 files"):
        voxels("disc/DICOMDIR")


def test_series_in_an_archive_are_listed_and_chosen():
    save_series(Path("study/a"), RAMP)
    save_series(Path("study/b"), -RAMP[:3], SeriesInstanceUID="1.2.3.2", SeriesNumber=12, Modality="MR")
    shutil.make_archive("study", "zip", "study")
    with pytest.raises(InputError, match=r"^study.zip holds 2 series.*12 \(MR, 3 images of 9 x 7\)"):
        voxels("study.zip")
    assert_array_equal(voxels("study.zip", series="12"), -RAMP[:3])


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_archive_stays_in_its_temporary_folder(tmp_path):
    names = ["../../up", f"{tmp_path}/absolute", "..\\..\\back", "twin", "twin"]
    with zipfile.ZipFile("study.zip", "w") as archive:
        for name, path in zip(names, save_series(Path("ct"), RAMP), strict=True):
            archive.writestr(name, path.read_bytes())
        archive.writestr("__MACOSX/._twin.dcm", bytes(200))
    assert_array_equal(voxels("study.zip"), RAMP)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ct", "scratch", "study.zip"]


@pytest.mark.parametrize(("limit", "value"), [("MOST_FILES", 4), ("MOST_UNPACKED_BYTES", 1000)])
def test_an_archive_has_limits(monkeypatch, limit, value):
    save_series(Path("ct"), RAMP)
    monkeypatch.setattr(folders, limit, value)
    with pytest.raises(InputError, match=r"the limits are.*Unpack it"):
        voxels(shutil.make_archive("ct", "zip", "ct"))


def test_a_truncated_archive():
    save_series(Path("ct"), RAMP)
    path = Path(shutil.make_archive("ct", "zip", "ct"))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="incomplete"):
        voxels(path)


@pytest.mark.parametrize("given", ["study", "study.zip"])
@pytest.mark.parametrize("content", [b"", bytes(900)])
def test_a_lost_slice_is_named_but_its_patient_is_not_saved(given, content):
    save_series(Path("study/Secret Name"), RAMP)
    for path in list(Path("study/Secret Name").iterdir()):
        path.rename(path.with_name(f"Secret.{path.name}"))
    Path("study/Secret Name/Secret.IM6").write_bytes(content)
    shutil.make_archive("study", "zip", "study")
    with pytest.raises(HeaderQuotingError, match=r"Secret\.IM6 is incomplete") as caught:
        voxels(given)
    assert f"in {given} is incomplete" in caught.value.without_quotes
    assert "Secret" not in caught.value.without_quotes


def test_the_name_of_the_current_folder_is_not_saved(ibseg, monkeypatch):
    save_series(Path("Secret"), RAMP, TILTED)
    monkeypatch.chdir("Secret")
    assert "the current folder has a gantry tilt" in ibseg(
        "histogram . --classes 2 -o ../out.nrrd --report ../out.json"
    )
    assert "Secret" not in Path("../out.json").read_text()


def test_damage_in_another_series_does_not_matter():
    save_series(Path("study/a"), RAMP)
    last = save_series(Path("study/b"), RAMP, SeriesInstanceUID="1.2.3.2", SeriesNumber=2)[-1]
    last.write_bytes(last.read_bytes()[:400])
    assert_array_equal(voxels("study", series="1"), RAMP)


def save_pictures(numbers, suffix=".png"):
    Path("stack").mkdir(exist_ok=True)
    for number, pixels in zip(numbers, GREY, strict=False):
        Image.fromarray(pixels).save(f"stack/2024 slice{number}{suffix}")


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".bmp"])
def test_numbered_pictures(suffix):
    save_pictures(range(8, 13), suffix)
    Image.fromarray(GREY[0]).save("stack/overview.png")
    for path in ("stack", shutil.make_archive("stack", "zip", "stack")):
        assert_array_equal(voxels(path), GREY)
    assert not read_scan(Source(Path("stack"))).has_size
    image = read_scan(Source(save(Path("a.nrrd"), RAMP)))
    assert_array_equal(read_mask(Path("stack"), image=image).ijk_to_ras, image.ijk_to_ras)


def test_pictures_that_form_no_stack():
    save_pictures([1, 2, 4])
    with pytest.raises(InputError, match="lack number 3"):
        voxels("stack")
    Image.fromarray(GREY[0, :3]).save("stack/2024 slice3.png")
    with pytest.raises(InputError, match=r"slice3\.png is not one picture of the same size"):
        voxels("stack")
    save_pictures([1, 2], "-mask.png")
    with pytest.raises(InputError, match="2 sets"):
        voxels("stack")


@pytest.mark.parametrize(
    ("name", "named"),
    [
        *[("a.tar.gz", "Unpack"), ("a.7z", "Unpack"), ("a.mrb", "Slicer scene"), ("a.stl", "surface")],
        *[("a.npy", "array"), ("a.czi", "microscope"), ("a.mp4", "video"), ("a.mif", "MRtrix"), ("a.tck", "tracts")],
        *[("a.img", "a.hdr is missing"), ("a.xyz", "not an image in a known format")],
    ],
)
def test_what_is_not_read_is_named(name, named):
    Path(name).write_bytes(b"some contents")
    with pytest.raises(InputError, match=named) as caught:
        voxels(name)
    assert "damaged" not in str(caught.value)


def test_what_holds_no_image_is_named():
    with pytest.raises(InputError, match="only: Basic Text SR"):
        voxels(save_report("report.dcm"))
    Path("converted").mkdir()
    save("converted/a.nii.gz", RAMP)
    with pytest.raises(InputError, match=r"Give one of its \.nii\.gz files"):
        voxels("converted")
