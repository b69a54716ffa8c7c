"""The evaluation images, what is done to them, and how results on them are scored."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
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


@dataclass(frozen=True, eq=False)
class Brain:
    """A scan with reference tissues. FreeSurfer labels almost no fluid, so there only grey and white matter count."""

    image: np.ndarray
    mask: np.ndarray
    truth: np.ndarray
    by_freesurfer: bool = False
    spacing: tuple = (1, 1, 1)
    control: np.ndarray | None = None

    def segment(self, classes=3, **settings):
        settings |= {"mask": self.mask, "spacing": self.spacing}
        if self.control is None:
            return ib.cluster_histogram(self.image, classes, **settings)
        return ib.cluster_one_sided(self.image, self.control, classes, **settings)

    def score(self, labels):
        labelled = self.truth > 0
        if self.by_freesurfer:
            return float(np.mean([ib.metrics.dice(labels[labelled] == k, self.truth[labelled] == k) for k in (2, 3)]))
        return mean_dice(labels[labelled], self.truth[labelled])

    def cropped(self):
        box = ndimage.find_objects(self.mask.view(np.uint8))[0]
        return replace(self, image=self.image[box], mask=self.mask[box], truth=self.truth[box])

    def noisy(self, share):
        """With Rician noise of this share of white matter."""
        return replace(self, image=with_rician_noise(self.image, share * np.median(self.image[self.truth == 3])))

    def blurred(self, sigma):
        return replace(self, image=ndimage.gaussian_filter(self.image.astype(np.float32), sigma))

    def with_gamma(self, gamma):
        return replace(self, image=self.image.astype(np.float32) ** gamma)

    def shaded(self, strength):
        z, y, x = np.ix_(*(np.linspace(-1, 1, side, dtype=np.float32) for side in self.image.shape))
        return replace(self, image=self.image * np.exp(strength * (x - z / 2 + y * z - y * y)))

    def thick(self, slices):
        """Each slab has the label of most of its slices; of two equally frequent ones, the lower."""

        def averaged(volume):
            whole = len(volume) // slices * slices
            return volume[:whole].reshape(-1, slices, *volume.shape[1:]).mean(axis=1, dtype=np.float32)

        truth = np.argmax([averaged(self.truth == k) for k in range(4)], axis=0).astype(np.uint8)
        mask = truth > 0 if np.array_equal(self.mask, self.truth > 0) else averaged(self.mask) > 0.5
        control = None if self.control is None else averaged(self.control)
        return Brain(averaged(self.image), mask, truth, self.by_freesurfer, (slices, 1, 1), control)


def subject(name, tight=False, labels="tissue"):
    """`aomic` or `libfs` in its brain mask or, if `tight`, cut at the cortex."""
    tissue = load(f"{name}/{labels}")
    mask = (tissue if tight else load(f"{name}/brainmask")) > 0
    return Brain(load(f"{name}/t1"), mask, np.where(tissue <= 3, tissue, 0), by_freesurfer=labels == "tissue")


def simulated(scan, sigma=0, control=None):
    return Brain(brainweb(scan, sigma), brain() > 0, brain(), control=control and brainweb(control))


def thick_flair():
    flair, mask, tissue = (load(f"torchio_flair/{name}") for name in ("flair", "brainmask", "tissue"))
    return Brain(flair, mask > 0, np.where(tissue <= 3, tissue, 0), spacing=(5.5, 0.75, 0.75))


def template():
    """The MNI template that ships in nilearn, labelled by its likeliest tissue."""
    folder = Path(find_spec("nilearn").origin).parent / "datasets" / "data"
    image, grey, white = (
        sitk.GetArrayFromImage(sitk.ReadImage(folder / f"mni_icbm152_{name}_tal_nlin_sym_09a_converted.nii.gz"))
        for name in ("t1", "gm", "wm")
    )
    truth = (np.argmax([255 - grey.astype(np.int16) - white, grey, white], axis=0) + 1) * (image > 0)
    return Brain(image, image > 0, truth.astype(np.uint8))
