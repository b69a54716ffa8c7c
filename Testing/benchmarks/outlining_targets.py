"""Structures with a reference outline on whole scans, and the simulated users who click on them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from IBSegmentationLib.image.scan import bounding_box
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.outlines.extents import ends, joined
from Testing import DATA

WHOLE, CORE, ENHANCING, NECROSIS = (1, 2, 3, 4), (1, 3, 4), (4,), (1,)


def _glioma(patient):
    folder = f"brats2013/pat000{patient}"
    return {
        f"glioma {patient}, FLAIR": ([f"{folder}/flair"], f"{folder}/labels", WHOLE),
        f"glioma {patient} core, T1c": ([f"{folder}/t1c"], f"{folder}/labels", CORE),
        f"glioma {patient}, FLAIR and T1c": ([f"{folder}/flair", f"{folder}/t1c"], f"{folder}/labels", WHOLE),
    }


def _sarcoma(patient):
    folder = f"sarcoma/sts00{patient}"
    return {
        f"sarcoma {patient}, {scan.upper()}": ([f"{folder}/{scan}"], f"{folder}/tumour_on_{scan}", (1,))
        for scan in ("pet", "t1", "ct")
    }


def _abdomen(**organs):
    return {
        f"{name.replace('_', ' ')}, CT": (["abdomen_ct/ct"], "abdomen_ct/organs", (label,))
        for name, label in organs.items()
    }


def _brain(folder, **parts):
    return {
        f"{name.replace('_', ' ')}, {folder}": ([f"{folder}/t1"], f"{folder}/aseg", (label,))
        for name, label in parts.items()
    }


def _lesion(patient, rank):
    folder = f"ms_ljubljana/patient{patient}"
    return {f"MS lesion {patient}.{rank}, FLAIR": ([f"{folder}/flair"], f"{folder}/lesions", rank)}


def _lung(side, label):
    return {
        f"{side} lung, CT": (["io_awkward/slicer/CTChest4.nrrd"], "io_awkward/slicer/Segmentation.seg.nrrd", (label,))
    }


# Each is the channels, the labelmap, and either its values or the rank by size of one of its pieces.
CHOSEN_ON = {
    **_glioma(1),
    **_glioma(3),
    **_sarcoma(1),
    "small tumour, T1c": (["remind_022/t1c"], "remind_022/tumour_on_t1c", (1,)),
    **_lesion(19, 3),
    **_lesion(19, 6),
    **_abdomen(liver=5, right_kidney=2, gallbladder=4, aorta=7, vertebra_L3=20, femur=89, iliopsoas=102, gluteus=94),
    **_lung("right", 5),
    **_brain("aomic", left_ventricle=4, fourth_ventricle=15, caudate=11, putamen=12, thalamus=10, brain_stem=16),
}
HELD_OUT = {
    **_glioma(5),
    **_sarcoma(3),
    "infarct, DWI": (["isles22/dwi"], "isles22/lesion", (1,)),
    "infarct, DWI and ADC": (["isles22/dwi", "isles22/adc"], "isles22/lesion", (1,)),
    "spinal cord, T2*": (["spinal_cord/t2star"], "spinal_cord/cord", (1,)),
    **_lesion(26, 1),
    **_lesion(26, 3),
    **_abdomen(spleen=1, left_kidney=3, bladder=104, vena_cava=8, vertebra_L1=22, back_muscle=100, stomach=6),
    **_lung("left", 6),
    **_brain("libfs", right_ventricle=43, caudate=50, putamen=51, thalamus=49, hippocampus=53),
}
# More from the same patients as CHOSEN_ON, only for fitting.
PRACTICE = {
    **_abdomen(
        vertebra_L5=18, left_femur=88, hip=90, right_gluteus=95, gluteus_medius=96, right_psoas=103, pancreas=10
    ),
    **_brain("aomic", right_ventricle=43, right_caudate=50, hippocampus=17, cerebellum=8, third_ventricle=14),
    **_lesion(19, 1),
    **_lesion(19, 4),
    "MS lesion 19.5, T2": (["ms_ljubljana/patient19/t2"], "ms_ljubljana/patient19/lesions", 5),
    "enhancing 1": (["brats2013/pat0001/t1c"], "brats2013/pat0001/labels", ENHANCING),
    "necrosis 1": (["brats2013/pat0001/t1c"], "brats2013/pat0001/labels", NECROSIS),
    "enhancing 3": (["brats2013/pat0003/t1c"], "brats2013/pat0003/labels", ENHANCING),
}


@dataclass(frozen=True)
class Target:
    channels: list
    spacing: np.ndarray
    truth: np.ndarray


@cache
def read(name):
    """The voxels and their spacing, in the array's order."""
    image = sitk.ReadImage(DATA / (name if name.endswith(".nrrd") else f"{name}.nii.gz"))
    return sitk.GetArrayFromImage(image), np.array(image.GetSpacing()[::-1])


def target(scans, labelmap, which):
    labels, spacing = read(labelmap)
    if isinstance(which, int):
        labels = ndimage.label(labels)[0]
        which = 1 + np.argsort(-np.bincount(labels.ravel())[1:], kind="stable")[which - 1]
    return Target([read(scan)[0] for scan in scans], spacing, np.isin(labels, which, kind="sort"))


def next_click(outline, truth, spacing, random=None):
    """The deepest voxel of the largest connected error, and whether it is to be added; None if there is no error.

    With `random`, a careless user's: any voxel of that error that is at least half as deep.
    """
    wrong = outline != truth
    if not wrong.any():
        return None
    box = bounding_box(wrong)
    largest = []
    for inside in (True, False):
        pieces = ndimage.label(wrong[box] & (truth[box] == inside))[0]
        sizes = np.bincount(pieces.ravel(), minlength=2)[1:]
        largest.append((sizes.max(), inside, pieces == 1 + sizes.argmax()))
    _, inside, error = max(largest, key=lambda each: each[0])
    tight = bounding_box(error)
    rim = [int(side > 1) for side in truth.shape]
    depth = ndimage.distance_transform_edt(np.pad(error[tight], [(each, each) for each in rim]), spacing)
    deepest = depth.argmax() if random is None else random.choice(np.flatnonzero(depth >= depth.max() / 2))
    offset = [outer.start + inner.start for outer, inner in zip(box, tight, strict=True)]
    return tuple((np.array(np.unravel_index(deepest, depth.shape)) - rim + offset).tolist()), inside


def clicking(tool, case, clicks, random=None, start=None):
    """Yields each click, whether it adds, and the Dice after it. `tool` has `add`, `remove` and `changed`."""
    outline = np.zeros(case.truth.shape, bool) if start is None else start
    box = bounding_box(case.truth | outline)
    for _ in range(clicks):
        point, inside = next_click(outline[box], case.truth[box], case.spacing, random) or (None, None)
        if point is not None:
            point = tuple((point + ends(box)[0]).tolist())
            outline = tool.add(point) if inside else tool.remove(point)
            box = joined(tool.changed, box)
        yield point, inside, dice(outline[box], case.truth[box])
