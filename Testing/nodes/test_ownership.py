"""A segment that the user touched in any way is theirs, and one that they did not is replaced."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import slicer

from IBSegmentationLib import InputError, cli, nodes
from Testing.cli.files import save
from Testing.nodes.building import (
    CONTROL,
    IMAGE,
    OBLIQUE,
    TISSUES,
    add_volume,
    contents,
    ids,
    names,
    one_sided,
    paint,
    through_bundle,
    through_seg_nrrd,
    voxels,
)
from Testing.nodes.test_masks import INSIDE
from Testing.nodes.test_outputs import OURS
from Testing.saved import make

Logic = slicer.vtkSlicerSegmentationsModuleLogic
FIRST_RELEASE = Path(make.__file__).parent / "1"
BRAIN = "Segmentation category and type~SCT^123037004^Anatomical Structure~SCT^12738006^Brain~^^~Anatomic codes~^^~^^"
MARKS = {
    "terminology": (lambda segment: segment.SetTerminology(BRAIN), lambda segment: segment.GetTerminology() == BRAIN),
    "status": (
        lambda segment: Logic.SetSegmentStatus(segment, Logic.Completed),
        lambda segment: Logic.GetSegmentStatus(segment) == Logic.Completed,
    ),
    "tag": (lambda segment: segment.SetTag("Reader", "second: agreed"), lambda segment: segment.HasTag("Reader")),
    "empty tag": (lambda segment: segment.SetTag("Seen", ""), lambda segment: segment.HasTag("Seen")),
}


def segment(node, segment_id):
    return node.GetSegmentation().GetSegment(segment_id)


def load(path):
    return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))


@pytest.mark.parametrize("kind", MARKS)
def test_what_the_user_set_on_a_segment_survives(image, control, tmp_path, kind):
    mark, is_marked = MARKS[kind]
    result = one_sided(image, control)
    output = result.segmentation
    mark(segment(output, OURS[1]))
    with pytest.raises(InputError, match="has changed since"):
        result.undo()
    assert nodes.edited_segments(through_seg_nrrd(output, tmp_path / "a.seg.nrrd")) == [names(output)[1]]
    result.recut(2)
    one_sided(image, control, output=output)
    assert len(ids(output)) == 4
    assert is_marked(segment(output, OURS[1]))
    assert np.array_equal(voxels(output, OURS[1], image), TISSUES == 2)


def test_a_status_taken_back_is_no_edit(image, control, output):
    one_sided(image, control, output=output)
    for status in (Logic.Flagged, Logic.NotStarted):
        Logic.SetSegmentStatus(segment(output, OURS[0]), status)
    assert nodes.edited_segments(output) == []


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("taken", [OURS[1:2], OURS])
def test_segments_taken_into_another_node_are_the_users(image, control, output, tmp_path, moved, taken):
    source = one_sided(image, control).segmentation
    for key in taken:
        assert output.GetSegmentation().CopySegmentFromSegmentation(source.GetSegmentation(), key, moved)
    image, control, output = through_bundle(tmp_path / "scene.mrb", image, control, output)
    before = contents(output, image)
    for classes in (3, 3, 2):  # the very run that they came from, too
        one_sided(image, control, classes=classes, output=output, overwrite=True)
        assert contents(output, image)[: len(taken)] == before
        assert len(ids(output)) == len(taken) + classes


def test_a_copy_into_another_result_is_the_users(image, control, output):
    source = one_sided(image, control).segmentation
    one_sided(image, control, output=output)
    output.GetSegmentation().CopySegmentFromSegmentation(source.GetSegmentation(), OURS[1])
    copy = ids(output)[-1]
    one_sided(image, control, classes=2, output=output)
    assert ids(output) == [copy, *OURS[:2]]


def test_after_undo_the_earlier_segments_are_ours_again(image, control, output):
    one_sided(image, control, output=output).recut(2).undo()
    one_sided(image, control, classes=1, output=output)
    assert ids(output) == OURS[:1]


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_run_replaces_the_untouched_segments_of_ibseg(image, control, tmp_path, monkeypatch, saved_again):
    monkeypatch.chdir(tmp_path)
    for name, values in (("image", IMAGE), ("control", CONTROL), ("mask", INSIDE.astype(np.uint8))):
        save(f"{name}.nrrd", values, OBLIQUE)
    command = "one-sided image.nrrd --control control.nrrd --mask mask.nrrd --classes 3 -o a.seg.nrrd"
    assert cli.main(command.split()) == 0
    output = load(tmp_path / "a.seg.nrrd")
    if saved_again:
        output = through_seg_nrrd(output, tmp_path / "b.seg.nrrd")
    assert nodes.edited_segments(output) == []
    paint(output, OURS[2], INSIDE, image)
    one_sided(image, control, classes=2, output=output)
    assert ids(output) == [OURS[2], *OURS[:2]]


def test_a_file_of_the_first_release_shows_which_segments_are_untouched(tmp_path):
    image, control = add_volume(make.IMAGE), add_volume(make.CONTROL)
    output = load(shutil.copy(FIRST_RELEASE / "tissues.seg.nrrd", tmp_path))
    assert nodes.edited_segments(output) == []
    slicer.util.arrayFromSegmentInternalBinaryLabelmap(output, OURS[2])[0, 6, 0] = 0
    assert nodes.edited_segments(output) == names(output)[2:]
    resaved = through_seg_nrrd(output, tmp_path / "resaved.seg.nrrd")
    assert nodes.edited_segments(resaved) == names(resaved)  # nothing shows any longer which was edited
    one_sided(image, control, classes=2, output=output)
    assert ids(output) == [OURS[2], *OURS[:2]]


def test_a_segment_of_the_first_release_in_another_node_is_the_users(scene):
    assert scene.ReadFromMRB(str(FIRST_RELEASE / "scene.mrb"), False)
    source = scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")
    own = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    own.GetSegmentation().CopySegmentFromSegmentation(source.GetSegmentation(), OURS[0], True)
    one_sided(*map(scene.GetFirstNodeByName, ("image", "control")), classes=2, output=own)
    assert (len(ids(own)), names(own)[0]) == (3, "Class 1 (100 to 102)")


def test_a_renamed_label_of_a_labelmap_survives(scene, image, control):
    result = one_sided(image, control, output=scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", "labels"))
    result.segmentation.GetDisplayNode().GetColorNode().SetColorName(2, "Tumour")
    with pytest.raises(InputError, match="has changed since"):
        result.undo()
    result.recut(2)
    kept = scene.GetFirstNodeByName("labels (kept)")
    assert kept.GetDisplayNode().GetColorNode().GetColorName(2) == "Tumour"
    assert np.array_equal(slicer.util.arrayFromVolume(kept), TISSUES)
