"""Slow versions of the methods, written straight from the papers' definitions and sharing no code with the library.

Every candidate step is tried, and the mutual information of the whole image is worked out anew for each. Ties go to
the first candidate, in the order that docs/methods.md states.
"""

from collections import Counter
from itertools import combinations, product
from math import log2

import numpy as np


def entropy(values):
    values = np.ravel(values).tolist()
    return -sum(count / len(values) * log2(count / len(values)) for count in Counter(values).values())


def mutual_information(first, second):
    first, second = np.ravel(first).tolist(), np.ravel(second).tolist()
    total, rows, columns = len(first), Counter(first), Counter(second)
    cells = Counter(zip(first, second, strict=True))
    return sum(n / total * log2(n * total / (rows[x] * columns[y])) for (x, y), n in cells.items())


def bayes_error(known, guessed):
    return 1 - sum(np.bincount(guessed[known == value]).max() for value in np.unique(known)) / known.size


def _best(candidates, score):
    scores = [score(candidate) for candidate in candidates]
    return next(each for each, value in zip(candidates, scores, strict=True) if value >= max(scores) - 1e-11)


def _corner(box):
    return [side.start for side in box]


def _paint(boxes, shape):
    labels = np.empty(shape, int)
    for number, box in enumerate(sorted(boxes, key=_corner)):
        labels[box] = number
    return labels


def _cuts(box, partition):
    if partition == "quadtree":
        halves = [
            ((side.start, (side.start + side.stop + 1) // 2), ((side.start + side.stop + 1) // 2, side.stop))
            for side in box
        ]
        yield list(product(*([slice(*ends) for ends in pair if ends[0] < ends[1]] for pair in halves)))
        return
    for axis, side in enumerate(box):
        for cut in range(side.start + 1, side.stop):
            yield [(*box[:axis], part, *box[axis + 1 :]) for part in (slice(side.start, cut), slice(cut, side.stop))]


def splittings(image, partition):
    """The labels after 0, 1, 2... cuts, until every box is uniform."""
    boxes = [tuple(slice(0, side) for side in image.shape)]
    while True:
        yield _paint(boxes, image.shape)
        candidates = [
            [other for other in boxes if other != box] + parts
            for box in sorted(boxes, key=_corner)
            if np.ptp(image[box]) > 0
            for parts in _cuts(box, partition)
        ]
        if not candidates:
            return
        boxes = _best(candidates, lambda each: mutual_information(_paint(each, image.shape), image))


def split(image, count, partition="bsp"):
    return next(labels for labels in splittings(image, partition) if labels.max() + 1 >= count)


def merge(labels, image, count):
    while len(np.unique(labels)) > count:
        pairs = set()
        for axis in range(labels.ndim):
            along = np.moveaxis(labels, axis, 0)
            pairs |= {(min(pair), max(pair)) for pair in zip(along[1:].flat, along[:-1].flat, strict=True)}
        candidates = [np.where(labels == high, low, labels) for low, high in sorted(pairs) if low != high]
        labels = _best(candidates, lambda each: mutual_information(each, image))
    return labels


def _joined_neighbours(classes):
    values = np.unique(classes)
    return [np.where(classes == values[index + 1], values[index], classes) for index in range(len(values) - 1)]


def cluster(image, control, count):
    while len(np.unique(image)) > count:
        image = _best(_joined_neighbours(image), lambda each: mutual_information(each, control))
    return image


def co_cluster(first, second, total=2, counts=(1, 1)):
    while len(np.unique(first)) + len(np.unique(second)) > max(total, sum(counts)):
        candidates = [(each, second) for each in _joined_neighbours(first) if len(np.unique(first)) > counts[0]]
        candidates += [(first, each) for each in _joined_neighbours(second) if len(np.unique(second)) > counts[1]]
        first, second = _best(candidates, lambda pair: mutual_information(*pair))
    return first, second


def most_information(image, control, count):
    """Over every way to cut the image's values into `count` intervals."""
    cuts = combinations(np.unique(image)[1:], count - 1)
    return max(mutual_information(np.digitize(image, thresholds), control) for thresholds in cuts)
