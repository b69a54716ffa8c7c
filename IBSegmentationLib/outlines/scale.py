"""How large a thing a mark means: the radii to try, and the choice among their guesses."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, softmax

from .canvas import Canvas, Mark
from .extents import around, ends
from .guessing import Guess
from .lattice import grown
from .weights import MERITS


def gap_to_side(canvas: Canvas, mark: Mark) -> float:
    """The distance in mm from the mark's farthest point to what is on its side already; infinite if nothing is."""
    if canvas.bounds is None:
        return np.inf
    reach = 4 * canvas.voxel
    while True:
        box = around(mark.points, reach / canvas.spacing, canvas.shape)
        low, high = ends(box)
        strides = np.maximum((high - low) // 32, 1)
        found = np.argwhere(canvas.outline[box][tuple(slice(None, None, each) for each in strides)] == mark.inside)
        tree = KDTree((found * strides + low) * canvas.spacing, balanced_tree=False, compact_nodes=False)
        gap = float(tree.query(mark.points * canvas.spacing)[0].max())
        if gap <= reach or tuple(high - low) == canvas.shape:
            return gap
        reach *= 2


def radii_to_try(canvas: Canvas, mark: Mark, gap: float) -> np.ndarray:
    """A correction is about as thick as its gap to the outline. A new structure may have any size."""
    least = 1.5 * canvas.voxel
    most = max(0.3 * (np.array(canvas.shape) * canvas.spacing)[canvas.axes].max(initial=0), 1.01 * least)
    if not np.isfinite(gap):
        return least * 2 ** np.arange(0, np.log2(most / least), 0.5)
    radii = min(gap, 2 * most) / 1.6 ** np.arange(-1, 12)
    if not mark.inside:
        return radii[:2]
    count = 5 if gap < 4 * _thickness(canvas) else len(radii)
    return radii[: min(count, max(np.count_nonzero(radii >= 0.8 * least), 2))]


def likeliest(guesses: Sequence[Guess], gap: float) -> Guess:
    """The guess with the best expected Dice, if each is right as often as its merits say and smaller lies in larger."""
    weights = MERITS[guesses[0].kind]
    scores = [sum(weights.get(name, 0) * value for name, value in merits(guess, gap).items()) for guess in guesses]
    volumes = np.array([guess.taken.sum() * guess.window.steps.prod() for guess in guesses])
    dice = 2 * np.minimum.outer(volumes, volumes) / np.add.outer(volumes, volumes)
    return guesses[int((dice @ softmax(scores)).argmax())]


def merits(guess: Guess, gap: float) -> dict[str, float]:
    """What tells a guess at the right radius from the others. Only differences between guesses count."""
    window, looks, taken = guess.window, guess.clues.looks, guess.taken
    canvas, links, radius = window.canvas, window.links, window.mark.radius
    rest = window.open & ~taken
    rim = rest & (window.blur(max(0.4 * radius, window.finest))(taken) > 0.05)
    rim = rim if rim.any() else taken
    cut = links.across(taken, rest)
    axes = max(len(cut), 1)
    area = sum(np.count_nonzero(each) / length for each, length in zip(cut, links.lengths, strict=True))
    area_of_cube = taken.sum() ** (1 - 1 / axes) / np.prod(links.lengths) ** (1 / axes)
    walls = np.count_nonzero(grown(taken) & ~window.counted)
    slopes, spreads = [], []
    for values in window.values:
        steps = np.concatenate(
            [*(each / length for each, length in zip(links.steps(values), links.lengths, strict=True)), [0]]
        )
        usual = steps[np.concatenate([*links.present, [True]])].mean() + 1e-30
        # Where the data end, the boundary is as good as on a fair edge.
        boundary = np.append(steps[np.concatenate([*cut, [False]])], np.full(walls + 1, 2 * usual))
        slopes.append(np.log(boundary + 0.05 * usual).mean())
        spreads.append(np.log(values[taken].std() + 0.05 * radius * usual))
    depth = window.depth(taken)
    chance = expit(guess.belief) * window.open
    size = np.log(np.clip(radius, 1, 100) / 10)
    thickness = _thickness(canvas)
    return {
        "size": size,
        "odd_size": size**2,
        "few_voxels": (canvas.voxel / radius) ** 2,
        "slope": float(np.mean(slopes)),
        "spread": float(np.mean(spreads)),
        "ridge": guess.clues.ridge[rim].mean(),
        "leak": expit(2 * guess.clues.odds[rim]).mean(),
        "information": looks.information(window.away < 0.9, (window.away > 1.2) & (window.away < 2)),
        "boundary": np.log(area / area_of_cube + 1),
        "decided": chance[taken].sum() / (chance.sum() + 1e-3),
        "central": depth[window.seeds].max() / depth.max(),
        "filled": np.log(min(depth[window.seeds].max() / radius, 3)),
        "below_gap": max(np.log(gap / radius), 0) if np.isfinite(gap) else 0,
        "above_gap": max(np.log(radius / gap), 0) if np.isfinite(gap) else 0,
        "thicker": max(np.log(radius / thickness), 0) if thickness else 0,
    }


def _thickness(canvas: Canvas) -> float:
    """The largest radius that a mark inside has had."""
    return max((mark.radius for mark in canvas.marks if mark.inside), default=0)
