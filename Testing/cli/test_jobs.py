"""`ibseg tissues`, `update-plan` and `register --deformable`, their tables, and the same in a batch."""

import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import IBSegmentationLib as ib
from IBSegmentationLib.cli.reading import Source, read_plan, read_scan
from IBSegmentationLib.cli.writing.nrrd import write_segmentation
from IBSegmentationLib.phantom import head_operation
from IBSegmentationLib.volumes import TERMINOLOGY
from IBSegmentationLib.volumes.segments import Segment
from Testing import phantoms
from Testing.cli.files import load, save
from Testing.cli.test_batch import batch, summary  # noqa: F401
from Testing.cli.test_commands import GUIDED
from Testing.host.fixtures import scene  # noqa: F401

CT_GRID = np.diag([2.0, 2, 3, 1])
UPDATE = "update-plan new.nrrd --preoperative before.nrrd"
OPERATION = head_operation(56)


@pytest.fixture
def ct(head):
    save("ct.nrrd", phantoms.body_ct(), CT_GRID)
    return ib.find_tissues(phantoms.body_ct(), "body", spacing=(3, 2, 2))


@pytest.fixture
def operation(head):
    for name, volume in (("new", OPERATION.new), ("before", OPERATION.preoperative)):
        save(f"{name}.nrrd", volume.voxels, volume.ijk_to_ras)
    plan = OPERATION.plan
    segments = [
        Segment("t", 1, "=Tumour 脑", (1.0, 0.0, 0.0), {TERMINOLOGY: "a~b"}),
        Segment("v", 2, "Fluid", (0, 0, 1), {}),
    ]
    write_segmentation([(plan.voxels, segments)], plan.ijk_to_ras, Path("plan.seg.nrrd"), None)
    save("plan.nrrd", plan.voxels * 5, plan.ijk_to_ras)


def sheet(path, name):
    headings, *rows = openpyxl.load_workbook(path)[name].values
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_tissues_are_those_of_the_array_call_and_the_tables_have_their_volumes(ct, ibseg):
    printed = ibseg("tissues ct.nrrd --anatomy body -o out.nrrd --table t.xlsx --preview p.png")
    assert_array_equal(load("out.nrrd")[0], ct.labels)
    assert all(name in printed for name in ct.names) and "MIR" not in printed
    millilitres = np.bincount(ct.labels.ravel(), minlength=5)[1:] * 0.012
    assert millilitres[3] == pytest.approx(np.count_nonzero(phantoms.body_ct() > 400) * 0.012, rel=0.05)
    rows = sheet("t.xlsx", "Segments")
    assert [row["segment"] for row in rows] == list(ct.names)
    assert_allclose([row["volume_ml"] for row in rows], millilitres)
    ibseg("tissues ct.nrrd --anatomy body -o out.seg.nrrd --table t.csv")
    with open("t.csv", encoding="utf-8-sig", newline="") as file:
        assert_allclose([float(row["volume_ml"]) for row in csv.DictReader(file)], millilitres)


def test_a_mask_can_be_an_anatomy(ct, ibseg):
    ibseg("histogram ct.nrrd --mask body --classes 3 -o out.nrrd --report r.json")
    assert_array_equal(load("out.nrrd")[0] > 0, ct.labels > 0)
    assert json.loads(Path("r.json").read_text())["inputs"]["found_mask"] == "body"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("tissues ct.nrrd --anatomy brain", "CT"),
        ("tissues t1.nrrd --anatomy body", "not a CT"),
        ("tissues ct.nrrd", "--anatomy"),
        ("tissues ct.nrrd --anatomy body --table t.txt", ".csv or .xlsx"),
        ("histogram ct.nrrd --mask body --mask-segment a", "--mask"),
        (f"{UPDATE} --tumour 1", "no plan"),
        (f"{UPDATE} --plan plan.seg.nrrd --tumour Liver", "no segment with the ID or name 'Liver'"),
        (f"{UPDATE} --plan new.nrrd", "is no labelmap"),
        (f"{UPDATE} --plan plan.nrrd --transform plan.nrrd", ".tfm or .h5"),
    ],
)
def test_bad_requests_name_their_cause(ct, operation, refused, command, cause):
    assert cause in refused(f"{command} -o out.seg.nrrd")


def test_a_plan_is_carried_with_its_names_and_slicer_loads_the_transform(operation, ibseg, scene):  # noqa: F811
    import vtk

    options = "--plan plan.seg.nrrd --tumour t -o out.seg.nrrd --transform t.h5 --report r.json --preview p.png"
    printed = ibseg(f"{UPDATE} {options} --table t.xlsx")
    outlines = list(read_plan(Path("out.seg.nrrd"), read_scan(Source(Path("new.nrrd")))).outlines.values())
    assert [each.category.name for each in outlines] == ["=Tumour 脑", "Fluid", "Cavity", "Residual tumour"]
    assert (outlines[0].category.colour, outlines[0].category.terminology) == ((1, 0, 0), "a~b")
    images = [sitk.ReadImage(f"{name}.nrrd") for name in ("new", "before", "plan")]
    expected = ib.update_plan(*images, 5)
    for outline, each in zip(outlines, expected.segments, strict=True):
        assert_array_equal(outline.layer.voxels == outline.label, each.voxels)
    (entry,) = json.loads(Path("r.json").read_text())["segmentations"]
    assert entry["extent_of_resection"] == pytest.approx(expected.extent_of_resection)
    assert f"extent of resection {100 * expected.extent_of_resection:.0f} %" in printed
    tumour = sheet("t.xlsx", "Segments")[0]
    assert (tumour["segment"], tumour["volume_before_ml"] > 2 * tumour["volume_ml"]) == ("=Tumour 脑", True)

    point = (30.0, 24.0, 30.0)
    flip = np.array([-1, -1, 1])
    moved = expected.transform.TransformPoint((flip * point).tolist())
    assert_allclose(sitk.ReadTransform("t.h5").TransformPoint((flip * point).tolist()), moved, atol=1e-3)
    node, storage = (scene.AddNewNodeByClass(f"vtkMRMLTransform{kind}Node") for kind in ("", "Storage"))
    storage.SetFileName(str(Path("t.h5").absolute()))
    assert storage.ReadData(node)
    from_world = vtk.vtkGeneralTransform()
    node.GetTransformFromWorld(from_world)
    assert_allclose(from_world.TransformPoint(point), flip * moved, atol=0.2)

    ibseg(f"{UPDATE} --plan plan.nrrd --tumor 5 -o out.nii.gz")
    assert_array_equal(
        load("out.nii.gz")[0], np.select([expected.residual, expected.cavity], [12, 11], expected.labels.astype(int))
    )


def test_deformable_registration_resamples_as_itk_does_with_the_file(operation, ibseg):
    ibseg("register new.nrrd before.nrrd --deformable -o t.tfm --resampled on-new.nrrd")
    new, before = (sitk.ReadImage(f"{name}.nrrd", sitk.sitkFloat32) for name in ("new", "before"))
    expected = sitk.GetArrayFromImage(sitk.Resample(before, new, sitk.ReadTransform("t.tfm")))
    inside = np.s_[4:-4, 4:-4, 4:-4]
    assert_allclose(load("on-new.nrrd")[0][inside], expected[inside], atol=0.5)
    assert np.abs(expected - OPERATION.preoperative.voxels).max() > 200


def test_change_is_measured_and_pictured_only_when_asked_for(head, ibseg):
    assert "Differs" not in ibseg(f"{GUIDED} -o a.nrrd --preview a.png")
    assert "Differs" in ibseg(f"{GUIDED} -o b.nrrd --preview b.png --change-map c.nrrd")
    assert Image.open("b.png").height == 2 * Image.open("a.png").height


def test_a_batch_has_a_row_for_each_patient_with_the_users_own_columns(ct, operation, batch):  # noqa: F811
    table = (
        "case,Site,image,anatomy,preoperative,plan,tumor,Age\n"
        "007,=1+1,ct.nrrd,Body,,,,061\n"
        "b,Köln,new.nrrd,,before.nrrd,plan.nrrd,5.0\n"
        "c,,t1.nrrd,body,,,,1-2\n"
    )
    assert batch(table, "", status=1)["007"] == "done."
    first, second, failed = sheet("out/summary.xlsx", "Patients")
    assert list(first)[:4] == ["case", "Site", "Age", "status"]
    assert [(row["case"], row["Site"], row["Age"]) for row in (first, second, failed)] == [
        ("007", "=1+1", "061"),
        ("b", "Köln", None),
        ("c", None, "1-2"),
    ]
    assert all(cell.data_type != "f" for cell in openpyxl.load_workbook("out/summary.xlsx")["Patients"]["B"])
    assert first["Bone (mL)"] == pytest.approx(np.count_nonzero(ct.labels == 4) * 0.012)
    assert second["Bone (mL)"] is None and second["Cavity (mL)"] > 1 and second["Label 5 before (mL)"] > 1
    assert second["Extent of resection"] == pytest.approx(OPERATION.extent_of_resection, abs=0.2)
    assert failed["status"] == "failed" and "not a CT" in failed["message"]
    assert Path("out/b.h5").exists()
    assert batch(table, "", status=1)["b"].startswith("up to date.")


def test_a_diagnosis_headed_tumour_stays_the_users_own(batch):  # noqa: F811
    batch("case,image,tumour,plan,anatomy,preoperative\na,t1.nrrd,GBM,biopsy,frontal,yes\n")
    (row,) = sheet("out/summary.xlsx", "Patients")
    assert [row[key] for key in ("tumour", "plan", "anatomy", "preoperative")] == ["GBM", "biopsy", "frontal", "yes"]
    assert row["Class 4 (mL)"] == float(summary()[3]["volume_ml"])


def test_a_change_map_asked_for_later_reaches_the_summary(batch):  # noqa: F811
    table = "case,image,control\na,t1.nrrd,t2.nrrd\n"
    batch(table)
    assert summary()[0]["changed_ml"] == ""
    batch(table, "--classes 4 --change-map")
    assert float(summary()[0]["changed_ml"]) >= 0


def test_a_long_name_stands_once_in_any_path_and_earlier_records_are_found(batch):  # noqa: F811
    name = "n" * 190
    table = f"case,image\n{name},t1.nrrd\n"
    batch(table)
    assert max(len(str(path)) for path in Path("out/.ibseg").rglob("*")) < 100
    (records,) = (path for path in Path("out/.ibseg").iterdir() if len(path.name) == 25)
    records.rename(records.with_name(name))
    assert batch(table)[name] == "up to date."
