"""The connected pieces of some regions, and how much boundary each two share."""

from dataclasses import dataclass

import numpy as np

from ..arrays.blocks import BLOCK, firsts, for_each, in_parallel, index_type, spans
from ..arrays.runs import components
from ..progress import Progress
from .graph import Contacts, pooled

# A piece with less than this share of a region's mean size is a crumb, unless it is the largest of its region.
_CRUMB = 0.1
# Shades closer than this, in bins, are much the same.
_SAME_SHADE = 0.1


@dataclass(frozen=True, eq=False)
class _Slab:
    """The pieces of some layers, of which the last may be the next slab's first. Runs lie along the rows."""

    lengths: np.ndarray
    piece_of_run: np.ndarray
    first_runs: int
    region: np.ndarray
    contacts: Contacts


def connected_pieces(
    labels: np.ndarray, shades: np.ndarray, spacing: tuple[float, ...], progress: Progress
) -> tuple[np.ndarray, int, Contacts]:
    """Each voxel's piece, from 0, or their count where `labels` is 0; that count; and their contacts.

    Crumbs go to the piece that they touch most, of those whose region is nearest theirs in `shades`. Islands of the
    mask touch none, and stay pieces.
    """
    faces = min(spacing) / np.array(spacing, np.float32)
    layers = spans(len(labels), max(4 * BLOCK // labels[0].size, 4))
    slabs = list(
        in_parallel(
            lambda span: _slab(labels[span.start : span.stop + 1], span.stop - span.start, faces),
            layers,
            progress.part(0, 0.8),
        )
    )
    offsets = np.cumsum([0, *(len(slab.region) for slab in slabs)])
    piece = _joined(slabs, offsets)
    region = np.zeros(piece.max() + 1, labels.dtype)
    region[piece] = np.concatenate([slab.region for slab in slabs])
    sizes = np.bincount(
        piece,
        np.concatenate(
            [np.bincount(slab.piece_of_run[: len(slab.lengths)], slab.lengths, len(slab.region)) for slab in slabs]
        ),
    )
    own = [piece[start:] for start in offsets[:-1]]
    parts = [(own[n][slab.contacts[0]], own[n][slab.contacts[1]], slab.contacts[2]) for n, slab in enumerate(slabs)]
    first, second, areas = (np.concatenate(each) for each in zip(*parts, strict=True))
    progress(0.85)

    unlike = np.abs(shades[region[first]] - shades[region[second]]) + _SAME_SHADE
    host = _hosts(region, sizes, (first, second, areas / unlike**2))
    stays = (host == np.arange(len(host))) & (region > 0)
    count = int(np.count_nonzero(stays))
    number = np.where(region > 0, (np.cumsum(stays) - 1)[host], count).astype(index_type(count))
    volume = np.empty(labels.shape, number.dtype)

    def paint(index: int) -> None:
        slab = slabs[index]
        values = number[own[index][: len(slab.region)]].take(slab.piece_of_run[: len(slab.lengths)])
        volume[layers[index]].reshape(-1)[:] = np.repeat(values, slab.lengths)

    for_each(paint, range(len(slabs)), progress.part(0.9, 1))
    return volume, count, pooled(number[first], number[second], areas, count)


def _slab(labels: np.ndarray, own_layers: int, faces: np.ndarray) -> _Slab:
    _, height, width = labels.shape
    flat, layer = labels.reshape(-1), height * width
    changed = np.empty(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=changed[1:])
    changed[::width] = True
    starts = np.flatnonzero(changed)
    values, lengths = flat.take(starts), np.diff(starts, append=flat.size)
    run = np.repeat(np.arange(len(starts), dtype=np.int32), lengths)
    own_runs = int(run[own_layers * layer - 1]) + 1

    # Two rows side by side are cut wherever either starts a run. Each stretch lies in one run of both.
    stretches = []
    for axis, step, stop in ((0, layer, flat.size - layer), (1, width, own_layers * layer - width)):
        cuts = np.flatnonzero(changed[:stop] | changed[step : stop + step])
        areas = np.diff(cuts, append=stop).astype(np.float32) * faces[axis]
        first, second = run.take(cuts), run[step:].take(cuts)
        if axis == 1:
            ends = np.arange(layer, own_layers * layer, layer)
            for start, end in zip(*np.searchsorted(cuts, [ends - width, ends]), strict=True):
                second[start:end] = first[start:end]  # the last row of a layer has no next
        stretches.append((first, second, areas))
    first, second, areas = (np.concatenate(each) for each in zip(*stretches, strict=True))
    alike = values.take(first) == values.take(second)
    same, different = np.flatnonzero(alike), np.flatnonzero(~alike)
    piece = components(first.take(same), second.take(same), len(starts))
    region = np.zeros(piece.max() + 1, labels.dtype)
    region[piece] = values

    along = np.flatnonzero(starts[:own_runs] % width)
    first, second, areas = pooled(
        piece.take(np.append(first.take(different), along - 1)),
        piece.take(np.append(second.take(different), along)),
        np.append(areas.take(different), np.full(len(along), faces[2])),
        len(region),
    )
    real = (region[first] > 0) & (region[second] > 0)
    return _Slab(
        lengths[:own_runs].astype(index_type(width)),
        piece.astype(index_type(len(region))),
        int(run[layer - 1]) + 1,
        region,
        (first[real], second[real], areas[real]),
    )


def _joined(slabs: list[_Slab], offsets: np.ndarray) -> np.ndarray:
    """For the pieces of all slabs in turn, the piece of the whole that each is part of."""
    if len(slabs) == 1:
        return np.arange(offsets[1])
    below = [offsets[n] + slab.piece_of_run[len(slab.lengths) :] for n, slab in enumerate(slabs)]
    above = [offsets[n] + slab.piece_of_run[: slab.first_runs] for n, slab in enumerate(slabs)]
    return components(np.concatenate(below), np.concatenate(above[1:]), offsets[-1])


def _hosts(region: np.ndarray, sizes: np.ndarray, contacts: Contacts) -> np.ndarray:
    """For each piece, the one that it becomes part of."""
    largest = np.zeros(int(region.max()) + 1)
    np.maximum.at(largest, region, sizes)
    loose = sizes < np.minimum(largest[region], _CRUMB * sizes[region > 0].sum() / np.count_nonzero(largest[1:]))
    host = np.arange(len(sizes))
    first, second, areas = contacts
    # A crumb among crumbs is settled once they are.
    while True:
        unsettled = np.flatnonzero(loose[first] | loose[second])
        first, second, areas = pooled(host[first[unsettled]], host[second[unsettled]], areas[unsettled], len(host))
        shore = np.flatnonzero(loose[first] != loose[second])
        if len(shore) == 0:
            return host
        crumb = np.where(loose[first], first, second)[shore]
        order = np.lexsort((-areas[shore], crumb))
        best = order[firsts(crumb[order])]
        host[crumb[best]] = (first + second)[shore[best]] - crumb[best]
        loose[crumb[best]] = False
