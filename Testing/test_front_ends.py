"""The same awkward inputs give the same labels as arrays, as files and as nodes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import IBSegmentationLib as ib
from IBSegmentationLib.cli import main
from IBSegmentationLib.phantom import head_pair
from Testing.cli.files import OBLIQUE, load, save
from Testing.host.fixtures import scene  # noqa: F401
from Testing.nodes.building import add_labelmap, add_volume, paint

HEAD = head_pair(32)
T1, T2, INSIDE = HEAD.image.voxels, HEAD.control.voxels, HEAD.labels > 0
SPACING = np.linalg.norm(OBLIQUE[:3, :3], axis=0)[::-1]
BYTES = [np.interp(each, (each.min(), each.max()), (1, 255)).astype(np.uint8) for each in (T1, T2)]
FUNCTIONS = {"split-merge": ib.split_and_merge, "histogram": ib.cluster_histogram, "one-sided": ib.cluster_one_sided}
FUNCTIONS["co-cluster"] = lambda *arguments, **keywords: ib.co_cluster(*arguments, **keywords)[0]

# The image, the control and the mask.
AWKWARD = {
    "plain": (T1, T2, None),
    "padded": (np.where(INSIDE, T1, -3024).astype(np.int16), T2, None),
    "not finite": (np.where(T2 % 50 < 1, np.inf, T1).astype(np.float32), np.where(T1 % 40 < 1, np.nan, T2), None),
    "a mask of several values": (T1, T2, HEAD.labels.astype(np.uint8) * 7),
    "a control that covers half": (T1, np.where(np.arange(T2.shape[2]) < 16, T2, np.nan), INSIDE.astype(np.uint8)),
    "one slice": (T1[12:13], T2[12:13], None),
    "grey saved in colour": (np.stack([BYTES[0]] * 3, -1), np.stack([BYTES[1]] * 3, -1), None),
}


def through_files(method, image, control, mask, *options):
    command = [method, str(save("image.nrrd", image)), "-o", "out.nrrd", *options]
    command += ["--regions" if method == "split-merge" else "--classes", "3"]
    command += [] if control is None else ["--control", str(save("control.nrrd", control))]
    command += [] if mask is None else ["--mask", str(save("mask.nrrd", mask))]
    assert main(command) == 0
    return load("out.nrrd")[0]


def through_nodes(method, image, control, mask):
    from IBSegmentationLib import nodes

    count = {"regions" if method == "split-merge" else "classes": 3}
    found = nodes.segment(node_of(image), method, None if control is None else node_of(control), mask, **count)
    return (found[0] if method == "co-cluster" else found).labels


def node_of(voxels):
    return add_volume(voxels, OBLIQUE, kind=f"vtkMRML{'Scalar' if voxels.ndim == 3 else 'Vector'}VolumeNode")


@pytest.fixture(autouse=True)
def in_a_scene_and_a_folder(scene, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("method", FUNCTIONS)
@pytest.mark.parametrize("case", AWKWARD)
def test_labels_agree(method, case):
    image, control, mask = AWKWARD[case]
    control = control if method in ("one-sided", "co-cluster") else None
    arrays = [each if each.ndim == 3 else each[..., 0] for each in (image, control) if each is not None]
    expected = FUNCTIONS[method](*arrays, 3, mask=mask, spacing=SPACING).labels
    assert expected.max() == 3
    assert_array_equal(through_files(method, image, control, mask), expected)
    assert_array_equal(
        through_nodes(method, image, control, None if mask is None else add_labelmap(mask, OBLIQUE)), expected
    )


@pytest.mark.parametrize("second", [BYTES[0], BYTES[1]], ids=["grey", "colour"])
def test_regions_of_a_picture_agree(second):
    picture = np.stack([BYTES[0], second, BYTES[0]], -1)
    expected = ib.split_and_merge(picture, 3, spacing=SPACING, channel_axis=-1).labels
    assert_array_equal(through_files("split-merge", picture, None, None), expected)
    assert_array_equal(through_nodes("split-merge", picture, None, None), expected)


def test_a_segments_id_goes_before_anothers_name(scene, tmp_path):  # noqa: F811
    volume, outlines = node_of(T1), scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    left = INSIDE & (np.arange(T1.shape[2]) < 14)
    paint(outlines, "a", INSIDE & ~left, volume, name="b")
    paint(outlines, "b", left, volume, name="c")
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "outlines.seg.nrrd"))
    assert storage.WriteData(outlines)
    labels = through_files("histogram", T1, None, None, "--mask", "outlines.seg.nrrd", "--mask-segment", "b")
    assert_array_equal(labels > 0, left)
    assert_array_equal(through_nodes("histogram", T1, None, (outlines, "b")), labels)
