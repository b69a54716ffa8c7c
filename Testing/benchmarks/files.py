"""The CPU time to read a series of 300 slices, and to write and read segments on it.

    python -m Testing.benchmarks.files [OTHER_CHECKOUT ...]

Each series is also read by the other checkouts, such as one of an earlier release.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pydicom import uid

from IBSegmentationLib.cli.reading import Source, read_plan, read_scan
from IBSegmentationLib.cli.writing.images import write_layers
from IBSegmentationLib.volumes.segments import Segment, label_colour
from Testing import CHECKOUT
from Testing.cli.files import compress, save_series
from Testing.cli.outlines import save_structures

from .cases import load

SLICES = 300
# In a process of its own, with the imports, as a user meets it.
READING = """
import pathlib, sys, time
from IBSegmentationLib.cli.reading import Source, read_scan
read_scan(Source(pathlib.Path(sys.argv[1])))
print(time.process_time())
"""


def reading_seconds(checkouts, folder):
    """For each the best of three runs, taken in turns."""
    command = [sys.executable, "-c", READING, folder]
    return np.min([[float(subprocess.check_output(command, cwd=each)) for each in checkouts] for _ in range(3)], axis=0)


def timed(what, call, *arguments):
    started = time.process_time()
    call(*arguments)
    print(f"{what}: {time.process_time() - started:.2f} s")


def main(folder):
    stored = np.resize(load("body_ct/ct"), (SLICES, 512, 512)).astype(np.int16) + 1024
    checkouts = [CHECKOUT, *sys.argv[1:]]
    for syntax in (uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1):
        for path in save_series(folder / syntax.keyword, stored, RescaleSlope=1, RescaleIntercept=-1024):
            compress(path, syntax)
        for checkout, seconds in zip(checkouts, reading_seconds(checkouts, folder / syntax.keyword), strict=True):
            print(f"Read, {syntax.keyword}, {checkout}: {seconds:.2f} s")

    scan = read_scan(Source(folder / uid.ExplicitVRLittleEndian.keyword))
    labels = np.digitize(scan.voxels, (-1100, -200, -30, 200)).astype(np.uint8)
    segments = [Segment(str(n), n, f"Class {n}", label_colour(n), {}) for n in range(1, 5)]
    timed("Write a SEG of 4 segments", write_layers, [(labels, segments)], folder / "seg.dcm", scan)
    timed("Read it", read_plan, folder / "seg.dcm", scan)
    circle = np.exp(2j * np.pi * np.arange(200) / 200)
    parts = {
        f"Cylinder {n}": [np.c_[256 + 20 * n * circle.real, 256 + 20 * n * circle.imag, [k] * 200] for k in range(100)]
        for n in range(1, 11)
    }
    timed("Read a structure set of 1,000 contours", read_plan, save_structures(folder / "set.dcm", parts), scan)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
