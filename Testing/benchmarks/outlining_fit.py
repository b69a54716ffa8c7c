"""Fits the outliner's weights to the simulated user's clicks, and prints the two tables of `outlines/weights.py`.

It never sees the held-out targets. What the outliner gets wrong depends on its weights, so after changing a clue run
this two or three times, each time with the tables from the last. Runs differ: keep the tables that do best on the
targets that constants are chosen on.
"""

from collections import defaultdict
from functools import cached_property
from pprint import pprint
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

import IBSegmentationLib as ib
from IBSegmentationLib.image.scan import bounding_box
from IBSegmentationLib.outlines import choosing, correcting
from IBSegmentationLib.outlines.clues import Clues
from IBSegmentationLib.outlines.extents import around, ends, joined
from IBSegmentationLib.outlines.lattice import joined_to

from .outlining_targets import CHOSEN_ON, PRACTICE, Target, clicking, target

NAMES = ["constant", "earlier"]
NAMES += [name for name, each in vars(Clues).items() if isinstance(each, cached_property) and name[0] != "_"]
# A clue that would get the wrong sign is left out. Those in neither list may have either.
FOR = {"earlier", "ball", "side_beside", "side_around", "odds", "likeness", "lean"}
FOR |= {"walk_to_mark", "walk_to_guess", "walk_to_side"}
AGAINST = {"depth", "rivals", "edge", "neck", "seam", "ridge", "detour", "walk_to_rivals"}
CELLS_PER_GUESS = 600


def thickened(case, axis):
    axis = 0 if case.spacing[0] > 1.5 * case.spacing[1] else axis
    count = 4 if case.spacing[axis] < 2 else 2

    def pooled(voxels):
        voxels = np.moveaxis(voxels, axis, 0)
        return voxels[: len(voxels) // count * count].reshape(-1, count, *voxels.shape[1:]).mean(1, dtype=np.float32)

    spacing = np.append(count * case.spacing[axis], np.delete(case.spacing, axis))
    return Target([pooled(channel) for channel in case.channels], spacing, pooled(case.truth) >= 0.5)


def sliced(case):
    index = [case.truth.sum(axis=(1, 2)).argmax()]
    return Target([channel[index] for channel in case.channels], case.spacing, case.truth[index])


def implanted(case, random):
    """One to four generated lesions, round or long, sharp or blurred, in the scan round a real target."""
    centre = np.mean(ends(bounding_box(case.truth)), axis=0, keepdims=True).astype(int)
    image = case.channels[0][around(centre, 44, case.truth.shape)].astype(np.float32)
    shape, voxel = np.array(image.shape), case.spacing / case.spacing.min()
    wobble = ndimage.zoom(random.normal(size=(8, 8, 8)), shape / 8, order=1)
    truth, count = np.zeros(image.shape, bool), random.choice([1, 1, 4])
    for _ in range(count):
        offsets = (
            np.moveaxis(np.indices(shape), 0, -1) - shape * (0.5 + random.uniform(-0.15, 0.15, 3) * count**0.7)
        ) * voxel
        radii = (
            np.exp(random.uniform(1, 2.6))
            / count**0.6
            * np.array([1, random.uniform(1, 1.8), random.choice([1.2, 2, 3, 9])])
        )
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
        truth |= np.linalg.norm(offsets @ turn / radii, axis=-1) + random.uniform(0, 0.25) * wobble < 1
    share = ndimage.gaussian_filter(truth.astype(np.float32), random.uniform(0.2, 1.3) / voxel)
    low, high = np.percentile(image[ndimage.maximum_filter(truth, 5)], (15, 85))
    unit = max(high - low, 0.1 * image.std())
    level = random.choice([low, high, high])
    level += (1 if level == high else -1) * unit * random.uniform(0.5, 2.5) + unit * random.uniform(0, 0.2) * wobble
    noise = random.normal(0, unit * random.uniform(0.03, 0.25), shape)
    return Target([(image + share * (level - image) + noise).astype(np.float32)], case.spacing, truth)


def clear(random):
    """A winding, branching tube on a plain background, in two or three dimensions."""
    shape, radius = np.array([random.choice([1, 70]), 90, 90]), random.uniform(2.5, 7)
    off_line = np.ones(shape, bool)
    for _ in range(random.integers(1, 4)):
        bends = np.vstack([shape / 2, shape * random.uniform(0.15, 0.85, (3, 3))])
        off_line[tuple(ndimage.zoom(bends, (80, 1), order=2, mode="nearest").astype(int).clip(0, shape - 1).T)] = False
    truth = ndimage.distance_transform_edt(off_line) <= radius
    image = ndimage.gaussian_filter(truth.astype(np.float32), random.uniform(0.2, 1))
    return Target([image + random.normal(0, random.uniform(0.02, 0.2), shape)], np.ones(3), truth)


def botched(case, random):
    """Another's outline of the target: too large in places and too small in others."""
    box = around(np.array(ends(bounding_box(case.truth))), 12 / case.spacing, case.truth.shape)
    part = case.truth[box]
    field = ndimage.zoom(random.normal(size=(5, 5, 5)), np.array(part.shape) / 5, order=1)
    inward = ndimage.distance_transform_edt(part, case.spacing)
    outline = np.zeros_like(case.truth)
    outline[box] = inward - ndimage.distance_transform_edt(~part, case.spacing) > 0.6 * inward.max() * field
    return outline


def lessons(seed):
    """Yields a group's name and the arguments of `Recorder.watch`."""
    random = np.random.default_rng(seed)
    for index, source in enumerate(CHOSEN_ON.values(), seed):
        case = target(*source)
        yield "as they are", case, 7, 1, None
        if index % 3 == 0:
            yield "flooded", case, 4, 0.5, None, None, True
        if index % 2:
            yield "careless", case, 4, 0.5, random
            yield "mending", case, 2, 0.5, None, botched(case, random)
        else:
            yield "thick or flat", thickened(case, index % 3) if index % 8 else sliced(case), 4, 0.5, None
            made = implanted(case, random)
            yield "implanted", made if index % 3 else thickened(made, 0), 3, 0.5, None
    for _ in range(6):
        yield "clear", clear(random), 2, 0.5, None
    for source in PRACTICE.values():
        case = target(*source)
        yield "practice", case if random.random() < 0.5 else thickened(case, random.integers(3)), 3, 0.5, None


class Recorder:
    """Stands in for the choice among guesses, and notes each guess's clues beside the truth."""

    def __init__(self, seed):
        self.cells, self.choices = defaultdict(list), defaultdict(list)
        self._random = np.random.default_rng(seed)

    def watch(self, case, clicks, weight, random, start=None, flood=False):
        self._truth, self._box, self._weight = case.truth, bounding_box(case.truth), weight
        self._flood = flood
        self._volume = np.count_nonzero(case.truth)
        with patch.object(correcting, "likeliest", self._choose):
            outliner = ib.Outliner(case.channels, case.spacing, channel_axis=0, outline=start)
            return [score for *_, score in clicking(outliner, case, clicks, random, start)]

    def _choose(self, guesses):
        first, chosen = guesses[0], choosing.likeliest(guesses)
        canvas, mark = first.window.canvas, first.window.mark
        box = joined(canvas.bounds, self._box)
        outline, truth = canvas.outline[box], self._truth[box]
        error = joined_to((outline != truth) & (truth == mark.inside), tuple((mark.points - ends(box)[0]).T))
        self._state = (*map(np.count_nonzero, (outline & truth, outline, error)), self._volume, mark.inside)
        rights = [np.mean(self._wanted(guess.window)[guess.taken]) * guess.voxels for guess in guesses]
        scores = _dice_after(self._state, np.array(rights), np.array([guess.voxels for guess in guesses]))
        if len(guesses) > 1:
            self.choices[first.kind].append(([choosing.merits(guess) for guess in guesses], scores, self._weight))
        # The clues are to say what a mark means at about the right radius; the choice answers for the rest.
        regret = scores.max() - scores[guesses.index(chosen)]
        guess = guesses[scores.argmax()] if regret > 0.3 * (scores.max() - _dice_after(self._state, 0, 0)) else chosen
        self._note(guess)
        for _ in range(self._random.integers(1, 4 if first.kind == "first" else 3)):
            guess = guess.refined()
        self._note(guess)
        # A first guess that is far too large teaches how to take one back.
        is_flood = self._flood and first.kind == "first"
        return guesses[min(scores.argmax() + 3, len(guesses) - 1)] if is_flood else chosen

    def _wanted(self, window):
        return self._truth[window.centres] == window.mark.inside

    def _note(self, guess):
        window = guess.window
        wanted = self._wanted(window).ravel()
        chance = window.open.ravel() * (1 / (1 + window.away.ravel().astype(float) ** 2) + 0.5 * wanted + 0.01)
        if chance.any():
            chance /= chance.sum()
            cells = self._random.choice(len(chance), CELLS_PER_GUESS, p=chance)
            clues = np.column_stack([getattr(guess.clues, name).ravel()[cells] for name in NAMES])
            voxels = window.steps.prod() / (CELLS_PER_GUESS * chance[cells])
            self.cells[guess.stage, guess.kind].append((clues, wanted[cells], voxels, self._state, self._weight))


def _dice_after(state, right, taken):
    shared, outline, _, truth, inside = state
    sign = np.where(inside, 1, -1)
    return 2 * (shared + right - np.where(inside, 0, taken)) / np.maximum(truth + outline + sign * taken, truth)


def clue_weights(records, dice_weight, tolerance=0.001):
    """Logistic regression without the clues that add little, then moved towards a better smoothed Dice."""
    clues, wanted, voxels, states, weights = (np.array(each) for each in zip(*records, strict=True))
    state = states.T.astype(float)
    _, outline, error, truth, inside = state
    # Small corrections matter less than large ones, but not in proportion. A flood would drown them all.
    worth = weights * np.sqrt(error / np.maximum(truth, error)) * np.minimum(truth / error, 1)
    share = (voxels * (worth / error)[:, None]).ravel()
    share /= share.sum()
    table, answers = clues.reshape(-1, len(NAMES)).astype(float), wanted.ravel()
    ridge = 2e-4 * (share @ table**2 - (share @ table) ** 2).clip(0) + 1e-8
    kept = [index for index in range(len(NAMES)) if index == 0 or table[:, index].any()]
    found = np.zeros(len(kept))

    def loss(part, trial):
        belief = part @ trial
        value = share @ (np.logaddexp(0, belief) - answers * belief) + ridge[kept] @ trial**2 / 2
        return value, part.T @ (share * (expit(belief) - answers)) + ridge[kept] * trial

    while True:
        part = table[:, kept]
        for _ in range(12):
            chance = expit(part @ found)
            inverse = np.linalg.inv((part.T * (share * chance * (1 - chance))) @ part + np.diag(ridge[kept]))
            value, slope = loss(part, found)
            found -= inverse @ slope
            if slope @ inverse @ slope < 1e-4 * value:
                break
        use = np.append(np.inf, (found**2 / np.diag(inverse) / 2 / value)[1:])
        wrong = [NAMES[index] in (AGAINST if each > 0 else FOR) for index, each in zip(kept, found, strict=True)]
        if not any(wrong) and use.min() > tolerance:
            break
        worst = np.where(wrong, use, -1).argmax() if any(wrong) else use.argmin()
        found = np.delete(found - inverse[worst] * found[worst] / inverse[worst, worst], worst)
        del kept[worst]

    whiten, pull = np.linalg.cholesky(inverse), dice_weight * worth / (error / np.maximum(truth, error)) / worth.sum()

    def with_dice(step):
        trial = found + whiten @ step
        taken = expit(2 * part @ trial).reshape(wanted.shape)
        total = (taken * voxels).sum(axis=1)
        dice, sign = _dice_after(state, (taken * voxels * wanted).sum(axis=1), total), 2 * inside - 1
        rate = (2 * (wanted - (1 - inside)[:, None]) - (dice * sign)[:, None]) * voxels
        rate *= (pull / np.maximum(truth + outline + sign * total, truth))[:, None] * 2 * taken * (1 - taken)
        value, slope = loss(part, trial)
        return value - pull @ dice, whiten.T @ (slope - part.T @ rate.ravel())

    found += whiten @ minimize(with_dice, 0 * found, jac=True, method="L-BFGS-B", options={"maxfun": 30}).x
    return {NAMES[index]: round(float(each), 2) for index, each in zip(kept, found, strict=True)}


def merit_weights(choices, ridge=0.02):
    """A softmax over each mark's guesses, fitted to give the good ones the odds."""
    names = list(choices[0][0][0])
    tables = [np.array([list(each.values()) for each in merits], float) for merits, *_ in choices]
    spread = np.concatenate([table - table.mean(axis=0) for table in tables]).std(axis=0) + 1e-9
    worth = np.array([weight * np.ptp(scores) for _, scores, weight in choices])
    wishes = [softmax(scores / (0.1 * np.ptp(scores) + 1e-6)) for _, scores, _ in choices]

    def loss(trial):
        value, slope = ridge * trial @ trial, 2 * ridge * trial
        for table, wish, share in zip(tables, wishes, worth / worth.sum(), strict=True):
            scaled = (table - table.mean(axis=0)) / spread
            chance = log_softmax(scaled @ trial)
            value, slope = value - share * wish @ chance, slope + share * (np.exp(chance) - wish) @ scaled
        return value, slope

    found = minimize(loss, np.zeros(len(names)), jac=True).x
    return {name: round(float(a / b), 2) for name, a, b in zip(names, found, spread, strict=True) if abs(a) > 0.03}


def record(seed):
    recorder, scores = Recorder(seed), defaultdict(list)
    for group, *lesson in lessons(seed):
        scores[group].append(recorder.watch(*lesson))
    for group, each in scores.items():
        print(f"# {group}: mean Dice after each click {np.mean(each, axis=0).round(3)}")
    return recorder


def main():
    recorders = [record(seed) for seed in (0, 1)]
    cells = {key: [row for each in recorders for row in each.cells[key]] for key in recorders[0].cells}
    choices = {key: [row for each in recorders for row in each.choices[key]] for key in recorders[0].choices}
    clues = {key: clue_weights(rows, 3 if key[1] == "first" else 0.5) for key, rows in cells.items()}
    # The fit looks one click ahead, but a leak takes more clicks to mend than a missing part.
    clues["fine", "first"]["constant"] -= 0.8
    pprint(clues, sort_dicts=False)
    pprint({key: merit_weights(rows) for key, rows in choices.items()}, sort_dicts=False)


if __name__ == "__main__":
    main()
