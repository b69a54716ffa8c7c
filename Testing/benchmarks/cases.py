"""The evaluation images, what is done to them, and how results on them are scored."""

from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy.optimize import linear_sum_assignment

import IBSegmentationLib as ib
from Testing import DATA

FLUID = 1
# Pure fluid in BrainWeb's scans, and their noise: the mean and deviation deep inside the ventricles.
_FLUID = {"t1": (42, 4.0), "t2": (208, 6.4)}


@cache
def load(name):
    voxels = sitk.GetArrayFromImage(sitk.ReadImage(DATA / f"{name}.nii.gz"))
    voxels.flags.writeable = False
    return voxels


@cache
def brain():
    """BrainWeb's fluid, grey and white matter as 1 to 3, and 0 elsewhere."""
    labels = load("brainweb/labels")
    return np.where(labels <= 3, labels, 0)


def with_rician_noise(image, sigma, seed=0):
    if not sigma:
        return image
    real, imaginary = np.random.default_rng(seed).normal(0, sigma, (2, *image.shape)).astype(np.float32)
    return np.hypot(image + real, imaginary)


def brainweb(scan, sigma=0, cavity=None, seed=0):
    image = load(f"brainweb/{scan}")
    if cavity is not None:
        image = image.astype(np.float32)
        image[cavity] = np.random.default_rng(seed + 1).normal(*_FLUID[scan], np.count_nonzero(cavity))
    return with_rician_noise(image, sigma, seed)


def cavity(radius, seed):
    """A ball round a random voxel of grey or white matter, nearly all of it in those two."""
    truth, random = brain(), np.random.default_rng(seed)
    tissue = np.argwhere(truth > FLUID)
    z, y, x = np.ogrid[tuple(slice(side) for side in truth.shape)]
    while True:
        centre = random.choice(tissue)
        ball = (z - centre[0]) ** 2 + (y - centre[1]) ** 2 + (x - centre[2]) ** 2 <= radius**2
        if np.mean(truth[ball] > FLUID) > 0.85:
            return ball & (truth > 0)


def as_tissues(labels, truth):
    """The labels renumbered to those of the truth that they overlap most, one to one."""
    size = int(max(labels.max(), truth.max())) + 1
    shared = np.bincount(labels.ravel().astype(int) * size + truth.ravel(), minlength=size * size).reshape(size, size)
    return np.append(0, linear_sum_assignment(shared[1:, 1:], maximize=True)[1] + 1)[labels.astype(int)]


def mean_dice(labels, truth, where=...):
    labels = as_tissues(labels, truth)[where]
    return float(np.mean([ib.metrics.dice(labels == k, truth[where] == k) for k in range(1, truth.max() + 1)]))


def dice_of_regions_within(labels, target):
    """The Dice of the regions that lie mostly in the target, taken together."""
    sizes = np.bincount(labels.ravel())
    within = np.bincount(labels[target], minlength=len(sizes)) > sizes / 2
    within[0] = False
    return ib.metrics.dice(within[labels], target)


def best_dice(labels, target):
    return max(ib.metrics.dice(labels == label, target) for label in range(1, int(labels.max()) + 1))
