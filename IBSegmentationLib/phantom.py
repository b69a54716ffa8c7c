"""A generated pair of head scans with known tissues, for the demo, the self-test and sample data."""

from dataclasses import dataclass

import numpy as np

from .volumes import Volume

_FLUID, _GREY, _WHITE, _TUMOUR = 1, 2, 3, 4
_NAMES = ("Fluid", "Grey matter", "White matter", "Tumour")
# Mean intensity outside the head and of each tissue: like T1 with contrast agent, and like T2.
_IMAGE_MEANS = (0, 250, 520, 760, 1050)
_CONTROL_MEANS = (0, 1150, 600, 360, 870)
_NOISE = 42
_FIELD_OF_VIEW_MM = 190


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
    shape = (round(size * 0.8), size, round(size * 0.875))
    voxel_mm = _FIELD_OF_VIEW_MM / size
    ijk_to_ras = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
    ijk_to_ras[:3, 3] = -voxel_mm * (np.array(shape[::-1]) - 1) / 2
    s, a, r = np.meshgrid(*(voxel_mm * (np.arange(n) - (n - 1) / 2) for n in shape), indexing="ij", sparse=True)
    labels = _tissues(r, a, s)
    random = np.random.default_rng(seed)
    return HeadPair(
        Volume(_scan(labels, _IMAGE_MEANS, random), ijk_to_ras, "Phantom T1"),
        Volume(_scan(labels, _CONTROL_MEANS, random), ijk_to_ras.copy(), "Phantom T2"),
        labels,
        _NAMES,
    )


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
    for side, width in ((-1, 8), (1, 5)):
        labels[radius((side * 19, -2, -10), (9, 16, 10)) < 1] = _GREY
        labels[radius((side * (9 + a**2 / 120), -4, 10 - a**2 / 110), (width, 32, 9)) < 1] = _FLUID
    labels[radius((30, 24, 14), (18, 21, 18)) < 1 + 0.06 * folds] = _TUMOUR
    return labels


def _scan(labels: np.ndarray, means: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    noisy = np.array(means)[labels] + random.normal(0, _NOISE, labels.shape)
    return np.where(labels > 0, np.maximum(np.rint(noisy), 1), 0).astype(np.int16)
