from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import slicer

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.jobs.segmenting import Outcome
from Testing.nodes.building import (
    CONTROL,
    IMAGE,
    TISSUES,
    add_grid_transform,
    add_labelmap,
    add_linear,
    add_volume,
    box,
    contents,
    exported,
    matrix,
    node_ids,
    one_sided,
    paint,
    under,
)
from Testing.nodes.test_geometry import DISPLACED, SHIFT
from Testing.nodes.test_masks import INSIDE, add_roi


def test_a_job_runs_on_a_thread_without_the_scene(scene, image):
    control = under(add_volume(CONTROL, DISPLACED), add_grid_transform(SHIFT))
    job = nodes.prepare(image, "one-sided", control, add_labelmap(INSIDE), classes=3)
    slicer.util.arrayFromVolume(image)[:] = 0
    slicer.util.arrayFromGridTransform(control.GetParentTransformNode())[:] = 0
    scene.Clear(0)
    with ThreadPoolExecutor() as pool:
        (outcome,) = pool.submit(job.run).result()
    assert np.array_equal(outcome.result.labels, TISSUES * INSIDE)
    assert outcome.result.mir == pytest.approx(1, abs=0.01)


def test_cancelling_leaves_the_scene_alone(image, control):
    def cancel(fraction, _stage):
        if fraction > 0:
            raise KeyboardInterrupt

    before = node_ids()
    with pytest.raises(KeyboardInterrupt):
        one_sided(image, control, progress=cancel)
    assert node_ids() == before


def change_a_voxel(volume):
    slicer.util.arrayFromVolume(volume)[0, 0, 0] += 1


def change_the_field(transform):
    slicer.util.arrayFromGridTransform(transform)[:] += 1
    slicer.util.arrayFromGridTransformModified(transform)


CHANGES = {
    "image deleted": lambda image, control, mask: slicer.mrmlScene.RemoveNode(image),
    "control deleted": lambda image, control, mask: slicer.mrmlScene.RemoveNode(control),
    "mask deleted": lambda image, control, mask: slicer.mrmlScene.RemoveNode(mask),
    "scene closed": lambda image, control, mask: slicer.mrmlScene.Clear(0),
    "voxel changed": lambda image, control, mask: change_a_voxel(image),
    "spacing changed": lambda image, control, mask: image.SetSpacing(2, 2, 2),
    "image moved": lambda image, control, mask: under(image, add_linear(matrix(origin=(1, 0, 0)))),
    "field changed": lambda image, control, mask: change_the_field(control.GetParentTransformNode()),
    "field inverted": lambda image, control, mask: control.GetParentTransformNode().Inverse(),
    "mask repainted": lambda image, control, mask: paint(mask, "brain", ~INSIDE, image),
    "segment removed": lambda image, control, mask: mask.RemoveSegment("brain"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_commit_refuses_once_an_input_has_changed(image, output, change):
    control = under(add_volume(CONTROL, DISPLACED), add_grid_transform(SHIFT, stored_from_parent=True))
    paint(output, "brain", INSIDE, image)
    job = nodes.prepare(image, "one-sided", control, (output, "brain"), classes=3)
    outcomes = job.run()
    assert not job.is_stale()
    CHANGES[change](image, control, output)
    assert job.is_stale()
    before = node_ids()
    with pytest.raises(InputError, match=r"not in the scene|has changed or moved|no longer in"):
        nodes.commit(job, outcomes)
    assert node_ids() == before


def test_commit_refuses_once_the_roi_is_resized(scene, image, control):
    roi = add_roi(scene)
    job = nodes.prepare(image, "one-sided", control, roi, classes=3)
    roi.SetSize(3, 3, 3)
    with pytest.raises(InputError, match='mask "box" has changed'):
        nodes.commit(job, job.run())


@pytest.mark.parametrize("stored_from_parent", [False, True])
def test_viewing_renaming_and_saving_are_no_change(scene, output, tmp_path, stored_from_parent):
    holed = IMAGE.astype(np.float32)
    holed[5, 5, 5] = np.nan
    image = add_volume(holed)
    transform = add_grid_transform(SHIFT, stored_from_parent=stored_from_parent)
    paint(output, "brain", INSIDE, image)
    job = nodes.prepare(image, "one-sided", under(add_volume(CONTROL, DISPLACED), transform), (output, "brain"))
    image.SetName("renamed")
    transform.GetTransformFromParent().TransformPoint(0, 0, 0)
    transform.GetTransformToParent().TransformPoint(0, 0, 0)
    paint(output, "other", box(0), image)
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    (result,) = nodes.commit(job, job.run())
    assert np.array_equal(exported(result.segmentation, image) > 0, INSIDE & np.isfinite(holed))


@pytest.mark.parametrize("kind", ["new", "segmentation", "labelmap"])
def test_a_failure_on_the_second_output_takes_back_the_first(image, control, output, kind):
    labelmap = add_labelmap(INSIDE)
    labelmap.CreateDefaultDisplayNodes()
    one_sided(image, control, output=output)
    paint(output, "IBSegmentation_2", INSIDE, image)
    impossible = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    paint(impossible, "mine", INSIDE, image)
    under(impossible, add_grid_transform(bend=2))
    first = {"new": None, "segmentation": output, "labelmap": labelmap}[kind]
    segments, before = contents(output, image), node_ids()
    with pytest.raises(InputError, match="non-linear transform"):
        nodes.segment(image, "co-cluster", control, output=first, control_output=impossible, overwrite=True, classes=2)
    assert node_ids() == before
    assert contents(output, image) == segments
    assert nodes.edited_segments(output) == [segments[1][1]]
    assert np.array_equal(slicer.util.arrayFromVolume(labelmap), INSIDE)


def test_running_out_of_memory_while_writing_leaves_no_node(image, control, monkeypatch):
    def exhausted(_result):
        raise MemoryError

    monkeypatch.setattr(Outcome, "segments", property(exhausted))
    before = node_ids()
    with pytest.raises(MemoryError):
        one_sided(image, control)
    assert node_ids() == before


def test_inputs_of_the_wrong_kind_are_refused_by_name(scene, image, control):
    for volume, cause in [
        (scene.AddNewNodeByClass("vtkMRMLDiffusionTensorVolumeNode", "DTI"), '"DTI" holds tensors'),
        (add_labelmap(TISSUES), '"labelmap" is a labelmap'),
        (scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "blank"), '"blank" has no voxels'),
        (slicer.vtkMRMLScalarVolumeNode(), "not in the scene"),
        (IMAGE, "must be a scalar volume node"),
        ("image", "must be a scalar volume node, not 'image'"),
    ]:
        with pytest.raises(InputError, match=f"The volume .*{cause}"):
            nodes.prepare(volume, "histogram")
        with pytest.raises(InputError, match=f"The control .*{cause}"):
            nodes.prepare(image, "co-cluster", volume)


def test_a_scalar_volume_three_voxels_wide_is_not_taken_for_colour(scene):
    cut = np.s_[:, :, 5:8]
    image = add_volume(IMAGE[cut])
    assert np.array_equal(exported(one_sided(image, add_volume(CONTROL[cut])).segmentation, image), TISSUES[cut])


def test_bad_requests_are_refused_before_any_computing(image, control, output):
    for method, keywords, cause in [
        ("otsu", {}, "no method 'otsu'"),
        ("one-sided", {}, "needs a control"),
        ("histogram", {"control": control}, "takes no control"),
        ("histogram", {"regions": 3}, "no setting 'regions'"),
        ("histogram", {"output": image}, "must be a segmentation node or a labelmap node"),
        ("histogram", {"output": slicer.vtkMRMLSegmentationNode()}, "not in the scene"),
        ("histogram", {"control_output": output}, "no control_output"),
        ("co-cluster", {"control": control, "output": output, "control_output": output}, "of its own"),
    ]:
        with pytest.raises(InputError, match=cause):
            nodes.segment(image, method, progress=lambda *_: pytest.fail("it computed"), **keywords)
