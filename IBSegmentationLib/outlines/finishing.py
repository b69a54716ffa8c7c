"""From a guess on cells to the voxels that change sides."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..image.scan import bounding_box
from .canvas import Canvas, Mark
from .extents import Extent, ends, inner_faces, joined, shifted, within
from .guessing import Guess
from .lattice import grown, joined_to
from .window import Window

# Beyond these log-odds a voxel's own intensity does not change the verdict.
_SURE = 3.0
# A voxel's intensity has half its full say where the squared contrast is this many times the squared noise.
_CLEAR = 50
# A hole or crumb is narrower than this share of the mark's radius.
_CRUMB = 0.6


def voxels_taken(guess: Guess) -> tuple[Extent, np.ndarray]:
    """A box, and the voxels in it that the guess takes: joined to the mark, and with no mark of the other kind."""
    window = guess.window
    canvas, mark = window.canvas, window.mark
    belief = np.where(grown(grown(guess.taken)), np.clip(guess.belief, -_SURE, _SURE), np.float32(-_SURE))
    belief[window.seeds] = _SURE
    # Cells without data, and those on the mark's side already, have no say on the voxels beside them.
    blur = window.blur(0.6 * window.finest)
    belief = np.where(window.open, belief, (blur(belief * window.open) - 1e-4 * _SURE) / (blur(window.open) + 1e-4))
    box = window.voxels_round(bounding_box(guess.taken), np.ceil(window.steps) + 1)
    free = (canvas.outline[box] != mark.inside) & canvas.counts(box)
    score = window.spread(belief, box, free.shape)
    doubtful = np.unravel_index(np.flatnonzero((np.abs(score) < 0.98 * _SURE) & free), free.shape)
    voxels = tuple(along + side.start for along, side in zip(doubtful, box, strict=True))
    score[doubtful] += _SURE * _own_say(window, guess.taken, voxels)
    taken = (score > 0) & free
    taken[_rival_points(canvas, mark, box)] = False
    marked = tuple(within(mark.points, box).T)
    taken[marked] = True
    return box, joined_to(taken, marked)


def _own_say(window: Window, taken: np.ndarray, voxels: tuple[np.ndarray, ...]) -> np.ndarray:
    """From -1 to 1 for each voxel: whether it is more like the nearby cells that are taken, or those that are left."""
    cells = [
        ((along - low + 0.5) / step).astype(np.intp)
        for along, low, step in zip(voxels, window.low, window.steps, strict=True)
    ]
    cell = np.ravel_multi_index(cells, window.shape, mode="clip")
    rest = window.open & ~taken
    inner, blur = taken & ~grown(rest), window.blur(1.5 * window.finest)
    # Cells on the boundary are mixed, so they count only where there are no others.
    ours, theirs = inner + np.float32(0.02) * taken, (rest & ~grown(taken)) + np.float32(0.02) * rest
    our_total, their_total = blur(ours) + 1e-9, blur(theirs) + 1e-9
    noises = _noise(window, inner if inner.any() else taken)
    lean, clarity = np.zeros((2, len(cell)), np.float32)
    for values, own, noise in zip(window.values, window.canvas.read(voxels)[0], noises, strict=True):
        near, far = blur(ours * values) / our_total, blur(theirs * values) / their_total
        noise = max(noise, 1e-3 * float(np.abs(near - far).max()), 1e-30)
        contrast = ((near - far) / noise).ravel()[cell]
        lean += contrast * (own - ((near + far) / 2).ravel()[cell]) / noise
        clarity += contrast**2
    return np.clip(2 * lean / (clarity + 1e-6), -1, 1) * clarity / (clarity + _CLEAR)


def _noise(window: Window, cells: np.ndarray) -> list[float]:
    """For each channel, the usual difference between voxels two apart in those cells."""
    where = np.argwhere(cells)
    first = ((where[:: len(where) // 2000 + 1] + 0.5) * window.steps).astype(np.intp) + window.low
    second, axis = first.copy(), np.where(window.canvas.axes, window.canvas.spacing, np.inf).argmin()
    second[:, axis] = np.maximum(second[:, axis] - 2, 0)
    here, there = (window.canvas.read(tuple(points.T))[0] for points in (first, second))
    return [float(np.median(np.abs(a - b))) for a, b in zip(here, there, strict=True)]


def with_cut_off(canvas: Canvas, mark: Mark, box: Extent, taken: np.ndarray) -> tuple[Extent, np.ndarray]:
    """Also the pieces of the other side that `taken` cuts off: holes, crumbs, and a leak beyond its neck."""
    pieces, count = ndimage.label((canvas.outline[box] != mark.inside) & ~taken)

    def holding(where: np.ndarray | tuple) -> np.ndarray:
        found = np.zeros(count + 1, bool)
        found[pieces[where]] = True
        found[0] = False
        return found

    beside, marked = holding(grown(taken) & ~taken), holding(_rival_points(canvas, mark, box))
    goes_on = np.zeros(count + 1, bool)
    for face in inner_faces(box, canvas.box if mark.inside else joined(canvas.bounds, box)):
        goes_on |= holding(face)
    if not mark.inside and (beside & goes_on).any() and np.count_nonzero(beside & (goes_on | marked)) > 1:
        # Only the whole outline shows whether these pieces still hang together.
        whole = joined(canvas.bounds, box)
        larger = np.zeros(canvas.outline[whole].shape, bool)
        larger[shifted(box, -ends(whole)[0])] = taken
        return with_cut_off(canvas, mark, whole, larger)

    loose = beside & ~goes_on & ~marked
    if not loose.any():
        return box, taken
    sizes = np.bincount(pieces[pieces > 0], minlength=count + 1)
    crumb = np.prod(np.maximum(2 * _CRUMB * mark.radius / canvas.spacing, 1.5)[canvas.axes]) / 2
    if mark.inside:
        loose &= sizes <= crumb
    elif not (beside & marked).any():
        # With no mark inside to tell the structure from the leak, only what is smaller than the cut goes.
        loose &= sizes <= max(crumb, np.count_nonzero(taken))
        loose[(sizes * beside).argmax()] &= (beside & goes_on).any()
    return box, taken | (loose[pieces] & replace(canvas, padding=None).counts(box))


def _rival_points(canvas: Canvas, mark: Mark, box: Extent) -> tuple[np.ndarray, ...]:
    points = [other.points for other in canvas.marks if other.inside != mark.inside]
    return tuple(within(np.concatenate([*points, np.empty((0, 3), np.intp)]), box).T)
