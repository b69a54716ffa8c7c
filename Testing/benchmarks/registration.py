"""Measures registration on the evaluation data: python -m Testing.benchmarks.registration [PART ...]"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import SimpleITK as sitk

import IBSegmentationLib as ib
from IBSegmentationLib.progress import SILENT
from IBSegmentationLib.registration import check_alignment, register_volumes
from IBSegmentationLib.registration.images import as_pose, as_volume
from IBSegmentationLib.registration.levels import Level
from IBSegmentationLib.registration.poses import distances, shifts, turns
from IBSegmentationLib.registration.quantising import Quantiser, informative_thresholds
from IBSegmentationLib.registration.rigid import registered
from IBSegmentationLib.volumes import FLIP_RAS_LPS, Volume, moved
from IBSegmentationLib.volumes.itk import as_image
from Testing import DATA

MOST_MM = 40
WHOLE = np.s_[:, :, :]


@cache
def image(name: str) -> sitk.Image:
    return sitk.ReadImage(DATA / f"{name}.nii.gz")


def volume(name: str, crop: tuple[slice, ...] = WHOLE) -> Volume:
    whole = as_volume(image(name), name)
    corner = np.array([part.start or 0 for part in crop[::-1]], float)
    return Volume(whole.voxels[crop], whole.ijk_to_ras @ shifts(corner), categories={} if "labels" in name else None)


@dataclass
class Case:
    """`exact` pairs are aligned by construction. For the others the truth is the pose found from a good start."""

    fixed_name: str
    moving_name: str
    exact: bool = False
    good_start: str = ""
    fixed_crop: tuple[slice, ...] = WHOLE
    moving_crop: tuple[slice, ...] = WHOLE

    @cached_property
    def volumes(self) -> tuple[Volume, Volume]:
        return volume(self.fixed_name, self.fixed_crop), volume(self.moving_name, self.moving_crop)

    @cached_property
    def head(self) -> np.ndarray:
        """Points in the fixed image's bright voxels."""
        fixed = self.volumes[0]
        sparse = fixed.voxels[::3, ::3, ::3]
        return moved(fixed.ijk_to_ras, 3 * np.argwhere(sparse > sparse.mean())[:, ::-1])

    @cached_property
    def truth(self) -> np.ndarray:
        if self.exact:
            return np.eye(4)
        start = flipped(as_pose(sitk.ReadTransform(DATA / self.good_start))) if self.good_start else np.eye(4)
        return np.linalg.inv(registered(*self.volumes, None, None, start, SILENT).moving_to_fixed_ras)

    @property
    def tolerance(self) -> float:
        return max(max(each.spacing) for each in self.volumes)


T1, T2, MS = "brainweb/t1", "brainweb/t2", "ms_ljubljana/patient19"
CT, PET = "cmtk_pairs/ct_mr", "cmtk_pairs/mr_pet"
CASES = {
    "brainweb": Case(T1, T2, exact=True),
    "ct-mr": Case(f"{CT}/ct", f"{CT}/t2", good_start=f"{CT}/t2_on_ct.tfm"),
    "mr-pet": Case(f"{PET}/t1", f"{PET}/pet", good_start=f"{PET}/pet_on_t1.tfm"),
    "remind": Case("remind_022/t1c", "remind_022/t2"),
    "intraop": Case("preop_intraop_mr/intraop_t1", "preop_intraop_mr/preop_t1"),
    "ms": Case(f"{MS}/t2", f"{MS}/flair"),
    "brats": Case("brats2013/pat0005/t1c", "brats2013/pat0005/flair"),
    "half": Case(T1, T2, exact=True, fixed_crop=np.s_[:110, :, :], moving_crop=np.s_[60:, :, :]),
    "slab": Case(T1, T2, exact=True, moving_crop=np.s_[100:130, :, :]),
    "box": Case("remind_022/t1c", "remind_022/t2", moving_crop=np.s_[50:130, 60:140, 100:180]),
}
MAIN_CASES = ("brainweb", "ct-mr", "mr-pet", "remind")

# Takes two volumes, and gives the pose from fixed to moving points and whether the method stands behind it.
Method = Callable[[Volume, Volume], tuple[np.ndarray, bool]]


def flipped(pose: np.ndarray) -> np.ndarray:
    return FLIP_RAS_LPS @ pose @ FLIP_RAS_LPS


def ours(fixed: Volume, moving: Volume, quantiser: Quantiser = informative_thresholds) -> tuple[np.ndarray, bool]:
    found = registered(fixed, moving, None, None, np.eye(4), SILENT, quantiser=quantiser)
    return np.linalg.inv(found.moving_to_fixed_ras), found.confident


def uniform_thresholds(level: Level, counts: Sequence[int]) -> list[np.ndarray]:
    return [np.linspace(np.nanmin(level.values), np.nanmax(level.values), count + 1)[1:-1] for count in counts]


def mattes(fixed: Volume, moving: Volume, centred: bool = True) -> tuple[np.ndarray, bool]:
    """SimpleITK's usual three levels, on all cores. `centred` first brings the centres of mass together."""
    images = [as_image(each.voxels.astype(np.float32), FLIP_RAS_LPS @ each.ijk_to_ras, 3) for each in (fixed, moving)]
    moments = sitk.CenteredTransformInitializerFilter.MOMENTS
    transform = sitk.Euler3DTransform(sitk.CenteredTransformInitializer(*images, sitk.Euler3DTransform(), moments))
    if not centred:
        transform.SetTranslation((0, 0, 0))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(50)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentagePerLevel([min(20_000 * n**3 / fixed.voxels.size, 1) for n in (4, 2, 1)], seed=1)
    # With few samples, gradients of the whole images would take most of the time.
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 200, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(*images)
    except RuntimeError:  # The images left each other.
        return np.eye(4), False
    return flipped(as_pose(transform)), False


def displacements(centre: np.ndarray, count: int, options: argparse.Namespace) -> list[np.ndarray]:
    """Turns and shifts drawn evenly from their two balls, so that half are beyond four fifths of the limit."""
    random = np.random.default_rng(options.seed)
    poses = []
    for _ in range(count):
        turn, shift = (v / np.linalg.norm(v) * random.random() ** (1 / 3) for v in random.normal(size=(2, 3)))
        poses.append(shifts(MOST_MM * shift) @ turns(np.radians(options.degrees) * turn, centre))
    return poses


def placed(each: Volume, pose: np.ndarray) -> Volume:
    return replace(each, ijk_to_ras=pose @ each.ijk_to_ras)


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def compare(names: Sequence[str], methods: dict[str, Method], count: int, options: argparse.Namespace) -> None:
    print("pair      method        within     right  confident  wrong+confident  median mm  mean s  CPU s")
    for name in options.pairs or names:
        case = CASES[name]
        fixed, moving = case.volumes
        moving = placed(moving, np.linalg.inv(case.truth))
        for label, method in methods.items():
            runs = []
            for displacement in displacements(case.head.mean(axis=0), count, options):
                began = clocks()
                pose, confident = method(fixed, placed(moving, displacement))
                runs.append((*(clocks() - began), distances(pose, displacement, case.head), confident))
            seconds, processor, errors, sure = np.array(runs).T
            right = errors <= case.tolerance
            print(
                f"{name:9} {label:13} {case.tolerance:3.1f} mm  {right.sum():5}/{len(runs):<3} {sure.sum():9.0f} "
                f"{sure[~right].sum():16.0f} {np.median(errors):10.2f} {seconds.mean():7.2f} {processor.mean():6.2f}",
                flush=True,
            )


def starts(options: argparse.Namespace) -> None:
    compare(MAIN_CASES, {"ours": ours, "Mattes": mattes}, options.starts, options)


def ablation(options: argparse.Namespace) -> None:
    methods: dict[str, Method] = {"our classes": ours, "uniform bins": partial(ours, quantiser=uniform_thresholds)}
    compare(list(CASES), methods, max(options.starts // 4, 1), options)


def resect_landmarks(case: str) -> list[np.ndarray]:
    """In the MR and in the ultrasound, in RAS."""
    lines = (DATA / "resect" / case / "landmarks.tag").read_text().split("Points =")[1].strip().splitlines()
    return np.split(np.array([line.split()[:6] for line in lines], float), 2, axis=1)


def landmarks(_: argparse.Namespace) -> None:
    print("case    MR     landmark error in mm: before  ours  (confident)  Mattes, from where they lie")
    for case, sequence in (("case02", "t1"), ("case24", "t1"), ("case24", "flair")):
        in_mr, in_us = resect_landmarks(case)
        names = f"resect/{case}/{sequence}", f"resect/{case}/us"
        found = ib.register(*map(image, names))
        poses = np.eye(4), np.linalg.inv(found.moving_to_fixed_ras), mattes(*map(volume, names), centred=False)[0]
        before, after, other = (np.linalg.norm(moved(pose, in_mr) - in_us, axis=1).mean() for pose in poses)
        print(f"{case}  {sequence:5} {before:29.2f} {after:5.2f}  {found.confident!s:11} {other:7.2f}")


def impostors(options: argparse.Namespace) -> None:
    """Pairs for which no rigid pose is right."""
    remind, pet = volume("remind_022/t2"), volume(f"{PET}/pet")
    pairs = {
        "two patients, stripped": (volume("brats2013/pat0003/t1c"), volume("brats2013/pat0005/t1c")),
        "two patients, in one atlas": (volume(f"{MS}/t1"), volume(T1)),
        "two patients, whole head": (volume(T1), volume("remind_022/t1c")),
        "two patients, CT and MR": (volume(f"{CT}/ct"), volume(f"{PET}/t1")),
        "two patients, MR and PET": (volume(f"{CT}/t2"), pet),
        "pelvis and head": (volume("body_ct/ct"), volume(T2)),
        "halves that do not meet": (volume(T1, np.s_[:80, :, :]), volume(T2, np.s_[100:, :, :])),
        "neighbouring slabs": (volume("body_ct/ct", np.s_[:12, :, :]), volume("body_ct/ct", np.s_[12:24, :, :])),
        "neighbouring thin slabs": (volume(T1, np.s_[90:93, :, :]), volume(T1, np.s_[93:96, :, :])),
        "mirrored MR": (volume("remind_022/t1c"), replace(remind, voxels=remind.voxels[::-1])),
        "mirrored PET": (volume(f"{PET}/t1"), replace(pet, voxels=pet.voxels[:, :, ::-1])),
    }
    count = max(options.starts // 10, 1)
    for name, (fixed, moving) in pairs.items():
        poses = displacements(middle(moving), count, options)
        sure = sum(register_volumes(fixed, placed(moving, pose)).confident for pose in poses)
        print(f"{name:28} confident in {sure} of {count}", flush=True)


def middle(each: Volume) -> np.ndarray:
    return moved(each.ijk_to_ras, np.array([each.shape[::-1]]) / 2)[0]


def check(options: argparse.Namespace) -> None:
    aligned = [
        *(
            (case.fixed_name, case.moving_name)
            for name, case in CASES.items()
            if name in ("brainweb", "remind", "intraop", "ms", "brats")
        ),
        ("brainweb/pd", "brainweb/labels"),
        (f"{MS}/t1", f"{MS}/t2"),
        ("brats2013/pat0003/t1c", "brats2013/pat0003/flair"),
        (f"{CT}/ct", f"{CT}/t2_on_ct"),
        (f"{PET}/t1", f"{PET}/pet_on_t1"),
        ("resect/case24/t1", "resect/case24/flair"),
        ("resect/case24/us", "resect/case24/t1"),
        ("resect/case24/us", "resect/case24/flair"),
    ]
    lengths, repeats = (3, 5, 10, 30), 10
    directions = np.random.default_rng(options.seed).normal(size=(repeats, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    print(f"Alarms as the pair lies (of 2 orders), then after shifts of {lengths} voxels (of {repeats} directions)")
    for names in [*aligned, (f"{CT}/ct", f"{CT}/t2"), (f"{PET}/t1", f"{PET}/pet")]:
        first, second = map(volume, names)
        began = time.perf_counter()
        alarms = check_alignment(first, second).misaligned + check_alignment(second, first).misaligned
        milliseconds = 500 * (time.perf_counter() - began)
        hits = [
            sum(
                check_alignment(first, replace(second, ijk_to_ras=second.ijk_to_ras @ shift)).misaligned
                for shift in shifts(length * directions)
            )
            for length in (lengths if names in aligned else ())
        ]
        print(f"{' + '.join(names):60} {milliseconds:3.0f} ms  {alarms}  {hits or 'not aligned'}", flush=True)


PARTS = {part.__name__: part for part in (starts, ablation, landmarks, impostors, check)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--pairs", nargs="+", choices=CASES, help="the pairs for starts and ablation")
    parser.add_argument("--starts", type=int, default=40, help="ablation takes a quarter, impostors a tenth")
    parser.add_argument("--degrees", type=float, default=60, help="the largest turn of a start")
    parser.add_argument("--seed", type=int, default=2004)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    for name in options.parts or PARTS:
        print(f"\n{name}")
        PARTS[name](options)


if __name__ == "__main__":
    main()
