"""Figures 7 and 8 of Rigau et al. 2004: from how many shifts NMI climbs to the alignment, for two ways to bin the MR.

Each pair is two aligned 8-bit slices, the MR first. The other slice keeps its 256 bins.
"""

from itertools import product
from typing import Any

import numpy as np

from IBSegmentationLib.information.tables import entropy

from .report import Report
from .splitting import classes_against_boxes

Pair = tuple[np.ndarray, np.ndarray]
# Pixels between the shifts that are tried.
_STEP = 2


def figure_7(pairs: dict[str, Pair], counts: tuple[int, ...] = (256, 128, 64, 32, 16, 8, 4, 2)) -> Report:
    areas = {
        (name, binning): [float(basin(surface).mean()) for surface in surfaces]
        for name, pair in pairs.items()
        for binning, surfaces in _surfaces(pair, counts).items()
    }

    def draw(figure: Any) -> None:
        figure.set_size_inches(5 * len(pairs), 4)
        panels = dict(zip(pairs, figure.subplots(1, len(pairs), squeeze=False)[0], strict=True))
        for (name, binning), shares in areas.items():
            panels[name].plot([str(256 // count) for count in counts], shares, "o-", label=binning)
            panels[name].set(title=name, xlabel="Bin size", ylabel="Area of attraction (share of the shifts)")
            panels[name].legend()

    return Report(
        tuple(f"{count} bins" for count in counts),
        {", ".join(key): shares for key, shares in areas.items()},
        "no values in the text. Information-based bins are no better when many, and much better when very few.",
        draw,
    )


def figure_8(pair: Pair) -> Report:
    surfaces = {binning: surface for binning, (surface,) in _surfaces(pair, (4,)).items()}

    def draw(figure: Any) -> None:
        figure.set_size_inches(10, 5)
        for axes, (binning, surface) in zip(figure.subplots(1, 2), surfaces.items(), strict=True):
            down, across = (_shifts(side) for side in pair[0].shape)
            figure.colorbar(axes.pcolormesh(across, down, surface), label="NMI")
            axes.contour(across, down, basin(surface), [0.5], colors="red")
            axes.set(title=f"4 {binning} bins; the basin in red", xlabel="Shift (pixels)", aspect="equal")

    return Report(
        ("Area of attraction", "Local maxima"),
        {binning: [float(basin(each).mean()), len(np.unique(peaks(each)))] for binning, each in surfaces.items()},
        "no values. With 4 bins, the MR-PET basin is smoother for information-based bins than for uniform ones.",
        draw,
    )


def _surfaces(pair: Pair, counts: tuple[int, ...]) -> dict[str, list[np.ndarray]]:
    mr, other = pair
    fit = classes_against_boxes(mr, 0.5)
    most = len(fit.histogram)
    return {
        "uniform": [nmi_by_shift(mr // (256 // count), other) for count in counts],
        "information-based": [nmi_by_shift(fit.recut(min(count, most)).labels, other) for count in counts],
    }


def _shifts(side: int) -> np.ndarray:
    """Up to half of the side, either way."""
    reach = side // 2 // _STEP
    return _STEP * np.arange(-reach, reach + 1)


def nmi_by_shift(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Studholme's NMI (eq. 3) where the two overlap, for each shift of `moving`. No shift is in the middle."""
    rows, height = 256 * moving.astype(np.intp), int(moving.max()) + 1

    def overlap(shift: tuple[int, int]) -> tuple[slice, ...]:
        return tuple(slice(max(by, 0), side + min(by, 0)) for by, side in zip(shift, fixed.shape, strict=True))

    def nmi(down: int, across: int) -> float:
        cells = rows[overlap((-down, -across))] + fixed[overlap((down, across))]
        table = np.bincount(cells.ravel(), minlength=256 * height).reshape(height, 256)
        return (entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))) / entropy(table[table > 0])

    downs, acrosses = (_shifts(side) for side in fixed.shape)
    return np.array([[nmi(down, across) for across in acrosses] for down in downs])


def peaks(surface: np.ndarray) -> np.ndarray:
    """For each place, the flat index of the maximum that stepping to the highest of eight neighbours ends on."""
    places = np.pad(np.arange(surface.size).reshape(surface.shape), 1, mode="edge")
    height, width = surface.shape
    # The place itself comes first, so that it wins a tie.
    around = np.array([places[y : y + height, x : x + width].ravel() for y, x in product((1, 0, 2), repeat=2)])
    ends = around[surface.ravel()[around].argmax(axis=0), np.arange(surface.size)]
    while np.any(ends[ends] != ends):
        ends = ends[ends]
    return ends.reshape(surface.shape)


def basin(surface: np.ndarray) -> np.ndarray:
    """The shifts that climb to the same maximum as the aligned position does."""
    ends = peaks(surface)
    return ends == ends[ends.shape[0] // 2, ends.shape[1] // 2]
