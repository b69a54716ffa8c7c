"""A DICOM SEG or an RT structure set as a mask, a control or a plan."""

import json
import shutil
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_mask, read_plan, read_scan
from IBSegmentationLib.volumes.outlines import union_of
from IBSegmentationLib.volumes.resampling import resample
from Testing.cli.files import OBLIQUE, TILTED, dataset, load, save, save_series
from Testing.cli.outlines import rectangle, save_seg, save_structures

SHAPE = (12, 15, 17)  # A frame's bits fill no whole number of bytes.
ORGAN, LESION = np.zeros((2, *SHAPE), bool)
ORGAN[2:10, 2:12, 3:15] = LESION[4:7, 4:8, 5:11] = True
IMAGE = (200 + 400 * ORGAN + 400 * LESION + np.random.default_rng(0).normal(0, 20, SHAPE)).astype(np.int16)
PARTS = {"Organ": ORGAN, "Lesion": LESION}
CONTOURS = {
    "Organ": [rectangle(k, (2, 12), (3, 15)) for k in range(2, 10)],
    "Lesion": [rectangle(k, (4, 8), (5, 11)) for k in range(4, 7)],
    "Marker": [[(1, 1, 1)]],
}
K = np.indices(SHAPE)[0]


@pytest.fixture(autouse=True)
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    empty = ["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"]
    return save_series(Path("ct"), IMAGE, SliceThickness=2.5, **dict.fromkeys(empty, ""))


@pytest.fixture(params=["seg", "structures"])
def plan(request):
    return save_seg(Path("plan"), PARTS) if request.param == "seg" else save_structures(Path("plan"), CONTOURS)


def on_image(path, *segments, image="ct"):
    scan = read_scan(Source(Path(image)))
    return resample(read_mask(Path(path), segments, image=scan), scan, nearest=True, outside=0)


def test_as_a_mask(plan, ibseg, refused):
    assert "from 'Organ', 'Lesion'." in refused("histogram ct --mask plan -o out.nrrd")
    assert "It has 'Organ', 'Lesion'" in refused("histogram ct --mask plan --mask-segment Liver -o out.nrrd")
    ibseg("histogram ct --classes 2 --mask plan --mask-segment Organ -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0], 1 * ORGAN + LESION)
    assert_array_equal(on_image(plan, "Lesion"), LESION)


def test_as_a_control(plan, ibseg):
    ibseg("one-sided ct --control plan --classes 3 -o all.seg.nrrd --report all.json")
    names = [each["name"] for each in json.loads(Path("all.json").read_text())["segmentations"][0]["segments"]]
    assert names[1:] == ["Organ", "Lesion"]
    printed = ibseg("one-sided ct --control plan --control-segment Lesion --classes 2 --no-refine -o one.nrrd")
    assert "Lesion" in printed
    assert_array_equal(load("one.nrrd")[0] == 2, LESION)


def test_in_a_batch_and_in_a_registration(plan, ibseg):
    Path("cases.csv").write_text("case,image,mask,mask_segment,classes\none,ct,plan,Organ,2\n")
    ibseg("batch cases.csv -o results")
    assert_array_equal(load("results/one.seg.nrrd")[0], 1 * ORGAN + LESION)
    masks = " ".join(f"--{role}-mask plan --{role}-mask-segment Organ" for role in ("fixed", "moving"))
    ibseg(f"register ct ct {masks} -o out.tfm --report out.json")
    assert_allclose(json.loads(Path("out.json").read_text())["moving_to_fixed_ras"], np.eye(4), atol=0.3)


def test_as_a_plan(plan):
    scan = read_scan(Source(Path("ct")))
    outlines = read_plan(plan, scan).outlines.values()
    assert [each.category.name for each in outlines] == list(PARTS)
    for outline, expected in zip(outlines, PARTS.values(), strict=True):
        assert_array_equal(resample(union_of([outline], "plan"), scan, nearest=True, outside=0), expected)


def test_a_labelmap_as_a_plan():
    path = save(Path("plan.nii.gz"), (3 * ORGAN + 4 * LESION).astype(np.float32) * 1.00002)
    outlines = read_plan(path, read_scan(Source(Path("ct")))).outlines
    assert {key: each.category.name for key, each in outlines.items()} == {"3": "Label 3", "7": "Label 7"}
    assert_array_equal(union_of([outlines["7"]], "plan").voxels, LESION)
    with pytest.raises(InputError, match="no labelmap"):
        read_plan(save(Path("scan.nrrd"), IMAGE / 7), read_scan(Source(Path("ct"))))


def test_in_the_folder_or_the_archive_of_its_study(plan, ibseg):
    shutil.move(plan, "ct")
    for study in ("ct", shutil.make_archive("study", "zip", "ct")):
        ibseg(f"histogram {study} --classes 2 --mask {study} --mask-segment Organ -o out.nrrd --overwrite")
        assert_array_equal(load("out.nrrd")[0], 1 * ORGAN + LESION)


def test_on_a_converted_copy_of_its_series(plan):
    turned = np.array([[-1, 0, 0, 16], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    save("copy.nii.gz", np.ascontiguousarray(IMAGE[:, :, ::-1].swapaxes(0, 1)), OBLIQUE @ turned)
    assert_array_equal(on_image(plan, "Lesion", image="copy.nii.gz"), LESION[:, :, ::-1].swapaxes(0, 1))


def test_it_is_no_scan(plan, refused):
    assert "not a scan" in refused("histogram plan -o out.nrrd")


@pytest.mark.parametrize("lost", [20, 200, 1000])
def test_a_truncated_file_is_refused(plan, lost):
    plan.write_bytes(plan.read_bytes()[:-lost])
    with pytest.raises(InputError, match="incomplete"):
        on_image(plan, "Organ")


def test_another_frame_of_reference_is_doubted():
    scan = read_scan(Source(Path("ct")))
    save_seg("seg", PARTS, FrameOfReferenceUID="1.2.5")
    save_structures("set", CONTOURS, frame_of_reference="1.2.5")
    for name in ("seg", "set"):
        assert [note.kind for note in read_plan(Path(name), scan).notes] == ["doubt"]


def test_with_a_gantry_tilt():
    save_series(Path("tilted"), IMAGE, TILTED)
    for path in (save_seg("seg", PARTS, TILTED), save_structures("set", CONTOURS, TILTED)):
        assert_array_equal(on_image(path, "Lesion", image="tilted"), LESION)


@pytest.mark.parametrize("measures", [{}, {"SliceThickness": 5}, {"SliceThickness": 2.5, "SpacingBetweenSlices": 2.5}])
@pytest.mark.parametrize("kept", [[5], [3, 9], [2, 4, 6, 8], [2, 3, 7, 8]])
def test_a_seg_without_its_empty_frames(measures, kept):
    mask = ORGAN & np.isin(K, kept)
    assert_array_equal(on_image(save_seg("seg", {"Lesions": mask}, measures=measures)), mask)


def test_a_seg_on_a_grid_of_its_own():
    thick = OBLIQUE @ [[1, 0, 0, 3], [0, 1, 0, 0], [0, 0, 2, 0.5], [0, 0, 0, 1]]
    save_seg("seg", {"Organ": ORGAN[::2, :, 3:]}, thick, {"SliceThickness": 5, "SpacingBetweenSlices": 5})
    assert_array_equal(on_image("seg"), ORGAN)


def test_a_fractional_seg_counts_from_one_half():
    shares = (40 * ORGAN + 20 * LESION).astype(np.uint8)
    assert_array_equal(on_image(save_seg("seg", {"Lesion": shares}, MaximumFractionalValue=100)), LESION)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", pydicom.uid.ExplicitVRLittleEndian),
        ("BINARY", pydicom.uid.ImplicitVRLittleEndian),
        ("FRACTIONAL", pydicom.uid.RLELossless),
        ("LABELMAP", pydicom.uid.ExplicitVRLittleEndian),
        ("LABELMAP", pydicom.uid.JPEGLSLossless),
    ],
)
def test_a_seg_written_by_highdicom(series, kind, syntax):
    red = highdicom.color.CIELabColor.from_rgb(255, 0, 51)
    described = [
        highdicom.seg.SegmentDescription(n, name, codes.SCT.Organ, codes.SCT.Liver, "MANUAL", display_color=red)
        for n, name in enumerate(PARTS, 1)
    ]
    made = highdicom.seg.Segmentation(
        *([pydicom.dcmread(path) for path in series], (1 * ORGAN + LESION).astype(np.uint8), kind, described),
        *("1.2.3.9", 9, "1.2.3.9.1", 1, "Maker", "Model", "1", "1"),
        transfer_syntax_uid=syntax,
    )
    made.save_as("seg.dcm")
    assert_array_equal(on_image("seg.dcm", "Organ"), ORGAN & ~LESION)
    assert_array_equal(on_image("seg.dcm", "1", "Lesion"), ORGAN)
    first, _ = read_plan(Path("seg.dcm"), read_scan(Source(Path("ct")))).outlines.values()
    assert_allclose(first.category.colour, (1, 0, 0.2))
    assert "~SCT^10200004^Liver~" in first.category.terminology


def pixels(rows, columns):
    inside = np.zeros(SHAPE[1:], bool)
    inside[slice(*rows), slice(*columns)] = True
    return inside


OUTER, HOLE, ISLAND, ACROSS = ((1, 12), (1, 13)), ((3, 10), (3, 11)), ((5, 7), (5, 8)), ((11, 14), (9, 16))


@pytest.mark.parametrize(
    ("boxes", "kind", "expected"),
    [
        ([HOLE, OUTER], "CLOSED_PLANAR", pixels(*OUTER) ^ pixels(*HOLE)),
        ([ISLAND, OUTER, HOLE], "CLOSED_PLANAR", pixels(*OUTER) ^ pixels(*HOLE) ^ pixels(*ISLAND)),
        ([OUTER, ACROSS], "CLOSED_PLANAR", pixels(*OUTER) | pixels(*ACROSS)),
        ([OUTER, ACROSS, HOLE], "CLOSED_PLANAR", (pixels(*OUTER) | pixels(*ACROSS)) ^ pixels(*HOLE)),
        ([OUTER, OUTER], "CLOSED_PLANAR", pixels(*OUTER)),
        ([OUTER, ACROSS], "CLOSEDPLANAR_XOR", pixels(*OUTER) ^ pixels(*ACROSS)),
        ([((-5, 4), (10, 40)), ((50, 60), (0, 5))], "CLOSED_PLANAR", pixels((0, 4), (10, 17))),
        ([((-9, 30), (-9, 30)), HOLE], "CLOSED_PLANAR", ~pixels(*HOLE)),
    ],
)
def test_holes_and_overlaps(boxes, kind, expected):
    save_structures("set", {"Ring": [rectangle(5, *box) for box in boxes]}, kind=kind)
    assert_array_equal(on_image("set"), expected & (K == 5))


def test_a_keyhole():
    outer, hole = rectangle(5, *OUTER), rectangle(5, *HOLE)
    save_structures("set", {"Ring": [[*outer, outer[0], hole[0], *hole[::-1]]]})
    assert_array_equal(on_image("set")[5], pixels(*OUTER) ^ pixels(*HOLE))


def test_a_voxel_is_inside_if_its_centre_is():
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    save_structures("set", {"Disc": [np.c_[8.2 + 5.3 * np.cos(angles), 6.9 + 5.3 * np.sin(angles), np.full(400, 5)]]})
    j, i = np.indices(SHAPE[1:])
    assert_array_equal(on_image("set")[5], np.hypot(i - 8.2, j - 6.9) < 5.3)


@pytest.mark.parametrize(
    ("drawn", "filled"),
    [([3, 9], [3, 9]), ([2, 3, 7, 8], [2, 3, 7, 8]), ([1, 4, 7, 10], range(12)), ([2.5, 4.5, 6.5], range(2, 8))],
)
def test_contours_that_skip_slices(drawn, filled):
    save_structures("set", {"Target": [rectangle(k, *HOLE) for k in drawn]})
    assert_array_equal(on_image("set"), pixels(*HOLE) & np.isin(K, filled))


def test_contours_drawn_in_other_planes_than_the_images():
    drawn_on = np.eye(4)
    drawn_on[:3, :3] = Rotation.from_euler("xy", (25, 15), degrees=True).as_matrix()
    drawn_on[:3, 3] = 20
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    ball = [np.c_[circle * np.sqrt(15**2 - z**2), np.full(90, z)] for z in np.arange(-14.25, 15, 1.5)]
    save_structures("set", {"Ball": ball}, drawn_on)
    save("fine.nrrd", np.zeros((40, 40, 40), np.uint8), np.eye(4))
    radius, found = np.linalg.norm(np.indices((40, 40, 40)) - 20, axis=0), on_image("set", image="fine.nrrd")
    assert found[radius < 14].all()
    assert not found[radius > 16].any()
    assert found.sum() == pytest.approx(4 / 3 * np.pi * 15**3, rel=0.01)


def test_a_structure_set_of_points_outlines_nothing():
    with pytest.raises(InputError, match="no closed contour"):
        on_image(save_structures("set", {"Marker": CONTOURS["Marker"]}))


def test_a_structures_colour_and_code():
    file = pydicom.dcmread(save_structures("set", CONTOURS))
    category, kind = (dataset(CodingSchemeDesignator="SCT", CodeValue=v, CodeMeaning=m) for v, m in ("1A", "2B"))
    coded = {"SegmentedPropertyCategoryCodeSequence": [category], "RTROIIdentificationCodeSequence": [kind]}
    file.RTROIObservationsSequence = [dataset(ReferencedROINumber=20, **coded)]
    file.save_as("set")
    found = read_plan(Path("set"), read_scan(Source(Path("ct")))).outlines["20"].category
    assert found.colour == (1, 0, 0.2)
    assert "~SCT^1^A~SCT^2^B~" in found.terminology


def test_a_deflated_structure_set_is_not_taken_for_a_truncated_one(tmp_path):
    image = read_scan(Source(save(tmp_path / "scan.nrrd", np.zeros(SHAPE, np.int16))))
    path = save_structures(tmp_path / "rt.dcm", {"a": [rectangle(k, (2, 9), (3, 8)) for k in range(12)]})
    file = pydicom.dcmread(path)
    file.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    file.save_as(path)
    assert np.count_nonzero(read_mask(path, image=image).voxels) == 12 * 7 * 5
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        read_mask(path, image=image)
