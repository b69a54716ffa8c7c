"""Write labels into a labelmap volume node, with a colour table that names them."""

import numpy as np
import slicer
import vtk

from ..notes import Note
from ..volumes.marks import FINGERPRINT
from ..volumes.segments import TAG_PREFIX, Segment
from .fingerprints import colours_fingerprint, voxels_fingerprint
from .geometry import Node, fill
from .lookup import nodes_of_class

_OUR_TABLE = f"{TAG_PREFIX}table"


class LabelmapOutput:
    """A labelmap volume node, and the means to put it back as it is now."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._scene = node.GetScene()
        self._image = node.GetImageData()
        self._ijk_to_ras = vtk.vtkMatrix4x4()
        node.GetIJKToRASMatrix(self._ijk_to_ras)
        self._transform_id = node.GetTransformNodeID()
        self._attributes = {name: node.GetAttribute(name) for name in node.GetAttributeNames() or ()}
        self._table = node.GetDisplayNode().GetColorNode() if node.GetDisplayNode() else None
        self._written = ""

    def write(
        self, labels: np.ndarray, volume: Node, described: list[Segment], tags: dict[str, str], is_input: bool
    ) -> list[Note]:
        """Replace the voxels, and return notes. Any but the untouched result of an earlier run move to a new node."""
        notes = []
        before = voxels_fingerprint(self._image)
        if before and (is_input or before != self.node.GetAttribute(FINGERPRINT) or _has_edited_table(self.node)):
            kept = self._scene.AddNewNodeByClass(
                self.node.GetClassName(), self._scene.GenerateUniqueName(f"{self.node.GetName()} (kept)")
            )
            image = vtk.vtkImageData()
            image.DeepCopy(self._image)
            _set_contents(kept, image, self._ijk_to_ras, self._transform_id, self._table)
            notes.append(Note(f'What "{self.node.GetName()}" held is kept in "{kept.GetName()}".', "kept"))

        image = fill(vtk.vtkImageData(), labels, volume.GetImageData().GetExtent())
        ijk_to_ras = vtk.vtkMatrix4x4()
        volume.GetIJKToRASMatrix(ijk_to_ras)
        _set_contents(self.node, image, ijk_to_ras, volume.GetTransformNodeID(), self._new_table(described))
        self._written = voxels_fingerprint(image)
        for name, value in {**tags, FINGERPRINT: self._written}.items():
            self.node.SetAttribute(name, value)
        return notes

    def changed_since_written(self) -> bool:
        return voxels_fingerprint(self.node.GetImageData()) != self._written or _has_edited_table(self.node)

    def restore(self) -> None:
        if self._table is not None and not self._scene.IsNodePresent(self._table):
            self._scene.AddNode(self._table)
        _set_contents(self.node, self._image, self._ijk_to_ras, self._transform_id, self._table)
        for name in self.node.GetAttributeNames() or ():
            if name.startswith(TAG_PREFIX):
                self.node.SetAttribute(name, self._attributes.get(name))

    def _new_table(self, described: list[Segment]) -> Node:
        table = slicer.vtkMRMLColorTableNode()
        table.SetName(f"{self.node.GetName()} colours")
        table.SetAttribute(_OUR_TABLE, "1")
        table.SetTypeToUser()
        table.SetHideFromEditors(False)
        table.SetNumberOfColors(len(described) + 1)
        table.GetLookupTable().SetTableRange(0, len(described))
        with slicer.util.NodeModify(table):
            table.SetColor(0, "Excluded", 0, 0, 0, 0)
            for segment in described:
                table.SetColor(segment.label, segment.name, *segment.colour, 1)
        table.SetAttribute(FINGERPRINT, colours_fingerprint(table))
        return self._scene.AddNode(table)


def show_labelmap(node: Node) -> None:
    for view in nodes_of_class(node.GetScene(), "vtkMRMLSliceCompositeNode"):
        view.SetLabelVolumeID(node.GetID())


def _has_edited_table(node: Node) -> bool:
    table = node.GetDisplayNode().GetColorNode() if node.GetDisplayNode() else None
    written = table.GetAttribute(FINGERPRINT) if table else None
    return bool(written) and written != colours_fingerprint(table)


def _set_contents(node: Node, image: Node, ijk_to_ras: Node, transform_id: str | None, table: Node | None) -> None:
    with slicer.util.NodeModify(node):
        node.SetIJKToRASMatrix(ijk_to_ras)
        node.SetAndObserveTransformNodeID(transform_id)
        node.SetAndObserveImageData(image)
    node.CreateDefaultDisplayNodes()
    scene, former = node.GetScene(), node.GetDisplayNode().GetColorNode()
    node.GetDisplayNode().SetAndObserveColorNodeID(table.GetID() if table else "vtkMRMLColorTableNodeLabels")
    if former is not None and former.GetAttribute(_OUR_TABLE):
        users = [shown for shown in nodes_of_class(scene, "vtkMRMLDisplayNode") if shown.GetColorNode() is former]
        if not users:
            scene.RemoveNode(former)
