import numpy as np
import slicer


def labels_in(output, volume):
    """A segmentation's voxels on the volume's grid, numbered in segment order."""
    labels = np.zeros(slicer.util.arrayFromVolume(volume).shape, int)
    for label, segment_id in enumerate(output.GetSegmentation().GetSegmentIDs(), start=1):
        labels[slicer.util.arrayFromSegmentBinaryLabelmap(output, segment_id, volume) > 0] = label
    return labels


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
    return slicer.util.getModuleWidget("IBSegmentation").presenter.choices.settings
