"""Accuracy on images with known labels, beside Atropos and multi-Otsu: `python -m Testing.benchmarks.accuracy`."""

import argparse
from itertools import product

import numpy as np
from scipy import ndimage

import IBSegmentationLib as ib
from Testing import phantoms

from . import cases
from .cases import brain, brainweb, load, mean_dice

# Image, its added noise, and control.
NOISY_PAIRS = [("t1", 12, "t2"), ("t2", 16, "t1")]


def show(row, ours, **peers):
    def text(value):
        return " ".join(f"{each:.3f}" for each in np.atleast_1d(value))

    print(
        f"{row:<58} ours {text(ours)}",
        *(f"{name} {text(value)}" for name, value in peers.items()),
        sep=" | ",
        flush=True,
    )


def tissues(image, control, **settings):
    settings |= {"mask": brain()}
    if control is None:
        return ib.cluster_histogram(image, 3, **settings)
    return ib.cluster_one_sided(image, control, 3, **settings)


def peer_scores(peers, image, control, score):
    """Atropos on the image and on both scans, each without and with N4; and multi-Otsu."""
    if peers is None:
        return {}
    mask, channels = brain() > 0, [image] if control is None else [image, control]
    corrected = [peers.n4(channel, mask) for channel in channels]
    scores = {"multi-Otsu": score(peers.skimage_otsu(image, 3, mask))}
    for used, name in enumerate(["Atropos", "two-channel"][: len(channels)], 1):
        scores[name] = score(peers.atropos(channels[:used], mask))
        scores[f"{name}+N4"] = score(peers.atropos(corrected[:used], mask))
    return scores


def dice(labels):
    return mean_dice(labels, brain())


def brain_tissues(peers):
    show("T2 given T1, intervals alone", dice(tissues(brainweb("t2"), brainweb("t1"), refine=False).labels),
         **({"multi-Otsu": dice(peers.skimage_otsu(brainweb("t2"), 3, brain() > 0))} if peers else {}))  # fmt: skip
    for scan, sigma, other in [("t1", 0, "t2"), *NOISY_PAIRS, ("t1", 12, None), ("t1", 20, "pd")]:
        image, control = brainweb(scan, sigma), other and brainweb(other)
        row = f"{scan} + noise {sigma}, control {other}"
        show(row, dice(tissues(image, control).labels), **peer_scores(peers, image, control, dice))


def real_brains(peers):
    """In the brain mask, with default settings."""
    t1 = cases.simulated("t1")
    rows = {
        "aomic, FreeSurfer": lambda: cases.subject("aomic"),
        "aomic, FAST": lambda: cases.subject("aomic", labels="tissue_fast"),
        "aomic, cut at the cortex": lambda: cases.subject("aomic", tight=True),
        "libfs": lambda: cases.subject("libfs"),
        "libfs, cut at the cortex": lambda: cases.subject("libfs", tight=True),
        "torchio_flair": cases.thick_flair,
        "MNI template": cases.template,
        "MNI template + 4 % noise": lambda: cases.template().noisy(0.04),
        "BrainWeb T1, blurred by 0.8 mm": lambda: t1.blurred(0.8),
        "BrainWeb T1, 4 mm slices": lambda: t1.thick(4),
        "BrainWeb T2": lambda: cases.simulated("t2"),
        "BrainWeb T2 given T1, 4 mm slices": lambda: cases.simulated("t2", control="t1").thick(4),
        "BrainWeb PD": lambda: cases.simulated("pd"),
        "BrainWeb PD + noise 12 given T1": lambda: cases.simulated("pd", 12, "t1"),
    }
    for row, make in rows.items():
        case = make()
        result, others = case.segment(), {}
        if peers:
            others["multi-Otsu"] = case.score(peers.skimage_otsu(case.image, 3, case.mask))
            others["Atropos+N4"] = case.score(peers.atropos([peers.n4(case.image, case.mask)], case.mask))
        show(f"{row} (suggests {result.suggested})", case.score(result.labels), **others)


def degraded(_):
    changes = {
        "noise 5 %": lambda case: case.noisy(0.05),
        "blur 1 mm, noise 2 %": lambda case: case.blurred(1).noisy(0.02),
        "2 mm slices": lambda case: case.thick(2),
        "gamma 0.5, noise 2 %": lambda case: case.with_gamma(0.5).noisy(0.02),
        "gamma 1.4": lambda case: case.with_gamma(1.4),
        "shading": lambda case: case.shaded(0.4),
    }
    scores, counts = [], []
    for name, tight, change in product(("aomic", "libfs"), (False, True), changes):
        case = changes[change](cases.subject(name, tight).cropped())
        result = case.segment()
        scores.append(case.score(result.labels))
        counts.append(result.suggested)
        show(f"{name}{', cut' * tight}, {change} (suggests {result.suggested})", scores[-1])
    show("Mean, lowest, and share with 3 suggested", [np.mean(scores), min(scores), np.mean(np.equal(counts, 3))])


def correction_beside_tumours(_):
    for patient in ("pat0001", "pat0003", "pat0005"):
        flair, labels, mask = (load(f"brats2013/{patient}/{name}") for name in ("flair", "labels", "brainmask"))
        box = np.zeros(mask.shape, bool)
        box[ndimage.find_objects(np.minimum(labels, 1))[0]] = True
        for name, within in (("the brain", mask > 0), ("a box", box & (mask > 0))):
            results = (ib.cluster_histogram(flair, 3, mask=within, correct_bias=each) for each in ("auto", False))
            row = f"{patient}, best of 3 classes in {name}: auto, uncorrected"
            show(row, [cases.best_dice(result.labels, labels > 0) for result in results])


def thin_lines(_):
    for shape in ((128, 128), (48, 48, 48), (128, 128, 128)):
        truth = phantoms.lines(shape)
        result = ib.cluster_histogram(phantoms.scan(truth, noise=2), 2)
        show(f"Lines one voxel wide in {shape}", ib.metrics.dice(result.labels == 2, truth == 2))


def cavities(peers):
    for scan, sigma, other in NOISY_PAIRS:
        control = brainweb(other)
        intact = tissues(brainweb(scan, sigma), control)
        show(f"{scan} + noise, no cavity: % marked as changed", 100 * np.mean(intact.change[brain() > 0] > 0.5))
        for radius, seed in [(radius, seed) for radius in (5, 10, 20) for seed in (11, 12)]:
            cavity = cases.cavity(radius, seed)
            image = brainweb(scan, sigma, cavity)
            result = tissues(image, control)

            def fluid(labels, cavity=cavity):
                return np.mean(cases.as_tissues(labels, brain())[cavity] == cases.FLUID)

            lost = mean_dice(intact.labels, brain(), ~cavity) - mean_dice(result.labels, brain(), ~cavity)
            show(
                f"{scan}, {radius} mm cavity: fluid, Dice lost elsewhere, change map",
                [fluid(result.labels), lost, ib.metrics.dice(result.change > 0.5, cavity)],
                **peer_scores(peers if (scan, radius, seed) == ("t1", 10, 11) else None, image, control, fluid),
            )


def shifts(peers):
    for scan, sigma, other in NOISY_PAIRS:
        image = brainweb(scan, sigma)
        alone = dice(tissues(image, None).labels)
        shifted = [np.roll(brainweb(other), 3, axis) for axis in range(3)]
        show(
            f"{scan} + noise: alone, then control shifted 3 mm on each axis",
            [alone, *(dice(tissues(image, control).labels) for control in shifted)],
            **peer_scores(peers if scan == "t1" else None, image, shifted[0], dice),
        )


def tumours(peers):
    for patient in ("pat0001", "pat0003", "pat0005"):
        flair, t1c, labels, mask = (
            load(f"brats2013/{patient}/{name}") for name in ("flair", "t1c", "labels", "brainmask")
        )
        results = (
            ib.split_and_merge(flair, 12, mask=mask),
            ib.split_and_merge([flair, t1c], 12, mask=mask, channel_axis=0),
        )
        others = {"SLIC+Ward": peers.slic_and_ward(flair, 12, mask > 0)} if peers else {}
        show(
            f"{patient}, 12 regions: FLAIR, then with T1c",
            [cases.dice_of_regions_within(result.labels, labels > 0) for result in results],
            **{name: cases.dice_of_regions_within(found, labels > 0) for name, found in others.items()},
        )


def lesions(peers):
    flair, t1, truth = (load(f"ms_ljubljana/patient19/{name}") for name in ("flair", "t1", "lesions"))
    fit = ib.cluster_one_sided(flair, t1)
    for count in range(2, 7):
        others = {"unrefined": fit.recut(count, refine=False).labels}
        if peers:
            others["multi-Otsu"] = peers.skimage_otsu(flair, count, fit.labels > 0, bins=128)
        scores = {name: cases.best_dice(labels, truth > 0) for name, labels in others.items()}
        show(f"MS lesions, best of {count} classes", cases.best_dice(fit.recut(count).labels, truth > 0), **scores)


def suggestions(_):
    for noise in (5, 15):
        right = []
        for classes, seed in [(classes, seed) for classes in range(2, 8) for seed in range(100, 110)]:
            image, control, _ = phantoms.pair(classes, noise=noise, seed=seed)
            results = (
                ib.cluster_histogram(image),
                ib.cluster_one_sided(image, control),
                ib.co_cluster(image, control)[0],
            )
            right.append([result.count == classes for result in results])
        show(f"Right count, noise {noise} % of a step: histogram, one-sided, co", np.mean(right, axis=0))


PARTS = {
    part.__name__: part
    for part in (
        real_brains,
        degraded,
        correction_beside_tumours,
        thin_lines,
        brain_tissues,
        cavities,
        shifts,
        tumours,
        lesions,
        suggestions,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--no-peers", action="store_true", help="leave out the other tools, which take most of the time"
    )
    arguments = parser.parse_args()
    peers = None
    if not arguments.no_peers:
        from . import peers
    for name in arguments.only:
        PARTS[name](peers)


if __name__ == "__main__":
    main()
