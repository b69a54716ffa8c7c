"""What a scan looks like round each voxel, in terms that do not depend on its contrast."""

import numpy as np

# Edges weaker than this share of the typical strength are noise, and fade out.
_FAINT = 0.2
_ROOT_2, _ROOT_6 = np.float32(2**0.5), np.float32(6**0.5)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Summed over the first axis."""
    return np.einsum("c...,c...->...", first, second)


def gradient(values: np.ndarray) -> np.ndarray:
    """Central differences along the last three axes, for each voxel's step, as a new first axis. Zero on the faces."""
    slopes = np.zeros((3, *values.shape), np.float32)
    np.subtract(values[..., 2:, :, :], values[..., :-2, :, :], out=slopes[0, ..., 1:-1, :, :])
    np.subtract(values[..., 2:, :], values[..., :-2, :], out=slopes[1, ..., 1:-1, :])
    np.subtract(values[..., 2:], values[..., :-2], out=slopes[2, ..., 1:-1])
    slopes *= 0.5
    return slopes


def softened(values: np.ndarray, times: int = 1) -> np.ndarray:
    """A blur by (1, 2, 1) / 4 along the last three axes, with zero beyond them."""
    for axis in (-3, -2, -1) * times:
        sums = values + values
        source, target = np.moveaxis(values, axis, 0), np.moveaxis(sums, axis, 0)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
        values = sums
    values *= np.float32(64.0**-times)
    return values


def edge_directions(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Five channels that say which way the edges run, whichever side is brighter, and where they are known.

    They are the structure tensor over its trace, less the part that is the same in every direction.
    """
    slopes = gradient(values)
    known = np.isfinite(slopes[0] + slopes[1] + slopes[2] + values)
    slopes[:, ~known] = 0
    z, y, x = slopes
    zz, yy, xx = slopes * slopes
    strength = softened(zz + yy + xx)
    typical = np.median(strength[known][::7]) if known.any() else 0
    scale = known / (strength + np.float32(_FAINT * typical + 1e-12))
    channels = np.empty((5, *values.shape), np.float32)
    parts = ((zz - yy) / _ROOT_2, (zz + yy - 2 * xx) / _ROOT_6, _ROOT_2 * z * y, _ROOT_2 * z * x, _ROOT_2 * y * x)
    for channel, part in zip(channels, parts, strict=True):
        np.multiply(softened(part), scale, out=channel)
    return channels, known


def detail(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One channel: how far each voxel is above its surroundings, in units of how much those vary."""
    known = np.isfinite(values)
    weights = softened(known.astype(np.float32), 2) + np.float32(1e-6)
    values = np.where(known, values, np.float32(0))
    above = (values - softened(values, 2) / weights) * known
    variance = softened(above * above, 2) / weights
    typical = np.median(variance[known][::7]) if known.any() else 0
    return (above / np.sqrt(variance + np.float32(_FAINT * typical + 1e-12)))[np.newaxis], known
