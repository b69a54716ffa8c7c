"""Inputs on other grids than the image's meet it in patient space."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from Testing.cli.files import OBLIQUE, load, save
from Testing.phantoms import pair

IMAGE, CONTROL, LABELS = pair(shape=(12, 16, 20))
MASK = (LABELS > 1).astype(np.uint8)
# From the indices of a copy, whose i is reversed and whose j and k are swapped, to those of the original.
TURNED = np.array([[-1, 0, 0, 19], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def turned(voxels):
    return np.ascontiguousarray(voxels[:, :, ::-1].swapaxes(0, 1))


@pytest.fixture(autouse=True)
def image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("image.nrrd", IMAGE)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_a_flipped_and_transposed_control_and_mask(ibseg, suffix):
    for name, voxels in (("control", CONTROL), ("mask", MASK)):
        save(name + suffix, turned(voxels), OBLIQUE @ TURNED)
    inputs = f"image.nrrd --control control{suffix} --mask mask{suffix}"
    ibseg(f"co-cluster {inputs} --classes 2 -o a{suffix} --control-output b{suffix}")
    (first, first_grid), (second, second_grid) = load(f"a{suffix}"), load(f"b{suffix}")
    assert_array_equal(first, LABELS - 1)
    assert_array_equal(second, turned(np.array([0, 0, 2, 1])[LABELS]))
    assert_allclose(first_grid, OBLIQUE, atol=1e-4)
    assert_allclose(second_grid, OBLIQUE @ TURNED, atol=1e-4)


def test_a_mask_of_thick_slices_is_resampled_with_a_note(ibseg):
    thick = np.diag([1.0, 1, 2, 1])
    thick[2, 3] = 0.5
    save("mask.nrrd", MASK[::2], OBLIQUE @ thick)
    assert "resampled" in ibseg("histogram image.nrrd --mask mask.nrrd --classes 3 -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0] > 0, MASK[::2].repeat(2, axis=0))


def test_a_control_that_covers_half_or_nothing(ibseg, refused):
    save("half.nrrd", CONTROL[:6])
    assert "50 %" in ibseg("one-sided image.nrrd --control half.nrrd --classes 3 -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0], LABELS)
    save("far.nrrd", CONTROL, OBLIQUE + np.outer((500, 0, 0, 0), (0, 0, 0, 1)))
    assert "Register" in refused("one-sided image.nrrd --control far.nrrd -o far-out.nrrd")
