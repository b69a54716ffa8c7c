import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from numpy.testing import assert_allclose

from IBSegmentationLib import registration
from IBSegmentationLib.notes import Note
from IBSegmentationLib.phantom import head_pair
from Testing.cli.files import load, save
from Testing.cli.test_commands import GUIDED, report
from Testing.cli.test_controls import save_outlines
from Testing.host.fixtures import scene  # noqa: F401
from Testing.nodes.building import add_linear, under
from Testing.nodes.heads import farthest_apart
from Testing.nodes.test_registering import AWAY, GRID, HALF_A_VOXEL, PAIR, TURN, gap

AWAY_BACK = np.linalg.inv(AWAY)


@pytest.fixture
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("t1.nrrd", PAIR.image.voxels, GRID)
    save("t2.nrrd", PAIR.control.voxels, AWAY @ GRID)


def test_slicer_puts_the_moving_volume_in_place_with_the_file(apart, ibseg, scene):  # noqa: F811
    ibseg("register t1.nrrd t2.nrrd -o motion.tfm")
    volumes = slicer.modules.volumes.logic()
    fixed, moving = (volumes.AddArchetypeVolume(str(Path(name).absolute()), name, 0) for name in ("t1.nrrd", "t2.nrrd"))
    transform = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    storage = scene.AddNewNodeByClass("vtkMRMLTransformStorageNode")
    storage.SetFileName(str(Path("motion.tfm").absolute()))
    assert storage.ReadData(transform)
    assert gap(fixed, moving) > 30
    assert gap(fixed, under(moving, transform)) < HALF_A_VOXEL
    parent = add_linear(TURN)
    under(transform, parent)
    assert gap(under(fixed, parent), moving) < HALF_A_VOXEL


def test_masks_and_the_other_outputs(apart, ibseg):
    save("labels.nrrd", PAIR.labels, AWAY @ GRID)
    printed = ibseg(
        "register t1.nrrd t2.nrrd -o m.tfm --fixed-mask t1.nrrd --moving-mask labels.nrrd --resampled r.mha "
        "--quantised-fixed a.nrrd --quantised-moving b.nii.gz --report r.json"
    )
    assert farthest_apart(np.array(report()["moving_to_fixed_ras"]) @ AWAY @ GRID, GRID, PAIR.labels.shape) < 2.4
    assert f"{report()['nmi_after']:.3f} after" in printed
    resampled, ijk_to_ras = load("r.mha")
    assert_allclose(ijk_to_ras, GRID, atol=1e-5)
    assert np.corrcoef(resampled[PAIR.labels > 0], PAIR.control.voxels[PAIR.labels > 0])[0, 1] > 0.95
    by_itk = sitk.Resample(sitk.ReadImage("t2.nrrd"), sitk.ReadImage("t1.nrrd"), sitk.ReadTransform("m.tfm"))
    assert_allclose(np.nan_to_num(resampled), sitk.GetArrayFromImage(by_itk), atol=30)
    for name, grid, volume in (("a.nrrd", GRID, PAIR.image), ("b.nii.gz", AWAY @ GRID, PAIR.control)):
        classes, ijk_to_ras = load(name)
        assert_allclose(ijk_to_ras, grid, atol=1e-4)
        assert 3 <= classes.max() <= 16
        assert (np.diff(classes.ravel()[volume.voxels.argsort(axis=None)].astype(int)) >= 0).all()


def test_align_restores_the_controls_help_and_leaves_its_output_on_its_own_grid(apart, ibseg):
    assert "look misaligned" in ibseg(f"{GUIDED} -o unaligned.nrrd")
    printed = ibseg(
        "co-cluster t1.nrrd --control t2.nrrd --align --classes 4 -o a.nrrd --control-output b.nrrd --report r.json"
    )
    assert "misaligned" not in printed
    assert (load("a.nrrd")[0] == PAIR.labels).mean() > 0.98
    assert_allclose(load("b.nrrd")[1], AWAY @ GRID, atol=1e-5)
    (motion,) = report()["registrations"]
    assert farthest_apart(np.array(motion["moving_to_fixed_ras"]) @ AWAY @ GRID, GRID, PAIR.labels.shape) < 2.4


def test_a_mask_may_be_an_anatomy(apart, ibseg, refused):
    command = "register t1.nrrd t2.nrrd -o m.tfm --fixed-mask body"
    assert "Give the file" in refused(f"{command} --fixed-mask-segment 1")
    ibseg(f"{command} --moving-mask body --report r.json")
    assert farthest_apart(np.array(report()["moving_to_fixed_ras"]) @ AWAY @ GRID, GRID, PAIR.labels.shape) < 2.4


def test_a_segmentation_follows_the_scan_that_it_was_drawn_on(apart, ibseg, refused):
    command = f"one-sided t1.nrrd --control {save_outlines(PAIR, AWAY @ GRID)} --classes 3 -o a.nrrd --report r.json"
    assert "--align-by" in refused(f"{command} --align")
    ibseg(f"{command} --align-by t2.nrrd")
    assert [each["name"] for each in report()["segmentations"][0]["segments"]][1:] == ["White", "=Tumour 脑"]


@pytest.fixture
def doubted(apart, monkeypatch):
    """Registration finds the right pose, but does not stand behind it."""
    found = registration.Registration(sitk.Transform(), AWAY_BACK, 1.0, 1.3, False, (Note("Not confident.", "doubt"),))
    monkeypatch.setattr(registration, "register_volumes", lambda *_, **__: found)


@pytest.mark.parametrize("option", ["--align", "--align-by t2.nrrd"])
def test_a_pose_that_is_not_confident_moves_nothing(doubted, ibseg, option):
    ibseg(f"{GUIDED} -o plain.nrrd")
    assert "--align-anyway" in ibseg(f"{GUIDED} {option} -o a.nrrd --report r.json")
    assert np.array_equal(load("a.nrrd")[0], load("plain.nrrd")[0])
    (motion,) = report()["registrations"]
    assert (motion["confident"], motion["withheld"]) == (False, True)
    assert np.array_equal(motion["moving_to_fixed_ras"], np.eye(4))


def test_it_is_applied_when_asked(doubted, ibseg):
    assert "NOT confidently" in ibseg(f"{GUIDED} --align-anyway -o a.nrrd --report r.json")
    (motion,) = report()["registrations"]
    assert not motion["withheld"]
    assert np.array_equal(motion["moving_to_fixed_ras"], AWAY_BACK)


def test_a_batch_applies_such_a_pose_only_where_asked(apart, ibseg):
    save("t2.nrrd", PAIR.control.voxels[:, :, ::-1], AWAY @ GRID)  # A mirror image is never confident.
    Path("t.csv").write_text(
        "case,image,control,align\na,t1.nrrd,t2.nrrd,\nb,t1.nrrd,t2.nrrd,yes\nc,t1.nrrd,t2.nrrd,Anyway"
    )
    ibseg("batch t.csv -o out --classes 4 --jobs 1 --align-anyway")
    motions = [json.loads(Path(f"out/{case}.json").read_text())["registrations"][0] for case in "abc"]
    assert [np.allclose(motion["moving_to_fixed_ras"], np.eye(4)) for motion in motions] == [False, True, False]
    assert not any(motion["confident"] for motion in motions)


def test_an_error_says_that_the_pose_was_withheld(apart, refused):
    far = GRID.copy()
    far[:3, 3] += 900
    save("t2.nrrd", PAIR.control.voxels[:, :, ::-1], far)
    assert "left where it lies" in refused(f"{GUIDED} --align -o a.nrrd")


def test_unrelated_scans_are_not_registered_confidently(apart, ibseg):
    save("noise.nrrd", np.random.default_rng(0).permuted(head_pair(40).image.voxels.ravel()).reshape(32, 40, 35), GRID)
    assert "NOT confidently" in ibseg("register t1.nrrd noise.nrrd -o m.tfm")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o m.mat", "must end in .tfm"),
        ("-o m.tfm --resampled t2.nrrd", "also an input"),
        ("-o m.tfm --moving-frame 1", "no frame 1"),
        ("-o m.tfm --fixed-mask-segment a", "with --fixed-mask."),
        ("-o m.tfm --fixed-mask t1.nrrd --fixed-mask-segment a", "Give --fixed-mask-segment a label value"),
    ],
)
def test_bad_input_gets_one_line(apart, refused, options, cause):
    assert cause in refused(f"register t1.nrrd t2.nrrd {options}")
