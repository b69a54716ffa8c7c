"""Split-and-merge: `python -m Testing.benchmarks.regions accuracy`, `held_out`, `timing` or `large`.

Time on a quiet machine. The Berkeley photographs are in `python -m Testing.reproductions 2009-table-1`.
"""

import argparse
import time

import numpy as np
import SimpleITK as sitk

import IBSegmentationLib as ib
from Testing import DATA

from .cases import brainweb, dice_of_regions_within, load
from .timing import peak_bytes, seconds, tiled_ct

FLIPS = [(), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)]


def over_flips(title, names, count, targets, mask=None, flips=4):
    """The Dice of the regions that lie mostly in each target, with the scan lying in several ways."""
    spacing, scores = sitk.ReadImage(DATA / f"{names[0]}.nii.gz").GetSpacing()[::-1], []
    for axes in FLIPS[:flips]:
        channels = [np.flip(load(name), axes) for name in names]
        inside = None if mask is None else np.flip(mask, axes)
        labels = ib.split_and_merge(channels, count, mask=inside, spacing=spacing, channel_axis=0).labels
        scores.append(np.mean([dice_of_regions_within(np.flip(labels, axes), target) for target in targets]))
    spread = f"{min(scores):.3f} to {max(scores):.3f} over {flips} flips"
    print(f"{title}, {count} regions: {np.mean(scores):.3f} ({spread})", flush=True)


def accuracy():
    for patient in ("pat0001", "pat0003", "pat0005"):
        flair, t1c = (f"brats2013/{patient}/{name}" for name in ("flair", "t1c"))
        labels, mask = load(f"brats2013/{patient}/labels"), load(f"brats2013/{patient}/brainmask")
        over_flips(f"{patient}, FLAIR", [flair], 12, [labels > 0], mask, 8)
        over_flips(f"{patient}, FLAIR and T1c", [flair, t1c], 12, [labels > 0], mask)
        over_flips(f"{patient}, core on T1c", [t1c], 24, [(labels > 0) & (labels != 2)], mask)
    for patient in ("sts001", "sts003"):
        for scan in ("pet", "t1"):
            tumour = load(f"sarcoma/{patient}/tumour_on_{scan}") > 0
            over_flips(f"{patient}, {scan}", [f"sarcoma/{patient}/{scan}"], 12, [tumour])
    organs = load("abdomen_ct/organs")
    over_flips("Spleen, kidneys and liver", ["abdomen_ct/ct"], 40, [organs == organ for organ in (1, 2, 3, 5)])
    lesions("patient19")
    ventricles("aomic")
    plates()


def held_out():
    """Scans that had no part in choosing the constants."""
    lesions("patient26")
    ventricles("libfs")
    over_flips("Infarct", ["isles22/dwi"], 24, [load("isles22/lesion") > 0], flips=2)
    over_flips("Spinal cord", ["spinal_cord/t2star"], 24, [load("spinal_cord/cord") > 0], flips=2)
    for patient in ("sts001", "sts003"):
        tumour = load(f"sarcoma/{patient}/tumour_on_ct") > 0
        over_flips(f"{patient}, ct", [f"sarcoma/{patient}/ct"], 24, [tumour], flips=2)


def lesions(patient):
    flair, target = f"ms_ljubljana/{patient}/flair", load(f"ms_ljubljana/{patient}/lesions") > 0
    over_flips(f"MS lesions of {patient}", [flair], 24, [target], load(flair) != 0, 2)


def ventricles(name):
    target = np.isin(load(f"{name}/aseg"), (4, 43))
    over_flips(f"Lateral ventricles of {name}", [f"{name}/t1"], 24, [target], load(f"{name}/brainmask"), 2)


def plates():
    for noise in (0, 1):
        for layer in (64, 65):
            plate = np.zeros((128, 128, 128), bool)
            plate[layer, 21:100, 30:111] = True
            result = ib.split_and_merge(np.random.default_rng(0).normal(100, noise, plate.shape) + 20 * plate, 2)
            refined, raw = (ib.metrics.dice(each.labels == 2, plate) for each in (result, result.recut(refine=False)))
            print(f"Plate on slice {layer}, noise {noise}: {refined:.3f}, unrefined {raw:.3f}", flush=True)


def timing():
    from .peers import slic_and_ward

    t1 = brainweb("t1")
    for name, image in (("A slice", t1[90]), ("64 cubed", t1[60:124, 70:134, 60:124].copy()), ("BrainWeb", t1)):
        ours, theirs = seconds(ib.split_and_merge, image, 10), seconds(slic_and_ward, image, 10)
        print(f"{name:<10}{ours:8.3f} s  SLIC and Ward {theirs:8.3f} s {theirs / ours:6.1f}x", flush=True)
    print(f"A refined recut of BrainWeb: {seconds(ib.split_and_merge(t1, 10).recut, 7):.3f} s")


def large():
    image, reports = tiled_ct(300)[0], []
    peak = peak_bytes(ib.split_and_merge, image, 10, progress=lambda *_: reports.append(time.perf_counter()))
    print(
        f"512 x 512 x 300 CT: {reports[-1] - reports[0]:.1f} s, {peak / image.size:.1f} bytes a voxel, "
        f"at most {np.diff(reports).max():.2f} s between chances to cancel"
    )


def main():
    parts = {part.__name__: part for part in (accuracy, held_out, plates, timing, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
