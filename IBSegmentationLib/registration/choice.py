"""Which pose to answer with, and whether to stand behind it. The start is the identity."""

from dataclasses import dataclass, replace

import numpy as np

from ..progress import Progress
from .finish import Finisher
from .pairs import Pair
from .poses import degrees, distances, shifts
from .search import IN_PLACE, QUICK, THOROUGH, hilltops, search
from .support import Support, support_for

_MOST_FINISHED = 4
# Shares of the best score: a pose that may yet overtake it once finished, one about as good, and a better one.
_PROMISING = 0.75
_ABOUT_AS_GOOD = 0.9
_CLEARLY_BETTER = 1.03
# A score that takes at least a common outline. It earns a move even without the parts' support, but no confidence.
_STRONG = 0.1


@dataclass(frozen=True, eq=False)
class Choice:
    pose: np.ndarray
    support: Support
    has_rival: bool
    mirrored: bool = False
    kept_start: bool = False

    @property
    def confident(self) -> bool:
        return self.support.is_firm and not self.has_rival and not self.mirrored

    @property
    def earns_a_move(self) -> bool:
        """Half of the parts may be near the best of many poses by chance. Then none is at it, or it has a rival."""
        return self.support.is_fair or (self.support.is_plausible and self.support.exact > 0 and not self.has_rival)


def choose_pose(pair: Pair, progress: Progress, roughly: bool = False) -> Choice:
    """`roughly` is content with a pose that the parts are near to, as they are in a deformed body."""
    start = np.eye(4)
    finisher = Finisher(pair)
    finished = np.empty((0, 4, 4))
    for effort, part in ((QUICK, progress.part(0, 0.5)), (THOROUGH, progress.part(0.5, 0.9))):
        found = search(pair, start, effort, part.part(0, 0.6, "Searching"))
        if len(found := _promising(pair, found, finished)):
            finished = np.concatenate([finished, _finish(pair, finisher, found, part.part(0.6, 0.9, "Refining"))])
        choice = _best(pair, finished, part.part(0.9, 1, "Checking"))
        # A nearly symmetric body gets fair support when turned over, so anything short of plain is searched again.
        plain = choice.confident and choice.support.is_plain
        will_do = roughly and choice.support.is_fair and not choice.has_rival
        if (plain or will_do) and degrees(choice.pose) <= THOROUGH.turn:
            break
    if choice.support.is_plausible:
        choice = replace(
            choice, mirrored=_mirror_fits_better(pair, finisher, choice.pose, progress.part(0.9, 0.97, "Checking"))
        )
    before, after = pair.close.scores(np.array([start, choice.pose]))
    if after > (before if choice.earns_a_move else max(2 * before, _STRONG)):
        return choice
    if distances(choice.pose, start, pair.inner_body) <= choice.support.step / 2:
        return replace(choice, pose=start, kept_start=True)
    support = support_for(pair, start, progress.part(0.97, 1, "Checking"))
    elsewhere = len(hilltops(np.array([start, choice.pose]), np.zeros(2), pair, 2)) == 2
    has_rival = choice.has_rival or (elsewhere and after >= _ABOUT_AS_GOOD * before)
    return Choice(start, support, bool(has_rival and support.is_plausible), choice.mirrored, kept_start=True)


def _mirror_fits_better(pair: Pair, finisher: Finisher, pose: np.ndarray, progress: Progress) -> bool:
    """A head fits its own mirror image well enough to pass every other test, with left and right swapped."""
    centre = pair.inner_body.mean(axis=0)
    mirror = shifts(centre) @ np.diag([-1, 1, 1, 1]) @ shifts(-centre)
    found = search(pair, pose @ mirror, IN_PLACE, progress.part(0, 0.4))[:1]
    score = pair.close.scores(pose)
    if pair.close.scores(found)[0] < _ABOUT_AS_GOOD * score:
        return False
    found = _finish(pair, finisher, found, progress.part(0.4, 0.9))
    return bool(
        pair.close.scores(found)[0] > _CLEARLY_BETTER * score
        and support_for(pair, found[0], progress.part(0.9, 1)).is_firm
    )


def _promising(pair: Pair, found: np.ndarray, finished: np.ndarray) -> np.ndarray:
    """The found poses that could win, but for those whose hill has been climbed already."""
    poses = np.concatenate([finished, found])
    scores = pair.close.scores(poses)
    scores[: len(finished)] *= _CLEARLY_BETTER
    tops = hilltops(poses, scores, pair, _MOST_FINISHED)
    return poses[[n for n in tops if n >= len(finished) and scores[n] >= _PROMISING * scores.max()]]


def _finish(pair: Pair, finisher: Finisher, poses: np.ndarray, progress: Progress) -> np.ndarray:
    finished = np.array(
        [finisher(pose, progress.part(n / len(poses), (n + 1) / len(poses))) for n, pose in enumerate(poses)]
    )
    # The two measures peak a little apart, but a finish that loses much has run away.
    held = pair.close.scores(finished) >= _ABOUT_AS_GOOD * pair.close.scores(poses)
    return np.where(held[:, None, None], finished, poses)


def _best(pair: Pair, poses: np.ndarray, progress: Progress) -> Choice:
    """Among poses that score about equally, the parts decide, and then nearness to the start."""
    scores = pair.close.scores(poses)
    tops = [poses[n] for n in hilltops(poses, scores, pair, len(poses)) if scores[n] >= _ABOUT_AS_GOOD * scores.max()]
    choices = [
        Choice(pose, support_for(pair, pose, progress.part(n / len(tops), (n + 1) / len(tops))), len(tops) > 1)
        for n, pose in enumerate(tops)
    ]
    return min(
        choices,
        key=lambda choice: (
            not choice.support.is_firm,
            not choice.support.is_plausible,
            distances(choice.pose, np.eye(4), pair.inner_body),
        ),
    )
