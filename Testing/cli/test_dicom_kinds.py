"""A series that holds several kinds of image at each position."""

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from pydicom.uid import EnhancedMRImageStorage

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.reading import Source, read_scan
from Testing.cli.files import OBLIQUE, RAMP, dataset, placement, save_dicom

SHUFFLED = np.random.default_rng(3).permutation(10).reshape(2, 5) + 1


def save_kinds(folder, kinds, numbers=SHUFFLED):
    """Volume n is RAMP + 1000 n. An attribute that is a function has a value for each slice."""
    for n, kind in enumerate(kinds):
        for k, number in enumerate(numbers[n].tolist()):
            own = {key: value(k) if callable(value) else value for key, value in kind.items()}
            save_dicom(folder / f"{number}", RAMP[k] + 1000 * n, InstanceNumber=number, **placement(OBLIQUE, k), **own)


def assert_in_order(path, count=2):
    for frame in range(count):
        assert_array_equal(read_scan(Source(path, frame)).voxels, RAMP + 1000 * frame)


@pytest.mark.parametrize(
    ("keyword", "values"),
    [
        ("EchoTime", [9, 90]),
        ("EchoNumbers", [2, 10]),
        ("ImageType", [["ORIGINAL", "PRIMARY", "M"], ["ORIGINAL", "PRIMARY", "P"]]),
        ("ImageType", [["ORIGINAL", "PRIMARY", "R"], ["ORIGINAL", "PRIMARY", "I"]]),
        ("ImageType", [["DERIVED", "PRIMARY", "DIXON", "FAT"], ["DERIVED", "PRIMARY", "DIXON", "WATER"]]),
        ("ImageType", [["ORIGINAL", "PRIMARY"], ["DERIVED", "PRIMARY", "ADC"]]),
        ("ComplexImageComponent", ["MAGNITUDE", "PHASE"]),
        ("DiffusionBValue", [0.0, 1000.0]),
        ("DiffusionGradientOrientation", [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]),
        ("TemporalPositionIdentifier", [1, 2]),
        ("InversionTime", [700, 2500]),
        ("FlipAngle", [3, 15]),
        ("KVP", [80, 140]),
        ("ConvolutionKernel", ["B30", "B70"]),
        ("TriggerTime", [lambda k: k, lambda k: 400 + k]),
        ("AcquisitionNumber", [1, 2]),
        ("AcquisitionTime", [lambda k: f"12000{k}", lambda k: f"12010{k}"]),
    ],
)
def test_the_headers_tell_them_apart(tmp_path, keyword, values):
    save_kinds(tmp_path, [{keyword: value} for value in values])
    assert_in_order(tmp_path)


def test_ge_marks_the_phase_privately(tmp_path):
    save_kinds(tmp_path, [{}, {}])
    for part, numbers in enumerate(SHUFFLED):
        for number in numbers:
            file = pydicom.dcmread(tmp_path / f"{number}")
            file.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", part)
            file.save_as(tmp_path / f"{number}")
    assert_in_order(tmp_path)


def test_the_choice_is_listed_and_noted(tmp_path):
    kinds = [{"ImageType": ["ORIGINAL", "PRIMARY", part], "EchoTime": time} for part in "MP" for time in (4.5, 9)]
    save_kinds(tmp_path, kinds, np.random.default_rng(0).permutation(20).reshape(4, 5))
    assert_in_order(tmp_path, 4)
    with pytest.raises(InputError, match=r"--frame: 0 \(magnitude, echo time 4.5 ms\); .* 3 \(phase, echo time 9 ms\)"):
        read_scan(Source(tmp_path))
    assert "phase, echo time 4.5 ms" in read_scan(Source(tmp_path, 2)).notes[0]


def test_what_changes_from_slice_to_slice_splits_nothing(tmp_path):
    save_kinds(tmp_path, [{"AcquisitionNumber": lambda k: k // 3, "EchoTime": lambda k: 30 + k / 10}])
    assert_in_order(tmp_path, 1)


@pytest.mark.parametrize("numbers", [np.arange(10).reshape(2, 5), np.arange(10).reshape(5, 2).T])
def test_diffusion_weightings_keep_the_scanners_order(tmp_path, numbers):
    save_kinds(tmp_path, [{"DiffusionBValue": 1000.0}, {"DiffusionBValue": 0.0}], numbers)
    assert_in_order(tmp_path)


def test_repeats_that_nothing_tells_apart_are_refused(tmp_path):
    save_kinds(tmp_path, [{}, {}])
    with pytest.raises(InputError, match="do not say which belong together"):
        read_scan(Source(tmp_path, 0))


def test_an_echo_that_lacks_its_last_slice_is_doubted(tmp_path):
    save_kinds(tmp_path, [{"EchoTime": 9}, {"EchoTime": 90}])
    (tmp_path / f"{SHUFFLED[1, 4]}").unlink()
    assert_in_order(tmp_path, 1)
    assert "doubt" in [note.kind for note in read_scan(Source(tmp_path, 1)).notes]


@pytest.mark.parametrize(
    ("group", "keyword", "values"),
    [
        ("MREchoSequence", "EffectiveEchoTime", [9.0, 90.0]),
        ("MRImageFrameTypeSequence", "ComplexImageComponent", ["MAGNITUDE", "PHASE"]),
        ("MRDiffusionSequence", "DiffusionBValue", [0.0, 800.0]),
        ("FrameContentSequence", "TemporalPositionIndex", [1, 2]),
    ],
)
def test_the_frames_of_an_enhanced_file(tmp_path, group, keyword, values):
    order = [divmod(int(index), 5) for index in SHUFFLED.ravel() - 1]
    frames = [
        dataset(PlanePositionSequence=[dataset(**placement(OBLIQUE, k))], **{group: [dataset(**{keyword: values[n]})]})
        for n, k in order
    ]
    pixels = np.array([RAMP[k] + 1000 * n for n, k in order])
    enhanced = {"SOPClassUID": EnhancedMRImageStorage, "NumberOfFrames": 10, "PerFrameFunctionalGroupsSequence": frames}
    assert_in_order(save_dicom(tmp_path / "a.dcm", pixels, **enhanced, **placement(OBLIQUE, 0)))
