from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import IBSegmentationLib as ib
from IBSegmentationLib.registration import quantise, quantise_volume

from .scenes import FAR, Slide, heads, itk, placed


def test_the_classes_are_the_tissues_on_the_image_s_own_grid():
    image = itk(placed(heads().image, FAR))
    classes = quantise(image, 4)
    assert (classes.GetOrigin(), classes.GetDirection()) == (image.GetOrigin(), image.GetDirection())
    labels = sitk.GetArrayFromImage(classes)
    assert np.array_equal(labels == 0, heads().labels == 0)
    assert np.mean((labels == heads().labels)[labels > 0]) > 0.97


def test_a_mask_leaves_the_rest_out():
    inside = np.isin(heads().labels, (2, 3))
    labels = quantise_volume(heads().image, 2, mask=replace(heads().image, voxels=inside)).voxels
    assert not labels[~inside].any()
    assert np.mean(labels[inside] == heads().labels[inside] - 1) > 0.97


def test_a_warp_stays():
    assert quantise_volume(replace(heads().image, warp=Slide((1, 2, 3)))).warp == Slide((1, 2, 3))


def test_2d():
    voxels = np.zeros((30, 40), np.uint8)
    voxels[5:20, 8:30] = 9
    assert np.array_equal(sitk.GetArrayFromImage(quantise(sitk.GetImageFromArray(voxels), 2)), 1 + (voxels > 0))


@pytest.mark.parametrize("classes", [0, 2.5])
def test_a_bad_count_is_refused(classes):
    with pytest.raises(ib.InputError, match="lasses"):
        quantise_volume(heads().image, classes)
