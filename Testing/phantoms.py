"""Small generated images with known labels."""

import numpy as np
from scipy import ndimage


def blobs(classes, shape=(24, 32, 40), seed=0):
    """Labels 1 to `classes` in lopsided patches of unequal total size, any class beside any other."""
    random = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(random.normal(size=(classes, *shape)), (0,) + (min(shape) / 7,) * len(shape))
    fields = fields.reshape(classes, -1)
    fields = (fields - fields.mean(axis=1, keepdims=True)) / fields.std(axis=1, keepdims=True)
    return (fields + random.normal(0, 0.25, (classes, 1))).argmax(axis=0).reshape(shape).astype(np.uint8) + 1


def lines(shape):
    """Label 2 on lines one voxel wide: one along each axis, and a diagonal. The rest is label 1."""
    labels = np.ones(shape, np.uint8)
    for axis in range(len(shape)):
        place = [side * (axis + 1) // 5 for side in shape]
        place[axis] = slice(4, -4)
        labels[tuple(place)] = 2
    labels[(np.arange(4, min(shape) - 4),) * len(shape)] = 2
    return labels


def scan(labels, levels=None, noise=5.0, seed=0):
    """Label `k` at `levels[k - 1]`, by default `100 k`, with Gaussian noise."""
    levels = 100.0 * np.arange(1, labels.max() + 1) if levels is None else np.asarray(levels, float)
    return (levels[labels - 1] + np.random.default_rng(seed).normal(0, noise, labels.shape)).astype(np.float32)


def pair(classes=3, shape=(24, 32, 40), noise=5.0, seed=0):
    """An image, a control with the classes in another order of brightness, and the labels."""
    labels = blobs(classes, shape, seed)
    shuffled = 100.0 * (1 + np.roll(np.arange(classes)[::-1], 1))
    return scan(labels, None, noise, seed), scan(labels, shuffled, 5.0, seed + 1000), labels


def ball(shape, centre, radius):
    return sum((axis - middle) ** 2 for axis, middle in zip(np.indices(shape), centre, strict=True)) <= radius**2


def body_ct():
    """Fat round muscle round a bone and some gas, in air."""
    z, y, x = np.ogrid[:20, -50:50, -60:60]
    radius = np.hypot(y / 0.8, x) + 0 * z
    parts = [np.hypot(y - 8, x + 0 * z) < 8, np.hypot(y + 12, x - 10 + 0 * z) < 7, radius < 36, radius < 48]
    clean = np.select(parts, [700, -950, 45, -100], -1000)
    return (clean + np.random.default_rng(0).normal(0, 10, clean.shape)).astype(np.int16)
