"""Pictures as masks, controls and channels. They have no place in the patient, whatever resolution they claim."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from Testing.cli.files import OBLIQUE, load, placement, save, save_dicom
from Testing.phantoms import pair

IMAGE, CONTROL, LABELS = pair(shape=(40, 56))
MASK = np.zeros(LABELS.shape, np.uint8)
MASK[3:30, 5:45] = 255


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IMAGE).save("image.tif", dpi=(300, 300))
    Image.fromarray(CONTROL).save("control.tif", dpi=(72, 72))
    Image.fromarray(MASK).save("mask.png")
    save("image.nrrd", IMAGE[None])
    save_dicom("image.dcm", IMAGE, **placement(OBLIQUE, 0))


@pytest.mark.parametrize("image", ["image.tif", "image.nrrd", "image.dcm"])
@pytest.mark.parametrize("command", ["one-sided {} --control control.tif --classes 3", "histogram {} --classes 3"])
def test_they_match_the_image_pixel_for_pixel(ibseg, image, command):
    printed = ibseg(f"{command.format(image)} --mask mask.png -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0][0], LABELS * (MASK > 0))
    assert ("pixel for pixel" in printed) == (image != "image.tif")


@pytest.mark.parametrize(
    "command",
    [
        "histogram image.tif --mask small.png -o out.nrrd",
        "one-sided image.tif --control small.png -o out.nrrd",
        "split-merge image.tif small.png -o out.nrrd",
        "register image.tif control.tif --moving-mask small.png -o out.tfm",
    ],
)
def test_another_size_is_refused(refused, command):
    Image.fromarray(MASK[::2, ::2]).save("small.png")
    assert "28 x 20 x 1 and 56 x 40 x 1" in refused(command)


@pytest.mark.parametrize("use", ["histogram image.tif --mask", "one-sided image.tif --control-is-labels --control"])
def test_labels_in_a_jpeg_are_refused(refused, use):
    Image.fromarray(MASK).save("mask.jpg")
    assert "JPEG" in refused(f"{use} mask.jpg -o out.nrrd")


def test_a_colour_mask_needs_a_black_background(ibseg, refused):
    for name, background in (("purple.png", (70, 0, 85)), ("black.png", (0, 0, 0))):
        Image.fromarray(np.array([background, (250, 230, 30)], np.uint8)[MASK // 255]).save(name)
    assert "in colour" in refused("histogram image.tif --mask purple.png -o out.nrrd")
    assert "in colour" in refused("histogram image.tif --mask black.png --mask-segment 250 -o out.nrrd")
    ibseg("histogram image.tif --mask black.png -o out.nrrd")
    assert_array_equal(load("out.nrrd")[0][0] > 0, MASK > 0)


def test_one_too_wide_for_nifti_is_refused(refused):
    Image.fromarray(np.tile(MASK[2:4], 600)).save("wide.png")
    assert "32,767" in refused("histogram wide.png -o out.nii")
