"""The evaluation images that stand in for the papers' own."""

import numpy as np
import SimpleITK as sitk
from PIL import Image

from Testing import DATA
from Testing.benchmarks.cases import load

from .berkeley import Photograph, luminance

_BERKELEY = DATA / "bsds300_test"
# Hounsfield units: a window for blood, brain and fluid.
_HEAD_WINDOW = (-100, 155)
# The slice of BrainWeb that the 2009 paper uses.
SLICE = 80


def photographs() -> list[Photograph]:
    return [
        Photograph(
            np.asarray(Image.open(path)),
            [np.asarray(Image.open(each)) for each in sorted(_BERKELEY.glob(f"{path.stem}_*.png"))],
        )
        for path in sorted(_BERKELEY.glob("*.jpg"))
    ]


def portrait_and_haematoma() -> dict[str, np.ndarray]:
    """For Lena and the haematoma of the 2009 paper, in 8 bits."""
    head = sitk.GetArrayFromImage(sitk.ReadImage(DATA / "io_awkward/pydicom/693_UNCR.dcm"))[0]
    return {
        "Portrait": luminance(np.asarray(Image.open(_BERKELEY / "189080.jpg"))),
        "Head CT": np.interp(head, _HEAD_WINDOW, (0, 255)).round().astype(np.uint8),
    }


def brainweb(*names: str) -> list[np.ndarray]:
    """With the face at the top of each slice."""
    return [load(f"brainweb/{name}")[:, ::-1] for name in names]


def ct_and_mr() -> tuple[np.ndarray, np.ndarray]:
    """On the CT's grid, and only the slices that the MR covers well."""
    return _covered(load("cmtk_pairs/ct_mr/ct"), load("cmtk_pairs/ct_mr/t2_on_ct"))


def slice_pairs() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The middle slices of aligned scans, the MR first, in 8 bits."""
    pairs = {
        "MR-CT": ct_and_mr()[::-1],
        "MR-PET": _covered(load("cmtk_pairs/mr_pet/t1"), load("cmtk_pairs/mr_pet/pet_on_t1")),
    }
    return {name: (_middle(mr), _middle(other)) for name, (mr, other) in pairs.items()}


def _covered(image: np.ndarray, resampled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    areas = np.count_nonzero(resampled, axis=(1, 2))
    covered = areas > 0.9 * areas.max()
    return image[covered], resampled[covered]


def _middle(volume: np.ndarray) -> np.ndarray:
    image = volume[len(volume) // 2]
    return np.interp(image, (image.min(), image.max()), (0, 255)).round().astype(np.uint8)
