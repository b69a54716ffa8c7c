import json

import numpy as np

import IBSegmentationLib as ib
from IBSegmentationLib.jobs.naming import describe
from Testing import phantoms

STRIPES = np.repeat([0, 1, 2], 4)[:, None].repeat(12, axis=1)


def classes_of(values, count=3):
    return ib.cluster_one_sided(np.array(values)[STRIPES], STRIPES, count, refine=False)


def test_classes_are_named_by_their_ranges():
    segments = describe(classes_of([-1000, 40, 1_000_000]))
    assert [(segment.id, segment.label, segment.name) for segment in segments] == [
        ("IBSegmentation_1", 1, "Class 1 (-1000 to -1000)"),
        ("IBSegmentation_2", 2, "Class 2 (40 to 40)"),
        ("IBSegmentation_3", 3, "Class 3 (1000000 to 1000000)"),
    ]
    assert [segment.name for segment in describe(classes_of([1, 2, 7], 1))] == ["Class 1 (1 to 7)"]


def test_names_round_only_as_far_as_keeps_classes_apart_and_tags_are_exact():
    assert describe(classes_of([0.1, 1 / 3, 0.9]))[1].name == "Class 2 (0.3333 to 0.3333)"
    close = describe(classes_of([1000.1, 1000.2 + 1e-9, 1000.3]))[1]
    assert close.name == "Class 2 (1000.2 to 1000.2)"
    assert json.loads(close.tags["IBSegmentation.range"]) == [1000.2 + 1e-9] * 2


def test_a_refined_class_is_named_by_the_voxels_that_it_holds():
    image = phantoms.scan(phantoms.blobs(3), noise=40).astype(np.int16)
    result = ib.cluster_histogram(image, 3)
    for segment in describe(result):
        held = image[result.labels == segment.label]
        assert segment.name == f"Class {segment.label} ({held.min()} to {held.max()})"
        assert json.loads(segment.tags["IBSegmentation.range"]) == [held.min(), held.max()]
    assert result.statistics.minimum[1] < result.ranges[1, 0]


def test_a_class_that_another_scan_lacks_is_called_empty():
    applied = classes_of([10, 20, 30]).apply(np.array([10, 10, 29])[STRIPES])
    assert [segment.name for segment in describe(applied)] == [
        "Class 1 (10 to 10)",
        "Class 2 (empty)",
        "Class 3 (29 to 29)",
    ]


def test_regions_are_named_by_their_means():
    segments = describe(ib.split_and_merge(np.array([30, 10.5, 20])[STRIPES], 3))
    assert [segment.name for segment in segments] == [
        "Region 1 (mean 10.5)",
        "Region 2 (mean 20)",
        "Region 3 (mean 30)",
    ]


def test_colours_are_distinct_and_depend_on_the_label_alone():
    noise = np.random.default_rng(0).integers(0, 200, (60, 60))
    colours = np.array([segment.colour for segment in describe(ib.split(noise, 1000))])
    assert len(np.unique(colours, axis=0)) == 1000
    assert np.linalg.norm(np.diff(colours, axis=0), axis=1).min() > 0.3
    assert np.array_equal([segment.colour for segment in describe(classes_of([1, 2, 3]))], colours[:3])


def test_tags_record_the_run_and_fit_slicers_syntax():
    tags = describe(classes_of([1, 2, 3]))[0].tags
    assert tags["IBSegmentation.method"] == "one-sided"
    assert tags["IBSegmentation.version"] == ib.__version__
    assert json.loads(tags["IBSegmentation.settings"])["classes"] == 3
    assert not set("|\n\\") & set("".join(tags.values()))
    assert ":" not in "".join(tags)
