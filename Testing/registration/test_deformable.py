"""Deformable registration, and the fields that it is made of."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

import IBSegmentationLib as ib
from IBSegmentationLib.phantom import head_operation
from IBSegmentationLib.registration import register_volumes
from IBSegmentationLib.registration.fields import Field, relaxed
from IBSegmentationLib.registration.grids import Grid
from IBSegmentationLib.registration.images import as_transform
from IBSegmentationLib.volumes import moved
from Testing import DATA

from .scenes import FAR, FLIP, cropped, heads, itk, placed

LPS = np.array([-1, -1, 1])


@cache
def operation():
    return head_operation(64)


@cache
def found():
    """To another contrast, in a far pose."""
    return ib.register(itk(operation().new), itk(placed(heads().control, FAR)), deformable=True)


def tissue_and_origins():
    truth = operation()
    places = np.argwhere((truth.new.voxels > 350) & (np.linalg.norm(truth.shift, axis=-1) > 3))[::5]
    points = moved(truth.new.ijk_to_ras, places[:, ::-1])
    return points, moved(FAR, points + truth.shift[tuple(places.T)])


def test_it_follows_the_sag_to_half_a_voxel():
    points, origins = tissue_and_origins()
    assert found().confident
    assert np.linalg.norm(found().to_moving(points) - origins, axis=1).mean() < 1.5


@pytest.mark.parametrize("smaller", ["fixed", "moving"])
def test_the_nmi_is_that_of_the_whole_transform(smaller):
    scans = {"fixed": operation().new, "moving": placed(operation().preoperative, FAR)}
    scans[smaller] = cropped(scans[smaller], np.s_[24:, :, :])
    start = as_transform(FLIP @ FAR @ FLIP, 3)
    rigid, deformable = (ib.register(*map(itk, scans.values()), start=start, deformable=each) for each in (False, True))
    assert deformable.nmi_before == pytest.approx(rigid.nmi_before)
    assert deformable.nmi_after > rigid.nmi_after + 0.02


@pytest.mark.parametrize("suffix", ["h5", "tfm"])
def test_itk_reads_the_same_transform_back(tmp_path, suffix):
    sitk.WriteTransform(found().transform, tmp_path / f"found.{suffix}")
    loaded = sitk.ReadTransform(tmp_path / f"found.{suffix}")
    points = tissue_and_origins()[0][::20]
    ends = np.array([loaded.TransformPoint((point * LPS).tolist()) for point in points]) * LPS
    assert ends == pytest.approx(found().to_moving(points), abs=1e-3)


def test_the_shift_fades_out_and_never_folds():
    shift = found().deformation.shift
    assert not any(shift.voxels.take([0, -1], axis).any() for axis in range(3))
    along_axes = shift.voxels @ np.linalg.inv(shift.ijk_to_ras[:3, :3]).T
    assert np.linalg.det(np.stack(np.gradient(along_axes, axis=(2, 1, 0)), axis=-1) + np.eye(3)).min() > 0.3


def test_a_scan_stays_on_itself():
    same = register_volumes(heads().image, heads().image, deformable=True)
    assert same.confident
    assert same.deformation.largest_shift < 0.5


def test_noise_is_not_followed():
    noise = replace(heads().control, voxels=np.random.default_rng(0).normal(size=heads().control.shape))
    result = register_volumes(heads().image, noise, deformable=True)
    assert not result.confident
    assert "doubt" in [note.kind for note in result.notes]
    assert result.deformation.unsure.voxels.any()


def test_a_slice_is_refused():
    slices = [cropped(each, np.s_[25:26, :, :]) for each in (heads().image, heads().control)]
    with pytest.raises(ib.InputError, match="single slice"):
        register_volumes(*slices, deformable=True)


def test_a_fold_is_smoothed_away_and_the_rest_is_kept():
    field = Field.zero(Grid(np.zeros(3), 5, (20, 21, 22)))
    field.vectors[0, 5, 5, 5], field.vectors[1, 16, 16, 16] = 12, 2
    assert field.least_jacobians().min() < 0
    assert field.unfolded().least_jacobians().min() >= 0.1
    assert field.unfolded().vectors[1, 16, 16, 16] == 2


def test_what_is_measured_at_some_nodes_carries_to_the_others():
    field = Field.zero(Grid(np.zeros(3), 5, (6, 7, 8)))
    firmness, pull = np.zeros((6, 6, 7, 8), np.float32), np.zeros((3, 6, 7, 8), np.float32)
    firmness[:3, ::2], pull[1, ::2] = 10, 30
    assert (
        pytest.approx(np.tile((0, 3, 0), (336, 1)), abs=0.2)
        == relaxed(field, firmness, pull, 30, 0.01).vectors.reshape(3, -1).T
    )


def test_two_walls_close_freely_over_a_slack_gap():
    field = Field.zero(Grid(np.zeros(3), 4, (4, 4, 20)))
    firmness, pull, slack = (np.zeros((*count, 4, 4, 20), np.float32) for count in ((6,), (3,), ()))
    x = np.arange(20)
    gap, wanted = np.abs(x - 9.5) < 2, np.where(x < 10, -x, 19 - x) / 3
    firmness[:3], pull[2], slack[..., 7:13] = ~gap, wanted * ~gap, 0.97
    stiff, free = (np.abs(relaxed(field, firmness, pull, 30, 0, each).vectors[2] - wanted) for each in (None, slack))
    assert free[..., [7, 12]].max() < 0.5 * stiff[..., [7, 12]].min()


@pytest.mark.skipif(not DATA.exists(), reason="needs the evaluation data")
@pytest.mark.parametrize(
    ("case", "mr", "shift", "limit"), [("case24", "flair", (0, 3, -4), 1.5), ("case02", "t1", (0, 0, 0), 3.5)]
)
def test_ultrasound_comes_home_from_5_mm(case, mr, shift, limit):
    from Testing.benchmarks.registration import image, resect_landmarks

    in_mr, in_us = resect_landmarks(case)
    start = sitk.TranslationTransform(3, shift)
    result = ib.register(image(f"resect/{case}/us"), image(f"resect/{case}/{mr}"), start=start, deformable=True)
    assert np.linalg.norm(result.to_moving(in_us) - in_mr, axis=1).mean() < limit
