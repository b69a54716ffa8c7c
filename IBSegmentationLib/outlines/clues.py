"""What speaks for or against a cell going over to the mark's side."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from .appearance import Appearance
from .lattice import Blur
from .window import Window

# So that a click takes no longer after a hundred strokes.
_NEAREST_RIVALS = 8


class Clues:
    """Each public property is one clue, with a value for each cell. `weights` says what each is worth.

    They compare the present guess with what lies round it. Without a `belief`, the guess is the mark's ball.
    """

    def __init__(self, window: Window, belief: np.ndarray | None = None) -> None:
        self.window, self.looks = window, Appearance(window)
        self._radius, self._links = window.mark.radius, window.links
        self._start = (window.away <= 0.6) & window.open
        self._start[window.seeds] = True
        self.middle = self._blur(0.4, 1.1)
        self.constant = np.ones(window.shape, np.float32)
        self.earlier = 0 * self.constant if belief is None else np.clip(belief, -6, 6)
        self._guess = expit(10 * (1 - window.away) if belief is None else self.earlier) * window.open
        self._guess[window.seeds] = 1
        if belief is None:
            self.ours, self.theirs = self._guess, window.open * expit(3 * (window.away - 2)) * self._within(4)
        else:
            self.ours = self._guess**2
            self.theirs = (window.open * (1 - self._guess)) ** 2 * (self._wide(self._guess) + 0.02)

    # Where the cell lies

    @cached_property
    def ball(self) -> np.ndarray:
        return expit(6 * (1 - self.window.away))

    @cached_property
    def distance(self) -> np.ndarray:
        return np.log(self.window.away + 0.5)

    @cached_property
    def side_beside(self) -> np.ndarray:
        """How much of the next cells is on the mark's side: this keeps the boundary short."""
        return self._blur(0, 0.8)(self.window.won)

    @cached_property
    def side_around(self) -> np.ndarray:
        return self._blur(0.7, 0.7)(self.window.won)

    @cached_property
    def depth(self) -> np.ndarray:
        """How much farther from the boundary than the mark. Users mark an error where it is thick."""
        if not self.window.won.any():
            return 0 * self.constant
        return np.clip(self.window.depth(~self.window.won) / self._radius - 1, 0, 2)

    @cached_property
    def rivals(self) -> np.ndarray:
        """Nearness to a mark of the other kind, whose radius ends where a mark of this kind contradicts it."""
        window, canvas = self.window, self.window.canvas
        ours = np.concatenate([m.points for m in (*canvas.marks, window.mark) if m.inside == window.mark.inside])
        nearness = 0 * self.constant
        rivals = [mark for mark in canvas.marks if mark.inside != window.mark.inside]
        rivals.sort(key=lambda rival: np.abs((rival.points - window.mark.points[0]) * canvas.spacing).max(1).min())
        for rival in rivals[:_NEAREST_RIVALS]:
            gap = np.linalg.norm((ours - rival.points[0]) * canvas.spacing, axis=1).min()
            radius = float(max(min(rival.radius, 0.5 * gap), window.finest))
            np.maximum(nearness, 1 / (1 + (window.distance_to(rival.points) / radius) ** 2), out=nearness)
        return nearness

    # What its intensities say

    @cached_property
    def odds(self) -> np.ndarray:
        return self.looks.odds(self.ours, self.theirs)

    @cached_property
    def side_odds(self) -> np.ndarray:
        """Whether it looks more like the mark's side as it stands than like the other."""
        near = self._within(3)
        return self.looks.odds(self.window.won * near, self.window.open * near)

    @cached_property
    def likeness(self) -> np.ndarray:
        return self.middle(self._alike)

    @cached_property
    def likeness_around(self) -> np.ndarray:
        """Taken from `likeness`, it leaves the contrast with the surroundings."""
        return self._wide(np.tanh(self.odds))

    @cached_property
    def lean(self) -> np.ndarray:
        """Which mean is nearer. Unlike the bins, it knows that the hottest part of a hot lesion belongs to it."""
        ours, theirs = self.ours / self.ours.sum(), self.theirs / (self.theirs.sum() + 1e-9)
        total = 0 * self.constant
        for level in self.looks.levels:
            values = np.sinh(np.clip(level, -3.5, 3.5))
            near, far = (ours * values).sum(), (theirs * values).sum()
            variance = (ours * (values - near) ** 2 + theirs * (values - far) ** 2).sum() / 2 + 0.05
            total += (values - (near + far) / 2) * ((near - far) / variance)
        return np.tanh(total / 4)

    @cached_property
    def edge(self) -> np.ndarray:
        return self._narrow(self._links.at_cells([np.log1p(edges) for edges in self.looks.edges]))

    # What lies between it and the mark

    @cached_property
    def neck(self) -> np.ndarray:
        """The tissue that is like the guess narrows on the way, and widens again."""
        return self._climb(np.minimum(self.likeness, 0.9), 0.02, 1)

    @cached_property
    def seam(self) -> np.ndarray:
        """The intensity leaves the mark's and comes back, as at a plane of fat between two muscles."""
        return self._climb(-self._narrow(np.sqrt(np.mean(np.square(self.looks.levels), axis=0))), 0.1, 4)

    @cached_property
    def ridge(self) -> np.ndarray:
        """An edge is crossed."""
        return self._climb(-self.edge, 0.05, 2)

    @cached_property
    def detour(self) -> np.ndarray:
        """The length of the way that lies in unlike tissue."""
        length = self._links.travel(self._start, 1 - self._narrow(self._alike), 4)
        return np.log(np.minimum(length / self._radius, 2) + 0.003)

    @cached_property
    def clear_detour(self) -> np.ndarray:
        """The more that the bins tell about the guess, the more a detour counts."""
        return (self.looks.information(self.ours, self.theirs) - 0.5) * self.detour

    # Where a random walk from it ends, if edges are hard to cross

    @cached_property
    def walk_to_mark(self) -> np.ndarray:
        start = self._start.astype(np.float32)
        return self._links.walk(self.looks.ease, 1 + 300 * (start + self._at_rivals), start, 2.5 * self._radius)

    @cached_property
    def walk_to_guess(self) -> np.ndarray:
        reach = max(self._radius, 3 * self.window.finest)
        return np.log(self._links.walk(self.looks.ease, self.constant, self._guess, reach) + 0.01)

    @cached_property
    def walk_to_side(self) -> np.ndarray:
        won, reach = self.window.won.astype(np.float32), max(self._radius, 2 * self.window.finest)
        return self._links.walk(self.looks.ease, 1 + 30 * won, won, reach) if won.any() else won

    @cached_property
    def walk_to_rivals(self) -> np.ndarray:
        if not self._at_rivals.any():
            return self._at_rivals
        free = self._links.within(self.window.open)
        ease = [each * is_free for each, is_free in zip(self.looks.ease, free, strict=True)]
        return self._links.walk(ease, 1 + 300 * (self._at_rivals + self._start), self._at_rivals, 4 * self._radius)

    @cached_property
    def _at_rivals(self) -> np.ndarray:
        return ((self.rivals > 0.7) & self.window.open & ~self._start).astype(np.float32)

    @cached_property
    def _alike(self) -> np.ndarray:
        return expit(2 * self.odds) * self.window.open

    @cached_property
    def _narrow(self) -> Blur:
        return self._blur(0.15, 0.6)

    @cached_property
    def _wide(self) -> Blur:
        return self._blur(0.7, 1.5)

    def _blur(self, radii: float, least_cells: float) -> Blur:
        return self.window.blur(max(radii * self._radius, least_cells * self.window.finest))

    def _within(self, radii: float) -> np.ndarray:
        return 1 / (1 + np.square(np.square(self.window.away / radii)))

    def _climb(self, height: np.ndarray, least: float, most: float) -> np.ndarray:
        return np.log(np.minimum(self._links.climb(self._start, height), most) + least)
