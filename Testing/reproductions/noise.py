"""Figures 9 and 12 of Bardera et al. 2009: errors against BrainWeb's phantom as the noise in T2 rises."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans

import IBSegmentationLib as ib
from IBSegmentationLib.settings import preset
from Testing.benchmarks.cases import with_rician_noise

from .report import Report

PERCENTS = (3, 5, 7, 9)
# The T2 scan has 3 % noise already, which is this many grey levels.
_OWN_PERCENT, _OWN_SIGMA = 3, 6.4
_ERRORS = {"LCE": ib.metrics.lce, "GCE": ib.metrics.gce}


def noisy(t2: np.ndarray, percent: int, seed: int = 0) -> np.ndarray:
    return with_rician_noise(t2, _OWN_SIGMA * np.sqrt((percent / _OWN_PERCENT) ** 2 - 1), seed)


def figure_9(t2: np.ndarray, truth: np.ndarray, seeds: int = 5) -> Report:
    def segment(image: np.ndarray) -> dict[str, np.ndarray]:
        settings = preset("As published", "histogram") | {"split_mir": 0.7}
        return {
            f"{regions} regions": ib.cluster_histogram(image, 6, **settings | {"merge_regions": regions}).labels
            for regions in (40, 60, 100, 200)
        }

    return _against_noise(segment, t2, truth, seeds, "no values in the text. 60 regions are best in most cases.")


def figure_12(t2: np.ndarray, t1: np.ndarray, truth: np.ndarray) -> Report:
    def segment(image: np.ndarray) -> dict[str, np.ndarray]:
        one_sided = ib.cluster_one_sided(image, t1, 2, **preset("As published", "one-sided"))
        together = ib.co_cluster(image, t1, 2, **preset("As published", "co-cluster"))[0]
        labels = {}
        for classes in (4, 6):
            labels[f"One-sided, {classes}"] = one_sided.recut(classes).labels
            labels[f"Co-clustering, {classes}"] = together.recut(classes).labels
            labels[f"k-means, {classes}"] = _k_means(image, classes)
        return labels

    paper = (
        "no values in the text. With 4 classes the three are alike, and its methods slightly better in LCE. "
        "With 6 its methods beat k-means, the more so as noise rises."
    )
    return _against_noise(segment, t2, truth, 1, paper)


def _k_means(image: np.ndarray, classes: int) -> np.ndarray:
    """The best of 20 starts, on a sample of the intensities."""
    sample = np.random.default_rng(0).choice(image.ravel(), min(image.size, 50_000), replace=False)
    centres = np.sort(kmeans(sample.astype(float), classes, seed=0)[0])
    return np.digitize(image, (centres[1:] + centres[:-1]) / 2).astype(np.uint8)


def _against_noise(
    segment: Callable[[np.ndarray], dict[str, np.ndarray]], t2: np.ndarray, truth: np.ndarray, seeds: int, paper: str
) -> Report:
    """Each error is the mean over `seeds` draws of the added noise."""
    errors: dict[str, np.ndarray] = {}
    for level, percent in enumerate(PERCENTS):
        draws = 1 if percent == _OWN_PERCENT else seeds
        for seed in range(draws):
            for name, labels in segment(noisy(t2, percent, seed)).items():
                table = errors.setdefault(name, np.zeros((len(_ERRORS), len(PERCENTS))))
                table[:, level] += [error(labels, truth) / draws for error in _ERRORS.values()]

    def draw(figure: Any) -> None:
        figure.set_size_inches(10, 4)
        for index, (axes, measure) in enumerate(zip(figure.subplots(1, len(_ERRORS)), _ERRORS, strict=True)):
            for name, table in errors.items():
                axes.plot(PERCENTS, table[index], "o-", label=name)
            axes.set(xlabel="Noise (%)", ylabel=measure, xticks=PERCENTS)
        axes.legend()

    columns = tuple(f"{measure} {percent} %" for measure in _ERRORS for percent in PERCENTS)
    return Report(columns, {name: table.ravel().tolist() for name, table in errors.items()}, paper, draw)
