"""Phantoms and nodes for the tests, and ways to read results back that use Slicer's own code rather than ours."""

import numpy as np
import slicer
import vtk
from scipy.spatial.transform import Rotation
from vtk.util import numpy_support

from IBSegmentationLib import nodes

# Three tissues with no gap between their intensities, so only a control in exactly the right place explains them fully.
TISSUES = np.ones((10, 14, 18), np.uint8)
TISSUES[1:8, 2:9, 3:16] = 2
TISSUES[3:9, 6:13, 5:10] = 3
IMAGE = np.random.default_rng(0).integers(np.array([0, 10, 20, 45])[TISSUES], np.array([0, 20, 45, 60])[TISSUES])
IMAGE = IMAGE.astype(np.int16)
CONTROL = np.array([0, 500, 100, 300], np.int16)[TISSUES]


def matrix(spacing=(1, 1, 1), origin=(0, 0, 0), degrees=0):
    result = np.eye(4)
    result[:3, :3] = Rotation.from_rotvec(np.array([1, 2, 2]) / 3 * degrees, degrees=True).as_matrix() * spacing
    result[:3, 3] = origin
    return result


OBLIQUE = matrix((0.7, 0.9, 1.6), (-12, 7, 30), degrees=30)


def box(*slices):
    inside = np.zeros(TISSUES.shape, bool)
    inside[slices] = True
    return inside


def add_volume(voxels, ijk_to_ras=OBLIQUE, name="volume", kind="vtkMRMLScalarVolumeNode"):
    return slicer.util.addVolumeFromArray(np.ascontiguousarray(voxels), ijk_to_ras, name, kind)


def add_labelmap(voxels, ijk_to_ras=OBLIQUE):
    return add_volume(voxels.astype(np.uint8), ijk_to_ras, "labelmap", "vtkMRMLLabelMapVolumeNode")


def add_linear(to_parent):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(to_parent))
    return node


def add_grid_transform(shift=(0, 0, 0), bend=0.0, stored_from_parent=False):
    """A displacement field that moves points by `shift`, and sideways by up to `bend` millimetres."""
    field = np.zeros((21, 21, 21, 3)) + shift
    field[..., 0] += bend * np.sin(np.arange(21) / 2)[:, None, None]
    grid = vtk.vtkImageData()
    grid.SetDimensions(21, 21, 21)
    grid.SetSpacing(10, 10, 10)
    grid.SetOrigin(-100, -100, -100)
    values = -field if stored_from_parent else field
    grid.GetPointData().SetScalars(numpy_support.numpy_to_vtk(values.reshape(-1, 3), deep=True))
    transform = slicer.vtkOrientedGridTransform()
    transform.SetDisplacementGridData(grid)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    (node.SetAndObserveTransformFromParent if stored_from_parent else node.SetAndObserveTransformToParent)(transform)
    return node


def under(node, transform):
    node.SetAndObserveTransformNodeID(transform.GetID())
    return node


def paint(segmentation, segment_id, inside, volume, name=None):
    """Set a segment's voxels as a user would, making the segment if need be."""
    if segmentation.GetSegmentation().GetSegment(segment_id) is None:
        if not ids(segmentation):
            segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        segmentation.GetSegmentation().AddEmptySegment(segment_id, name or segment_id, (1, 0, 0))
    slicer.util.updateSegmentBinaryLabelmapFromArray(inside.astype(np.uint8), segmentation, segment_id, volume)


def one_sided(image, control, classes=3, **keywords):
    return nodes.segment(image, "one-sided", control, classes=classes, **keywords)


def ids(segmentation):
    return list(segmentation.GetSegmentation().GetSegmentIDs())


def names(segmentation):
    return [segmentation.GetSegmentation().GetSegment(each).GetName() for each in ids(segmentation)]


def tag(segmentation, segment_id, name):
    value = vtk.reference("")
    segmentation.GetSegmentation().GetSegment(segment_id).GetTag(f"IBSegmentation.{name}", value)
    return value.get()


def voxels(segmentation, segment_id, volume):
    return slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, segment_id, volume) > 0


def exported(segmentation, volume, segment_ids=None):
    """Segments on the grid of `volume`, numbered in the order given."""
    labels = np.zeros(slicer.util.arrayFromVolume(volume).shape, int)
    for label, segment_id in enumerate(segment_ids or ids(segmentation), 1):
        inside = voxels(segmentation, segment_id, volume)
        assert not labels[inside].any()
        labels[inside] = label
    return labels


def contents(segmentation, volume):
    """All that a user would miss, in a form that compares with ==."""
    segment = segmentation.GetSegmentation().GetSegment
    return [
        (each, segment(each).GetName(), segment(each).GetColor(), voxels(segmentation, each, volume).tobytes())
        for each in ids(segmentation)
    ]


def node_ids():
    return {node.GetID() for node in slicer.mrmlScene.GetNodes()}


def through_seg_nrrd(segmentation, path):
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetFileName(str(path))
    assert storage.WriteData(segmentation)
    return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))


def through_bundle(path, *wanted):
    """Save, close and load the scene, and return the new nodes that stand for `wanted`."""
    scene, node_names = slicer.mrmlScene, [node.GetName() for node in wanted]
    assert scene.WriteToMRB(str(path))
    scene.Clear(0)
    assert scene.ReadFromMRB(str(path), False)
    return [scene.GetFirstNodeByName(name) for name in node_names]
