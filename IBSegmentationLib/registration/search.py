"""The wide search: many poses climb on few points, and the best of them go on with more."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..progress import Progress
from ..volumes import moved
from .pairs import Pair
from .poses import shifts, turns

# Poses nearer to each other than this share of the radius are on one hill.
SAME_HILL = 0.15
_TURN_STEP = np.radians(30)
_FLAT_TURN_STEP = np.radians(10)
_SEED_POINTS = 300


@dataclass(frozen=True)
class Round:
    """The best `poses` go on, and climb on `points` points by `steps`, which are shares of the radius."""

    poses: int
    points: int
    steps: tuple[float, ...]


@dataclass(frozen=True)
class Effort:
    """Rotations up to `turn` degrees are tried at `places` places in the outer volume, and as many round the start.

    Then come the rounds, on the coarse match and on the close one.
    """

    turn: float
    places: int
    coarse: tuple[Round, ...]
    close: tuple[Round, ...]


QUICK = Effort(
    35,
    150,
    (Round(300, 300, (0.2, 0.14, 0.1)), Round(60, 800, (0.14, 0.1, 0.07, 0.05)), Round(16, 2400, (0.07, 0.05, 0.03))),
    (Round(6, 6000, (0.05, 0.04, 0.03, 0.02, 0.02, 0.01)),),
)
IN_PLACE = Effort(
    0,
    1,
    (Round(60, 300, (0.2, 0.14, 0.1)), Round(8, 1600, (0.1, 0.07, 0.05, 0.03))),
    (Round(1, 6000, (0.04, 0.03, 0.02, 0.01)),),
)
# Without the coarse match, in which a small part of a scan is drawn to any strong edge of the other.
THOROUGH = Effort(
    75,
    450,
    (),
    (
        Round(4000, 400, (0.16, 0.12, 0.08)),
        Round(800, 800, (0.1, 0.08, 0.06, 0.04)),
        Round(120, 2000, (0.06, 0.05, 0.04, 0.03)),
        Round(12, 6000, (0.04, 0.04, 0.03, 0.02, 0.02, 0.01)),
    ),
)


def search(pair: Pair, start: np.ndarray, effort: Effort, progress: Progress) -> np.ndarray:
    """The tops of the highest hills found, best first."""
    rounds = [(pair.coarse, each) for each in effort.coarse] + [(pair.close, each) for each in effort.close]
    share = 1 / (len(rounds) + 1)
    poses = _seeds(pair, start, effort)
    scores = rounds[0][0].subset(slice(_SEED_POINTS)).scores(poses, progress.part(0, share))
    for done, (match, each) in enumerate(rounds, 1):
        # The start is in every round: where it is good, no accident among the others may crowd it out.
        best = (
            np.argsort(-scores, kind="stable")[: each.poses] if done == 1 else hilltops(poses, scores, pair, each.poses)
        )
        poses, scores = match.subset(slice(each.points)).climb(
            np.concatenate([start[None], poses[best]]),
            pair.coarse.radius * np.array(each.steps),
            progress.part(done * share, (done + 1) * share),
        )
    return poses[hilltops(poses, pair.close.scores(poses), pair, len(poses))]


def hilltops(poses: np.ndarray, scores: np.ndarray, pair: Pair, most: int) -> list[int]:
    """The best poses, best first, passing over any that is on the same hill as a better one."""
    left = np.argsort(-scores, kind="stable")
    places = pair.coarse.coordinates(poses)
    chosen: list[int] = []
    while len(left) and len(chosen) < most:
        chosen.append(int(left[0]))
        left = left[np.linalg.norm(places[left] - places[left[0]], axis=1) > SAME_HILL * pair.coarse.radius]
    return chosen


def _seeds(pair: Pair, start: np.ndarray, effort: Effort) -> np.ndarray:
    """Every rotation, in place and with the bodies centred, and the lesser rotations at every other place."""
    centre = pair.inner_body.mean(axis=0)
    vectors = _rotation_vectors(pair.coarse.flat)
    turned = start @ turns(vectors, centre)
    here = moved(start, centre[None])[0]
    centred = shifts(pair.outer_body.mean(axis=0) - here) @ turned
    lesser = turned if pair.coarse.flat else turned[np.linalg.norm(vectors, axis=1) <= np.radians(effort.turn)]
    # The centre of a volume that overlaps only in part can lie outside the other.
    reach = pair.outer_body - (moved(start, pair.inner_body) - here) / 2
    regions = (reach, moved(start, pair.inner_body))
    places = np.concatenate([_spread(region, pair.coarse.radius / 8, effort.places) for region in regions])
    elsewhere = shifts(places - here)[:, None] @ lesser
    return np.concatenate([turned, centred, elsewhere.reshape(-1, 4, 4)])


def _rotation_vectors(flat: bool) -> np.ndarray:
    """Rotations that cover all there are: a body-centred lattice, which leaves the smallest gaps."""
    if flat:
        return np.arange(-np.pi, np.pi - 1e-9, _FLAT_TURN_STEP)[:, None] * [0, 0, 1]
    corners = np.array(list(product(range(-6, 7), repeat=3)))
    vectors = np.concatenate([corners, corners + 0.5]) * _TURN_STEP * 2 / np.sqrt(3)
    return vectors[np.linalg.norm(vectors, axis=1) <= np.pi + 1e-6]


def _spread(points: np.ndarray, least_gap: float, most: int) -> np.ndarray:
    """The centres of at most `most` cells that hold all the points."""
    centre, cell = points.mean(axis=0), max(least_gap, np.ptp(points, axis=0).max() / most)
    while len(cells := np.unique(np.rint((points - centre) / cell).astype(int), axis=0)) > most:
        cell *= max(1.05, (len(cells) / most) ** (1 / 3))
    return centre + cells * cell
