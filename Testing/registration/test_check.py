import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from IBSegmentationLib.jobs.segmenting import segment_volumes
from IBSegmentationLib.registration import check_alignment, worst_alignment
from IBSegmentationLib.registration.images import as_volume
from IBSegmentationLib.volumes import Volume
from Testing import CHECKOUT

from .scenes import Slide, cropped, heads, placed, pose

FORMS = {
    "grey": lambda: heads().control,
    "colour": lambda: replace(heads().control, voxels=np.stack([heads().control.voxels] * 3, axis=-1)),
    "segmentation": lambda: replace(heads().control, voxels=heads().labels, categories={}),
    "big-endian": lambda: replace(heads().control, voxels=heads().control.voxels.astype(">f4")),
    "slab": lambda: cropped(heads().control, np.s_[20:32, :, :]),
}


@pytest.mark.parametrize("form", FORMS)
def test_only_a_displaced_control_is_misaligned(form):
    image, control = heads().image, FORMS[form]()
    assert check_alignment(image, control).verdict == "aligned"
    assert not check_alignment(image, placed(control, pose(shift=(2, 1, 0)))).misaligned
    assert check_alignment(image, placed(control, pose(shift=(9, 8, 0)))).misaligned


@pytest.mark.parametrize("displacement", [pose((0, 0, 15)), pose(shift=(0, 70, 0)), pose(shift=(900, 0, 0))])
def test_turns_and_long_shifts_are_misaligned(displacement):
    assert check_alignment(heads().image, placed(heads().control, displacement)).misaligned


def test_a_warp_counts():
    image, control = heads().image, replace(heads().control, warp=Slide((15, 0, 0)))
    assert check_alignment(image, control).misaligned
    assert not check_alignment(image, placed(control, pose(shift=(-15, 0, 0)))).misaligned
    assert not check_alignment(replace(image, warp=control.warp), control).misaligned


@pytest.mark.parametrize("crop", [np.s_[25:26, :, :], np.s_[:, :, 20:21]])
def test_single_slices(crop):
    image, control = (placed(cropped(each, crop), pose((20, 30, 0))) for each in (heads().image, heads().control))
    assert not check_alignment(image, control).misaligned
    assert check_alignment(image, replace(control, ijk_to_ras=control.ijk_to_ras @ pose(shift=(0, 4, 0)))).misaligned


def test_overlap_is_the_share_of_the_image():
    image, half = heads().image, cropped(heads().control, np.s_[:, :, 28:])
    assert check_alignment(image, half).overlap == pytest.approx(0.5, abs=0.03)
    assert check_alignment(half, image).overlap == 1
    assert check_alignment(image, placed(half, pose(shift=(900, 0, 0)))).overlap == 0


@pytest.mark.parametrize(
    "voxels",
    [
        np.ones((1, 1, 1)),
        np.arange(8).reshape(2, 2, 2),
        np.arange(50).reshape(1, 1, 50),
        np.zeros((20, 20, 20), bool),
        np.full((9, 9, 9), np.nan),
        np.random.default_rng(0).normal(size=(20, 20, 20)),
        np.random.default_rng(0).choice([-1.7e308, np.inf, *range(20), 1.7e308], (9, 9, 9)),
        np.zeros((0, 4, 4)),
    ],
)
def test_odd_volumes_cannot_be_judged(voxels):
    odd = Volume(voxels, np.eye(4))
    assert not check_alignment(odd, odd).misaligned
    for pair in ((heads().image, odd), (odd, heads().image)):
        assert check_alignment(*pair).verdict == "unknown"


def test_tiny_unrelated_volumes_raise_no_alarm():
    random = np.random.default_rng(0)
    for shape in [(3, 3, 3), (4, 5, 6), (1, 8, 8), (8, 8, 8), (1, 16, 16)] * 4:
        first, second = (Volume(random.normal(size=shape), np.eye(4)) for _ in range(2))
        assert not check_alignment(first, second).misaligned


def noise():
    return replace(heads().control, voxels=np.random.default_rng(7).normal(size=heads().control.shape))


def test_a_run_says_when_the_alignment_could_not_be_judged():
    spot = np.zeros(heads().labels.shape, np.uint8)
    spot[24:28, 30:34, 26:30] = 1
    lesion = replace(heads().control, voxels=spot, categories={})
    for control, noted in ((lesion, True), (heads().control, False)):
        (outcome,) = segment_volumes("one-sided", heads().image, control, classes=2, refine=False)
        assert any("could not be judged" in note for note in outcome.result.notes) == noted


def test_the_worst_control_decides():
    image, good, far = heads().image, heads().control, placed(heads().control, pose(shift=(9, 8, 0)))
    assert worst_alignment(image, [good, noise()]).verdict == "unknown"
    assert worst_alignment(image, [noise(), far, good]).verdict == "misaligned"


def test_a_shift_along_unchanging_anatomy_cannot_be_judged():
    image, control = (replace(v, voxels=v.voxels[[25] * 50]) for v in (heads().image, heads().control))
    assert check_alignment(image, placed(control, pose(shift=(0, 0, 20)))).verdict == "unknown"


def test_ultrasound_against_mr_cannot_be_judged(data):
    """They lie 5.7 mm apart."""
    images = [sitk.ReadImage(data / f"resect/case02/{name}.nii.gz") for name in ("us", "t1")]
    check = check_alignment(*(as_volume(image, "") for image in images))
    assert (check.verdict, check.misaligned) == ("unknown", False)
    assert "could not be judged" in check.message


def test_the_check_does_not_load_registration():
    code = (
        "import sys; from IBSegmentationLib.registration import check_alignment; sys.exit('SimpleITK' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT, check=True)
