"""Channels, segmentations as the control, the change map and presets."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import IBSegmentationLib as ib
from Testing.cli.files import OBLIQUE, load, save, save_series
from Testing.cli.test_commands import GUIDED, report
from Testing.nodes.building import TISSUES
from Testing.nodes.heads import resected_head
from Testing.nodes.test_controls import HALVES, same_parts


@pytest.mark.parametrize(
    "inputs", ["a.nrrd flipped.nrrd", "colour.nrrd", "frames.nrrd --frame 0 --frame 2", "mr --series 1 --series 2"]
)
def test_channels_are_split_and_merged_together(head, ibseg, inputs):
    flip = np.diag([1.0, 1, -1, 1])
    flip[2, 3] = len(TISSUES) - 1
    save("a.nrrd", HALVES[0])
    save("flipped.nrrd", HALVES[1][::-1], OBLIQUE @ flip)
    save("colour.nrrd", np.stack([*HALVES, 0 * TISSUES], axis=-1))
    save("frames.nrrd", np.stack([HALVES[0], 0 * TISSUES, HALVES[1]], axis=-1).astype(np.int16))
    for number, half in enumerate(HALVES, 1):
        save_series(Path("mr"), half, first_number=50 * number, SeriesNumber=number, SeriesInstanceUID=f"1.2.{number}")
    printed = ibseg(f"split-merge {inputs} --regions 3 --split-regions 100 --no-refine -o out.nrrd --preview p.png")
    labels, ijk_to_ras = load("out.nrrd")
    assert same_parts(labels, TISSUES)
    assert_allclose(ijk_to_ras, OBLIQUE, atol=1e-3)
    assert "luminance" not in printed


def test_two_controls_guide_together(head, ibseg):
    save("a.nrrd", (head.labels > 2).astype(np.uint8))
    save("b.nrrd", head.labels % 2)
    ibseg("one-sided t1.nrrd --control a.nrrd --control b.nrrd --classes 4 -o out.nrrd --report r.json")
    assert (load("out.nrrd")[0] == head.labels).mean() > 0.99
    assert [each["path"] for each in report()["inputs"]["controls"]] == ["a.nrrd", "b.nrrd"]


def test_colour_is_luminance_for_classes(head, ibseg):
    colours = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255]], np.uint8)[TISSUES - 1]
    assert "luminance" in ibseg("histogram --classes 3 -o out.nrrd", save("colour.nrrd", colours))
    assert_array_equal(load("out.nrrd")[0], np.array([0, 2, 3, 1])[TISSUES])


def save_outlines(head, ijk_to_ras=OBLIQUE):
    """Overlapping segments, cropped as Slicer may save them."""
    layers = np.stack([head.labels == 4, 7 * (head.labels >= 3)], axis=-1).astype(np.uint8)[3:, 2:]
    shift = np.eye(4)
    shift[:3, 3] = (0, 2, 3)
    fields = {}
    for index, (name, value, colour) in enumerate([("=Tumour 脑", 1, "0 1 0"), ("White", 7, "1 1 1")]):
        own = {"ID": f"id{index}", "Name": name, "Layer": index, "LabelValue": value, "Color": colour}
        fields |= {f"Segment{index}_{key}": text for key, text in own.items()}
    return save("outlines.seg.nrrd", layers, ijk_to_ras @ shift, **fields)


def test_a_segmentation_guides_and_names_the_classes(head, ibseg):
    ibseg(
        "one-sided t1.nrrd --classes 3 -o out.seg.nrrd --report r.json --preview p.png --control", save_outlines(head)
    )
    segments = report()["segmentations"][0]["segments"]
    assert [(each["name"], each["colour"]) for each in segments[1:]] == [
        ("White", "#ffffff"),
        ("=Tumour 脑", "#00ff00"),
    ]
    assert "Segment2_Name:==Tumour 脑\n".encode() in Path("out.seg.nrrd").read_bytes()
    assert (load("out.seg.nrrd")[0] == np.array([0, 1, 1, 2, 3])[head.labels]).mean() > 0.99


def test_a_labelmap_on_another_grid_is_not_interpolated(head, ibseg):
    halved = np.diag([0.5, 1, 1, 1])
    halved[0, 3] = -0.25
    save("labels.nii.gz", np.array([0, 9, 1, 5, 3], np.uint8)[head.labels].repeat(2, axis=2), OBLIQUE @ halved)
    ibseg("one-sided t1.nrrd --control labels.nii.gz --control-is-labels --classes 4 -o out.nrrd --report r.json")
    assert report()["segmentations"][0]["mir"] > 0.99
    assert (load("out.nrrd")[0] == head.labels).mean() > 0.99


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_the_change_map_and_the_confidence(head, ibseg, suffix):
    pair, after, cavity = resected_head()
    grid = OBLIQUE @ np.diag([2.5 / 0.8, 2.5 / 1.1, 1, 1])
    save("t1.nrrd", after, grid)
    save("t2.nrrd", pair.control.voxels, grid)
    printed = ibseg(f"{GUIDED} -o out.nrrd --change-map change{suffix} --confidence sure{suffix} --report r.json")
    expected = ib.cluster_one_sided(after, pair.control.voxels, 4, spacing=(2.5,) * 3)
    for name, values in (("change", expected.change), ("sure", expected.confidence)):
        written, ijk_to_ras = load(name + suffix)
        assert_allclose(written, values, atol=1e-5)
        assert_allclose(ijk_to_ras, grid, atol=1e-5)
    changed = load(f"change{suffix}")[0] > 0.5
    assert ib.metrics.dice(changed, cavity) > 0.7
    entry = report()["segmentations"][0]
    assert entry["changed_ml"] == pytest.approx(changed.sum() * 2.5**3 / 1000)
    assert f"Differs between the two scans: {entry['changed_ml']:.1f} mL" in printed


def test_the_suggested_count_is_used_or_only_reported(head, ibseg):
    suggested = ib.cluster_one_sided(head.image.voxels, head.control.voxels).count
    for option, count in (("", suggested), ("--classes 9", 9)):
        ibseg(f"one-sided t1.nrrd --control t2.nrrd -o out.nrrd --report r.json --overwrite {option}")
        entry = report()["segmentations"][0]
        assert (entry["count"], entry["suggested_count"]) == (count, suggested)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--preset MR", {"correct_bias": True, "refine": True}),
        ("--no-correct-bias --preset mr", {"correct_bias": False}),
        ("--preset as-published --split-regions 90", {"solver": "greedy", "split_mir": None, "split_regions": 90}),
    ],
)
def test_options_override_a_preset(head, ibseg, options, expected):
    ibseg(f"histogram t1.nrrd --classes 3 -o out.nrrd --report r.json {options}")
    assert json.loads(Path("r.json").read_text())["settings"].items() >= expected.items()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("split-merge t1.nrrd --regions 50 --split-regions 9", "raise --split-mir or --split-regions."),
        ("histogram t1.nrrd --classes 9 --bins 4", "raise --bins."),
        ("histogram t1.nrrd --classes 3 --mir 0.5 --max-loss 1", "--classes and --mir and --max-loss each say"),
        ("histogram split_regions.nrrd", "folder split_regions.nrrd"),
        ("histogram t1.nrrd --preset pet", "ct or mr or as-published"),
        ("histogram t1.nrrd --no-refine --confidence c.nrrd", "--refine"),
        (f"{GUIDED} --change-map c.seg.nrrd", "not in .seg.nrrd"),
        (f"{GUIDED} --change-map t2.nrrd", "also an input"),
        ("co-cluster t1.nrrd --control t2.nrrd --control t1.nrrd", "takes one"),
        ("split-merge t1.nrrd t2.nrrd --frame 0 --frame 0 --frame 0", "once for each"),
    ],
)
def test_errors_name_options(head, refused, command, cause):
    assert cause in refused(f"{command} -o out.nrrd")
