"""A batch notices every change of an input that would change what it writes."""

from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest

from IBSegmentationLib.cli.batch.work import _request
from IBSegmentationLib.cli.case import Case, read_case
from IBSegmentationLib.cli.reading import Source
from Testing.cli.files import OBLIQUE, RAMP, save_series
from Testing.cli.outlines import rectangle, save_seg, save_structures
from Testing.cli.test_batch import batch, summary  # noqa: F401


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_a_segment_that_lies_within_another_counts(head, kind):
    save_series(Path("scan"), RAMP)
    scan = (Source(Path("scan")),)
    case = Case("update-plan", scan, Path("a.seg.nrrd"), scan, plan=Path("plan.dcm"), settings={"tumour": "GTV"})

    def request(width):
        if kind == "SEG":
            save_seg("plan.dcm", {"PTV": RAMP >= 0, "GTV": width > RAMP % 9})
        else:
            parts = {"PTV": [rectangle(1, (0, 7), (0, 9))], "GTV": [rectangle(1, (0, 7), (0, width))]}
            save_structures("plan.dcm", parts)
        return _request(case, read_case(case))

    assert request(3) == request(3) != request(4)


@pytest.mark.parametrize("keyword", ["PatientName", "StudyInstanceUID", "SeriesInstanceUID"])
def test_a_seg_follows_the_anonymising_of_its_source(head, batch, keyword):  # noqa: F811
    paths, table = save_series(Path("scan"), RAMP), "case,image\na,scan\n"
    batch(table, "--classes 2 --format dcm")
    assert batch(table, "--classes 2 --format dcm")["a"] == "up to date."
    for path in paths:
        file = pydicom.dcmread(path)
        setattr(file, keyword, "2.25.7")
        file.save_as(path)
    assert batch(table, "--classes 2 --format dcm")["a"] == "done."
    assert "2.25.7" in [each.value for each in pydicom.dcmread("out/a.dcm").iterall() if each.keyword == keyword]


def test_a_nifti_follows_the_matrix_that_only_other_programs_use(head, batch):  # noqa: F811
    image = nibabel.Nifti1Image(RAMP.T, None)
    image.set_qform(OBLIQUE, "scanner")
    for size in (2, 3):
        image.header.set_sform(np.diag([size, size, size, 1]), "mni")
        nibabel.Nifti1Image(RAMP.T, None, image.header).to_filename("a.nii")
        assert batch("case,image\na,a.nii\n", "--classes 2 --format nii.gz")["a"] == "done."
        assert nibabel.load("out/a.nii.gz").affine[0, 0] == size


def test_a_doubt_goes_with_its_cause(head, batch):  # noqa: F811
    save_series(Path("scan"), RAMP)
    for place, is_doubted in (("1.2.99", True), ("1.2.4", False)):
        save_seg("mask.dcm", {"a": RAMP > 20}, FrameOfReferenceUID=place)
        batch("case,image,mask\na,scan,mask.dcm\n", "--classes 2")
        assert ("frame of reference" in summary()[0]["message"]) == is_doubted
