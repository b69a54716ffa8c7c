"""What holds for any array."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage

import IBSegmentationLib as ib
from IBSegmentationLib.phantom import head_pair
from IBSegmentationLib.settings import settings_of
from Testing.calls import CALLS

from . import reference
from .methods import class_methods, every_method, raw_and_refined

RAW = {"refine": False, "padding": None}
seeded = settings(max_examples=20, derandomize=True, deadline=None, database=None)
shapes = arrays.array_shapes(min_dims=2, max_dims=3, min_side=4, max_side=11)
counts = st.integers(2, 5)


@st.composite
def pairs(draw):
    """A smooth image of up to 24 values, and a noisy function of it."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    field = ndimage.gaussian_filter(random.normal(size=draw(shapes)), 1)
    image = np.round((field - field.min()) / np.ptp(field) * 23).astype(int)
    control = np.abs(image - 9) + random.integers(0, 4, image.shape)
    assume(min(len(np.unique(image)), len(np.unique(control))) > 5)
    return image, control


@every_method
@seeded
@given(pair=pairs(), count=counts, solver=st.sampled_from(["auto", "greedy"]))
def test_mir_never_falls_and_recut_equals_a_fresh_fit(segment, pair, count, solver):
    result = segment(*pair, 3, solver=solver, **RAW)
    assert np.all(np.diff(result.curve.mir) >= 0)
    assert np.array_equal(result.recut(count).labels, segment(*pair, count, solver=solver, **RAW).labels)


@seeded
@given(pair=pairs(), count=counts)
def test_the_reported_mir_is_that_of_the_labels(pair, count):
    image, control = pair
    information = reference.mutual_information
    for result in (ib.split(image, count), ib.split_and_merge(image, count, **RAW)):
        assert result.mir == pytest.approx(information(result.labels, image) / reference.entropy(image))
    result = ib.cluster_one_sided(image, control, count, **RAW)
    assert result.mir == pytest.approx(information(result.labels, control) / information(image, control))
    first, second = ib.co_cluster(image, control, count, **RAW)
    assert first.mir == pytest.approx(information(first.labels, second.labels) / information(image, control))
    regions = ib.split_and_merge(image, 6, **RAW).labels
    result = ib.cluster_histogram(image, count, merge_regions=6, **RAW)
    assert result.mir == pytest.approx(information(result.labels, regions) / information(image, regions))


@every_method
@raw_and_refined
@seeded
@given(
    pair=pairs(), count=counts, scale=st.floats(1e-6, 1e6), shift=st.floats(-1e3, 1e3), bins=st.sampled_from([None, 16])
)
def test_rescaling_and_shifting_change_nothing(segment, refine, pair, count, scale, shift, bins):
    image, control = pair
    keywords = {"bins": bins} | ({} if refine else RAW)
    expected, found = (segment(each, control, count, **keywords) for each in (image, (image + shift) * scale))
    # Regions of exactly equal mean may swap numbers.
    assert ib.metrics.rand_index(found.labels, expected.labels) == 1


def agreement_after_flipping(segment, pair, count, axis, **keywords):
    flipped = segment(*(np.flip(each, axis) for each in pair), count, **keywords)
    return np.mean(np.flip(flipped.labels, axis) == segment(*pair, count, **keywords).labels)


@pytest.mark.parametrize("method", ["one-sided", "co-cluster"])
@seeded
@given(pair=pairs(), count=counts, axis=st.integers(0, 1))
def test_flipping_flips_the_classes(method, pair, count, axis):
    assert agreement_after_flipping(CALLS[method], pair, count, axis, bins=16, **RAW) == 1


@class_methods
@raw_and_refined
@pytest.mark.parametrize("shape", [(24, 28, 32), (25, 29, 33)], ids=["even", "odd"])
@pytest.mark.parametrize("axis", range(3))
def test_flipping_flips_the_classes_of_an_image_without_ties(segment, refine, shape, axis):
    random = np.random.default_rng(axis)
    image = ndimage.gaussian_filter(random.normal(size=shape), 3)
    pair = image + random.normal(0, 0.01, image.shape), np.abs(image - 0.01)
    stop = {"split_regions": 60} if segment is CALLS["histogram"] else {}
    agreement = agreement_after_flipping(segment, pair, 4, axis, **stop, **({} if refine else RAW))
    # Refining settles every other voxel first, and reversing a side of even length can swap the two turns.
    swaps_turns = refine and shape[axis] % 2 == 0
    assert agreement > 0.99 if swaps_turns else agreement == 1


@every_method
@pytest.mark.parametrize("axis", range(3))
def test_flipping_a_head_changes_almost_nothing_by_default(segment, axis):
    """Not nothing: of two equally good cuts of a box, the first along the axis is taken."""
    head = head_pair(31)
    assert agreement_after_flipping(segment, (head.image.voxels, head.control.voxels), 4, axis) > 0.99


@every_method
@seeded
@given(pair=pairs(), count=counts, margin=st.integers(1, 3), refine=st.booleans())
def test_a_mask_equals_a_crop(segment, pair, count, margin, refine):
    image, control = (np.pad(each, margin, constant_values=999) for each in pair)
    masked = segment(image, control, count, mask=image != 999, padding=None, refine=refine)
    assert np.array_equal(masked.labels, np.pad(segment(*pair, count, padding=None, refine=refine).labels, margin))


@seeded
@given(pair=pairs(), count=counts, partition=st.sampled_from(["bsp", "quadtree"]))
def test_each_region_is_connected(pair, count, partition):
    labels = ib.split_and_merge(pair[0], count, partition=partition, **RAW).labels
    assert [ndimage.label(labels == label)[1] for label in range(1, count + 1)] == [1] * count


def any_value(setting):
    if setting.kind is bool:
        return st.booleans()
    if setting.kind is str:
        return st.sampled_from(setting.choices)
    numbers = st.integers(int(setting.minimum), 6) if setting.kind is int else st.floats(0, 1)
    return numbers | st.none()


DTYPES = arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes()


def assert_valid(result, image):
    assert result.labels.shape == image.shape
    assert set(np.unique(result.labels)) - {0} == set(range(1, result.count + 1))
    assert not result.labels[~np.isfinite(image)].any()
    assert 0 <= result.mir <= 1 and 0 <= result.efficiency <= 1 + 1e-9
    assert result.statistics.voxels.sum() == np.count_nonzero(result.labels)
    for each in (result.confidence, result.change):
        assert each is None or np.all((each >= 0) & (each <= 1))


@pytest.mark.parametrize("method", CALLS)
@settings(seeded, max_examples=50)
@given(pair=pairs(), dtypes=st.tuples(DTYPES, DTYPES), count=st.none() | st.integers(1, 4), data=st.data())
def test_a_sound_image_is_never_refused(method, pair, dtypes, count, data):
    image, control = (each.astype(dtype) for each, dtype in zip(pair, dtypes, strict=True))
    options = [setting for setting in settings_of(method) if setting.kind in (bool, str)]
    keywords = {setting.name: data.draw(any_value(setting)) for setting in options}
    mask = np.ones(image.shape, bool)
    mask.flat[data.draw(st.integers(0, image.size - 1))] = False
    result = CALLS[method](image, control, count, mask=mask, padding=None, **keywords)
    assert_valid(result, image)
    assert np.array_equal(result.labels > 0, mask)


@pytest.mark.parametrize("method", CALLS)
def test_any_array_gives_valid_labels_or_an_input_error(method):
    accepted = []

    @settings(seeded, max_examples=150)
    @given(data=st.data())
    def check(data):
        shape = data.draw(arrays.array_shapes(min_dims=2, max_dims=3, max_side=7))
        image, control = (data.draw(arrays.arrays(arrays.boolean_dtypes() | DTYPES, shape)) for _ in range(2))
        chosen = data.draw(st.lists(st.sampled_from(settings_of(method)[1:]), max_size=3))
        keywords = {setting.name: data.draw(any_value(setting)) for setting in chosen}
        keywords["mask"] = data.draw(st.none() | arrays.arrays(bool, shape, fill=st.just(True)))
        count = data.draw(st.none() | st.integers(1, 4))
        with suppress(ib.InputError):
            assert_valid(CALLS[method](image, control, count, **keywords), image)
            accepted.append(shape)

    check()
    # Most of these arrays are constant or tiny, and rightly refused.
    assert len(accepted) >= 10
