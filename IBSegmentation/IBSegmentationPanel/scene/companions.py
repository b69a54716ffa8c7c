"""The table and the maps that go with an output. One that the user has changed is theirs, and stays."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import slicer
from slicer.i18n import tr as _

from IBSegmentationLib import InputError
from IBSegmentationLib.nodes.fingerprints import voxels_fingerprint
from IBSegmentationLib.notes import Note
from IBSegmentationLib.volumes.marks import FINGERPRINT, digest

from .borrowing import Loans, in_scene, remove

# The reference roles by which an output node knows its companions.
_ROLE = "IBSegmentation.{}"
_COLUMNS_WITHOUT_FINGERPRINT = 5


def companion_of(output: Any, kind: str) -> Any:
    node = output.GetNodeReference(_ROLE.format(kind))
    return node if in_scene(node) else None


class Companions:
    """What one Apply does to them, and the way back. `inputs` are nodes that the run has read, which stay too."""

    def __init__(self, inputs: Collection[Any], notes: list[Note]) -> None:
        self._inputs, self._notes = inputs, notes
        self._written: list[Any] = []
        self._added: list[Any] = []
        self._way_back = ExitStack()

    def to_write(self, output: Any, kind: str, class_name: str, name: str) -> Any:
        """A node of this kind for the output. Call `seal` once it is filled."""
        if node := self._replaceable(output, kind):
            former = getattr(slicer, class_name)()
            former.CopyContent(node)
            self._way_back.callback(node.CopyContent, former)
            return node
        node = slicer.mrmlScene.AddNewNodeByClass(class_name, name.format(name=output.GetName()))
        self._added.append(node)
        output.SetNodeReferenceID(_ROLE.format(kind), node.GetID())
        return node

    def seal(self, node: Any) -> None:
        node.SetAttribute(FINGERPRINT, _fingerprint(node))
        self._written.append(node)

    def drop_map(self, output: Any, kind: str) -> None:
        """Take away a map that describes an earlier result."""
        if node := self._replaceable(output, kind):
            self._detach(output, kind, node)
            self._way_back.callback(_put_back, node, node.GetDisplayNode())
            remove(node)

    def check_undo(self) -> None:
        for node in filter(in_scene, self._written):
            if _is_edited(node):
                message = _('"{name}" has changed since this result; undoing would lose that.')
                raise InputError(message.format(name=node.GetName()))

    def undo(self, loans: Loans) -> None:
        """The views' `loans` can be given back only while both the earlier and the new maps are in the scene."""
        self._way_back.close()
        loans.give_back()
        remove(*self._added)

    def _replaceable(self, output: Any, kind: str) -> Any:
        node = companion_of(output, kind)
        if node is None or not (node in self._inputs or _is_edited(node)):
            return node
        self._detach(output, kind, node)
        name = node.GetName()
        if name.startswith(output.GetName()):  # or it would pass for the new result's
            self._way_back.callback(node.SetName, name)
            node.SetName(slicer.mrmlScene.GenerateUniqueName(_("{name} (kept)").format(name=name)))
        self._notes.append(Note(_('Kept from an earlier run: "{name}".').format(name=node.GetName()), "kept"))
        return None

    def _detach(self, output: Any, kind: str, node: Any) -> None:
        role = _ROLE.format(kind)
        self._way_back.callback(lambda: output.SetNodeReferenceID(role, node.GetID() if in_scene(node) else None))
        output.SetNodeReferenceID(role, None)


def _put_back(volume: Any, display: Any) -> None:
    volume.SetAndObserveStorageNodeID(None)
    volume.SetAndObserveDisplayNodeID(slicer.mrmlScene.AddNode(display).GetID() if display else None)
    slicer.mrmlScene.AddNode(volume)


def _is_edited(node: Any) -> bool:
    if written := node.GetAttribute(FINGERPRINT):
        return written != _fingerprint(node)
    # Version 0.1.0 wrote no fingerprint. Its tables were locked, and Slicer's views edit only an unlocked one.
    is_table = node.IsA("vtkMRMLTableNode")
    return is_table and not (node.GetLocked() and node.GetNumberOfColumns() == _COLUMNS_WITHOUT_FINGERPRINT)


def _fingerprint(node: Any) -> str:
    if not node.IsA("vtkMRMLTableNode"):
        return digest(node.GetName(), voxels_fingerprint(node.GetImageData()))
    rows, columns = range(node.GetNumberOfRows()), range(node.GetNumberOfColumns())
    cells = [[node.GetColumnName(column), *(node.GetCellText(row, column) for row in rows)] for column in columns]
    return digest(node.GetName(), cells)
