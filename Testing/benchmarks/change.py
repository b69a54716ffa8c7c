"""The change map on scans where the truth is known: `python -m Testing.benchmarks.change accuracy|timing`."""

import argparse
import re
import time
import tracemalloc
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import IBSegmentationLib as ib
from Testing import DATA, phantoms

from . import cases
from .cases import brain, brainweb, load


@dataclass
class ChangeCase:
    image: np.ndarray
    control: np.ndarray
    truth: np.ndarray | None = None
    mask: np.ndarray | None = None
    spacing: tuple[float, ...] = (1, 1, 1)

    def result(self, **settings):
        return ib.cluster_one_sided(self.image, self.control, 3, mask=self.mask, spacing=self.spacing, **settings)

    def with_roi(self):
        """In a box that reaches 20 mm beyond the change."""
        (box,) = ndimage.find_objects(self.truth.astype(np.uint8))
        roi = np.zeros(self.truth.shape, bool)
        roi[tuple(slice(max(part.start - 20, 0), part.stop + 20) for part in box)] = True
        return ChangeCase(self.image, self.control, self.truth, roi)

    def score(self, change):
        marked = change > 0.5
        millilitres = np.prod(self.spacing) / 1000
        if self.truth is None:
            return f"{marked.sum() * millilitres:.2f} mL marked"
        return (
            f"{marked[self.truth].mean():.3f} of {self.truth.sum() * millilitres:.1f} mL marked, "
            f"{marked[~self.truth].sum() * millilitres:.1f} mL beside, Dice {ib.metrics.dice(marked, self.truth):.3f}"
        )


def one_visit(folder, image, control):
    return ChangeCase(load(f"{folder}/{image}"), load(f"{folder}/{control}"))


def on_two_grids(image, control):
    fixed, moving = (sitk.ReadImage(DATA / f"{name}.nii.gz", sitk.sitkFloat32) for name in (image, control))
    moved = sitk.Resample(moving, fixed, defaultPixelValue=np.nan)
    return ChangeCase(sitk.GetArrayFromImage(fixed), sitk.GetArrayFromImage(moved), spacing=fixed.GetSpacing()[::-1])


def sliced_brainweb(image, control, thickness, masked):
    def sliced(volume):
        return volume.reshape(-1, thickness, *volume.shape[1:]).mean(axis=1, dtype=np.float32)

    mask = sliced(brain() > 0) > 0.5 if masked else None
    return ChangeCase(sliced(brainweb(image)), sliced(brainweb(control)), mask=mask, spacing=(thickness, 1, 1))


def shifted_brainweb(image, control):
    return ChangeCase(brainweb(image), np.roll(brainweb(control), 2, axis=1), mask=brain())


def brainweb_cavity(image, sigma, control, radius, seed):
    cavity = cases.cavity(radius, seed) if radius else None
    return ChangeCase(brainweb(image, sigma, cavity), brainweb(control), cavity, brain())


def filled(image, where, level, noise):
    image = image.astype(np.float32)
    image[where] = np.maximum(np.random.default_rng(1).normal(level, noise, np.count_nonzero(where)), 1)
    return image


def bright_lesion(folder, image, control):
    """A ball of 33 mL, a third brighter than the brightest hundredth of the brain."""
    case = one_visit(folder, image, control)
    inside = brain() > 0 if folder == "brainweb" else case.image != 0
    bright = np.quantile(case.image[inside], 0.99)
    lesion = phantoms.ball(inside.shape, (100, 120, 58), 20) & inside
    return ChangeCase(filled(case.image, lesion, 1.33 * bright, 0.04 * bright), case.control, lesion)


def removed_tumour(patient, image, control):
    """The tumour's core replaced by fluid, in a scan with new noise, contrast and non-uniformity."""
    case = one_visit(f"brats2013/{patient}", image, control)
    core = ndimage.binary_fill_holes(np.isin(load(f"brats2013/{patient}/labels"), (1, 3, 4)))
    inside = case.image != 0
    fluid, tissue = np.quantile(case.image[inside], (0.03, 0.5))
    after = filled(case.image, core, fluid, 0.02 * tissue)[inside] / tissue
    field = np.broadcast_to(np.linspace(0.85, 1.15, inside.shape[1])[:, np.newaxis], inside.shape)[inside]
    scan = np.zeros(inside.shape, np.float32)
    scan[inside] = np.abs(np.abs(after) ** 0.9 * field + np.random.default_rng(2).normal(0, 0.03, len(after)))
    return ChangeCase(scan, case.control, core & inside)


def awkward(patient, image, control, kind):
    """An irregular change with a blurred edge, against a control that lies 2 mm off."""
    case = one_visit(f"ms_ljubljana/{patient}", image, control)
    inside = case.image != 0
    truth = ndimage.binary_fill_holes(np.isin(load("brats2013/pat0001/labels"), (1, 3, 4)))
    (box,) = ndimage.find_objects(truth.astype(np.uint8))
    shape = ndimage.zoom(truth[box], 0.3 if kind == "small" else 0.65, order=0)
    truth = np.zeros(inside.shape, bool)
    truth[
        tuple(slice(at - side // 2, at - side // 2 + side) for at, side in zip((96, 100, 62), shape.shape, strict=True))
    ] = shape
    dark, tissue, bright = np.quantile(case.image[inside], (0.04, 0.5, 0.98))
    fluid = bright if image == "t2" else dark
    content = filled(case.image, ndimage.binary_dilation(truth, iterations=3), fluid, 0.04 * tissue)
    if kind == "brighter":
        content = case.image + np.float32(0.6 * tissue)
    elif kind == "layered":
        content[:, 105:], content[:, :94] = 0.03 * tissue, 1.2 * bright
    share = ndimage.gaussian_filter(truth.astype(np.float32), 0.9)
    scans = [
        np.where(inside, share * content + (1 - share) * case.image, 0),
        np.roll(case.control, 2, axis=2),
        truth & inside,
    ]
    if kind != "thick":
        return ChangeCase(*scans)
    image, control, truth = (
        each[:180].reshape(36, 5, *inside.shape[1:]).mean(axis=1, dtype=np.float32) for each in scans
    )
    return ChangeCase(image, control, truth > 0.5, spacing=(5, 1, 1))


def operated():
    """A real operation, with brain shift. It has no truth."""
    return ChangeCase(load("preop_intraop_mr/intraop_t1"), load("preop_intraop_mr/preop_t1"), spacing=(2, 2, 2))


def all_cases():
    """Each case's name, and the function that makes it."""
    found = {}

    def add(make, *arguments):
        found[" ".join([make.__name__, *map(str, arguments)])] = partial(make, *arguments)

    for patient in ("patient19", "patient26"):
        for pair in permutations(("t1", "t2", "flair"), 2):
            add(one_visit, f"ms_ljubljana/{patient}", *pair)
    for pair in (("t1", "t2"), ("t2", "t1"), ("pd", "t1")):
        for thickness in (1, 3, 5):
            for masked in (False, True):
                add(sliced_brainweb, *pair, thickness, masked)
        add(shifted_brainweb, *pair)
    for pair in permutations(("remind_022/t1c", "remind_022/t2")):
        add(on_two_grids, *pair)
    for visit, other in ((1, "t2"), (2, "flair")):
        add(on_two_grids, f"ms_longitudinal/study{visit}_t1", f"ms_longitudinal/study{visit}_{other}")
    for noisy in (("t1", 12, "t2"), ("t2", 16, "t1")):
        for ball in [(0, 0), *((radius, seed) for radius in (5, 10, 20) for seed in (11, 12))]:
            add(brainweb_cavity, *noisy, *ball)
    for folder in ("brainweb", "ms_ljubljana/patient19", "ms_ljubljana/patient26"):
        for pair in permutations(("t1", "t2")):
            add(bright_lesion, folder, *pair)
    for patient in ("pat0001", "pat0003", "pat0005"):
        for pair in (("t1c", "t1c"), ("flair", "flair"), ("t1c", "flair"), ("flair", "t1c")):
            add(removed_tumour, patient, *pair)
        add(one_visit, f"brats2013/{patient}", "flair", "t1c")
    for patient in ("patient19", "patient26"):
        for pair in (("t1", "t1"), ("t1", "t2"), ("t2", "t1")):
            for kind in ("fluid", "small", "thick", "layered", "brighter"):
                add(awkward, patient, *pair, kind)
    add(operated)
    return found


def accuracy(pattern):
    for name, make in all_cases().items():
        if re.search(pattern, name):
            case = make()
            print(f"{name:<62} {case.score(case.result().change)}", flush=True)
            if name.startswith(("bright_lesion", "removed_tumour")):
                print(f"{'  with an ROI':<62} {case.score(case.with_roi().result().change)}", flush=True)


def timing(_):
    for name, case in [
        ("BrainWeb, 10 mm cavity, brain mask", brainweb_cavity("t1", 12, "t2", 10, 11)),
        ("BrainWeb, new lesion, whole head", bright_lesion("brainweb", "t1", "t2")),
        ("remind_022", on_two_grids("remind_022/t1c", "remind_022/t2")),
    ]:
        first = case.result()
        second = first.recut(2)
        wall, cpu = time.perf_counter(), time.process_time()
        marked = np.count_nonzero(first.change > 0.5)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        tracemalloc.start()
        assert second.change is not None
        peak = tracemalloc.get_traced_memory()[1] / case.image.size
        tracemalloc.stop()
        print(f"{name:<40} {wall:.2f} s, {cpu:.2f} CPU s, {peak:.1f} bytes a voxel, {marked} voxels marked")
    image, other, _ = phantoms.pair(4, (48, 48, 48), noise=30)
    for name, work in [
        ("co_cluster(mir=0.99, bins=1024), 48³", partial(ib.co_cluster, image, other, mir=0.99, bins=1024)),
        ("The curve at 256 bins", partial(getattr, ib.co_cluster(image, other, 3, refine=False)[0], "curve")),
    ]:
        cpu = time.process_time()
        work()
        print(f"{name:<40} {time.process_time() - cpu:.2f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "timing"])
    parser.add_argument("pattern", nargs="?", default="", help="only the accuracy cases whose name matches")
    options = parser.parse_args()
    {"accuracy": accuracy, "timing": timing}[options.part](options.pattern)
