"""Updating a plan on the generated operation."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

import IBSegmentationLib as ib
from IBSegmentationLib.jobs.surgery.strays import notes_on_strays
from IBSegmentationLib.jobs.updating import update_volumes
from IBSegmentationLib.phantom import head_operation
from IBSegmentationLib.volumes import TERMINOLOGY, Category
from IBSegmentationLib.volumes.outlines import Outline
from Testing import DATA
from Testing.benchmarks.operations import Recipe, operate

from .scenes import FAR, Slide, cropped, itk, placed, pose

needs_data = pytest.mark.skipif(not DATA.exists(), reason="needs the evaluation data")


@cache
def operation():
    return head_operation()


@cache
def update():
    return ib.update_plan(itk(operation().new), itk(operation().preoperative), itk(operation().plan), 1)


def test_it_finds_the_cavity_and_what_is_left():
    truth, found = operation(), update()
    assert found.confident
    assert ib.metrics.dice(found.cavity, truth.cavity) > 0.9
    assert ib.metrics.dice(found.residual, truth.labels == 1) > 0.8
    assert ib.metrics.dice(found.labels == 2, truth.labels == 2) > 0.9
    assert found.extent_of_resection == pytest.approx(truth.extent_of_resection, abs=0.04)
    assert found.largest_shift == pytest.approx(np.linalg.norm(truth.shift, axis=-1).max(), abs=1.5)


def with_new(voxels, crop=np.s_[:, :, :]):
    truth = operation()
    tumour = Outline(truth.plan.categories[1], truth.plan, 1)
    return update_volumes(cropped(replace(truth.new, voxels=voxels), crop), truth.preoperative, [tumour], tumour)


def test_overlapping_segments_on_other_grids_keep_what_they_are():
    truth = operation()
    tumour = Outline(Category("Glioma", (1, 0, 0), "an entry"), cropped(truth.plan, np.s_[30:, 40:, 40:]), 1)
    everything = replace(truth.plan, voxels=(truth.plan.voxels > 0)[::-1].astype(np.uint8) * 7)
    flip = pose(shift=(0, 0, truth.plan.shape[0] - 1)) @ np.diag([1, 1, -1, 1])
    everything = replace(placed(everything, pose(shift=(-9, 0, 0))), warp=Slide((9, 0, 0)))
    both = Outline(Category("Both", (0, 1, 0)), replace(everything, ijk_to_ras=everything.ijk_to_ras @ flip), 7)
    empty = Outline(Category("Empty", (0, 0, 1)), tumour.layer, 9)
    fractions = []
    found = update_volumes(
        placed(truth.new, FAR),
        truth.preoperative,
        [both, tumour, empty],
        tumour,
        progress=lambda f, _: fractions.append(f),
    )
    assert [each.segment.name for each in found.segments] == ["Both", "Glioma", "Empty", "Cavity", "Residual tumour"]
    assert found.tumour_segment.segment.tags[TERMINOLOGY] == "an entry"
    assert found.tumour_segment.segment.colour == (1, 0, 0)
    assert ib.metrics.dice(found.carried[0].voxels, truth.labels > 0) > 0.85
    assert ib.metrics.dice(found.residual, truth.labels == 1) > 0.8
    for each in found.segments:
        assert each.millilitres == pytest.approx(each.voxels.sum() * truth.new.voxel_millilitres)
    assert not any((each.voxels & found.cavity).any() for each in found.carried)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize("blood", [1200, 190], ids=["bright", "darker than tissue"])
def test_air_and_blood_are_cavity_too(blood):
    truth = operation()
    voxels, height = truth.new.voxels.copy(), np.indices(truth.cavity.shape)[0]
    low, high = np.quantile(height[truth.cavity], (0.3, 0.7))
    voxels[truth.cavity & (height > high)] = 10
    voxels[truth.cavity & (height <= low)] += blood
    found = with_new(voxels)
    assert ib.metrics.dice(found.cavity, truth.cavity) > 0.9
    assert ib.metrics.dice(found.residual, truth.labels == 1) > 0.75


@needs_data
def test_a_remnant_that_enhances_less_than_before_is_no_blood():
    truth = operate(Recipe("aomic", "t1", "t1", 307))
    voxels = sitk.GetArrayFromImage(truth.new)
    voxels[truth.residual] -= (0.4 * (voxels[truth.residual] - 400).clip(0)).astype(voxels.dtype)
    new = sitk.GetImageFromArray(voxels)
    new.CopyInformation(truth.new)
    assert ib.metrics.dice(ib.update_plan(new, truth.preoperative, truth.plan, 1).residual, truth.residual) > 0.8


def test_with_no_plan_there_is_still_a_cavity():
    found = ib.update_plan(itk(operation().new), itk(operation().preoperative))
    assert ib.metrics.dice(found.cavity, operation().cavity) > 0.9
    assert found.extent_of_resection is None
    assert not found.labels.any()
    assert not found.residual.any()


def test_nothing_is_removed_from_a_scan_of_the_same_day():
    found = with_new(head_operation(seed=1).preoperative.voxels)
    assert not found.cavity.any()
    assert found.extent_of_resection == 0
    assert ib.metrics.dice(found.residual, operation().plan.voxels == 1) > 0.97


def test_a_scan_that_misses_part_of_the_tumour_gives_no_extent():
    found = with_new(operation().new.voxels, np.s_[:44, :, :])
    assert found.extent_of_resection is None
    assert any("does not cover" in note and note.kind == "doubt" for note in found.notes)


def test_a_cancel_gets_through():
    def cancel(fraction, _):
        if fraction > 0.7:
            raise KeyboardInterrupt

    small = head_operation(48)
    with pytest.raises(KeyboardInterrupt):
        update_volumes(small.new, small.preoperative, progress=cancel)


@pytest.mark.parametrize(
    ("scale", "tumour", "message"),
    [(1, 5, "the plan has 1, 2"), (0.5, None, "is no labelmap"), (None, 1, "no plan")],
)
def test_a_bad_plan_is_named(scale, tumour, message):
    truth = operation()
    plan = None if scale is None else itk(replace(truth.plan, voxels=truth.plan.voxels * scale))
    with pytest.raises(ib.InputError, match=message):
        ib.update_plan(itk(truth.new), itk(truth.preoperative), plan, tumour)


def test_a_plan_that_lies_elsewhere_is_refused():
    truth = operation()
    with pytest.raises(ib.InputError, match="plan lies outside"):
        ib.update_plan(itk(truth.new), itk(truth.preoperative), itk(placed(truth.plan, pose(shift=(500, 0, 0)))))


def test_one_segment_that_lies_elsewhere_is_named():
    truth = operation()
    here = Outline(Category("Here", (0, 1, 0)), truth.plan, 1)
    away = Outline(Category("Away", (0, 1, 0)), placed(truth.plan, pose(shift=(500, 0, 0))), 1)
    (note,) = notes_on_strays([here, away], truth.preoperative)
    assert note.endswith(': "Away".')


def real(*names):
    return [sitk.ReadImage(DATA / f"{name}.nii.gz") for name in names]


@needs_data
def test_the_real_cavity_is_the_dark_hole():
    new, old = real("preop_intraop_mr/intraop_t1", "preop_intraop_mr/preop_t1")
    found, voxels = ib.update_plan(new, old), sitk.GetArrayFromImage(new)
    assert found.confident
    assert 2 < found.cavity_segment.millilitres < 5
    assert np.median(voxels[found.cavity]) < 0.6 * np.median(voxels[voxels > 0])
    assert np.argwhere(found.cavity).mean(axis=0) == pytest.approx((55, 76, 77), abs=4)


@needs_data
def test_no_cavity_between_two_visits():
    found = ib.update_plan(*real("ms_longitudinal/study2_t2", "ms_longitudinal/study1_t1"))
    assert found.confident
    assert found.cavity_segment.millilitres < 0.5


@needs_data
def test_another_patient_gives_no_extent():
    found = ib.update_plan(
        *real("ms_ljubljana/patient19/t1", "ms_ljubljana/patient26/t1", "ms_ljubljana/patient26/lesions"), 1
    )
    assert not found.confident
    assert found.extent_of_resection is None
