"""Timing, and the inputs that are timed."""

import time
import tracemalloc

import numpy as np
import SimpleITK as sitk

from .cases import load

CT_SPACING = (2.5, 0.936, 0.936)


def seconds(call, *arguments, **keywords):
    """The best of five runs, or of as many as start within three seconds."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        started = time.perf_counter()
        call(*arguments, **keywords)
        times.append(time.perf_counter() - started)
    return min(times)


def peak_bytes(call, *arguments, **keywords):
    """The most that the call has allocated at any one time."""
    tracemalloc.start()
    call(*arguments, **keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def tiled_ct(slices):
    """The body CT repeated to so many slices, and as its control a noisy copy in another contrast."""
    image = np.resize(load("body_ct/ct"), (slices, 512, 512))
    noise = np.random.default_rng(0).integers(-20, 20, (7, 512, 512), np.int16)
    return image, np.where(image == -3024, image, np.abs(image) + np.resize(noise, image.shape))


def resized(images, size):
    """Scans and, in third place, a plan, over the same extent in so many voxels."""

    def resize(image, how):
        spacing = (np.array(image.GetSpacing()) * image.GetSize() / size).tolist()
        return sitk.Resample(image, size, sitk.Transform(), how, image.GetOrigin(), spacing, image.GetDirection())

    return list(map(resize, images, (sitk.sitkLinear, sitk.sitkLinear, sitk.sitkNearestNeighbor)))


def tiled_ct_images(slices):
    images = list(map(sitk.GetImageFromArray, tiled_ct(slices)))
    for image in images:
        image.SetSpacing(CT_SPACING[::-1])
    return images
