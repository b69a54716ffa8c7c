"""Figures 3 and 4 of Bardera et al. 2009, and Figure 5 of Rigau et al. 2004: what splitting gains."""

from itertools import combinations
from typing import Any

import numpy as np

import IBSegmentationLib as ib
from IBSegmentationLib.settings import preset

from .report import Report, draw_pictures, outlined


def figure_3(images: dict[str, np.ndarray]) -> Report:
    curves = {name: ib.split(image, mir=1, **preset("As published", "split")).curve for name, image in images.items()}

    def draw(figure: Any) -> None:
        figure.set_size_inches(10, 4)
        for axes, scale in zip(figure.subplots(1, 2), ("linear", "log"), strict=True):
            for name, curve in curves.items():
                axes.plot(100 * curve.counts / images[name].size, curve.mir, label=name)
            axes.set(xlabel="Boxes (% of the pixels)", ylabel="MIR", xscale=scale)
            axes.legend()

    return Report(
        ("% boxes at MIR 0.5", "at 0.8", "at 1"),
        {
            name: [100 * curve.count_keeping(mir, "") / images[name].size for mir in (0.5, 0.8, 1)]
            for name, curve in curves.items()
        },
        "the haematoma needs about 1 % for MIR 0.5 and about 50 % for MIR 1; Lena needs more. The curves are concave.",
        draw,
    )


def figure_4(image: np.ndarray) -> Report:
    ratios, partitions = (0.2, 0.4), ("quadtree", "bsp")
    results = {
        (partition, mir): ib.split(image, mir=mir, partition=partition, **preset("As published", "split"))
        for partition in partitions
        for mir in ratios
    }
    pictures = [
        {f"{partition}, MIR {mir}": outlined(image, results[partition, mir].labels) for mir in ratios}
        for partition in partitions
    ]
    return Report(
        tuple(f"Boxes at MIR {mir}" for mir in ratios),
        {partition: [results[partition, mir].count for mir in ratios] for partition in partitions},
        "no counts. At equal MIR, BSP fits the structure better, and its first cuts part the head from the background.",
        lambda figure: draw_pictures(figure, pictures),
    )


def classes_against_boxes(image: np.ndarray, split_mir: float) -> ib.Result:
    """The 2004 method, ready to be recut."""
    settings = preset("As published", "histogram") | {"split_mir": split_mir, "merge_regions": None}
    return ib.cluster_histogram(image, 2, **settings)


def figure_5(images: dict[str, np.ndarray]) -> Report:
    ratios = [tenths / 10 for tenths in range(1, 11)]
    curves = {name: {mir: classes_against_boxes(image, mir).curve for mir in ratios} for name, image in images.items()}
    rows = {}
    for name, by_ratio in curves.items():
        pairs = list(combinations([curve.efficiency for curve in by_ratio.values()], 2))
        found = [count for pair in pairs if (count := crossing(*pair))]
        spread = np.percentile(found, (0, 25, 50, 75, 100), method="nearest").tolist() if found else [None] * 5
        rows[name] = [f"{len(found)} of {len(pairs)}", *spread]

    def draw(figure: Any) -> None:
        figure.set_size_inches(5.5 * len(curves), 4.5)
        for axes, (name, by_ratio) in zip(
            figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
        ):
            for mir, curve in by_ratio.items():
                axes.plot(curve.counts[1:], curve.efficiency[1:], label=mir)
            axes.set(title=name, xlabel="Bins", ylabel="Efficiency", xscale="log")
        axes.legend(title="Splitting MIR", fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))

    return Report(
        ("Pairs of curves that cross", "First at (bins)", "Lower quartile", "Median", "Upper quartile", "Last"),
        rows,
        "all the curves of an image cross at one point: 6 bins for its MR and 9 for its CT.",
        draw,
    )


def crossing(coarse: np.ndarray, fine: np.ndarray) -> int | None:
    """Given efficiencies for 1, 2, 3... bins: the count from which the finer partition stays ahead, having trailed."""
    behind = np.flatnonzero(fine[1:] < coarse[1:]) + 2
    return int(behind[-1]) + 1 if len(behind) and behind[-1] < len(fine) else None
