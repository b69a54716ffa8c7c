"""Every feature timed beside its peer, in one run: `python -m Testing.benchmarks.speed`. Use a quiet machine."""

import argparse
import time

import numpy as np

import IBSegmentationLib as ib
from Testing.calls import CALLS

from . import interfaces, peers
from .cases import brain, brainweb
from .timing import peak_bytes, seconds, tiled_ct


def against_peers():
    t1, t2, mask = brainweb("t1"), brainweb("t2"), brain() > 0

    def show(job, ours, peer, theirs):
        print(f"{job:<42}{ours:8.3f} s  {peer:<24}{theirs:8.3f} s {theirs / ours:7.1f}x", flush=True)

    otsu = min(seconds(peers.skimage_otsu, t1, 4), seconds(peers.itk_otsu, t1, 4))
    show("one-sided, 4 classes, raw", seconds(ib.cluster_one_sided, t1, t2, 4, refine=False), "multi-Otsu", otsu)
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
    large = tiled_ct(600)
    small = [each[::10].copy() for each in large]
    for method, call in CALLS.items():
        short, long = seconds(call, *small), seconds(call, *large)
        memory = peak_bytes(call, *large) / large[0].size
        print(
            f"{method:<12} 60 slices {short:.2f} s, 600 {long:.2f} s, {long / short:.1f}x; {memory:.1f} bytes a voxel",
            flush=True,
        )


def papers_setting():
    reports = [time.perf_counter()]
    settings = {"split_mir": 0.8, "bins": 256}
    result = ib.split_and_merge(brainweb("t1"), 10, progress=lambda *_: reports.append(time.perf_counter()), **settings)
    print(
        f"split_mir=0.8, 256 bins: {result.curve.counts[-1]:,} boxes in {reports[-1] - reports[0]:.0f} s, at most "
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
