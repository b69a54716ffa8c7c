"""Every feature timed beside its peer, in one run: `python -m Testing.benchmarks.speed`. Use a quiet machine."""

import argparse
import time

import numpy as np
import SimpleITK as sitk

import IBSegmentationLib as ib
from Testing import DATA
from Testing.calls import CALLS

from . import interfaces, peers
from .cases import brain, brainweb
from .operations import Recipe, operate
from .shortest import array_call
from .timing import peak_bytes, resized, seconds, tiled_ct_images


def against_peers():
    t1, t2, mask = brainweb("t1"), brainweb("t2"), brain() > 0

    def show(job, ours, peer, theirs):
        print(f"{job:<42}{ours:8.3f} s  {peer:<24}{theirs:8.3f} s {theirs / ours:7.1f}x", flush=True)

    otsu = min(seconds(peers.skimage_otsu, t1, 4), seconds(peers.itk_otsu, t1, 4))
    show("one-sided, 4 classes, raw", seconds(ib.cluster_one_sided, t1, t2, 4, refine=False), "multi-Otsu", otsu)
    with_air = seconds(ib.cluster_one_sided, t1, t2, 4, refine=False, padding=None)
    show("the same, with the air left in", with_air, "multi-Otsu", otsu)
    otsu = seconds(peers.itk_otsu, t1, 6)
    show(
        "one-sided, 6 classes, raw",
        seconds(ib.cluster_one_sided, t1, t2, 6, refine=False),
        "SimpleITK multi-Otsu",
        otsu,
    )
    show("one-sided, 6 classes, refined", seconds(ib.cluster_one_sided, t1, t2, 6), "SimpleITK multi-Otsu", otsu)
    atropos = seconds(peers.atropos, [t1], mask)
    for method in ("one-sided", "histogram", "co-cluster"):
        show(
            f"{method}, 3 classes in the brain, refined",
            seconds(CALLS[method], t1, t2, 3, mask=mask),
            "Atropos",
            atropos,
        )
    ward = seconds(peers.slic_and_ward, t1, 10)
    for refine in (False, True):
        ours = seconds(ib.split_and_merge, t1, 10, refine=refine)
        show(f"split-merge, 10 regions, {'refined' if refine else 'raw'}", ours, "SLIC and Ward", ward)
    take = seconds(np.arange(256, dtype=np.uint8).take, t1)
    for method in ("one-sided", "split-merge"):
        show(f"recut of {method}, raw", seconds(CALLS[method](t1, t2, 4, refine=False).recut, 7), "one take", take)


def counts():
    for method, call in CALLS.items():
        few, many = (seconds(call, brainweb("t1"), brainweb("t2"), count) for count in (4, 64))
        print(f"{method:<12} 4 segments {few:.2f} s, 64 segments {many:.2f} s", flush=True)


def sizes():
    """A scan of the usual size, and one with ten times the voxels."""

    def show(task, small, large):
        times, peaks = (
            [measure(array_call, task, *each) for each in (small, large)] for measure in (seconds, peak_bytes)
        )
        print(
            f"{task:<12} {times[0]:.2f} s and {times[1]:.2f} s, {times[1] / times[0]:.1f}x;",
            f"memory {peaks[1] / peaks[0]:.1f}x, {peaks[1] / large[0].GetNumberOfPixels():.1f} bytes a voxel",
            flush=True,
        )

    large = tiled_ct_images(600)
    small = [each[:, :, :60] for each in large]
    for task in (*CALLS, "body", "register"):
        show(task, small, large)
    operation = operate(Recipe("pat0005", "t1c", "t1c", 100))
    for task, small in (
        ("brain", [sitk.ReadImage(DATA / "aomic/t1.nii.gz")]),
        ("update-plan", [operation.new, operation.preoperative, operation.plan]),
    ):
        show(task, small, resized(small, [round(side * 10 ** (1 / 3)) for side in small[0].GetSize()]))


def papers_setting():
    reports = [time.perf_counter()]
    settings = {"split_mir": 0.8, "bins": 256}
    ib.split_and_merge(brainweb("t1"), 10, progress=lambda *_: reports.append(time.perf_counter()), **settings)
    print(
        f"split_mir=0.8, 256 bins: {reports[-1] - reports[0]:.0f} s, at most "
        f"{np.diff(reports).max():.1f} s between chances to cancel, "
        f"{peak_bytes(ib.split_and_merge, brainweb('t1'), 10, **settings) / 1e9:.1f} GB"
    )


PARTS = {
    "peers": against_peers,
    "counts": counts,
    "sizes": sizes,
    "papers": papers_setting,
    "interfaces": interfaces.every_interface,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    for name in parser.parse_args().only:
        PARTS[name]()


if __name__ == "__main__":
    main()
