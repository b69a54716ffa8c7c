"""What a result offers: stops, recutting, applying, progress and repeatability."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading

import numpy as np
import pytest

import IBSegmentationLib as ib
from IBSegmentationLib.arrays import blocks
from Testing import CHECKOUT, phantoms
from Testing.calls import CALLS

from .methods import class_methods, every_method, raw_and_refined


@pytest.fixture(scope="module")
def pair():
    return phantoms.pair(4, noise=25)


@every_method
@raw_and_refined
def test_recut_equals_a_fresh_fit_and_labels_rise_with_the_mean(segment, refine, pair):
    image, control, _ = pair
    first = segment(image, control, 4, refine=refine)
    for count in (1, 2, 7):
        again, fresh = first.recut(count), segment(image, control, count, refine=refine)
        assert np.array_equal(again.labels, fresh.labels)
        assert (again.mir, again.settings, again.count) == (fresh.mir, fresh.settings, count)
        means = [image[again.labels == label].mean(dtype=float) for label in range(1, count + 1)]
        assert means == sorted(means) == pytest.approx(again.statistics.mean)
    json.dumps(first.settings)


def test_boxes_can_be_recut_past_their_curve(pair):
    result = ib.split(pair[0], 5).recut(300)
    assert np.array_equal(result.labels, ib.split(pair[0], 300).labels)
    assert result.labels.dtype == np.uint16
    assert result.curve.counts[-1] == result.labels.max() == 300


def test_a_quadtree_says_when_it_steps_over_the_count(pair):
    result = ib.split(pair[0], 10, partition="quadtree")
    assert result.count == 15
    assert "15 in place of 10" in result.notes[0]


@every_method
def test_recut_without_refining_gives_the_raw_result(segment, pair):
    refined = segment(*pair[:2], 4)
    raw = refined.recut(refine=False)
    direct = segment(*pair[:2], 4, refine=False)
    assert (raw.count, raw.mir, raw.efficiency) == (direct.count, direct.mir, direct.efficiency)
    # Refined regions have a hierarchy of their own. Refining classes changes their labels alone.
    assert refined.method == "split-merge" or (raw.mir, raw.efficiency) == (refined.mir, refined.efficiency)
    assert np.array_equal(raw.labels, direct.labels)
    assert not np.array_equal(raw.labels, refined.labels)
    assert raw.confidence is raw.change is None
    with pytest.raises(ib.InputError, match="bins cannot change"):
        raw.recut(bins=8)


@every_method
def test_a_result_does_not_follow_later_changes_to_its_input(segment, pair):
    image, control = pair[0].copy(), pair[1].copy()
    result = segment(image, control, 3, refine=False)
    image[:] = control[:] = 0
    assert np.array_equal(result.recut(4, refine=True).labels, segment(*pair[:2], 4).labels)


@every_method
def test_stopping_by_mir_gives_the_smallest_count_on_the_curve(segment, pair):
    result = segment(*pair[:2], refine=False)
    curve = result.curve
    assert np.all(np.diff(curve.mir) >= 0)
    for index in (3, 8):
        assert result.recut(mir=curve.mir[index]).mir == pytest.approx(curve.mir[index])
        assert result.recut(mir=curve.mir[index] + 1e-9).mir == pytest.approx(curve.mir[index + 1])


def test_a_stop_out_of_reach_says_what_is_possible(pair):
    highest = ib.split_and_merge(pair[0], 2, refine=False).curve.mir[-1]
    with pytest.raises(ib.InputError, match=f"highest possible is {str(highest)[:5]}.*split_mir"):
        ib.split_and_merge(pair[0], mir=0.99, refine=False)
    with pytest.raises(ib.InputError, match="highest possible is") as refusal:
        ib.split_and_merge(pair[0], mir=0.99)
    highest = float(re.search(r"possible is (0\.\d+)", str(refusal.value))[1])
    assert ib.split_and_merge(pair[0], mir=highest).mir == pytest.approx(highest, abs=1e-3)
    with pytest.raises(ib.InputError, match="lowest possible"):
        ib.cluster_histogram(pair[0], max_error=0.01)
    with pytest.raises(ib.InputError, match="at most 20 are possible"):
        ib.split_and_merge(pair[0], 21, split_regions=20, refine=False)
    with pytest.raises(ib.InputError, match="are possible with the boxes made"):  # Refining may cut a box in two.
        ib.split_and_merge(pair[0], 100, split_regions=20)


def test_more_regions_than_the_default_boxes_are_made_on_request(pair):
    labels = ib.split_and_merge(pair[0], 1500).labels
    assert np.array_equal(np.unique(labels), np.arange(1, 1501))


@class_methods
@pytest.mark.parametrize("classes", range(2, 8))
def test_without_a_stop_the_count_is_that_of_the_tissues(segment, classes):
    image, control, _ = phantoms.pair(classes, noise=8, seed=classes)
    result = segment(image, control, refine=False)
    assert result.count == classes
    assert any("suggested" in note for note in result.notes)


def test_without_a_stop_the_regions_are_those_of_the_image():
    truth = np.arange(1, 7).reshape(2, 3).repeat(30, 0).repeat(25, 1)
    assert np.array_equal(ib.split_and_merge(phantoms.scan(truth)).labels, truth)


@class_methods
def test_classes_apply_to_another_scan(segment, pair):
    result = segment(*pair[:2], 4)
    other, control, truth = phantoms.pair(4, shape=(20, 26, 30), noise=25, seed=3)
    mask = np.ones(truth.shape, bool)
    mask[:4] = False
    applied = result.apply(other, None if result.method == "histogram" else control, mask=mask)
    assert np.mean(applied.labels == truth * mask) > 0.98
    assert np.array_equal(applied.thresholds, result.thresholds)
    assert np.array_equal(applied.recut(refine=False).labels, (np.digitize(other, result.thresholds) + 1) * mask)


def test_classes_do_not_apply_to_another_scale(pair):
    result = ib.cluster_histogram(pair[0], 4)
    with pytest.raises(ib.InputError, match="another scale"):
        result.apply(pair[0] * 10)
    assert any("no voxel in 3 of the classes" in note for note in result.apply(pair[0] / 4).notes)


def test_regions_do_not_apply_to_another_scan(pair):
    with pytest.raises(ib.InputError, match="Only classes"):
        ib.split_and_merge(pair[0], 3).apply(pair[0])


@every_method
def test_progress_rises_to_one_on_the_callers_thread_and_raising_cancels(segment, pair):
    reports = []
    segment(*pair[:2], 3, progress=lambda *report: reports.append((*report, threading.current_thread())))
    fractions, stages, threads = zip(*reports, strict=True)
    assert fractions[0] == 0 and fractions[-1] == 1 and np.all(np.diff(fractions) >= -1e-12)
    assert all(stages) and set(threads) == {threading.current_thread()}

    def cancel(fraction, stage):
        if fraction > 0.2:
            raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        segment(*pair[:2], 3, progress=cancel)
    assert threading.active_count() == before


def digest():
    """Of every method's labels on a symmetric phantom full of ties, and on a noisy one of several blocks."""
    rings = (np.abs(np.indices((16, 16, 16)) - 7.5).max(axis=0) // 2).astype(np.uint8)
    noisy = phantoms.pair(3, shape=(66, 70, 74), noise=30)[:2]
    labels = [segment(*images, 3).labels for segment in CALLS.values() for images in ((rings, 3 - rings), noisy)]
    labels.append(ib.cluster_one_sided(*noisy, 3, correct_bias=True).labels)
    return hashlib.sha256(b"".join(each.tobytes() for each in labels)).hexdigest()


def test_labels_are_the_same_in_another_process_with_other_threads(monkeypatch):
    monkeypatch.setattr(blocks, "THREADS", 5)
    code = f"from {__name__} import blocks, digest; blocks.THREADS = 1; print(digest())"
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "7"}
    other = subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, env=environment, text=True)
    assert other.strip() == digest()


@pytest.mark.parametrize("segment", [*CALLS.values(), lambda image, _, count: ib.split(image, count)])
def test_a_result_does_not_change_when_others_are_cut_from_it(segment, pair):
    first, untouched = (segment(*pair[:2], 4) for _ in range(2))
    first.recut(12).recut(2)
    assert np.array_equal(first.labels, untouched.labels)
    assert np.array_equal(first.curve.bits, untouched.curve.bits)
    assert (first.settings, first.suggested, first.notes) == (untouched.settings, untouched.suggested, untouched.notes)


def test_co_clusterings_curve_can_be_cancelled_at_every_total_and_taken_up_again(pair):
    first, untouched = (ib.co_cluster(*pair[:2], 3, bins=32, refine=False)[0] for _ in range(2))
    fractions = []

    def cancel_halfway(fraction, stage):
        fractions.append(fraction)
        if fraction > 0.5:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        first.find_curve(cancel_halfway)
    assert len(set(fractions)) >= len(untouched.curve.counts) // 2
    assert np.array_equal(first.curve.bits, untouched.curve.bits)
