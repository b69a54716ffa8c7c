"""Masks and named tissues on whole scans: `python -m Testing.benchmarks.tissues accuracy | robustness | timing`.

`memory` measures the bytes a voxel.
"""

import argparse
import time
from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import IBSegmentationLib as ib
from IBSegmentationLib.image.cells import Cells
from IBSegmentationLib.metrics import dice
from Testing import DATA

from .timing import peak_bytes

HEADS = {
    "aomic/t1": "aomic/brainmask",
    "colin27/t1": "colin27/brainmask",
    "torchio_flair/flair": "torchio_flair/brainmask",
    **{
        f"ms_longitudinal/study{visit}_{contrast}": f"ms_longitudinal/study{visit}_brainmask"
        for visit in (1, 2)
        for contrast in ("t1", "t2", "flair")
    },
}
CHEST, CHEST_LABELS = "io_awkward/slicer/CTChest4.nrrd", "io_awkward/slicer/Segmentation.seg.nrrd"
# Hounsfield units that contrast agent adds to spleen, kidneys, liver and the large vessels of `abdomen_ct`.
PHASES = {
    "portal": {1: 80, 2: 150, 3: 150, 5: 65, 7: 130, 8: 100, 9: 130, 51: 130, 52: 130, 53: 100, 54: 100},
    "arterial": {1: 90, 2: 170, 3: 170, 5: 20, 7: 300, 51: 300, 52: 300},
}


@cache
def scan(name):
    """The voxels, and their spacing in the array's order."""
    image = sitk.ReadImage(DATA / (name if name.endswith(".nrrd") else f"{name}.nii.gz"))
    return sitk.GetArrayFromImage(image), image.GetSpacing()[::-1]


def coarse(name, millimetres=1.5):
    voxels, spacing = scan(name)
    cells = Cells(voxels.shape, spacing, millimetres)
    return cells.means(voxels), cells.spacing


def rician(image, sigma):
    real, imaginary = np.random.default_rng(0).normal(0, sigma, (2, *image.shape)).astype(np.float32)
    return np.hypot(image + real, imaginary)


def abdominal_bone():
    organs = scan("abdomen_ct/organs")[0]
    return ((organs >= 18) & (organs <= 41)) | ((organs >= 58) & (organs <= 92))


def enhanced_abdomen(phase):
    """The scan with simulated contrast agent, and where that is."""
    added = np.zeros(256, np.float32)
    added[list(PHASES[phase])] = list(PHASES[phase].values())
    added = added[scan("abdomen_ct/organs")[0]]
    noise = np.random.default_rng(0).normal(0, 8, added.shape)
    return scan("abdomen_ct/ct")[0] + ndimage.gaussian_filter(added, 0.5) + noise, added > 0


def like_mr(ct):
    """A CT with the brightness of T1: a body that is no head."""
    return rician(np.interp(ct, [-500, -130, -70, 10, 90, 300], [0, 900, 900, 400, 450, 100]), 15)


def degraded(image, spacing, brain):
    """Copies of a head by name, as scanners and disease make them."""
    offsets = np.ix_(
        *(
            (np.arange(n) - at) * mm
            for n, at, mm in zip(brain.shape, ndimage.center_of_mass(brain), spacing, strict=True)
        )
    )
    usual = np.median(image[brain])
    depth = ndimage.distance_transform_edt(brain, sampling=spacing)
    shallow = np.argwhere((depth > 13) & (depth < 15))
    centre = shallow[shallow[:, 2].argmax()]
    lesion = brain & (sum((axis - axis.ravel()[at]) ** 2 for axis, at in zip(offsets, centre, strict=True)) < 27**2)
    return {
        "a ramp of bias": image * np.exp(sum(offsets) / 220),
        "a bowl of bias": image * np.exp(0.7 * sum(axis**2 for axis in offsets) / 80**2),
        "15 % noise": rician(image, 0.15 * usual),
        "more contrast": image**1.5,
        "standardised": (image - image.mean()) / image.std(),
        "a tumour": np.where(lesion, rician(np.full(image.shape, 2 * usual), 0.08 * usual), image),
        "a cavity": np.where(lesion, rician(np.full(image.shape, 0.22 * usual), 0.05 * usual), image),
        "stripped": image * brain,
    }


def tissues(name, anatomy):
    voxels, spacing = scan(name)
    return ib.find_tissues(voxels, anatomy, spacing=spacing).labels


def accuracy():
    scores = []
    for name, reference in HEADS.items():
        voxels, spacing = scan(name)
        scores.append(dice(ib.find_mask(voxels, "brain", spacing=spacing), scan(reference)[0] > 0))
        print(f"Brain mask, {name}: {scores[-1]:.3f}")
    print(f"Brain masks: mean {np.mean(scores):.3f}, lowest {min(scores):.3f}")

    for name in ("aomic/t1", "libfs/t1", "torchio_flair/flair"):
        labels, truth = tissues(name, "brain"), scan(f"{name.split('/')[0]}/tissue")[0]
        for where, scored in (("in its labels", (truth > 0) & (truth < 4)), ("everywhere", truth < 4)):
            grey, white = (dice(labels[scored] == k, truth[scored] == k) for k in (2, 3))
            print(f"{name}, {where}: grey {grey:.3f}, white {white:.3f}")
    truth = scan("brainweb/labels")[0]
    for contrast in ("t1", "t2", "pd"):
        labels = tissues(f"brainweb/{contrast}", "brain")
        parts = (
            f"{dice(labels == k, truth == k):.3f} {np.sum(labels == k) / np.sum(truth == k) - 1:+.1%}"
            for k in (1, 2, 3)
        )
        print(f"BrainWeb {contrast}, Dice and volume of fluid, grey and white: {', '.join(parts)}")

    chest = scan(CHEST_LABELS)[0]
    print(f"Bone, abdomen_ct: {dice(tissues('abdomen_ct/ct', 'body') == 4, abdominal_bone()):.3f}")
    labels = tissues(CHEST, "body")
    bone, lung = dice(labels == 4, np.isin(chest, (1, 2, 3, 4))), dice(labels == 1, np.isin(chest, (5, 6)))
    print(f"Bone, CTChest4: {bone:.3f}; lung {lung:.3f}")
    for phase in PHASES:
        image, organs = enhanced_abdomen(phase)
        bone = ib.find_tissues(image, "body", spacing=(3, 3, 3)).labels == 4
        print(f"Bone, {phase} phase: {dice(bone, abdominal_bone()):.3f}, with {bone[organs].mean():.1%} of the organs")


def robustness():
    for name in ("aomic/t1", "colin27/t1", "ms_longitudinal/study1_t2", "ms_longitudinal/study2_flair"):
        (image, spacing), brain = coarse(name), coarse(HEADS[name])[0] > 0.5
        copies = degraded(image, spacing, brain).items()
        print(
            name,
            *(f"{how} {dice(ib.find_mask(copy, 'brain', spacing=spacing), brain):.3f}" for how, copy in copies),
            sep="; ",
        )
    others = {name: scan(name) for name in ("sarcoma/sts001/t1", "sarcoma/sts003/t1", "sarcoma/sts001/pet")}
    for name in ("abdomen_ct/ct", "body_ct/ct", CHEST):
        image, spacing = coarse(name, 2.5)
        others[f"{name} made like MR"] = like_mr(image), spacing
    others["A PET of a head"] = scan("cmtk_pairs/mr_pet/pet")
    for name, (image, spacing) in others.items():
        try:
            ib.find_tissues(image, "brain", spacing=spacing)
            print(f"{name}: TAKEN FOR A HEAD")
        except ib.InputError:
            print(f"{name}: refused")


def timing():
    from . import peers

    def timed(call):
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        return time.perf_counter() - wall, time.process_time() - cpu

    (image, spacing), brain = scan("aomic/t1"), scan("aomic/brainmask")[0] > 0
    ours = min(timed(lambda: ib.find_tissues(image, "brain", spacing=spacing)) for _ in range(3))
    theirs = timed(lambda: peers.atropos([peers.n4(image, brain)], brain))
    for clock, own, other in zip(("wall", "CPU"), ours, theirs, strict=True):
        print(f"aomic, {clock}: {own:.2f} s; N4 and Atropos {other:.1f} s; {other / own:.1f} times as fast")


def memory():
    for name in ("torchio_flair/flair", "aomic/t1", "brainweb/t1", "body_ct/ct"):
        image, spacing = scan(name)
        peak = peak_bytes(ib.find_tissues, image, "body" if name.endswith("ct") else "brain", spacing=spacing)
        print(f"{name}: {peak / image.size:.1f} bytes a voxel, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, robustness, timing, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
