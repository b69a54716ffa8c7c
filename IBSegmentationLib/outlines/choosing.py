"""The choice among guesses at several radii."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from .guessing import Guess
from .lattice import grown
from .weights import MERITS

_FLOOD_COST = 0.05


def likeliest(guesses: Sequence[Guess]) -> Guess:
    """The guess with the best expected Dice, if each is right as often as its merits say and smaller lies in larger."""
    if len(guesses) == 1:
        return guesses[0]
    weights = MERITS[guesses[0].kind]
    scores = [sum(weights.get(name, 0) * value for name, value in merits(guess).items()) for guess in guesses]
    volumes = np.array([guess.voxels for guess in guesses])
    dice = 2 * np.minimum.outer(volumes, volumes) / np.add.outer(volumes, volumes)
    # What is missing is one more click away, but a flood takes several to undo.
    worth = dice - _FLOOD_COST * np.log(np.divide.outer(volumes, volumes)).clip(0)
    return guesses[int((worth @ softmax(scores)).argmax())]


def merits(guess: Guess) -> dict[str, float]:
    """What tells the right guess from the others. Only differences between guesses count."""
    window = guess.window
    rim = window.open & ~guess.taken & (guess.clues.middle(guess.taken) > 0.05)
    rim = rim if rim.any() else guess.taken
    outline = window.canvas.voxels
    return {
        **_of_boundary(guess),
        "ridge": guess.clues.ridge[rim].mean(),
        "leak": expit(2 * guess.clues.odds[rim]).mean(),
        "information": guess.clues.looks.information(guess.taken, rim),
        "defiance": guess.clues.rivals[guess.taken].max() ** 2,
        "share": np.log1p(guess.voxels / outline) if outline else 0,
        **_of_radius(guess),
    }


def _of_boundary(guess: Guess) -> dict[str, float]:
    """The image's slope across the new boundary, its spread inside, and the boundary's area for what it holds."""
    window, taken, links = guess.window, guess.taken, guess.window.links
    cut = links.across(taken, window.open & ~taken)
    walls = np.count_nonzero(grown(taken) & ~window.counted)
    slopes, spreads = [], []
    for values, (steps, usual) in zip(window.values, window.slopes, strict=True):
        # Where the data end, the boundary is as good as on a fair edge.
        across = np.concatenate([*map(np.compress, cut, steps), np.full(walls + 1, 2 * usual)])
        slopes.append(np.log(across + 0.05 * usual).mean())
        spreads.append(np.log(values[taken].std(dtype=float) + 0.05 * window.mark.radius * usual))
    axes = max(len(cut), 1)
    area = sum(np.count_nonzero(each) / length for each, length in zip(cut, links.lengths, strict=True))
    area_of_side = np.count_nonzero(taken) ** (1 - 1 / axes) / np.prod(links.lengths) ** (1 / axes)
    return {"slope": np.mean(slopes), "spread": np.mean(spreads), "area": np.log1p(area / area_of_side)}


def _of_radius(guess: Guess) -> dict[str, float]:
    window, mark = guess.window, guess.window.mark
    depth, chance = window.depth(guess.taken), expit(guess.belief) * window.open
    size = np.log(np.clip(mark.radius, 1, 100) / 10)
    over_gap = np.log(mark.radius / mark.gap) if np.isfinite(mark.gap) else 0
    core = (window.away <= max(0.5, window.finest / mark.radius)) & window.counted
    thickness = window.canvas.thickness
    return {
        "size": size,
        "odd_size": size**2,
        "few_voxels": (window.canvas.voxel / mark.radius) ** 2,
        "ball_information": guess.clues.looks.information(window.away < 0.9, (window.away > 1.2) & (window.away < 2)),
        "core_spread": np.mean(
            [
                np.log(values[core].std(dtype=float) + 0.05 * mark.radius * usual)
                for values, (_, usual) in zip(window.values, window.slopes, strict=True)
            ]
        ),
        "seams": guess.clues.seam[guess.taken].mean(),
        "edges": guess.clues.edge[guess.taken].mean(),
        "decided": chance[guess.taken].sum() / (chance.sum() + 1e-3),
        "central": depth[window.seeds].max() / depth.max(),
        "filled": np.log(min(depth[window.seeds].max() / mark.radius, 3)),
        "below_gap": max(-over_gap, 0),
        "above_gap": max(over_gap, 0),
        "thicker": max(np.log(mark.radius / thickness), 0) if thickness else 0,
    }
