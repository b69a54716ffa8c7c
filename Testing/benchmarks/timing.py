"""Timing, and the inputs that are timed."""

import time
import tracemalloc

import numpy as np

from .cases import load

CT_SPACING = (2.5, 0.936, 0.936)


def seconds(call, *arguments, **keywords):
    """The best of five runs, or of as many as start within three seconds."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        started = time.perf_counter()
        call(*arguments, **keywords)
        times.append(time.perf_counter() - started)
    return min(times)


def peak_bytes(call, *arguments, **keywords):
    """The most that the call has allocated at any one time."""
    tracemalloc.start()
    call(*arguments, **keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def tiled_ct(slices):
    """The body CT repeated to so many slices, and as its control a noisy copy in another contrast."""
    image = np.resize(load("body_ct/ct"), (slices, 512, 512))
    noise = np.random.default_rng(0).integers(-20, 20, (7, 512, 512), np.int16)
    return image, np.where(image == -3024, image, np.abs(image) + np.resize(noise, image.shape))
