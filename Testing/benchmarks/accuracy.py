"""Accuracy on images with known labels, beside Atropos and multi-Otsu: `python -m Testing.benchmarks.accuracy`."""

import argparse

import numpy as np

import IBSegmentationLib as ib
from Testing import phantoms

from . import cases
from .cases import brain, brainweb, load, mean_dice

# Image, its added noise, control, and whether non-uniformity is corrected.
NOISY_PAIRS = [("t1", 12, "t2", True), ("t2", 16, "t1", False)]


def show(row, ours, **peers):
    def text(value):
        return " ".join(f"{each:.3f}" for each in np.atleast_1d(value))

    print(
        f"{row:<58} ours {text(ours)}",
        *(f"{name} {text(value)}" for name, value in peers.items()),
        sep=" | ",
        flush=True,
    )


def tissues(image, control, correct_bias, **settings):
    settings |= {"mask": brain(), "correct_bias": correct_bias}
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
    show("T2 given T1, intervals alone", dice(tissues(brainweb("t2"), brainweb("t1"), False, refine=False).labels),
         **({"multi-Otsu": dice(peers.skimage_otsu(brainweb("t2"), 3, brain() > 0))} if peers else {}))  # fmt: skip
    for scan, sigma, other, bias in [
        ("t1", 0, "t2", True),
        *NOISY_PAIRS,
        ("t1", 12, None, False),
        ("t1", 20, "pd", True),
    ]:
        image, control = brainweb(scan, sigma), other and brainweb(other)
        row = f"{scan} + noise {sigma}, control {other}{', correct_bias' * bias}"
        show(row, dice(tissues(image, control, bias).labels), **peer_scores(peers, image, control, dice))


def cavities(peers):
    for scan, sigma, other, bias in NOISY_PAIRS:
        control = brainweb(other)
        intact = tissues(brainweb(scan, sigma), control, bias)
        show(f"{scan} + noise, no cavity: % marked as changed", 100 * np.mean(intact.change[brain() > 0] > 0.5))
        for radius, seed in [(radius, seed) for radius in (5, 10, 20) for seed in (11, 12)]:
            cavity = cases.cavity(radius, seed)
            image = brainweb(scan, sigma, cavity)
            result = tissues(image, control, bias)

            def fluid(labels, cavity=cavity):
                return np.mean(cases.as_tissues(labels, brain())[cavity] == cases.FLUID)

            lost = mean_dice(intact.labels, brain(), ~cavity) - mean_dice(result.labels, brain(), ~cavity)
            show(
                f"{scan}, {radius} mm cavity: fluid, Dice lost elsewhere, change map",
                [fluid(result.labels), lost, ib.metrics.dice(result.change > 0.5, cavity)],
                **peer_scores(peers if (scan, radius, seed) == ("t1", 10, 11) else None, image, control, fluid),
            )


def shifts(peers):
    for scan, sigma, other, bias in NOISY_PAIRS:
        image = brainweb(scan, sigma)
        alone = dice(tissues(image, None, bias).labels)
        shifted = [np.roll(brainweb(other), 3, axis) for axis in range(3)]
        show(
            f"{scan} + noise: alone, then control shifted 3 mm on each axis",
            [alone, *(dice(tissues(image, control, bias).labels) for control in shifted)],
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


PARTS = {part.__name__: part for part in (brain_tissues, cavities, shifts, tumours, lesions, suggestions)}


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
