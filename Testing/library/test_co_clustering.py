"""Co-clustering's curve is summed cut by cut, and must agree with the partitions that it stands for."""

import numpy as np
import pytest

from IBSegmentationLib.classes.cutting import Cutting
from IBSegmentationLib.classes.two_sided import CoClustering
from IBSegmentationLib.progress import SILENT


def ridge(rows, columns):
    distance = np.subtract.outer(np.linspace(0, 1, rows), np.linspace(0, 1, columns) ** 2)
    return np.random.default_rng(0).poisson(30 * np.exp(-((distance / 0.1) ** 2)) + 0.2)


def test_each_gain_is_what_that_cut_adds():
    table = ridge(12, 17)
    clustering = CoClustering(table, "greedy")
    cutting = Cutting.of(table).cut(0, 5).cut(1, 9).cut(1, 3).cut(0, 8).cut(0, 2)
    for side in (0, 1):
        for at in np.setdiff1d(range(table.shape[side]), cutting.partition[side]):
            added = clustering.measure(cutting.cut(side, at).partition)[0] - clustering.measure(cutting.partition)[0]
            assert cutting.gains[side][at] / table.sum() == pytest.approx(added, abs=1e-12)


@pytest.mark.parametrize("solver", ["auto", "greedy"])
@pytest.mark.parametrize("shape", [(40, 31), (300, 20)])
def test_the_curve_and_the_stop_agree_with_the_partitions(solver, shape):
    clustering = CoClustering(ridge(*shape), solver)
    stops = {mir: clustering.total_keeping(mir, SILENT) for mir in (0.5, 0.9, 0.99, 1)}
    curve = clustering.curve(SILENT)
    bits, efficiency = np.transpose([clustering.measure(clustering.with_total(total)) for total in curve.counts])
    assert np.allclose([curve.bits, curve.efficiency], [bits, efficiency], rtol=0, atol=1e-11)
    assert stops == {mir: curve.count_keeping(mir) for mir in stops}
    assert curve.mir[-1] == 1
    assert np.all(curve.bits >= CoClustering(clustering.table, "greedy").curve(SILENT).bits - 1e-11)


def test_among_many_bins_the_intervals_are_as_good_as_a_full_search_finds(monkeypatch):
    def kept():
        clustering = CoClustering(ridge(400, 300), "auto")
        return clustering.measure(clustering.with_counts((4, 5)))[0]

    quick = kept()
    monkeypatch.setattr("IBSegmentationLib.classes.two_sided._SEARCHED_BINS", 400)
    assert quick == pytest.approx(kept(), rel=1e-3)
