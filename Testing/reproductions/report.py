"""What an experiment gives back, and how it is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Report:
    """`rows` holds our figures under `columns`, `paper` is what the paper gives, and `draw` fills a Figure."""

    columns: tuple[str, ...]
    rows: dict[str, list[Any]]
    paper: str
    draw: Callable[[Any], None]

    def __str__(self) -> str:
        lines = [["", *self.columns], *([name, *map(_cell, row)] for name, row in self.rows.items())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in lines)
        return "\n".join([*table, f"Paper: {self.paper}"])


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def draw_pictures(figure: Any, rows: list[dict[str, np.ndarray]]) -> None:
    """A grid of grey or RGB pictures under their titles."""
    width = max(map(len, rows))
    figure.set_size_inches(3.2 * width, 3.3 * len(rows))
    grid = figure.subplots(len(rows), width, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, pictures in zip(grid, rows, strict=True):
        for axes, (title, picture) in zip(row, pictures.items(), strict=False):
            axes.imshow(picture, cmap="gray")
            axes.set_title(title, fontsize=10)


def outlined(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each segment at its mean intensity, with the boundaries in orange."""
    means = np.bincount(labels.ravel(), image.ravel()) / np.maximum(np.bincount(labels.ravel()), 1)
    picture = np.repeat(np.interp(means, (image.min(), image.max()), (0, 1))[labels][..., np.newaxis], 3, axis=-1)
    picture[1:][labels[1:] != labels[:-1]] = picture[:, 1:][labels[:, 1:] != labels[:, :-1]] = (1, 0.55, 0)
    return picture
