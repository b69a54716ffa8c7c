"""Merging adjacent regions, least loss first (Bardera et al. 2009, III-B)."""

import heapq
from collections.abc import Callable

import numpy as np

from ..arrays.blocks import BLOCK, in_parallel, spans
from ..information.curve import Curve, ratio, suggested_count
from ..information.tables import Table, dense, efficiency, entropy, mixing, pool_rows, rounded, row_costs
from ..progress import Progress
from .graph import Contacts, Edges, connect_pieces, pooled, simplified

Costs = Callable[[np.ndarray], np.ndarray]
# A price for each contact, from the table, its rows' costs, the contacts and their losses.
Prices = Callable[[np.ndarray, np.ndarray, Contacts, np.ndarray], np.ndarray]
# Makes every merge, from the histograms and the contacts.
Merger = Callable[[Table, Contacts, Progress], np.ndarray]

# The suggested count is the last that adds this share to the information kept.
WORTHWHILE = 0.025
# From this many regions down, merges are made one at a time.
_STRICT_FROM = 500

# `absorbed` joins `kept`, the lower number.
_MERGE = np.dtype([("kept", np.int32), ("absorbed", np.int32), ("loss", np.float64)])


class Hierarchy:
    """Every merge from some boxes, or fine regions, down to one region. `table` has a histogram for each."""

    def __init__(self, table: Table, contacts: Contacts, merge: Merger, progress: Progress) -> None:
        histogram = table.sum(axis=0)
        self._start, contacts = connect_pieces(table, contacts)
        if self._start.max() + 1 < table.shape[0]:
            table = pool_rows(table, self._start)
        boxes = np.arange(table.shape[0])
        self._merges = merge(table, contacts, progress)
        bits, bin_entropy = undone(self._merges["loss"]) / histogram.sum(), entropy(histogram)
        size_entropy = undone(_size_losses(self._merges, table.sum(axis=1).tolist())) / histogram.sum()
        self.curve = Curve(boxes + 1, bits, ratio(bits, bin_entropy), efficiency(bits, size_entropy, bin_entropy))

    def regions(self, count: int) -> np.ndarray:
        """Each box's region, from 0, when there are `count` of them."""
        boxes = len(self._merges) + 1
        return roots(self._merges[: boxes - count], boxes)[self._start]

    @property
    def suggested(self) -> int:
        return suggested_count(self.curve.bits, WORTHWHILE)


def undone(losses: np.ndarray) -> np.ndarray:
    """What is regained by undoing none of some merges, the last one, the last two, and so on."""
    return np.append(0, np.cumsum(np.maximum(losses[::-1], 0)))


def _size_losses(merges: np.ndarray, sizes: list[int]) -> np.ndarray:
    """What each merge takes from the entropy of the regions' sizes."""
    pairs: list[int] = []
    for kept, absorbed in zip(merges["kept"].tolist(), merges["absorbed"].tolist(), strict=True):
        pairs += (sizes[kept], sizes[absorbed])
        sizes[kept] += sizes[absorbed]
    return mixing(*np.array(pairs, np.intp).reshape(-1, 2).T)


def _losses(table: Table, costs: np.ndarray, edges: Edges, progress: Progress) -> np.ndarray:
    def lost(span: slice) -> np.ndarray:
        first, second = edges[0][span], edges[1][span]
        return row_costs(table[first] + table[second]) - costs[first] - costs[second]

    step = BLOCK // table.shape[1] if isinstance(table, np.ndarray) else BLOCK // 4
    return np.concatenate([np.zeros(0), *in_parallel(lost, spans(len(edges[0]), step), progress)])


def merge_by_loss(solver: str, table: Table, contacts: Contacts, progress: Progress) -> np.ndarray:
    table, edges = table.astype(np.int32), contacts[:2]
    names, share = np.arange(table.shape[0]), 0.0 if solver == "greedy" else 0.7
    merges: list[np.ndarray] = []
    if solver != "greedy":
        table, edges, names, merges = _merge_in_rounds(table, edges, progress.part(0, share))
    last = _merge_strictly(dense(table), edges, progress.part(share, 1))
    last["kept"], last["absorbed"] = names[last["kept"]], names[last["absorbed"]]
    return np.concatenate([*merges, last])


def merge_in_batches(
    table: np.ndarray,
    contacts: Contacts,
    costs_of: Costs,
    share: float,
    until: int,
    progress: Progress,
    prices_of: Prices | None = None,
) -> np.ndarray:
    """Merges down to `until` regions, by least price or, without `prices_of`, least loss.

    In each round, pairs that are each other's cheapest neighbour merge if they are in the cheapest `share`.
    """
    table, count = table.copy(), len(table)
    costs, number = costs_of(table), np.arange(count)
    first, second, areas = contacts
    made, left = [np.zeros((3, 0))], count
    while len(first) and left > until:
        progress(1 - left / count)
        joined = table.take(first, 0)
        joined += table.take(second, 0)
        joined_costs = costs_of(joined)
        losses = joined_costs - costs.take(first) - costs.take(second)
        if prices_of:
            prices = prices_of(table, costs, (first, second, areas), losses)
        else:
            prices = np.maximum(rounded(losses), 1)
        chosen = _cheap_mutual_edges((first, second), prices, count, int(left * share))[: left - until]
        kept, absorbed = first.take(chosen), second.take(chosen)
        made.append(np.array([kept, absorbed, losses.take(chosen)]))
        table[kept], table[absorbed] = joined.take(chosen, 0), 0
        costs[kept], costs[absorbed] = joined_costs.take(chosen), 0
        number[absorbed], left = kept, left - len(chosen)
        first, second, areas = pooled(number.take(first), number.take(second), areas, count)
    return _records(np.concatenate(made, axis=1))


def roots(merges: np.ndarray, count: int) -> np.ndarray:
    """The region of each of `count` boxes after these merges, from 0."""
    root = np.arange(count)
    root[merges["absorbed"]] = merges["kept"]
    while not np.array_equal(higher := root[root], root):
        root = higher
    return (np.cumsum(root == np.arange(count)) - 1)[root]


def _merge_in_rounds(
    table: Table, edges: Edges, progress: Progress
) -> tuple[Table, Edges, np.ndarray, list[np.ndarray]]:
    """Merges, in each round, many pairs that are each other's cheapest neighbour.

    Returns the table and edges that are left, the first box of each region in them, and the merges made.
    """
    boxes = table.shape[0]
    names, merges = np.arange(boxes), []
    costs = row_costs(table)
    losses = _losses(table, costs, edges, progress.part(0, 0.1))
    while len(names) > _STRICT_FROM:
        chosen = _cheap_mutual_edges(edges, np.maximum(rounded(losses), 0) + 0.0, len(names), len(names) // 2)
        chosen = chosen[: len(names) - _STRICT_FROM]
        kept, absorbed = edges[0][chosen], edges[1][chosen]
        merges.append(_records(np.array([names[kept], names[absorbed], losses[chosen]])))

        costs[kept] += costs[absorbed] + losses[chosen]
        alive, changed = np.ones(len(names), bool), np.zeros(len(names), bool)
        alive[absorbed], changed[kept], changed[absorbed] = False, True, True
        number = (np.cumsum(alive) - 1).astype(np.int32)
        number[absorbed] = number[kept]
        table, names, costs = pool_rows(table, number), names[alive], costs[alive]

        stale = changed[edges[0]] | changed[edges[1]]
        first, second = number[edges[0]], number[edges[1]]
        renewed = simplified(first[stale], second[stale], len(names))
        done = 0.1 + 0.9 * (1 - len(names) / boxes)
        losses = np.append(losses[~stale], _losses(table, costs, renewed, progress.part(done, done)))
        edges = np.append(first[~stale], renewed[0]), np.append(second[~stale], renewed[1])
    return table, edges, names, merges


def _cheap_mutual_edges(edges: Edges, prices: np.ndarray, regions: int, rank: int) -> np.ndarray:
    """The edges that are cheapest at both their ends, by rising price, up to the price of the region of this rank."""
    # Ties are scrambled: in a row of equal edges, only the first would otherwise be cheapest at both ends.
    scrambled = np.arange(len(prices), dtype=np.uint32) * np.uint32(2654435761)
    keys = prices.astype(np.float32).view(np.int32).astype(np.int64) << 32 | scrambled
    cheapest = np.full(regions, 2**63 - 1)
    np.minimum.at(cheapest, edges[0], keys)
    np.minimum.at(cheapest, edges[1], keys)
    mutual = (np.minimum(cheapest.take(edges[0]), cheapest.take(edges[1])) == keys).nonzero()[0]
    cheapest.partition(rank)
    keys = keys.take(mutual)
    return mutual.take(keys.argsort()[: np.count_nonzero(keys <= cheapest[rank] | 0xFFFFFFFF)])


def _merge_strictly(table: np.ndarray, edges: Edges, progress: Progress) -> np.ndarray:
    """One merge at a time. Ties: the pair with the lowest numbers.

    Each region queues its edges by loss when it is made. Only the head of each queue is on the heap, and an edge is
    dropped when its other end has changed since, because that end has queued it anew.
    """
    count = len(table)
    costs = row_costs(table)
    neighbours: list[set[int]] = [set() for _ in range(count)]
    queues: list[list[tuple[float, int]]] = [[] for _ in range(count)]
    changed_at = [0] * count
    heap: list[tuple[float, int, int, int, int]] = []

    def offer(region: int) -> None:
        queue, since = queues[region], changed_at[region]
        while queue:
            loss, other = queue.pop()
            if changed_at[other] <= since:
                heapq.heappush(heap, (loss, min(region, other), max(region, other), region, since))
                return

    losses = rounded(_losses(table, costs, edges, progress.part(0, 0)))
    order = np.lexsort((edges[1], losses))[::-1]
    for loss, first, second in zip(*(each[order].tolist() for each in (losses, *edges)), strict=True):
        neighbours[first].add(second)
        neighbours[second].add(first)
        queues[first].append((loss, second))
    for region in range(count):
        offer(region)

    made = []
    while heap:
        _, kept, absorbed, owner, since = heapq.heappop(heap)
        if changed_at[owner] != since:
            continue
        if changed_at[kept + absorbed - owner] > since:
            offer(owner)
            continue
        table[kept] += table[absorbed]
        around = neighbours[kept]
        for other in neighbours[absorbed]:
            neighbours[other].discard(absorbed)
            neighbours[other].add(kept)
        around |= neighbours[absorbed]
        around -= {kept, absorbed}
        others = np.array([*sorted(around), kept])
        joined = table[others]
        joined[:-1] += joined[-1]
        pooled_costs = row_costs(joined)
        made.append((kept, absorbed, pooled_costs[-1] - costs[kept] - costs[absorbed]))
        costs[kept] = pooled_costs[-1]
        losses = rounded(pooled_costs[:-1] - costs[others[:-1]] - costs[kept])
        order = losses.argsort(kind="stable")[::-1]
        queues[kept] = list(zip(losses[order].tolist(), others[order].tolist(), strict=True))
        changed_at[kept], changed_at[absorbed] = len(made), count
        neighbours[absorbed], queues[absorbed] = set(), []
        offer(kept)
        if len(made) % 128 == 0:
            progress(len(made) / count)

    return _records(np.array(made).reshape(-1, 3).T)


def _records(columns: np.ndarray) -> np.ndarray:
    """From rows of the kept and absorbed regions, and the losses."""
    merges = np.empty(columns.shape[1], _MERGE)
    merges["kept"], merges["absorbed"], merges["loss"] = columns
    return merges
