"""The outliner beside Grow from seeds, under a simulated user's clicks. Prints the tables of docs/outlining.md."""

import argparse
import time

import numpy as np
import slicer
import vtk
from scipy import ndimage
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

import IBSegmentationLib as ib
from IBSegmentationLib.image.scan import bounding_box
from IBSegmentationLib.outlines.extents import around, ends

from .outlining_targets import CHOSEN_ON, ENHANCING, HELD_OUT, NECROSIS, WHOLE, Target, clicking, read, target
from .timing import tiled_ct

SHOWN = np.array([1, 3, 5, 10]) - 1


class GrowFromSeeds:
    """Slicer's filter on the first channel. It is given the faces of a box 15 mm round the truth as background."""

    def __init__(self, case):
        low, high = ends(bounding_box(case.truth))
        self.changed = box = around(np.array([low, high - 1]), 15 / case.spacing, case.truth.shape)
        self._shape, self._spacing = case.truth.shape, case.spacing
        self._seeds = np.where(case.truth[box], 0, 2).astype(np.int16)
        self._seeds[1:-1, 1:-1, 1:-1] = 0
        self._values = np.ascontiguousarray(case.channels[0][box])
        self._filter = slicer.vtkImageGrowCutSegment()
        self._filter.SetIntensityVolume(self._image(self._values))

    def _image(self, voxels):
        image = vtk.vtkImageData()
        image.SetDimensions(voxels.shape[::-1])
        image.SetSpacing(self._spacing[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel(), deep=True))
        return image

    def add(self, point, label=1):
        self._seeds[tuple(point - ends(self.changed)[0])] = label
        self._filter.SetSeedLabelVolume(self._image(self._seeds))
        self._filter.Update()
        outline = np.zeros(self._shape, bool)
        labels = vtk_to_numpy(self._filter.GetOutput().GetPointData().GetScalars())
        outline[self.changed] = labels.reshape(self._seeds.shape) == 1
        return outline

    def remove(self, point):
        return self.add(point, 2)


def outliner_of(case, mask=None):
    return ib.Outliner(case.channels, case.spacing, mask, channel_axis=0)


def scores(tool, case, clicks=10, random=None):
    return [score for *_, score in clicking(tool, case, clicks, random)]


def cells(values):
    return " | ".join(f"{value:.2f}" for value in np.asarray(values)[SHOWN])


def summary(name, table):
    drops = np.diff(table, prepend=0) < -0.05
    means = " | ".join(f"{value:.3f}" for value in np.mean(table, axis=0)[SHOWN])
    print(f"| {name} | {means} | {drops.sum()} of {drops.size} |")


def accuracy():
    for title, sources in (("held out", HELD_OUT), ("chosen on", CHOSEN_ON)):
        print(f"\n| Dice, {title} | 1 click | 3 | 5 | 10 | Grow from seeds, 1 | 3 | 5 | 10 |")
        ours, theirs, careless = [], [], []
        for name, source in sources.items():
            case = target(*source)
            ours.append(scores(outliner_of(case), case))
            theirs.append(scores(GrowFromSeeds(case), case))
            if sources is HELD_OUT:
                careless.append(scores(outliner_of(case), case, random=np.random.default_rng(0)))
            print(f"| {name} | {cells(ours[-1])} | {cells(theirs[-1])} |", flush=True)
        print(f"\n| Mean of {len(sources)}, {title} | 1 click | 3 | 5 | 10 | Clicks that cost over 0.05 |")
        summary("Outliner", ours)
        summary("Grow from seeds", theirs)
        if careless:
            summary("Outliner, careless clicks", careless)


def glioma():
    """Three segments in ten clicks: the whole on FLAIR, then inside it the necrosis and the enhancing part on T1c."""
    print("| Patient | Whole tumour, 3 clicks | Necrosis, 3 | Enhancing, 4 |")
    for patient in (1, 3, 5):
        (flair, spacing), (t1c, _), (labels, _) = (
            read(f"brats2013/pat000{patient}/{each}") for each in ("flair", "t1c", "labels")
        )
        row, mask = [], None
        for scan, values, clicks in ((flair, WHOLE, 3), (t1c, NECROSIS, 3), (t1c, ENHANCING, 4)):
            truth = np.isin(labels, values)
            # The user cannot click where the mask forbids it, but is scored on all of the truth.
            case = Target([scan], spacing, truth if mask is None else truth & mask)
            outliner = outliner_of(case, mask)
            scores(outliner, case, clicks)
            row.append(f"{ib.metrics.dice(outliner.outline, truth):.2f}")
            mask = outliner.outline if mask is None else mask & ~outliner.outline
        print(f"| {patient} | {' | '.join(row)} |")


class Timed:
    def __init__(self, tool, clock):
        self._tool, self._clock, self.seconds = tool, clock, []

    def __getattr__(self, name):
        if name == "changed":
            return self._tool.changed

        def timed(point):
            started = self._clock()
            outline = getattr(self._tool, name)(point)
            self.seconds.append(self._clock() - started)
            return outline

        return timed


def large_ct(label):
    """An organ of the abdominal CT, resampled with fresh noise into a 512x512x300 scan of 0.75x0.75x1.2 mm."""
    (ct, spacing), (organs, _) = read("abdomen_ct/ct"), read("abdomen_ct/organs")
    fine = np.array([1.2, 0.75, 0.75])
    image, truth = tiled_ct(300)[0], np.zeros((300, 512, 512), bool)
    box = around(np.array(ends(bounding_box(organs == label))), 20, ct.shape)
    part = ndimage.zoom(ct[box].astype(np.float32), spacing / fine, order=1)
    where = tuple(slice(10, 10 + side) for side in part.shape)
    image[where] = part + 15 * np.random.default_rng(0).standard_normal(part.shape, np.float32)
    truth[where] = ndimage.zoom((organs[box] == label).astype(np.float32), spacing / fine, order=1) > 0.5
    return Target([image], fine, truth)


def timing(clock=time.perf_counter):
    print("| Seconds | First click | Median of the next five | Slowest of them | Grow from seeds, on its box |")
    names = ("infarct, DWI", "spinal cord, T2*", "MS lesion 26.1, FLAIR", "left kidney, CT", "glioma 5, FLAIR and T1c")
    cases = {name: lambda name=name: target(*HELD_OUT[name]) for name in names}
    cases |= {
        f"{name} in a 512x512x300 CT": lambda label=label: large_ct(label)
        for name, label in (("gallbladder", 4), ("liver", 5))
    }
    for name, make in cases.items():
        case = make()
        ours, theirs = Timed(outliner_of(case), clock), Timed(GrowFromSeeds(case), clock)
        scores(ours, case, 6), scores(theirs, case, 1)
        first, *later = ours.seconds
        print(
            f"| {name} | {first:.2f} | {np.median(later):.2f} | {max(later):.2f} | {theirs.seconds[0]:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "glioma": glioma, "timing": timing, "cpu": lambda: timing(time.process_time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, help="cpu is timing in processor time, for a busy machine")
    parts[parser.parse_args().part]()
