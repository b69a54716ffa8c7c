"""`-o OUT.dcm`, as highdicom and dciodvfy see it."""

import shutil
import subprocess
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_plan, read_scan
from IBSegmentationLib.cli.writing.images import write_layers
from IBSegmentationLib.jobs.named import TISSUES
from IBSegmentationLib.volumes import TERMINOLOGY, Volume
from IBSegmentationLib.volumes.outlines import union_of
from IBSegmentationLib.volumes.resampling import resample
from IBSegmentationLib.volumes.segments import Segment
from Testing.cli.files import ABSENT, FLIP, OBLIQUE, RAMP, TILTED, dataset, load, save_dicom, save_series
from Testing.cli.test_dicom import save_enhanced
from Testing.cli.test_dicom_kinds import SHUFFLED, save_kinds

KIDNEY = (
    "Segmentation category and type - DICOM master list~SCT^49755003^Morphologically Altered Structure"
    "~SCT^4147007^Mass~SCT^7771000^Left~Anatomic codes - DICOM master list~SCT^64033007^Kidney~SCT^24028007^Right"
)
LAYERS = [
    (
        (RAMP % 3 * 4).astype(np.uint8),
        [Segment("a", 8, "Müller 脑", (1, 0, 0.2), {TERMINOLOGY: KIDNEY}), Segment("b", 4, "=1+1", (0, 0.4, 1), {})],
    ),
    (
        (RAMP > 200).astype(np.uint8),
        [Segment("c", 1, "Margin", (1, 1, 1), {}), Segment("d", 2, "Empty", (0, 0, 0), {})],
    ),
]
MASKS = [labels == segment.label for labels, segments in LAYERS for segment in segments]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_valid(path):
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy, of dicom3tools, is not installed")
    printed = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr.splitlines()
    assert "Segmentation" in printed
    assert [line for line in printed if line.startswith("Error")] == []


def assert_same_in_patient_space(seg, labelmap):
    read = highdicom.seg.segread(seg).get_volume(combine_segments=True)
    found = Volume(read.array, FLIP @ read.affine[:, [2, 1, 0, 3]])
    expected = Volume(*load(labelmap))
    assert_array_equal(resample(found, expected, nearest=True, outside=0), expected.voxels)


def references(path):
    frames = pydicom.dcmread(path).PerFrameFunctionalGroupsSequence
    return [(each.DerivationImageSequence[0].SourceImageSequence[0], each.PlanePositionSequence[0]) for each in frames]


def test_a_real_oblique_series(data, ibseg):
    for name in ("out.dcm", "out.nrrd"):
        ibseg(f"histogram --classes 3 --split-regions 300 -o {name}", data / "io_awkward/dicom_mr_oblique")
    assert_same_in_patient_space("out.dcm", "out.nrrd")
    assert_valid("out.dcm")


def test_it_alone_holds_the_patients_identifiers(ibseg):
    patient = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Secret^Müller", "PatientSex": "UNKNOWN"}
    save_series(Path("ct"), RAMP, **patient)
    printed = ibseg("histogram ct --classes 3 -o out.dcm --report out.json --preview out.png")
    printed += ibseg("histogram ct --classes 3 -o out.nrrd") + ibseg("histogram ct --classes 3 -o out.seg.nrrd")
    assert [path.name for path in Path().glob("out*") if b"Secret" in path.read_bytes()] == ["out.dcm"]
    assert "Secret" not in printed
    seg = pydicom.dcmread("out.dcm")
    assert (seg.PatientName, seg.PatientID, seg.StudyInstanceUID) == ("Secret^Müller", "SecretID", "1.2.3")
    assert (seg.ReferencedSeriesSequence[0].SeriesInstanceUID, seg.FrameOfReferenceUID) == ("1.2.3.1", "1.2.4")
    assert_same_in_patient_space("out.dcm", "out.nrrd")
    assert_valid("out.dcm")


def test_each_frame_refers_to_its_own_image(ibseg):
    save_kinds(Path(), [{"EchoTime": 9}, {"EchoTime": 90}])
    sources = {file.SOPInstanceUID: file for file in (pydicom.dcmread(f"{number}") for number in SHUFFLED[1])}
    ibseg("histogram . --frame 1 --classes 3 -o out.dcm")
    for image, plane in references("out.dcm"):
        expected = sources[image.ReferencedSOPInstanceUID].ImagePositionPatient
        assert_allclose(plane.ImagePositionPatient, expected, atol=1e-3)


def test_an_enhanced_source(ibseg):
    source = pydicom.dcmread(save_enhanced("ct.dcm", [4, 2, 0, 3, 1], [2] * 5))
    for name in ("out.dcm", "out.nrrd"):
        ibseg(f"histogram ct.dcm --classes 3 -o {name}")
    for image, plane in references("out.dcm"):
        assert (image.ReferencedSOPInstanceUID, image.ReferencedSOPClassUID) == (
            source.SOPInstanceUID,
            source.SOPClassUID,
        )
        expected = source.PerFrameFunctionalGroupsSequence[image.ReferencedFrameNumber - 1].PlanePositionSequence[0]
        assert_allclose(plane.ImagePositionPatient, expected.ImagePositionPatient, atol=1e-3)
    assert_same_in_patient_space("out.dcm", "out.nrrd")
    assert_valid("out.dcm")


def test_a_source_whose_frame_of_reference_was_removed(ibseg):
    save_series(Path("ct"), RAMP, FrameOfReferenceUID=ABSENT)
    ibseg("histogram ct --classes 2 -o out.dcm")
    assert_valid("out.dcm")


def test_a_radiograph(ibseg):
    save_dicom("x.dcm", RAMP[0], SOPClassUID=pydicom.uid.ComputedRadiographyImageStorage, Modality="CR")
    ibseg("histogram x.dcm --classes 2 -o out.dcm")
    ibseg("histogram x.dcm --classes 2 -o out.nrrd")
    ibseg("histogram x.dcm --classes 2 --mask out.dcm --mask-segment 2 -o again.nrrd")
    assert_array_equal(load("again.nrrd")[0] > 0, load("out.nrrd")[0] == 2)
    assert_valid("out.dcm")


@pytest.mark.parametrize("name", ["out.dcm", "out.seg.nrrd"])
@pytest.mark.parametrize("grid", [OBLIQUE, TILTED])
def test_overlapping_segments_come_back_whole(name, grid):
    save_series(Path("ct"), RAMP, grid)
    scan = read_scan(Source(Path("ct")))
    write_layers(LAYERS, Path(name), scan)
    outlines = list(read_plan(Path(name), scan).outlines.values())
    segments = [segment for _, own in LAYERS for segment in own]
    assert [each.category.name for each in outlines] == [each.name for each in segments]
    assert_allclose([each.category.colour for each in outlines], [each.colour for each in segments])
    assert outlines[0].category.terminology == KIDNEY
    for outline, mask in zip(outlines[:3], MASKS, strict=False):
        assert_array_equal(resample(union_of([outline], "plan"), scan, nearest=True, outside=0), mask)
    if name == "out.dcm":
        assert pydicom.dcmread(name).SegmentsOverlap == "YES"
        assert_valid(name)


@pytest.mark.parametrize("anatomy", TISSUES)
def test_the_named_tissues_keep_their_codes(anatomy):
    save_series(Path("ct"), RAMP)
    scan, tissues = read_scan(Source(Path("ct"))), TISSUES[anatomy]
    segments = [
        Segment(str(n), n, each.name, each.colour, {TERMINOLOGY: each.terminology}) for n, each in enumerate(tissues, 1)
    ]
    write_layers([((RAMP % (len(tissues) + 1)).astype(np.uint8), segments)], Path("out.dcm"), scan)
    for tissue, outline in zip(tissues, read_plan(Path("out.dcm"), scan).outlines.values(), strict=True):
        assert outline.category.terminology.split("~")[1:4] == tissue.terminology.split("~")[1:4]
    assert_valid("out.dcm")


def test_a_name_that_dicom_cannot_hold_is_fitted():
    save_series(Path("ct"), RAMP)
    segment = Segment("a", 1, "a\\b\nc" + "脑" * 40, (1, 1, 1), {TERMINOLOGY: "~^^~^^~^^~~^^~^^"})
    write_layers([(MASKS[0].astype(np.uint8), [segment])], Path("out.dcm"), read_scan(Source(Path("ct"))))
    assert pydicom.dcmread("out.dcm").SegmentSequence[0].SegmentLabel == "a/b c" + "脑" * 19
    assert_valid("out.dcm")


def test_a_labelmap_takes_no_overlap():
    save_series(Path("ct"), RAMP)
    with pytest.raises(InputError, match="overlap"):
        write_layers(LAYERS, Path("out.nii.gz"), read_scan(Source(Path("ct"))))


def test_it_needs_a_dicom_source(head, refused):
    assert "t1.nrrd has none" in refused("histogram t1.nrrd -o out.dcm")


def test_from_an_archive_of_images_with_long_headers(ibseg):
    derived_from = [dataset(ReferencedSOPInstanceUID=pydicom.uid.generate_uid()) for _ in range(300)]
    save_series(Path("ct"), RAMP[:2], SourceImageSequence=derived_from)
    ibseg("histogram --classes 2 -o out.dcm", shutil.make_archive("ct", "zip", "ct"))
    assert len(pydicom.dcmread("out.dcm").SourceImageSequence) == 2
