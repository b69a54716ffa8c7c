import json

import numpy as np
import pytest
import slicer

from IBSegmentationLib import __version__, nodes
from Testing.nodes.building import (
    OBLIQUE,
    TISSUES,
    add_grid_transform,
    add_linear,
    add_volume,
    exported,
    ids,
    matrix,
    names,
    one_sided,
    paint,
    tag,
    through_bundle,
    through_seg_nrrd,
    under,
    voxels,
)
from Testing.nodes.test_masks import INSIDE, add_roi

TURN = matrix(origin=(10, -4, 3), degrees=-50)


@pytest.mark.parametrize("route", ["seg.nrrd", "mrb"])
@pytest.mark.parametrize("kind", ["linear", "grid"])
def test_an_oblique_volume_under_a_transform_survives_saving(scene, image, control, tmp_path, kind, route):
    transform = add_linear(TURN) if kind == "linear" else add_grid_transform((10, -4, 3), stored_from_parent=True)
    to_world = TURN if kind == "linear" else matrix(origin=(10, -4, 3))
    in_world = add_volume(TISSUES, to_world @ OBLIQUE, "in world")
    mask = add_roi(scene, to_world @ OBLIQUE)
    result = one_sided(under(image, transform), under(control, transform), mask=mask)
    saved_ids, saved_names = ids(result.segmentation), names(result.segmentation)

    if route == "mrb":
        loaded, image, in_world = through_bundle(tmp_path / "scene.mrb", result.segmentation, image, in_world)
    else:
        loaded = under(through_seg_nrrd(result.segmentation, tmp_path / "saved.seg.nrrd"), transform)
    assert np.array_equal(exported(loaded, image), TISSUES * INSIDE)
    assert np.array_equal(exported(loaded, in_world), TISSUES * INSIDE)
    assert (ids(loaded), names(loaded)) == (saved_ids, saved_names)
    assert (tag(loaded, saved_ids[0], "method"), tag(loaded, saved_ids[0], "version")) == ("one-sided", __version__)
    assert json.loads(tag(loaded, saved_ids[0], "settings"))["classes"] == 3
    assert nodes.edited_segments(loaded) == []


def test_saving_may_crop_and_merge_layers_without_that_counting_as_an_edit(scene, image, control, output, tmp_path):
    paint(output, "mine", np.roll(INSIDE, 9, axis=2), image)
    one_sided(image, control, mask=add_roi(scene), output=output)
    output.AddDefaultStorageNode()
    output.GetStorageNode().SetCropToMinimumExtent(True)
    image, control, output = through_bundle(tmp_path / "scene.mrb", image, control, output)
    assert output.GetSegmentation().GetNumberOfLayers() == 1
    assert nodes.edited_segments(output) == []
    one_sided(image, control, output=output)
    assert np.array_equal(voxels(output, "mine", image), np.roll(INSIDE, 9, axis=2))
    assert np.array_equal(exported(output, image, ids(output)[1:]), TISSUES)


def test_300_regions_survive(image, tmp_path):
    result = nodes.segment(image, "split-merge", regions=300, split_regions=1000)
    loaded = through_seg_nrrd(result.segmentation, tmp_path / "regions.seg.nrrd")
    assert len(set(names(loaded))) == 300
    assert names(loaded) == names(result.segmentation)
    assert np.array_equal(exported(loaded, image), result.labels)
    assert nodes.edited_segments(loaded) == []


def test_a_labelmap_output_survives_and_is_still_known_as_ours(scene, image, control, tmp_path):
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", "labels")
    one_sided(image, control, output=labelmap)
    image, control, labelmap = through_bundle(tmp_path / "scene.mrb", image, control, labelmap)
    assert np.array_equal(slicer.util.arrayFromVolume(labelmap), TISSUES)
    assert labelmap.GetDisplayNode().GetColorNode().GetColorName(2) == "Class 2 (20 to 44)"
    assert json.loads(labelmap.GetAttribute("IBSegmentation.settings"))["classes"] == 3
    one_sided(image, control, classes=2, output=labelmap)
    assert scene.GetNumberOfNodesByClass("vtkMRMLLabelMapVolumeNode") == 1


@pytest.mark.parametrize("name", ["Müller/脑 1", "<b>T1</b> | =1+1", "two\nlines"])
def test_odd_names_stay_text(image, control, output, tmp_path, name):
    image.SetName(name)
    paint(output, "mask", INSIDE, image, name)
    result = one_sided(image, control, mask=(output, name))
    assert result.segmentation.GetName() == f"{name} one-sided"
    result.segmentation.GetSegmentation().GetNthSegment(0).SetName(name)
    loaded = through_seg_nrrd(result.segmentation, tmp_path / "Müller 脑.seg.nrrd")
    assert np.array_equal(exported(loaded, image), TISSUES * INSIDE)
    assert nodes.edited_segments(loaded) == [name]
