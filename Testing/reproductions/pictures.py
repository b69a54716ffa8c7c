"""Figures 6, 8, 11, 13 and 14 of Bardera et al. 2009, which are pictures. The table gives the MIR of each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import IBSegmentationLib as ib
from IBSegmentationLib.settings import preset

from .noise import noisy
from .report import Report, draw_pictures, outlined

# Each row of a figure: an image and a fit to it.
Fits = dict[str, tuple[np.ndarray, ib.Result]]


def figure_6(images: dict[str, np.ndarray]) -> Report:
    settings = preset("As published", "split-merge")
    fits = {name: (image, ib.split_and_merge(image, 2, **settings)) for name, image in images.items()}
    paper = "the lesion, the skull and the ventricles come out as regions; uneven light breaks up Lena's hat."
    return _gallery(fits, (6, 10), paper, paint=outlined)


def figure_8(images: dict[str, np.ndarray]) -> Report:
    settings = preset("As published", "histogram")
    fits = {name: (image, ib.cluster_histogram(image, 2, **settings)) for name, image in images.items()}
    return _gallery(fits, (4, 6), "6 classes roughly preserve the structures inside the brain.")


def figure_11(t2: np.ndarray, t1: np.ndarray, shown: int) -> Report:
    paper = (
        "4 classes give background, white matter, grey matter and fluid, except in T1 by co-clustering, which splits "
        "the background and joins grey and white matter until it has 5."
    )
    return _gallery(_both_ways({"T2": t2, "T1": t1}), (4, 5, 6), paper, shown)


def figure_13(t2: np.ndarray, t1: np.ndarray, shown: int) -> Report:
    image = noisy(t2, 7)
    fits = {"T2, 7 % noise": (image, ib.cluster_one_sided(image, t1, 2, **preset("As published", "one-sided")))}
    paper = "with a T1 of 1 % noise as control, the classes follow background, ventricles, white and grey matter."
    return _gallery(fits, (4, 5, 6), paper, shown)


def figure_14(ct: np.ndarray, mr: np.ndarray) -> Report:
    """The MR is 0 outside its field of view."""
    paper = (
        "co-clustering recovers hidden structures better than one-sided clustering, and CT comes out better than MR."
    )
    return _gallery(_both_ways({"CT": ct, "MR": mr}, mask=mr > 0), (2, 4, 6), paper, len(ct) // 2)


def _both_ways(images: dict[str, np.ndarray], mask: np.ndarray | None = None) -> Fits:
    (first_name, first), (second_name, second) = images.items()
    together = ib.co_cluster(first, second, 2, mask=mask, **preset("As published", "co-cluster"))
    settings = preset("As published", "one-sided")
    return {
        f"{first_name}, one-sided": (first, ib.cluster_one_sided(first, second, 2, mask=mask, **settings)),
        f"{first_name}, co-clustering": (first, together[0]),
        f"{second_name}, co-clustering": (second, together[1]),
        f"{second_name}, one-sided": (second, ib.cluster_one_sided(second, first, 2, mask=mask, **settings)),
    }


def _gallery(
    fits: Fits,
    counts: Sequence[int],
    paper: str,
    shown: Any = ...,
    paint: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda image, labels: labels,
) -> Report:
    rows, pictures = {}, []
    for name, (image, fit) in fits.items():
        results = [fit.recut(count) for count in counts]
        rows[name] = [result.mir for result in results]
        painted = {f"{result.count} segments": paint(image[shown], result.labels[shown]) for result in results}
        pictures.append({name: image[shown], **painted})
    columns = tuple(f"MIR of {count}" for count in counts)
    return Report(columns, rows, f"no values; {paper}", lambda figure: draw_pictures(figure, pictures))
