"""Where a displacement field is borne out.

Any two heads can be made to agree broadly, since their skulls, ventricles and lobes are alike. Only under a true field
does the finest detail of their edges agree nearly as well as the broad run of them.
"""

from dataclasses import dataclass

import numpy as np

from .features import dot, edge_directions, gradient, softened
from .fields import Field
from .following import Stage
from .grids import Grid

_WINDOW_MM = 8
# The correlation of the finest detail must reach this, and this share of the correlation of the whole.
_LEAST, _LEAST_SHARE = 0.12, 0.42
_CONFIDENT_SHARE = 0.55
# A window with less than this share of the usual amount of edge holds air or one tissue, and cannot tell.
_BLANK = 0.25


@dataclass(frozen=True, eq=False)
class Agreement:
    """`products` holds three sums of a correlation for the edges and three for their detail, at each point of `grid`.

    `sure` and `unsure` lie on `windows`. One that holds nothing to judge by is neither.
    """

    grid: Grid
    products: np.ndarray
    windows: Grid
    sure: np.ndarray
    unsure: np.ndarray

    @property
    def sure_share(self) -> float:
        return int(self.sure.sum()) / max(int((self.sure | self.unsure).sum()), 1)

    @property
    def confident(self) -> bool:
        return self.sure_share >= _CONFIDENT_SHARE

    def correlations_in(self, where: np.ndarray) -> tuple[float, float]:
        """Of the edges and of their finest detail, over some points of the grid."""
        broad, fine = _correlations(self.products[:, where].sum(axis=1))
        return float(broad), float(fine)


def judged(stage: Stage, field: Field, counted: np.ndarray) -> Agreement:
    """`counted` leaves out what was matched but proves nothing, as an outline does."""
    grid, windows = stage.grid, stage.grid.with_step(_WINDOW_MM)
    moving, known = edge_directions(stage.warped(field))
    both = softened((known & stage.edges.known & counted).astype(np.float32)) > 0.95
    broad = stage.edges.channels, moving
    fine = tuple(each - softened(each) for each in broad)
    products = np.stack([dot(*pair) * both for a, b in (broad, fine) for pair in ((a, b), (a, a), (b, b))])
    broad_match, fine_match = _correlations(softened(windows.gathered(products, grid)))
    slopes = gradient(stage.fixed)
    edge = windows.gathered(np.where(both, np.sqrt(dot(slopes, slopes)), 0), grid)
    filled = windows.gathered(both, grid) > 0.4 * (windows.step / grid.step) ** 3
    if filled.any():
        filled &= edge > _BLANK * np.quantile(edge[filled], 0.75)
    sure = fine_match >= np.maximum(_LEAST, _LEAST_SHARE * broad_match)
    return Agreement(grid, products, windows, filled & sure, filled & ~sure)


def _correlations(sums: np.ndarray) -> np.ndarray:
    return sums[0::3] / np.sqrt(sums[1::3] * sums[2::3] + np.float32(1e-12))
