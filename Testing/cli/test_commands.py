import json
import os
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import IBSegmentationLib as ib
from IBSegmentationLib.settings import SETTINGS, Setting
from Testing import CHECKOUT
from Testing.cli.files import OBLIQUE, TILTED, load, save, save_series

GUIDED = "one-sided t1.nrrd --control t2.nrrd --classes 4"


def report():
    return json.loads(Path("r.json").read_text())


def python(*arguments, **how):
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    return subprocess.run([sys.executable, *arguments], env=environment, text=True, check=True, **how)


@pytest.mark.parametrize("suffix", [".seg.nrrd", ".nrrd", ".nii", ".NII.GZ", ".mha"])
def test_labels_are_the_librarys_on_the_inputs_grid(head, ibseg, suffix):
    ibseg(f"{GUIDED} -o out{suffix}")
    labels, ijk_to_ras = load(Path(f"out{suffix}").rename(f"out{suffix.lower()}"))
    expected = ib.cluster_one_sided(head.image.voxels, head.control.voxels, 4, spacing=(2.5, 1.1, 0.8)).labels
    assert_array_equal(labels, expected)
    assert_allclose(ijk_to_ras, OBLIQUE, atol=1e-5)
    assert (labels == head.labels).mean() > 0.98


@pytest.mark.parametrize(
    ("command", "function", "settings"),
    [
        ("split-merge --regions 7 --split-regions 200", "split_and_merge", {"regions": 7, "split_regions": 200}),
        (
            "histogram --mir 0.7 --merge-regions none --padding none --solver greedy",
            "cluster_histogram",
            {"mir": 0.7, "merge_regions": None, "padding": None, "solver": "greedy"},
        ),
    ],
)
def test_options_reach_the_method(head, ibseg, command, function, settings):
    ibseg(f"{command} t1.nrrd -o out.nrrd")
    expected = getattr(ib, function)(head.image.voxels, spacing=(2.5, 1.1, 0.8), **settings)
    assert_array_equal(load("out.nrrd")[0], expected.labels)


def test_co_clustering_writes_each_volume_on_its_own_grid(head, ibseg):
    coarse = OBLIQUE @ np.diag([1, 1, 2, 1])
    save("t2.nrrd", head.control.voxels[::2], coarse)
    ibseg("co-cluster t1.nrrd --control t2.nrrd --classes 4,3 -o a.nrrd --control-output b.nrrd --report r.json")
    labels, ijk_to_ras = load("b.nrrd")
    assert_allclose(ijk_to_ras, coarse)
    assert_array_equal(labels > 0, head.labels[::2] > 0)
    assert [(entry["output"], entry["count"]) for entry in report()["segmentations"]] == [("a.nrrd", 4), ("b.nrrd", 3)]


def test_a_new_setting_becomes_an_option(head, ibseg, monkeypatch):
    flag = Setting("extra_pass", "Extra", "Does 5% more.", bool, ("histogram",), default=True)
    monkeypatch.setitem(SETTINGS, flag.name, flag)
    cases = []
    nothing = {"notes": [], "registrations": [], "segmentations": []}
    monkeypatch.setattr("IBSegmentationLib.cli.runs.run_case", lambda case, **_: cases.append(case) or nothing)
    for option in ("", "--extra-pass", "--no-extra-pass"):
        ibseg(f"histogram t1.nrrd -o out.nrrd {option}")
    assert [case.settings for case in cases] == [{}, {"extra_pass": True}, {"extra_pass": False}]


def test_one_segment_of_a_layered_and_cropped_mask(head, ibseg, refused):
    layers = np.zeros((8, 12, 10, 2), np.uint8)
    layers[:4, ..., 0], layers[2:, 3:, :, 1], layers[:2, ..., 1] = 2, 2, 1
    shift = np.eye(4)
    shift[:3, 3] = (9, 10, 8)
    fields = {"Segmentation_ReferenceImageExtentOffset": "9 10 8"}
    for index, (name, layer, value) in enumerate([("under", 0, 2), ("脑 <b>", 1, 2), ("beside", 1, 1)]):
        own = {"ID": f"id{index}", "Name": name, "Layer": layer, "LabelValue": value}
        fields |= {f"Segment{index}_{key}": text for key, text in own.items()}
    save("mask.seg.nrrd", layers, OBLIQUE @ shift, **fields)
    command = "histogram t1.nrrd --classes 2 --mask mask.seg.nrrd -o out.nrrd"
    assert "from 'under', '脑 <b>', 'beside'" in refused(command)
    ibseg(command, "--mask-segment", "脑 <b>")
    expected = np.zeros(head.labels.shape, bool)
    expected[10:16, 13:22, 9:19] = True
    assert_array_equal(load("out.nrrd")[0] > 0, expected)


def test_nan_in_nifti_is_excluded(head, ibseg):
    voxels = head.image.voxels.astype(np.float32)
    voxels[12, 14:17, 13] = np.nan
    nibabel.Nifti1Image(voxels.T, OBLIQUE).to_filename("a.nii.gz")
    ibseg("histogram a.nii.gz --classes 4 --padding none -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0] == 0, np.isnan(voxels))


def test_report_of_a_padded_dicom_series(head, ibseg):
    save_series(
        Path("ct"), np.where(head.labels, head.image.voxels, -2000), TILTED, RescaleIntercept=-1024, RescaleSlope=1
    )
    printed = ibseg("histogram ct --classes 4 -o out.seg.nrrd --report r.json")
    labels, _ = load("out.seg.nrrd")
    assert_array_equal(labels > 0, head.labels > 0)
    assert report()["format_version"] == 1
    segments = report()["segmentations"][0]["segments"]
    assert_allclose([each["volume_ml"] for each in segments], np.bincount(labels.ravel())[1:] * 0.8 * 0.96 * 3 / 1000)
    assert "Secret" not in printed + Path("r.json").read_text() + Path("out.seg.nrrd").read_text("latin-1")


def test_a_picture_has_no_volume(head, ibseg):
    Image.fromarray((head.image.voxels[13] // 5).astype(np.uint8)).save("a.png")
    ibseg("histogram a.png --classes 3 -o out.png --report r.json")
    assert_array_equal(np.asarray(Image.open("out.png")) > 0, head.labels[13] > 0)
    assert [each["volume_ml"] for each in report()["segmentations"][0]["segments"]] == [None] * 3


@pytest.mark.parametrize("name", ["脑 1", "<b>=1+1", "two\nlines", "100%d"])
@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_odd_names_work_and_stay_text(head, ibseg, refused, name, suffix):
    Path("Müller").mkdir()
    image = save(Path(f"plain{suffix}"), head.image.voxels).rename(f"Müller/{name}{suffix}")
    output = Path(f"Müller/{name} out{suffix}")
    ibseg("histogram --classes 4 --report r.json", image, "-o", output)
    assert report()["inputs"]["images"][0]["path"] == str(image)
    assert "exists already" in refused("histogram", image, "-o", output)
    assert_array_equal(load(output.rename(f"out{suffix}"))[0] > 0, head.labels > 0)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "required: COMMAND"),
        ("one-sided t1.nrrd -o out.nrrd", "--control"),
        ("histogram absent.nrrd -o out.nrrd", "no file or folder absent.nrrd"),
        ("histogram t1.nrrd -o out.nrrd --classes many", "--classes: must be a whole number"),
        ("histogram t1.nrrd -o out.nrrd --classes 3,4", "--classes: must be a whole number"),
        ("histogram t1.nrrd -o out.nrrd --mir 80", "from 0 to 1"),
        ("histogram t1.nrrd -o out.nrrd --mir 0.8 --classes 3", "only one"),
        ("histogram t1.nrrd -o out.nrrd --frame 1", "no frame 1"),
        ("histogram t1.nrrd -o out.nrrd --mask-segment a", "--mask"),
        ("histogram t1.nrrd -o out.xyz", "must end in .seg.nrrd"),
        ("histogram t1.nrrd -o out.png", "only one slice"),
        ("split-merge t1.nrrd --regions 5000 -o out.seg.nrrd", "plain .nrrd"),
    ],
)
def test_bad_input_gets_one_line(head, refused, command, cause):
    assert cause in refused(command)


def test_demo_runs_twice(tmp_path, monkeypatch, ibseg):
    monkeypatch.chdir(tmp_path)
    printed = ibseg("demo")
    assert ibseg("demo") == printed
    scores = [float(line.split()[-1]) for line in printed.partition("Dice")[2].splitlines()[1:5]]
    assert min(scores) > 0.95
    assert Image.open("ibseg-demo/demo-preview.png").width > 1000


@pytest.mark.parametrize("command", ["--help", "co-cluster --help"])
def test_help_imports_nothing_slow(command):
    ran = python("-X", "importtime", "-m", "IBSegmentationLib.cli", *command.split(), capture_output=True)
    assert "usage: ibseg" in ran.stdout
    imported = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "scipy", "SimpleITK", "nibabel", "pydicom", "PIL", "tqdm"}


def test_a_terminal_gets_a_progress_bar(head):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    python("-m", "IBSegmentationLib.cli", *GUIDED.split(), "-o", "out.nrrd", stderr=terminal)
    drawn = os.read(screen, 65536).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert "Writing" in drawn
    assert "90%|" in drawn
