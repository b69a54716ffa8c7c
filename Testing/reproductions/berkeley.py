"""Table I of Bardera et al. 2009: agreement with people's segmentations of photographs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

import IBSegmentationLib as ib
from IBSegmentationLib.settings import preset

from .report import Report

COLUMNS = ("LCE", "LCE different", "GCE", "GCE different", "Rand", "VI (bits)", "Covering")
_PAPER = {
    "Humans": [0.053, 0.283, 0.083, 0.357, None, None, None],
    "As published": [0.203, 0.341, 0.272, 0.397, None, None, None],
    "NCuts": [0.22, 0.31, 0.28, 0.38, None, None, None],
}

# Fits an RGB image, and gives a function from the number of regions to the labels.
Segmenter = Callable[[np.ndarray], Callable[[int], np.ndarray]]


@dataclass(frozen=True, eq=False)
class Photograph:
    colours: np.ndarray
    humans: list[np.ndarray]


def luminance(colours: np.ndarray) -> np.ndarray:
    return np.rint(colours @ (0.299, 0.587, 0.114)).astype(np.uint8)


def _recutting(result: ib.Result) -> Callable[[int], np.ndarray]:
    return cache(lambda count: result.recut(count).labels)


def _felzenszwalb(colours: np.ndarray) -> Callable[[int], np.ndarray]:
    """It takes no count. Of four settings tried on a quarter of the images, these had the best covering."""
    from skimage.segmentation import felzenszwalb

    labels = felzenszwalb(colours, scale=500, sigma=0.8, min_size=1000)
    return lambda count: labels


OURS: dict[str, Segmenter] = {
    "As published": lambda rgb: _recutting(
        ib.split_and_merge(luminance(rgb), 1, **preset("As published", "split-merge"))
    ),
    "Grey, refined": lambda rgb: _recutting(ib.split_and_merge(luminance(rgb), 1)),
    "Colour, refined": lambda rgb: _recutting(ib.split_and_merge(rgb, 1, channel_axis=-1)),
}
SEGMENTERS = {**OURS, "Felzenszwalb": _felzenszwalb}


def table_1(photographs: Sequence[Photograph], segmenters: dict[str, Segmenter] = SEGMENTERS) -> Report:
    """Each human segmentation is compared with one of as many regions, which is then held against another image's."""
    scores: dict[str, list[list[float]]] = {name: [] for name in ("Humans", *segmenters)}
    for photograph, other in zip(photographs, _others(photographs), strict=True):
        humans = photograph.humans
        strangers = [other.humans[index % len(other.humans)] for index in range(len(humans))]
        scores["Humans"] += [
            _scores(humans[first], humans[second], strangers[second])
            for first, second in combinations(range(len(humans)), 2)
        ]
        for name, segmenter in segmenters.items():
            labels_with = segmenter(photograph.colours)
            scores[name] += [
                _scores(labels_with(len(np.unique(human))), human, stranger)
                for human, stranger in zip(humans, strangers, strict=True)
            ]

    def draw(figure: Any) -> None:
        figure.set_size_inches(14, 4)
        panels = figure.subplots(1, 4, sharey=True)
        for axes, column in zip(panels, ("LCE", "GCE", "Rand", "Covering"), strict=True):
            index = COLUMNS.index(column)
            spread = [np.array(each)[:, index] for each in scores.values()]
            axes.boxplot(spread, tick_labels=list(scores), orientation="horizontal", showmeans=True, showfliers=False)
            for place, name in enumerate(scores, 1):
                if name in _PAPER and _PAPER[name][index]:
                    axes.plot(_PAPER[name][index], place + 0.35, "rv")
            axes.set_xlabel(column)
        figure.suptitle("Same-image pairs. Green: our mean. Red: the paper's.")

    rows = {}
    for name, each in scores.items():
        rows[name] = np.mean(each, axis=0).tolist()
        if name in _PAPER:
            rows[f"{name} (paper)"] = _PAPER[name]
    rows["NCuts (paper)"] = _PAPER["NCuts"]
    return Report(COLUMNS, rows, "the marked rows. It took NCuts from a study on part of the database.", draw)


def _others(photographs: Sequence[Photograph]) -> list[Photograph]:
    """For each photograph, the next one of its shape."""
    return [
        next(
            other
            for other in (*photographs[index + 1 :], *photographs[:index])
            if other.colours.shape == photograph.colours.shape
        )
        for index, photograph in enumerate(photographs)
    ]


def _scores(labels: np.ndarray, human: np.ndarray, stranger: np.ndarray) -> list[float]:
    metrics = ib.metrics
    return [
        *(error(labels, reference) for error in (metrics.lce, metrics.gce) for reference in (human, stranger)),
        *(score(labels, human) for score in (metrics.rand_index, metrics.variation_of_information, metrics.covering)),
    ]
