"""`ibseg update-plan` from DICOM to DICOM."""

import csv
from pathlib import Path

import highdicom
import numpy as np
import pytest
from scipy import ndimage

from IBSegmentationLib.cli.batch.summary import _measures
from IBSegmentationLib.cli.reading import Source, read_plan, read_scan
from IBSegmentationLib.cli.runs.plans import _doubts_of_pair
from IBSegmentationLib.cli.writing.images import write_layers
from IBSegmentationLib.cli.writing.preview import _without_accents
from IBSegmentationLib.volumes.segments import Segment
from Testing.cli.files import RAMP, save_series
from Testing.cli.outlines import save_seg
from Testing.cli.test_jobs import OPERATION


@pytest.mark.parametrize("output", ["out.dcm", "out.seg.nrrd"])
def test_the_tables_labels_are_those_of_the_file(head, ibseg, output):
    for name, volume in (("new", OPERATION.new), ("before", OPERATION.preoperative)):
        save_series(Path(name), volume.voxels, volume.ijk_to_ras)
    tumour, fluid = OPERATION.plan.voxels == 1, OPERATION.plan.voxels == 2
    parts = {"Margin": ndimage.binary_dilation(tumour), "Tumour": tumour, "Empty": tumour & fluid, "Fluid": fluid}
    save_seg("plan.dcm", parts, OPERATION.plan.ijk_to_ras)
    ibseg(f"update-plan new --preoperative before --plan plan.dcm --tumour Tumour -o {output} --table t.csv")
    with open("t.csv", encoding="utf-8-sig", newline="") as file:
        rows = [(int(row["label"]), row["segment"], int(row["voxels"])) for row in csv.DictReader(file)]
    outlines = read_plan(Path(output), read_scan(Source(Path("new")))).outlines.values()
    written = [(each.label, each.category.name, np.count_nonzero(each.layer.voxels == each.label)) for each in outlines]
    assert rows == sorted(written)
    assert [row[:2] for row in rows] == list(enumerate([*parts, "Cavity", "Residual tumour"], 1))


def test_no_cavity_is_written_without_a_complaint(head, caplog):
    save_series(Path("new"), RAMP)
    layer = np.zeros(RAMP.shape, np.uint8), [Segment("c", 1, "Cavity", (0, 0, 1), {})]
    write_layers([layer], Path("out.dcm"), read_scan(Source(Path("new"))))
    assert not highdicom.seg.segread("out.dcm").pixel_array.any()
    assert not caplog.records


@pytest.mark.parametrize(
    ("headers", "doubt"),
    [
        ({"StudyDate": "20200302", "StudyTime": "0800"}, None),
        ({"StudyDate": "20200301"}, None),
        ({"PatientID": ""}, None),
        ({"StudyDate": "20200228", "StudyTime": "1800"}, "swapped"),
        ({"StudyDate": "20200301", "StudyTime": "0800"}, "swapped"),
        ({"PatientID": "SecretOther"}, "different patient IDs"),
    ],
)
def test_scans_that_do_not_belong_together_are_doubted(head, headers, doubt):
    save_series(Path("before"), RAMP, StudyDate="20200301", StudyTime="120000")
    save_series(Path("new"), RAMP, **headers)
    notes = _doubts_of_pair(*(read_scan(Source(Path(name))) for name in ("new", "before")))
    assert [(doubt in note, note.kind, "Secret" in note) for note in notes] == [(True, "doubt", False)] * bool(doubt)


def test_a_plans_own_cavity_does_not_take_the_column_of_the_new_one():
    segments = [{"name": "Cavity", "volume_ml": 2, "volume_before_ml": 3}, {"name": "Cavity", "volume_ml": 20}]
    report = {"method": "update-plan", "change_map": None, "segmentations": [{"segments": segments}]}
    assert _measures(report) == {"Cavity of the plan before (mL)": 3, "Cavity of the plan (mL)": 2, "Cavity (mL)": 20}


def test_a_plans_names_can_be_read_in_the_legend():
    assert _without_accents("Ödem, Gefäß, cavité") == "Odem, Gefass, cavite"
