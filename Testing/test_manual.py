"""The examples on arrays and files run, as today's manual gives them and as each release's did."""

import re
import shutil
from pathlib import Path

import pytest
import SimpleITK as sitk

from IBSegmentationLib.phantom import head_pair
from Testing import CHECKOUT
from Testing.cli.files import save, save_series
from Testing.cli.outlines import rectangle, save_structures
from Testing.cli.test_batch_workers import cluster  # noqa: F401
from Testing.manual import RELEASED, commands, examples, run_command, run_python

MANUALS = [CHECKOUT / "docs", *RELEASED]
every_manual = pytest.mark.parametrize("manual", MANUALS, ids=lambda manual: manual.name)
# Each line with its manual's table of cases. A line that has not changed since a release runs once.
COMMANDS = {
    (tuple(arguments), examples(manual / "batch.md", "csv")[0] if "batch" in arguments else "")
    for manual in MANUALS
    for page in [*manual.glob("*.md"), *manual.parent.glob("README.md")]
    for arguments in commands(page)
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A generated head in the current folder, under every name that the examples read."""
    monkeypatch.chdir(tmp_path)
    head = head_pair(32)
    for voxels, names in (
        (head.image.voxels, "t1.nii.gz t1c.nrrd ct.nrrd intraop.nrrd p01/intraop.nrrd"),
        (head.control.voxels, "flair.nrrd mr.nrrd preop.nrrd p01/preop.nrrd p02/preop.nii.gz"),
        ((head.labels > 0).astype("uint8"), "brain.nii.gz p01/brain.nrrd"),
    ):
        for name in names.split():
            Path(name).parent.mkdir(exist_ok=True)
            save(name, voxels, head.image.ijk_to_ras)
    save(
        "plan.seg.nrrd",
        (head.labels == 4).astype("uint8"),
        head.image.ijk_to_ras,
        Segment0_ID="t",
        Segment0_Name="Tumour",
    )
    save_series(Path("dicom-folder"), head.image.voxels, head.image.ijk_to_ras)
    shutil.copytree("dicom-folder", "p02/dicom")


@every_manual
def test_the_page_about_arrays(manual):
    names = run_python(manual / "api.md")
    assert (names["result"].labels == names["head"].labels).mean() > 0.99
    assert names["coarser"].count == 3


@every_manual
def test_the_page_about_registration(manual, files):
    names = run_python(manual / "registration.md")
    assert names["found"].confident
    assert names["mr_on_ct"].GetSize() == names["ct"].GetSize()


@pytest.mark.parametrize(("line", "table"), sorted(COMMANDS), ids=[line[0] for line, _ in sorted(COMMANDS)])
def test_a_command(files, request, line, table):
    arguments = list(line)
    Path("cases.csv").write_text(table, encoding="utf-8")
    if "--scheduler" in arguments:
        arguments[arguments.index("--scheduler") + 1] = request.getfixturevalue("cluster").scheduler_address
    if "study.zip" in arguments:
        head = head_pair(32).image
        save_series(Path("study"), head.voxels, head.ijk_to_ras, SeriesNumber=4, FrameOfReferenceUID="1.2.4")
        shutil.make_archive("study", "zip", "study")
        save_structures(
            "rtstruct.dcm", {"Liver": [rectangle(k, (6, 26), (6, 22)) for k in range(8, 18)]}, head.ijk_to_ras
        )
    if "head.nii.gz" in arguments:
        head = sitk.ReadImage(request.getfixturevalue("data") / "colin27/t1.nii.gz")
        sitk.WriteImage(sitk.BinShrink(head, (2, 2, 2)), "head.nii.gz")
    run_command(arguments)


def test_every_link_within_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken
