"""A generated head with known tissues, and an operation on it, for the demo, the self-test and sample data."""

from dataclasses import dataclass

import numpy as np

from .volumes import Category, Volume

_FLUID, _GREY, _WHITE, _TUMOUR = 1, 2, 3, 4
_NAMES = ("Fluid", "Grey matter", "White matter", "Tumour")
# Mean intensity outside the head and of each tissue: like T1 with contrast agent, and like T2.
_IMAGE_MEANS = (0, 250, 520, 760, 1050)
_CONTROL_MEANS = (0, 1150, 600, 360, 870)
_NOISE = 42
_FIELD_OF_VIEW_MM = 190
_TUMOUR_CENTRE = (30, 24, 14)
# The operation: another scanner's T1, the way from the tumour to the opening, and how far the brain sags there.
_NEW_MEANS = (0, 190, 470, 640, 940)
_OUTWARD = np.array([2, 1, 2]) / 3
_OPENING = _TUMOUR_CENTRE + 30 * _OUTWARD
_SAG_MM = 8
_PLAN = {1: Category("Tumour", (1.0, 200 / 255, 0.0)), 2: Category("Ventricles", (80 / 255, 100 / 255, 1.0))}


@dataclass(frozen=True, eq=False)
class HeadPair:
    """Two scans on one grid. `labels` is 0 outside the head, where both scans are 0; `names[0]` names label 1."""

    image: Volume
    control: Volume
    labels: np.ndarray
    names: tuple[str, ...]


def head_pair(size: int = 96, seed: int = 0) -> HeadPair:
    """A noisy, skull-stripped head with a tumour on its right. `size` is the number of voxels from front to back.

    The three axes differ in length, so that a swapped or flipped axis shows.
    """
    ijk_to_ras, (r, a, s) = _grid(size)
    labels = _tissues(r, a, s)
    random = np.random.default_rng(seed)
    return HeadPair(
        Volume(_scan(labels, _IMAGE_MEANS, random), ijk_to_ras, "Phantom T1"),
        Volume(_scan(labels, _CONTROL_MEANS, random), ijk_to_ras.copy(), "Phantom T2"),
        labels,
        _NAMES,
    )


@dataclass(frozen=True, eq=False)
class HeadOperation:
    """Two scans on one grid, and a `plan` of the first with the categories Tumour (1) and Ventricles (2).

    The rest is the truth. `labels` is the plan on `new`, less the `cavity`. `shift` leads from each voxel of `new` to
    where it was, as (r, a, s) in millimetres along its last axis.
    """

    preoperative: Volume
    new: Volume
    plan: Volume
    labels: np.ndarray
    cavity: np.ndarray
    shift: np.ndarray
    extent_of_resection: float


def head_operation(size: int = 96, seed: int = 0) -> HeadOperation:
    """The head of `head_pair` before and after most of its tumour is taken out from above, and the brain has sagged."""
    ijk_to_ras, places = _grid(size)
    sag = _SAG_MM * np.exp(-sum((x - at) ** 2 for x, at in zip(places, _OPENING, strict=True)) / (2 * 40**2))
    shift = sag[..., np.newaxis] * _OUTWARD
    origins = [x + shift[..., axis] for axis, x in enumerate(places)]
    before, after = _tissues(*places), _tissues(*origins)
    cavity = _removed(after, *origins)
    random = np.random.default_rng(seed)
    plan = _planned(before, *places)
    return HeadOperation(
        Volume(_scan(before, _IMAGE_MEANS, random), ijk_to_ras, "Phantom preoperative"),
        Volume(_scan(np.where(cavity, _FLUID, after), _NEW_MEANS, random), ijk_to_ras.copy(), "Phantom intraoperative"),
        Volume(plan, ijk_to_ras.copy(), "Phantom plan", categories=_PLAN),
        _planned(after, *origins) * ~cavity,
        cavity,
        shift,
        float(np.mean(_removed(before, *places)[before == _TUMOUR])),
    )


def _grid(size: int) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The matrix to RAS, and the voxels' r, a and s."""
    shape = (round(size * 0.8), size, round(size * 0.875))
    voxel_mm = _FIELD_OF_VIEW_MM / size
    ijk_to_ras = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
    ijk_to_ras[:3, 3] = -voxel_mm * (np.array(shape[::-1]) - 1) / 2
    s, a, r = np.meshgrid(*(voxel_mm * (np.arange(n) - (n - 1) / 2) for n in shape), indexing="ij", sparse=True)
    return ijk_to_ras, (r, a, s)


def _removed(tissues: np.ndarray, r: np.ndarray, a: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The tumour but for its deepest part, and a corridor from it to the opening."""
    offsets = [x - at for x, at in zip((r, a, s), _TUMOUR_CENTRE, strict=True)]
    height = sum(x * way for x, way in zip(offsets, _OUTWARD, strict=True))
    corridor = (height > 0) & (sum(x**2 for x in offsets) - height**2 < 8**2)
    return ((tissues == _TUMOUR) & (height > -7)) | (corridor & (tissues > _FLUID))


def _planned(tissues: np.ndarray, r: np.ndarray, a: np.ndarray, s: np.ndarray) -> np.ndarray:
    return np.select([tissues == _TUMOUR, _ventricles(r, a, s)], [1, 2]).astype(np.uint8)


def _ventricles(r: np.ndarray, a: np.ndarray, s: np.ndarray) -> np.ndarray:
    left, right = (
        ((r - side * (9 + a**2 / 120)) / width) ** 2 + ((a + 4) / 32) ** 2 + ((s - 10 + a**2 / 110) / 9) ** 2 < 1
        for side, width in ((-1, 8), (1, 5))
    )
    return left | right


def _tissues(r: np.ndarray, a: np.ndarray, s: np.ndarray) -> np.ndarray:
    def radius(centre: tuple[float, float, float], half_axes: tuple[float, float, float]) -> np.ndarray:
        """1 on the surface of an ellipsoid."""
        return np.sqrt(sum(((x - c) / h) ** 2 for x, c, h in zip((r, a, s), centre, half_axes, strict=True)))

    # The head narrows towards the forehead.
    head = np.sqrt((r / (70 - 0.1 * a)) ** 2 + (a / 86) ** 2 + (s / 66) ** 2)
    folds = np.sin(r / 5.5 + 1) * np.cos(a / 6.5) + np.sin(a / 5 + s / 9) * np.cos(s / 5.5 + r / 11)
    labels = np.zeros(head.shape, np.uint8)
    labels[head < 1] = _FLUID
    labels[head < 0.92 + 0.025 * folds] = _GREY
    labels[head < 0.73 + 0.07 * folds] = _WHITE
    labels[(np.abs(r) < 2) & (head > 0.55) & (head < 1) & (s > -15)] = _FLUID
    for side in (-1, 1):
        labels[radius((side * 19, -2, -10), (9, 16, 10)) < 1] = _GREY
    labels[_ventricles(r, a, s)] = _FLUID
    labels[radius(_TUMOUR_CENTRE, (18, 21, 18)) < 1 + 0.06 * folds] = _TUMOUR
    return labels


def _scan(labels: np.ndarray, means: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    noisy = np.array(means)[labels] + random.normal(0, _NOISE, labels.shape)
    return np.where(labels > 0, np.maximum(np.rint(noisy), 1), 0).astype(np.int16)
