"""Measures deformable registration and the update of a plan: python -m Testing.benchmarks.update [PART ...]"""

import argparse
import tempfile
import time
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

import IBSegmentationLib as ib
from IBSegmentationLib.image.scan import bounding_box

from .operations import TUMOUR, Recipe, operate
from .registration import image, resect_landmarks
from .timing import peak_bytes, resized

HEADS = [
    ("pat0001", "t1c", "t1c"),
    ("pat0001", "t1c", "flair"),
    ("pat0003", "flair", "flair"),
    ("pat0003", "flair", "t1c"),
    ("pat0005", "t1c", "t1c"),
    ("pat0005", "t1c", "flair"),
    ("brainweb", "t1", "t2"),
    ("aomic", "t1", "t1"),
    ("colin27", "t1", "t1"),
]
# The constants were chosen on other operations, with seeds below 300.
PLAIN = [Recipe(*head, 300 + n) for n, head in enumerate(HEADS)]
HARD = [Recipe(*head, 400 + n + n // 2, hard=True) for n, head in enumerate(HEADS)]
COMPARED = [PLAIN[4], PLAIN[1], HARD[2], HARD[3]]


def error_mm(transform, points, origins):
    return np.linalg.norm([transform.TransformPoint(point.tolist()) for point in points] - origins, axis=1).mean()


def least_jacobian(found):
    shift = found.deformation.shift
    along_axes = shift.voxels @ np.linalg.inv(shift.ijk_to_ras[:3, :3]).T
    return np.linalg.det(np.stack(np.gradient(along_axes, axis=(2, 1, 0)), axis=-1) + np.eye(3)).min()


def timed(call, *arguments, **keywords):
    """The result, and the seconds of processor and of wall time."""
    began = time.process_time(), time.perf_counter()
    return call(*arguments, **keywords), time.process_time() - began[0], time.perf_counter() - began[1]


def accuracy():
    print(f"{'':32} error mm  cavity  residual  extent off  least Jacobian  true extent  shift found, true")
    rows = {}
    for recipe in PLAIN + HARD:
        truth = operate(recipe)
        found = ib.update_plan(truth.new, truth.preoperative, truth.plan, TUMOUR)
        extent = np.nan if found.extent_of_resection is None else found.extent_of_resection
        row = [
            error_mm(found.transform, truth.points, truth.origins),
            ib.metrics.dice(found.cavity, truth.cavity),
            ib.metrics.dice(found.residual, truth.residual),
            abs(extent - truth.extent_of_resection),
            least_jacobian(found.registration),
        ]
        kind = "hard" if recipe.hard else "plain"
        for group in (kind, f"{kind}, {'same' if recipe.before == recipe.after else 'other'} contrast"):
            rows.setdefault(group, []).append(row)
        rest = f"{truth.extent_of_resection:10.2f} {found.largest_shift:10.1f} {truth.largest_shift:5.1f}"
        print(f"{recipe!s:30}", *(f"{each:9.3f}" for each in row), rest, "" if found.confident else "doubt", flush=True)
    for group, found in sorted(rows.items()):
        print(f"mean, {group:24}", *(f"{each:9.3f}" for each in np.nanmean(found, axis=0)))


def unchanged():
    visits = [("t1", "t1"), ("t2", "t2"), ("flair", "flair"), ("t2", "t1"), ("t1", "flair"), ("flair", "t2")]
    pairs = [(f"ms_longitudinal/study2_{new}", f"ms_longitudinal/study1_{old}") for new, old in visits]
    for new, old in [*pairs, ("remind_022/t2", "remind_022/t1c"), ("brats2013/pat0005/t1c", "brats2013/pat0005/flair")]:
        found = ib.update_plan(image(new), image(old))
        print(f"{new:30} {old:30} cavity {found.cavity_segment.millilitres:.2f} mL, confident: {found.confident}")


def impostors():
    for new, old in [
        ("brats2013/pat0005/t1c", "brats2013/pat0003/t1c"),
        ("aomic/t1", "colin27/t1"),
        ("libfs/t1", "ms_ljubljana/patient26/t1"),
        ("ms_ljubljana/patient19/t2", "ms_ljubljana/patient26/t2"),
    ]:
        print(f"{new:30} {old:30} confident: {ib.update_plan(image(new), image(old)).confident}", flush=True)


def ultrasound():
    directions = np.random.default_rng(0).normal(size=(3, 3))
    starts = [np.zeros(3), *(5 * directions / np.linalg.norm(directions, axis=1, keepdims=True))]
    print("Landmark error in mm, before and after: as the scans lie, and from three starts 5 mm away")
    for case, sequence in (("case02", "t1"), ("case24", "t1"), ("case24", "flair")):
        in_mr, in_us = (points * (-1, -1, 1) for points in resect_landmarks(case))
        errors = []
        for shift in starts:
            start = sitk.TranslationTransform(3, shift.tolist())
            found = ib.register(
                image(f"resect/{case}/us"), image(f"resect/{case}/{sequence}"), start=start, deformable=True
            )
            errors.append(f"{error_mm(start, in_us, in_mr):5.2f} > {error_mm(found.transform, in_us, in_mr):.2f}")
        print(f"{case} {sequence:6}", *errors, sep="   ", flush=True)


def trimmed(truth):
    """With both scans cut down to the brain, since the peers would spend most of their time on the empty margins."""

    def cut(scan):
        box = bounding_box(sitk.GetArrayViewFromImage(scan) > 0)
        return scan[tuple(slice(max(part.start - 4, 0), part.stop + 4) for part in box[::-1])]

    return replace(truth, new=cut(truth.new), preoperative=cut(truth.preoperative))


def syn(truth):
    import ants

    with tempfile.TemporaryDirectory() as folder:
        for name in ("new", "preoperative"):
            sitk.WriteImage(getattr(truth, name), f"{folder}/{name}.nii")
        scans = [ants.image_read(f"{folder}/{name}.nii") for name in ("new", "preoperative")]
        found, *times = timed(ants.registration, *scans, "SyN", outprefix=f"{folder}/", random_seed=1)
        warp, affine = found["fwdtransforms"]
        field = sitk.DisplacementFieldTransform(sitk.ReadImage(warp, sitk.sitkVectorFloat64))
        return sitk.CompositeTransform([sitk.ReadTransform(affine), field]), *times


def elastix(truth):
    """Its default rigid and B-spline parameters."""
    import itk

    with tempfile.TemporaryDirectory() as folder:
        for name in ("new", "preoperative"):
            sitk.WriteImage(getattr(truth, name), f"{folder}/{name}.nii")
        scans = [itk.imread(f"{folder}/{name}.nii", itk.F) for name in ("new", "preoperative")]
        settings = itk.ParameterObject.New()
        for kind in ("rigid", "bspline"):
            settings.AddParameterMap(settings.GetDefaultParameterMap(kind))
        settings.SetParameter(0, "AutomaticTransformInitialization", "true")
        settings.SetParameter("WriteResultImage", "false")
        method = itk.ElastixRegistrationMethod.New(*scans, parameter_object=settings)
        _, *times = timed(method.UpdateLargestPossibleRegion)
        combined = method.GetCombinationTransform()
        ends = np.array([list(combined.TransformPoint(point.tolist())) for point in truth.points])
        return np.linalg.norm(ends - truth.origins, axis=1).mean(), *times


def peers():
    print("Error in mm, processor seconds and wall seconds")
    for recipe in COMPARED:
        truth = trimmed(operate(recipe))
        runs = {
            "register": timed(lambda t=truth: ib.register(t.new, t.preoperative, deformable=True).transform),
            "update": timed(lambda t=truth: ib.update_plan(t.new, t.preoperative, t.plan, TUMOUR).transform),
            "SyN": syn(truth),
        }
        rows = {name: (error_mm(found, truth.points, truth.origins), *times) for name, (found, *times) in runs.items()}
        rows["elastix"] = elastix(truth)
        print(f"{recipe!s:30}", *(f"{name} {a:.2f} {b:.1f} {c:.1f}  " for name, (a, b, c) in rows.items()), flush=True)


def timing():
    """Against SyN on one operation, and the pauses and memory for 256 cubed."""
    truth = trimmed(operate(COMPARED[0]))
    scans = truth.new, truth.preoperative
    for name, (_, processor, wall) in {
        "register": timed(ib.register, *scans, deformable=True),
        "update": timed(ib.update_plan, *scans, truth.plan, TUMOUR),
        "SyN": syn(truth),
    }.items():
        print(f"{name:10} {processor:5.1f} s of processor, {wall:5.1f} s of wall time")
    large()


def large():
    truth = operate(PLAIN[-2])
    scans = resized((truth.new, truth.preoperative, truth.plan), [256] * 3)
    reports = [time.perf_counter()]
    _, processor, wall = timed(ib.update_plan, *scans, TUMOUR, progress=lambda *_: reports.append(time.perf_counter()))
    pause = np.diff([*reports, time.perf_counter()]).max()
    peak = peak_bytes(ib.update_plan, *scans, TUMOUR) / 1e9
    print(
        f"256³: {processor:.1f} s of processor, {wall:.1f} s of wall time, longest pause {pause:.2f} s, {peak:.2f} GB"
    )


PARTS = {part.__name__: part for part in (accuracy, unchanged, impostors, ultrasound, peers, timing)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    for name in options.parts or PARTS:
        print(f"\n{name}")
        PARTS[name]()


if __name__ == "__main__":
    main()
