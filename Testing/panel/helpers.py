import numpy as np
import slicer

from IBSegmentationLib import nodes


def voxels_in(output, segment_id, volume):
    displays = set(slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeDisplayNode"))
    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(output, segment_id, volume) > 0
    # Slicer's function leaves one behind, which would pass for a leak of ours.
    for display in set(slicer.util.getNodesByClass("vtkMRMLLabelMapVolumeDisplayNode")) - displays:
        slicer.mrmlScene.RemoveNode(display)
    return voxels


def labels_in(output, volume):
    """A segmentation's voxels on the volume's grid, numbered in segment order."""
    labels = np.zeros(slicer.util.arrayFromVolume(volume).shape, int)
    for label, segment_id in enumerate(output.GetSegmentation().GetSegmentIDs(), start=1):
        labels[voxels_in(output, segment_id, volume)] = label
    return labels


def segments_in(output, volume):
    """Each segment's voxels by its name."""
    segmentation = output.GetSegmentation()
    return {
        segmentation.GetSegment(key).GetName(): voxels_in(output, key, volume) for key in segmentation.GetSegmentIDs()
    }


def last_segmentation():
    return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")[-1]


def add_segmentation(volume, **segments):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Drawn")
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for name, voxels in segments.items():
        node.GetSegmentation().AddEmptySegment(name, name)
        slicer.util.updateSegmentBinaryLabelmapFromArray(voxels.astype(np.uint8), node, name, volume)
    return node


def node_ids():
    return {node.GetID() for node in slicer.mrmlScene.GetNodes()}


def set_number(user, name, value):
    user.choose(f"{name}_mode", "(number)")
    user.type(name, value)


def settings_in_scene():
    return presenter().choices.settings


def presenter():
    return slicer.util.getModuleWidget("IBSegmentation").presenter


def preview_node():
    """The preview segmentation as a user would find it in the scene, or None."""
    found = [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if not node.GetSaveWithScene()]
    assert len(found) <= 1
    return found[0] if found else None


def output_of(user, role="output"):
    return user.find(role).currentNode()


def library_labels(volume, method, **arguments):
    """What the library gives for the same inputs, with nothing added to the scene."""
    return nodes.prepare(volume, method, **arguments).run()[0].result.labels


def settle(user):
    """Wait for all background work, the checks included."""
    user.wait_until(lambda: not presenter().needs_polling)


def add_shift(node, millimetres):
    """Put a node under a new transform that moves it to the right."""
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix = np.eye(4)
    matrix[0, 3] = millimetres
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def add_head_in_air():
    """A ball of two tissues in noisy air, and where the ball is."""
    radius = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0)
    voxels = np.select([radius < 10, radius < 16], [600, 300], 20) + np.random.default_rng(0).normal(0, 5, radius.shape)
    return slicer.util.addVolumeFromArray(voxels.astype(np.int16)), radius < 16
