"""Batches on local processes: results, resuming and the summary."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from IBSegmentationLib.cli import main
from IBSegmentationLib.cli.batch import pools, work
from Testing.cli.files import RAMP, load, save, save_series
from Testing.cli.test_commands import GUIDED
from Testing.cli.test_controls import save_outlines
from Testing.nodes.test_registering import AWAY, GRID, PAIR


def summary():
    with open("out/summary.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def batch(head, capfd, monkeypatch):
    """Runs a table, and returns what was printed of each case. Starting processes is left to one test, for speed."""

    def run(table, options="--classes 4", status=0, in_processes=False):
        Path("cases.csv").write_text(table, encoding="utf-8")
        capfd.readouterr()
        with monkeypatch.context() as patch:
            if not in_processes:
                patch.setattr(pools, "_run_here", in_turn)
            assert main(["batch", "cases.csv", "-o", "out", *options.split()]) == status
        lines = capfd.readouterr().out.splitlines()
        return dict(line.partition("] ")[2].split(": ", 1) for line in lines if line.startswith("["))

    def in_turn(_jobs, overwrite, entries):
        return ((entry, pools.process(entry.case, entry.stem, overwrite)) for entry in entries)

    return run


def test_bad_cases_do_not_stop_the_rest(head, batch, ibseg):
    Path("cut.nrrd").write_bytes(Path("t1.nrrd").read_bytes()[:2000])
    table = "case,image,control,classes\na,t1.nrrd,t2.nrrd,\nb,cut.nrrd,,\nc,t2.nrrd,,many\nd,t2.nrrd,,2\n"
    printed = batch(table, "--classes 4 --jobs 2", status=1, in_processes=True)
    assert (printed["a"], printed["d"]) == ("done.", "done.")
    assert "damaged" in printed["b"]
    assert "Line 4: classes must be a whole number" in printed["c"]
    ibseg(f"{GUIDED} -o alone.seg.nrrd")
    assert Path("out/a.seg.nrrd").read_bytes() == Path("alone.seg.nrrd").read_bytes()
    rows = summary()
    assert [row["case"] + row["status"] for row in rows] == ["adone"] * 4 + ["bfailed", "cfailed"] + ["ddone"] * 2
    millilitres = np.bincount(load("alone.seg.nrrd")[0].ravel())[1:] * 0.8 * 1.1 * 2.5 / 1000
    assert [float(row["volume_ml"]) for row in rows[:4]] == pytest.approx(millilitres)
    assert not list(Path("out").glob("[bc].*"))


def test_a_second_run_redoes_only_what_changed(head, batch):
    save("detached.mhd", head.image.voxels)
    shutil.copy("t1.nrrd", "touched.nrrd")
    table = "case,image,classes\nsame,touched.nrrd,\nvoxels,detached.mhd,\nsetting,t1.nrrd,{}\nlost,t1.nrrd,\n"
    batch(table.format(3))
    untouched = Path("out/same.seg.nrrd").stat().st_mtime_ns
    Path("touched.nrrd").touch()
    Path("detached.raw").write_bytes(head.image.voxels[::-1].tobytes())
    Path("out/lost.seg.nrrd").unlink()
    assert batch(table.format(2)) == {"same": "up to date.", "voxels": "done.", "setting": "done.", "lost": "done."}
    assert Path("out/same.seg.nrrd").stat().st_mtime_ns == untouched
    assert_array_equal(load("out/voxels.seg.nrrd")[0] > 0, head.labels[::-1] > 0)
    assert load("out/setting.seg.nrrd")[0].max() == 2
    rows = summary()
    assert set(batch(table.format(2)).values()) == {"up to date."}
    assert summary() == rows
    assert batch(table.format(3))["setting"] == "done."


def test_an_edited_result_is_replaced_only_on_request(head, batch):
    table = "case,image\na,t1.nrrd\n"
    batch(table)
    edited = Path(save("out/a.seg.nrrd", head.labels)).read_bytes()
    assert "edited and was kept" in batch(table)["a"]
    assert "edited and was kept" in batch(table, "--classes 4 --preview")["a"]
    assert Path("out/a.png").exists()
    assert "--overwrite" in batch(table, "--classes 3", status=1)["a"]
    assert Path("out/a.seg.nrrd").read_bytes() == edited
    assert batch(table, "--classes 3 --overwrite")["a"] == "done."
    assert load("out/a.seg.nrrd")[0].max() == 3


def results():
    return {path.name: path.read_bytes() for path in Path("out").glob("a.*")}


def forget_origins():
    """Leave the record as the first release wrote it."""
    markers = list(Path("out").rglob("origin-*"))
    assert markers
    for marker in markers:
        marker.unlink()


@pytest.mark.parametrize("record", [lambda: None, forget_origins], ids=["today's", "first release's"])
def test_a_namesake_from_another_cohort_is_replaced_only_on_request(head, batch, record):
    ours, theirs = "case,image\na,t1.nrrd\n", "case,image\na,t2.nrrd\n"
    batch(ours)
    record()
    before = results()
    for options in ("--classes 4", "--classes 4 --format mha"):
        assert "another image" in batch(theirs, options, status=1)["a"]
        assert results() == before
    save("t1.nrrd", head.image.voxels[::-1])
    assert batch(ours, "--classes 3")["a"] == "done."
    Path("out/a.json").unlink()
    assert "another image" in batch(theirs, status=1)["a"]
    assert batch(theirs, "--classes 4 --overwrite")["a"] == "done."
    assert "another image" in batch(ours, status=1)["a"]


def test_an_image_that_moves_is_still_the_same_case(head, batch):
    batch("case,image\na,t1.nrrd\n")
    Path("t1.nrrd").rename("moved.nrrd")
    assert batch("case,image\na,moved.nrrd\n", "--classes 3")["a"] == "done."
    Path("moved.nrrd").rename("again.nrrd")
    assert batch("case,image\na,again.nrrd\n", "--classes 3")["a"] == "up to date."
    save("again.nrrd", head.image.voxels[::-1])
    assert batch("case,image\na,again.nrrd\n", "--classes 3")["a"] == "done."


def test_a_study_of_the_first_release_resumes_after_a_move_and_an_upgrade(batch, monkeypatch):
    batch("case,image\na,t1.nrrd\n")
    forget_origins()
    Path("moved").mkdir()
    for name in ("out", "t1.nrrd"):
        shutil.move(name, "moved")
    monkeypatch.chdir("moved")
    monkeypatch.setattr(work, "__version__", "later")
    assert batch("case,image\na,t1.nrrd\n")["a"] == "done."


def test_an_edited_summary_stops_the_batch_before_it_starts(batch):
    batch("case,image\na,t1.nrrd\n")
    Path("out/summary.csv").write_text("my remarks")
    assert batch("case,image\nb,t1.nrrd\n", status=1) == {}
    assert Path("out/summary.csv").read_text() == "my remarks"


def test_extra_files_are_written_where_they_exist_and_never_left_out_of_date(batch):
    def files():
        return {path.name for path in Path("out").glob("[ab].*")}

    table = "case,image,control,method\na,t1.nrrd,t2.nrrd,co-cluster\nb,t1.nrrd,,split-merge\n"
    batch(table, "--classes 4,3 --regions 5 --change-map --confidence --format nii.gz")
    usual = {"a.nii.gz", "a.control.nii.gz", "a.json", "b.nii.gz", "b.json"}
    assert files() == usual | {"a.change.nrrd", "a.confidence.nrrd"}
    assert [row["scan"] for row in summary()[:7]] == ["image"] * 4 + ["control"] * 3
    batch(table, "--classes 3 --regions 5 --format nii.gz")
    assert files() == usual


def test_align_as_an_option_and_as_a_column(batch):
    save("t1.nrrd", PAIR.image.voxels, GRID)
    save("t2.nrrd", PAIR.control.voxels, AWAY @ GRID)
    printed = batch("case,image,control,align\na,t1.nrrd,t2.nrrd,\nb,t1.nrrd,t2.nrrd,No\n", "--classes 4 --align")
    assert "misaligned" not in printed["a"]
    assert "misaligned" in printed["b"]
    assert len(json.loads(Path("out/a.json").read_text())["registrations"]) == 1
    assert (load("out/a.seg.nrrd")[0] == PAIR.labels).mean() > 0.98


def test_text_stays_text_and_names_stay_inside_the_folder(head, batch):
    names = ["=1+1", "007", "1-2", "@Müller/脑", "../up", "two\nlines"]
    outlines = save_outlines(head)
    batch("case,image,control\n" + "".join(f'"{name}",t1.nrrd,{outlines}\n' for name in names), "--classes 3")
    assert [row["case"] for row in summary()[::3]] == ["'=1+1", "007", "1-2", "'@Müller/脑", "../up", "two\nlines"]
    assert summary()[2]["segment"] == "'=Tumour 脑"
    rows = list(openpyxl.load_workbook("out/summary.xlsx").active.iter_rows(min_row=4))[::3]
    assert [(row[0].value, row[5].value) for row in rows] == [(name, "=Tumour 脑") for name in names]
    assert {(row[0].data_type, row[5].data_type, row[7].data_type) for row in rows} == {("s", "s", "n")}
    assert len(list(Path("out").glob("*.seg.nrrd"))) == len(names)


def test_nothing_saved_or_printed_holds_header_text(head, batch):
    save_series(Path("ct"), head.image.voxels, SeriesDescription="Secret scan")
    save_series(Path("ct"), RAMP, first_number=90, SeriesInstanceUID="1.2.3.2", SeriesNumber=7, Modality="SECRET")
    printed = batch("case,image,series\nunchosen,ct,\nchosen,ct,1\n", status=1)
    assert "holds 2 series. Choose one with the column series" in printed["unchosen"]
    assert printed["chosen"] == "done."
    saved = [path.read_bytes() for path in Path("out").rglob("*") if path.is_file()]
    cells = list(openpyxl.load_workbook("out/summary.xlsx").active.values)
    assert "secret" not in repr([printed, saved, cells]).lower()
