"""Every experiment, on small generated images whose answers are known."""

import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

from IBSegmentationLib.information.tables import entropy
from Testing import CHECKOUT, phantoms
from Testing.reproductions import __main__ as command
from Testing.reproductions import attraction, berkeley, noise, pictures, splitting
from Testing.reproductions.report import Report


def scan(labels, levels, sigma=3.0, seed=0):
    return phantoms.scan(labels, levels, sigma, seed).clip(1, 255).astype(np.uint8)


def photograph(seed):
    """Two halves of equal luminance and different colour, parted across or along."""
    halves = np.indices((32, 32))[seed % 2] // 16
    colours = np.array([(190, 80, 100), (60, 146, 100)])[halves] + np.random.default_rng(seed).normal(0, 4, (32, 32, 3))
    return berkeley.Photograph(colours.astype(np.uint8), [halves + 1, 2 - halves])


TISSUES = phantoms.blobs(4, (8, 24, 28))
T2, T1 = scan(TISSUES, (20, 90, 160, 230)), scan(TISSUES, (30, 220, 150, 90), seed=1)
PATCHES = phantoms.blobs(4, (32, 36))
SLICE = scan(PATCHES, (20, 90, 160, 230))
# Four uniform bins hold all of this MR in one.
DIM_PAIR = scan(PATCHES, (10, 25, 40, 55), 1), scan(PATCHES, (200, 50, 120, 10), 1, seed=1)
BANDS = scan(np.tile(np.arange(48) // 8 + 1, (32, 1)), (20, 140, 60, 180, 100, 220), 1)
STRIPES = np.tile(np.repeat(np.uint8([10, 200]), (5, 11)), (16, 1))

SMALL = {
    "2009-table-1": lambda: berkeley.table_1([photograph(0), photograph(1)], berkeley.OURS),
    "2009-figure-3": lambda: splitting.figure_3({"stripes": STRIPES, "noisy": SLICE}),
    "2009-figure-4": lambda: splitting.figure_4(STRIPES),
    "2009-figure-6": lambda: pictures.figure_6({"bands": BANDS}),
    "2009-figure-8": lambda: pictures.figure_8({"slice": SLICE}),
    "2009-figure-9": lambda: noise.figure_9(SLICE, PATCHES, seeds=1),
    "2009-figure-11": lambda: pictures.figure_11(T2, T1, 4),
    "2009-figure-12": lambda: noise.figure_12(T2, T1, TISSUES),
    "2009-figure-13": lambda: pictures.figure_13(T2, T1, 4),
    "2009-figure-14": lambda: pictures.figure_14(T2, T1),
    "2004-figure-5": lambda: splitting.figure_5({"slice": SLICE}),
    "2004-figure-7": lambda: attraction.figure_7({"dim": DIM_PAIR}, (256, 4)),
    "2004-figure-8": lambda: attraction.figure_8(DIM_PAIR),
}


@cache
def report(name):
    return SMALL[name]()


def test_colour_parts_what_luminance_cannot_and_other_images_disagree():
    rows = report("2009-table-1").rows
    assert rows["Humans"] == rows["Colour, refined"] == pytest.approx([0, 0.5, 0, 0.5, 1, 0, 1])
    assert rows["As published"][berkeley.COLUMNS.index("Rand")] < 0.8


def test_two_stripes_take_two_boxes_but_many_squares():
    assert report("2009-figure-3").rows["stripes"] == pytest.approx([100 * 2 / STRIPES.size] * 3)
    rows = report("2009-figure-4").rows
    assert rows["bsp"] == [2, 2]
    assert min(rows["quadtree"]) >= 4


def test_six_regions_keep_what_six_equal_bands_say_of_the_intensities():
    expected = np.log2(6) / entropy(np.bincount(BANDS.ravel()))
    # Greedy merging gives a few tiny boxes to the band beside theirs.
    assert 0.98 * expected < report("2009-figure-6").rows["bands"][0] <= expected + 1e-9


@pytest.mark.parametrize("name", [f"2009-figure-{number}" for number in (8, 11, 13, 14)])
def test_more_classes_keep_more_information(name):
    for ratios in report(name).rows.values():
        assert np.all(np.diff([0, *ratios, 1]) > 0)
        assert ratios[-1] > 0.4


@pytest.mark.parametrize("name", ["2009-figure-9", "2009-figure-12"])
def test_errors_start_near_nothing_and_rise_with_noise(name):
    for row in report(name).rows.values():
        lce, gce = np.reshape(row, (2, -1))
        assert lce[0] < 0.03
        assert lce[-1] > 0.05
        assert np.all(lce <= gce + 1e-12)


def test_added_noise_makes_up_the_stated_level():
    image = np.random.default_rng(5).normal(200, 6.4, (200, 200))
    assert noise.noisy(image, 9).std() == pytest.approx(3 * 6.4, rel=0.02)


def test_curves_cross_where_the_finer_takes_the_lead():
    coarse = np.array([0, 0.5, 0.4, 0.3, 0.2])
    assert splitting.crossing(coarse, np.array([0, 0.1, 0.2, 0.35, 0.4])) == 4
    assert splitting.crossing(coarse, coarse / 2) is None
    assert splitting.crossing(coarse, coarse * 2) is None
    crossed, *spread = report("2004-figure-5").rows["slice"]
    assert crossed.endswith("of 45")
    assert 3 <= spread[0] <= spread[2] <= spread[-1]


def test_nmi_is_highest_at_the_shift_that_aligns():
    surface = attraction.nmi_by_shift(np.roll(PATCHES, (-2, 4), (0, 1)), PATCHES)
    assert np.unravel_index(surface.argmax(), surface.shape) == (8 + 1, 9 - 2)
    assert surface.max() == pytest.approx(2)


def test_a_basin_ends_at_the_valleys():
    assert attraction.basin(np.array([[9.0, 1, 2, 3, 4, 3, 5]])).tolist() == [[0, 0, 1, 1, 1, 0, 0]]


def test_four_informative_bins_attract_where_four_uniform_ones_see_nothing():
    rows = report("2004-figure-8").rows
    assert rows["information-based"][0] > 0.1 > rows["uniform"][0]
    assert report("2004-figure-7").rows["dim, information-based"][1] == rows["information-based"][0]


def test_a_report_prints_ours_beside_the_paper():
    printed = str(Report(("LCE", "Boxes"), {"Ours": [0.25, 7], "Theirs": [None, 12]}, "about 0.2.", print))
    assert printed.splitlines() == [
        "          LCE  Boxes",
        "Ours    0.250      7",
        "Theirs      -     12",
        "Paper: about 0.2.",
    ]


def test_every_command_is_covered_and_imports_no_plotting():
    assert SMALL.keys() == command.EXPERIMENTS.keys()
    code = "import sys, Testing.reproductions.__main__; print({'matplotlib', 'skimage'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True).strip() == "set()"


@pytest.mark.skipif(not find_spec("matplotlib"), reason="matplotlib is absent")
def test_each_command_prints_and_draws(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(command, "DATA", tmp_path)
    monkeypatch.setattr(command, "EXPERIMENTS", {name: lambda name=name: report(name) for name in SMALL})
    command.main([*SMALL, "-o", str(tmp_path / "plots")])
    assert capsys.readouterr().out.count("Paper: ") == len(SMALL)
    assert {path.stem for path in (tmp_path / "plots").glob("*.png")} == SMALL.keys()
