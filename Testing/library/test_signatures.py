"""The array functions spell out the settings that are declared for them, and their examples run."""

import doctest
import inspect
import pickle
import re

import pytest

import IBSegmentationLib as ib
from IBSegmentationLib import methods
from IBSegmentationLib.settings import settings_of
from Testing import phantoms

FUNCTIONS = {
    "split": ib.split,
    "split-merge": ib.split_and_merge,
    "histogram": ib.cluster_histogram,
    "one-sided": ib.cluster_one_sided,
    "co-cluster": ib.co_cluster,
}
INPUTS = {"image", "control", "other", "mask", "spacing", "channel_axis", "progress"}


@pytest.mark.parametrize("method", FUNCTIONS)
def test_keywords_and_defaults_are_the_declared_ones_and_each_is_documented(method):
    parameters = inspect.signature(FUNCTIONS[method]).parameters
    spelled = {name: each.default for name, each in parameters.items() if name not in INPUTS}
    assert spelled == {setting.name: setting.default for setting in settings_of(method)}
    entries = re.findall(r"^(\w[\w, ]*) : ", inspect.getdoc(FUNCTIONS[method]), re.MULTILINE)
    assert {name for entry in entries for name in entry.split(", ")} == parameters.keys()


def test_the_examples_run():
    failed, attempted = doctest.testmod(methods)
    assert not failed and attempted >= len(FUNCTIONS)


def test_an_error_names_its_settings_and_a_note_its_kind_also_from_another_process():
    image, control, _ = phantoms.pair()
    with pytest.raises(ib.InputError, match=r"^classes and mir each say") as raised:
        ib.cluster_one_sided(image, control, 3, mir=0.5)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.settings, str(error)) == (("classes", "mir"), str(raised.value))
    assert error.worded(str.upper).startswith("CLASSES and MIR each say")
    notes = pickle.loads(pickle.dumps(ib.cluster_one_sided(image, control).notes))
    assert [note.kind for note in notes] == ["chosen"] and notes[0].startswith("No count was given")
