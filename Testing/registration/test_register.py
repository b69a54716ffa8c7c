from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

import IBSegmentationLib as ib
from IBSegmentationLib.registration import register_volumes
from IBSegmentationLib.registration.images import as_pose, as_transform
from IBSegmentationLib.volumes import Volume

from .scenes import FAR, FLIP, POINTS, Slide, cropped, error_mm, heads, itk, placed, pose


@cache
def from_far():
    return register_volumes(heads().image, placed(heads().control, FAR))


def test_a_far_start_ends_well_within_a_voxel():
    found = from_far()
    assert error_mm(found, FAR) < 0.5
    assert found.confident
    assert 1 <= found.nmi_before < 1.05 < found.nmi_after <= 2


def test_upside_down_and_a_metre_away():
    displacement = pose((0, 170, 20), (1000, 0, -300))
    assert error_mm(register_volumes(heads().image, placed(heads().control, displacement)), displacement) < 0.5


def test_the_transform_is_the_one_that_resampled_the_image():
    fixed = itk(placed(heads().image, pose((10, 20, 0))))
    truth = sitk.Euler3DTransform((0, 0, 0), 0.3, -0.2, 0.6, (7.3, -4.1, 5.5))
    source = itk(placed(heads().control, pose((10, 20, 0))))
    moving = sitk.Resample(source, (80, 80, 40), truth.GetInverse(), sitk.sitkLinear, (-100,) * 3, (2.5, 2.5, 5))
    found = ib.register(fixed, moving)
    for point in POINTS.tolist():
        assert found.transform.TransformPoint(point) == pytest.approx(truth.TransformPoint(point), abs=0.7)
    assert found.confident


def test_a_start_that_cannot_be_bettered_comes_back():
    start = sitk.TranslationTransform(3, (-12, 0, 0))
    found = ib.register(itk(heads().image), itk(placed(heads().control, pose(shift=(12, 0, 0)))), start=start)
    assert found.transform.GetParameters() == (0, 0, 0, -12, 0, 0)
    assert found.confident
    assert found.nmi_after == found.nmi_before
    assert "starting pose was kept" in found.notes[0]


QUARTER_TURNS = Rotation.create_group("O").as_matrix()


@pytest.mark.parametrize("nudge", [0, 1e-9, 1e-5, 1e-3])
def test_every_quarter_turn_survives_copying_inverting_and_saving(nudge, tmp_path):
    for turn in QUARTER_TURNS:
        matrix = pose((nudge, -nudge, nudge), (30, -20, 10))
        matrix[:3, :3] = matrix[:3, :3] @ turn
        transform = as_transform(matrix, 3)
        sitk.WriteTransform(transform, tmp_path / "a.tfm")
        assert as_pose(transform) == pytest.approx(matrix, abs=1e-4)
        assert as_pose(sitk.ReadTransform(tmp_path / "a.tfm")) == pytest.approx(matrix, abs=1e-4)
        assert as_pose(transform.GetInverse()) == pytest.approx(np.linalg.inv(matrix), abs=2e-3)


@pytest.mark.parametrize("degrees", [-90, 90])
def test_the_transform_and_the_matrix_agree_at_gimbal_lock(degrees):
    start = sitk.Euler3DTransform((0, 0, 0), np.radians(degrees), 0, np.pi / 2)
    displacement = FLIP @ as_pose(start) @ FLIP
    found = ib.register(itk(heads().image), itk(placed(heads().control, displacement)), start=start)
    assert error_mm(found, displacement) < 0.5
    assert FLIP @ as_pose(found.transform) @ FLIP @ found.moving_to_fixed_ras == pytest.approx(np.eye(4), abs=1e-6)


@pytest.mark.parametrize("slices", [2, 8])
def test_neighbouring_slabs_of_slowly_changing_anatomy_are_no_match(slices):
    head = heads().image
    stretched = replace(head, voxels=ndimage.zoom(head.voxels[23:29].astype(float), (4, 1, 1), order=1))
    lower, upper = (cropped(stretched, np.s_[first : first + slices, :, :]) for first in (4, 4 + slices))
    assert not register_volumes(lower, upper).confident


@pytest.mark.parametrize(("lower", "upper", "share_slices"), [(0, 12, False), (0, 6, True)])
def test_slabs_of_a_body_match_only_where_they_share_slices(data, lower, upper, share_slices):
    body = sitk.ReadImage(data / "body_ct/ct.nii.gz")
    found = ib.register(*(body[:, :, first : first + 12] for first in (lower, upper)))
    assert found.confident == share_slices
    if share_slices:
        assert error_mm(found, np.eye(4)) < 0.5


def test_partial_overlap():
    """The quick search alone ends with this nearly symmetric head turned over."""
    fixed, moving = cropped(heads().image, np.s_[:, :44, :]), cropped(heads().control, np.s_[:, 20:, :])
    assert error_mm(register_volumes(fixed, placed(moving, FAR)), FAR) < 1


@pytest.mark.parametrize("side", ["fixed_mask", "moving_mask"])
def test_a_mask_chooses_what_to_match(side):
    """The back of the moving head, which is most of it, has slipped."""
    voxels = heads().control.voxels.copy()
    voxels[:, :40] = np.roll(voxels[:, :40], 4, axis=2)
    front = cropped(replace(heads().image, voxels=np.ones(voxels.shape, bool)), np.s_[:, 40:, :])
    mask = front if side == "fixed_mask" else placed(front, FAR)
    found = register_volumes(heads().image, placed(replace(heads().control, voxels=voxels), FAR), **{side: mask})
    assert error_mm(found, FAR) < 1


def test_the_brain_is_found_as_a_mask():
    scans = itk(heads().image), itk(placed(heads().image, FAR))
    found = ib.register(*scans, fixed_mask="brain", moving_mask="brain")
    assert error_mm(found, FAR) < 1
    assert sum("The brain was found" in note for note in found.notes) == 2
    with pytest.raises(ib.InputError, match="'liver'"):
        ib.register(*scans, fixed_mask="liver")


def test_padding_nan_and_an_outlier_do_no_harm():
    voxels = np.where(heads().labels > 0, heads().control.voxels, -32768).astype(">f8")
    voxels[20:24, 20:30, 20:30], voxels[30, 30, 30], voxels[30, 35, 30] = np.nan, 1e300, np.inf
    voxels.flags.writeable = False
    found = register_volumes(heads().image, placed(replace(heads().control, voxels=voxels), FAR))
    assert error_mm(found, FAR) < 0.5
    assert any("401 voxels of the moving image are NaN" in note for note in found.notes)


def test_colour_and_a_warp():
    moving = replace(heads().control, voxels=np.stack([heads().control.voxels] * 3, -1), warp=Slide((30, 0, 9)))
    assert error_mm(register_volumes(heads().image, moving), pose(shift=(30, 0, 9))) < 0.5


def test_a_segmentation_registers_too():
    labels = replace(heads().control, voxels=heads().labels, categories={})
    assert error_mm(register_volumes(heads().image, placed(labels, FAR)), FAR) < 1


def test_2d_images():
    fixed, source = (itk(each)[:, :, 29] for each in (heads().image, heads().control))
    truth = sitk.Euler2DTransform((0, 0), 2.0, (9.5, -6))
    found = ib.register(
        fixed, sitk.Resample(source, (80, 80), truth.GetInverse(), sitk.sitkLinear, (-110,) * 2, (3, 3))
    )
    for point in POINTS[:, :2].tolist():
        assert found.transform.TransformPoint(point) == pytest.approx(truth.TransformPoint(point), abs=1)


def test_oblique_slices_move_within_their_plane():
    tilt = pose((20, 30, 10))
    displacement = tilt @ pose((0, 40, 0), (12, 0, -9)) @ np.linalg.inv(tilt)
    fixed, moving = (placed(cropped(each, np.s_[:, 36:37, :]), tilt) for each in (heads().image, heads().control))
    assert error_mm(register_volumes(fixed, placed(moving, displacement)), displacement) < 1


def test_noise_is_left_where_it_is():
    noise = replace(heads().control, voxels=np.random.default_rng(7).normal(size=heads().control.shape))
    found = register_volumes(heads().image, noise)
    assert not found.confident
    assert np.array_equal(found.moving_to_fixed_ras, np.eye(4))


def test_a_ball_is_centred_but_its_turn_is_in_doubt():
    radius = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0)
    fixed, moving = (Volume(np.where(radius < 17, 2 + f(radius / 2), 0), np.eye(4)) for f in (np.sin, np.cos))
    found = register_volumes(fixed, placed(moving, pose(shift=(6, 0, 0))))
    assert found.moving_to_fixed_ras @ [25.5, 19.5, 19.5, 1] == pytest.approx([19.5, 19.5, 19.5, 1], abs=0.5)
    assert not found.confident
    assert "fits about as well" in found.notes[1]


def test_a_mirrored_head_is_found_out():
    found = register_volumes(heads().image, placed(heads().control, np.diag([-1, 1, 1, 1])))
    assert not found.confident
    assert "mirrored" in found.notes[1]


@pytest.mark.parametrize("threads", [1, 5])
def test_the_number_of_threads_changes_nothing(threads):
    expected, before = from_far(), sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    try:
        found = register_volumes(heads().image, placed(heads().control, FAR))
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(before)
    assert np.array_equal(found.moving_to_fixed_ras, expected.moving_to_fixed_ras)


def test_progress_rises_to_one():
    fractions = []
    register_volumes(heads().image, heads().control, progress=lambda fraction, _: fractions.append(fraction))
    assert fractions[0] == 0
    assert fractions[-1] == 1
    assert np.diff(fractions).min() > -1e-12


@pytest.mark.parametrize("stage", ["Quantising", "Searching", "Refining", "Checking"])
def test_raising_from_progress_cancels_at_once(stage):
    calls = []

    def cancel(_, name):
        if name == stage:
            calls.append(name)
        if len(calls) >= 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        register_volumes(heads().image, heads().control, progress=cancel)
    assert len(calls) == 2


def like_the_head(value):
    return itk(replace(heads().control, voxels=np.full(heads().control.shape, value, np.float32)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda: {"moving": heads().control.voxels}, "must be a SimpleITK image"),
        (lambda: {"moving": like_the_head(3)}, "moving image has one value only"),
        (lambda: {"moving": like_the_head(np.nan)}, "NaN, padding or masked out"),
        (lambda: {"moving": like_the_head(3)[:2, :2, :2]}, "8 voxels"),
        (lambda: {"moving": itk(heads().control)[:, :, 20]}, "moving image is 2-D"),
        (lambda: {"moving": itk(heads().control)[:, :, 20:21]}, "single slice"),
        (lambda: {"moving": sitk.JoinSeries([like_the_head(3)] * 2)}, "Choose one frame"),
        (lambda: {"moving": sitk.Image(9, 9, 9, sitk.sitkComplexFloat32)}, "real numbers"),
        (lambda: {"fixed_mask": like_the_head(0)}, "mask is empty.*the fixed image"),
        (lambda: {"moving_mask": itk(placed(heads().image, pose(shift=(900, 0, 0))))}, "does not overlap"),
        (lambda: {"start": sitk.ScaleTransform(3, (2, 1, 1))}, "must be rigid"),
        (lambda: {"start": sitk.Euler2DTransform()}, "3-D SimpleITK transform"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(ib.InputError, match=message):
        ib.register(**{"fixed": itk(heads().image), "moving": itk(heads().control), **given()})


def test_ultrasound_is_not_made_worse(data):
    found = ib.register(*(sitk.ReadImage(data / f"resect/case24/{name}.nii.gz") for name in ("t1", "us")))
    assert not found.confident
    assert np.array_equal(found.moving_to_fixed_ras, np.eye(4))
