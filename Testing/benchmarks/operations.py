"""Simulated operations on real scans, with everything that an update should find.

Part of the tumour and a corridor to the surface are replaced by fluid, the brain sags away from the opening, and the
cavity's walls fall in. The new scan gets its own noise, non-uniformity and gamma. A hard operation adds air and blood,
thick slices and a moved head. In a whole head the skull stays, and fluid and air fill the gap under it.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from IBSegmentationLib.image.scan import bounding_box
from Testing import DATA

TUMOUR, OEDEMA = 1, 2
NEAR_MM = 25
_COARSE = 2
# As shares of the brain's median: fluid, the range of blood, and the rim and core of a tumour that is put in.
_FLUID = {"t1": 0.36, "t1c": 0.36, "flair": 0.25, "t2": 2.6}
_BLOOD = {"t1": (1.2, 1.9), "t1c": (1.2, 1.9), "flair": (1.2, 2.1), "t2": (0.35, 0.6)}
_INSERTED = {"t1": (1.45, 0.65), "t2": (1.4, 1.9)}


@dataclass(frozen=True)
class Recipe:
    head: str
    before: str
    after: str
    seed: int
    hard: bool = False

    def __str__(self):
        return f"{self.head} {self.before}>{self.after} {self.seed}{' hard' * self.hard}"


@dataclass(frozen=True, eq=False)
class Operation:
    """`cavity` and `residual` lie on `new`. `points` of tissue near the cavity were at `origins`, both in LPS."""

    new: sitk.Image
    preoperative: sitk.Image
    plan: sitk.Image
    cavity: np.ndarray
    residual: np.ndarray
    extent_of_resection: float
    largest_shift: float
    points: np.ndarray
    origins: np.ndarray


def operate(recipe):
    random = np.random.default_rng([recipe.seed, *recipe.head.encode()])
    preoperative, source, brain, plan, whole = _patient(recipe, random)
    tumour, level = plan == TUMOUR, np.median(source[brain])
    centre = np.argwhere(tumour).mean(axis=0)
    opening = _opening(brain, centre, random)
    up = (opening - centre) / np.linalg.norm(opening - centre)
    removed = _removed(tumour, centre, up, random) & brain
    gravity = _unit(-up + random.normal(0, 0.25, 3))
    shifts = _shifts(removed, opening, gravity, random)
    filled = np.where(removed, level * _contents(recipe, removed, gravity, random), source).astype(np.float32)

    # Everything from here on is in the voxels of the preoperative scan, which are 1 mm cubes.
    field = sitk.GetImageFromArray(np.moveaxis(shifts[::-1], 0, -1).astype(float), isVector=True)
    field.SetSpacing([_COARSE] * 3)
    shift = sitk.TransformToDisplacementField(sitk.DisplacementFieldTransform(field), size=brain.shape[::-1])
    shifts = sitk.GetArrayFromImage(shift)[..., ::-1]
    warp = sitk.DisplacementFieldTransform(shift)
    parts = brain.astype(np.uint8) + removed + 2 * (tumour & ~removed & brain).astype(np.uint8)
    parts = _resampled(parts, warp, brain.shape, sitk.sitkNearestNeighbor)
    scan = _resampled(filled, warp, brain.shape)
    if whole:
        parts *= brain
        gap = level * (0.03 if recipe.hard else _FLUID[recipe.after])
        scan = np.where(parts > 0, scan, np.where(brain, gap, source)).astype(np.float32)
    near = (parts % 2 == 1) & _near(parts == 2)
    largest = float(np.linalg.norm(shifts[parts % 2 == 1], axis=1).max())

    spacing, turn, move = np.ones(3), np.eye(3), np.zeros(3)
    if recipe.hard:
        spacing[:] = random.uniform(0.9, 1.2)
        spacing[random.integers(3)] = random.uniform(3, 5)
        turn = Rotation.from_rotvec(_unit(random.normal(size=3)) * random.uniform(5, 20), degrees=True).as_matrix()
        move = random.uniform(-15, 15, 3)
        scan = ndimage.uniform_filter1d(scan, 2 * int(spacing.max() // 2) + 1, int(spacing.argmax()))
    shape = np.ceil(brain.shape / spacing).astype(int)
    middle = (np.array(brain.shape) - 1) / 2
    offset = middle - turn @ (spacing * (shape - 1) / 2)
    onto = sitk.AffineTransform((turn * spacing)[::-1, ::-1].ravel().tolist(), offset[::-1].tolist())
    scan, parts = _resampled(scan, onto, shape), _resampled(parts, onto, shape, sitk.sitkNearestNeighbor)
    new = sitk.GetImageFromArray(_acquired(scan, level, True if whole else parts > 0, random))
    new.SetSpacing(spacing[::-1].tolist())
    new.SetDirection(preoperative.GetDirection())
    new.SetOrigin((np.array(preoperative.GetOrigin()) + move).tolist())

    places = random.permutation(np.argwhere(near))[:4000]
    origins = places + shifts[tuple(places.T)]
    plan_image = sitk.GetImageFromArray(plan)
    plan_image.CopyInformation(preoperative)
    return Operation(
        new,
        preoperative,
        plan_image,
        parts == 2,
        parts == 3,
        float(np.mean(removed[tumour])),
        largest,
        _physical(new, (places - offset) @ turn / spacing),
        _physical(preoperative, origins),
    )


def _patient(recipe, random):
    """The preoperative scan, what the new one is made from, the brain, the plan, and whether it has a skull."""
    folder = DATA / (f"brats2013/{recipe.head}" if recipe.head.startswith("pat") else recipe.head)

    def read(name):
        return sitk.GetArrayFromImage(sitk.ReadImage(folder / f"{name}.nii.gz"))

    image = sitk.ReadImage(folder / f"{recipe.before}.nii.gz", sitk.sitkFloat32)
    source = read(recipe.after).astype(np.float32)
    if recipe.head.startswith("pat"):
        labels = read("labels")
        plan = np.select([labels == 2, labels > 0], [OEDEMA, TUMOUR]).astype(np.uint8)
        return image, source, (source > 0) | (plan == TUMOUR), plan, False
    brain = np.isin(read("labels"), (1, 2, 3, 8)) if recipe.head == "brainweb" else read("brainmask") > 0
    depth = ndimage.distance_transform_edt(ndimage.binary_fill_holes(brain[::2, ::2, ::2])) * 2
    places = np.argwhere((depth > 22) & (depth < 28)) * 2
    centre = random.choice(places[places[:, 0] > np.quantile(places[:, 0], 0.6)])
    offsets = np.ogrid[tuple(slice(-c, n - c) for c, n in zip(centre, brain.shape, strict=True))]
    radius = np.sqrt(sum((x / random.uniform(14, 21)) ** 2 for x in offsets)) + 0.1 * _smooth(brain.shape, 12, random)
    inside, texture = (1 - radius).clip(0, 0.06) / 0.06, _smooth(brain.shape, 5, random)
    scans = []
    for name, scan in ((recipe.before, sitk.GetArrayFromImage(image)), (recipe.after, source)):
        look = np.interp(radius + 0.1 * texture, (0.55, 0.7), _INSERTED[name][::-1]) + 0.07 * texture
        look = np.median(scan[brain]) * (look + random.normal(0, 0.03, brain.shape))
        scans.append((scan + inside * (look - scan)).astype(np.float32))
    preoperative = sitk.GetImageFromArray(scans[0])
    preoperative.CopyInformation(image)
    return preoperative, scans[1], brain | (inside > 0), (inside > 0.5).astype(np.uint8), True


def _opening(brain, centre, random):
    """A point of the upper surface near the tumour."""
    solid = ndimage.binary_fill_holes(ndimage.binary_closing(brain[::3, ::3, ::3], iterations=2))
    surface = np.argwhere(solid & ~ndimage.binary_erosion(solid)) * 3
    surface = surface[surface[:, 0] > centre[0] - 5]
    return surface[np.linalg.norm(surface - centre - random.normal(0, 4, 3), axis=1).argmin()]


def _removed(tumour, centre, up, random):
    """From 60 % to nearly all of the tumour, leaving its far side or its rim, and a corridor."""
    offsets = np.ogrid[tuple(slice(n) for n in tumour.shape)]
    offsets = [(x - c).astype(np.float32) for x, c in zip(offsets, centre, strict=True)]
    height = sum(x * np.float32(u) for x, u in zip(offsets, up, strict=True))
    squares = sum(x**2 for x in offsets)
    lateness = np.sqrt(squares) * random.uniform(0, 1) - height + 2 * _smooth(tumour.shape, 12, random)
    taken = tumour & (lateness <= np.quantile(lateness[tumour], random.uniform(0.6, 0.95)))
    box = bounding_box(taken)
    taken[box] |= ndimage.binary_closing(taken[box], iterations=2)
    return taken | ((height > 0) & (squares - height**2 < random.uniform(5, 9) ** 2))


def _contents(recipe, removed, gravity, random):
    """Fluid, and in a hard operation air above it and uneven blood below."""
    contents = np.full(removed.shape, _FLUID[recipe.after] * random.uniform(0.85, 1.15), np.float32)
    if recipe.hard:
        depth = np.argwhere(removed) @ gravity
        # In every other operation the blood has clotted in lumps.
        clotting = depth + 2 * depth.std() * (recipe.seed % 2) * _smooth(removed.shape, 12, random)[removed]
        air, blood = np.quantile(depth, random.uniform(0.1, 0.35)), np.quantile(clotting, random.uniform(0.7, 0.9))
        clot = random.uniform(*_BLOOD[recipe.after]) * (
            1 + random.uniform(0, 0.04) * _smooth(removed.shape, 6, random)[removed]
        )
        contents[removed] = np.select([depth < air, clotting > blood], [0.02, clot], contents[removed])
    return contents


def _shifts(removed, opening, gravity, random):
    """From each point of the new scan to where it was, on a coarser grid."""
    hole = ndimage.gaussian_filter(removed[::_COARSE, ::_COARSE, ::_COARSE].astype(np.float32), 1)
    points = np.indices(hole.shape) * _COARSE
    squares = ((points - opening.reshape(3, 1, 1, 1)) ** 2).sum(axis=0)
    sag = -gravity.reshape(3, 1, 1, 1) * random.uniform(6, 12) * np.exp(-squares / (2 * 40**2))
    inward = np.array(np.gradient(ndimage.gaussian_filter(hole, random.uniform(6, 10) / _COARSE)))
    inward *= random.uniform(1.5, 3.5) / np.linalg.norm(inward, axis=0).max()
    return sag - np.array([ndimage.map_coordinates(each, (points + sag) / _COARSE, order=1) for each in inward])


def _near(cavity):
    distance = ndimage.distance_transform_edt(~cavity[::2, ::2, ::2]) * 2
    return (distance <= NEAR_MM)[np.ix_(*(np.arange(n) // 2 for n in cavity.shape))]


def _acquired(scan, level, kept, random):
    scan = (scan.clip(0) / level) ** random.uniform(0.8, 1.25) * (
        1 + 0.07 * _smooth(scan.shape, max(scan.shape) / 2, random)
    )
    real, imaginary = random.uniform(0.02, 0.05) * random.standard_normal((2, *scan.shape), np.float32)
    return (np.rint(400 * np.hypot(scan + real, imaginary)).clip(1) * kept).astype(np.int16)


def _smooth(shape, width, random):
    """Noise with a deviation of about one, that changes over `width` voxels."""
    noise = random.standard_normal([int(n / width) + 3 for n in shape], np.float32)
    for axis, n in enumerate(shape):
        weights = np.exp(-((np.arange(n)[:, None] / width + 1 - np.arange(noise.shape[axis])) ** 2) / 0.7)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        noise = np.moveaxis(np.tensordot(weights.astype(np.float32), noise, (1, axis)), 0, axis)
    return noise


def _resampled(voxels, transform, shape, interpolator=sitk.sitkLinear):
    size = [int(n) for n in shape[::-1]]
    return sitk.GetArrayFromImage(sitk.Resample(sitk.GetImageFromArray(voxels), size, transform, interpolator))


def _physical(image, indices):
    return np.array([image.TransformContinuousIndexToPhysicalPoint(each[::-1].tolist()) for each in indices])


def _unit(vector):
    return vector / np.linalg.norm(vector)
