"""A scene that is saved during a preview, or with a plot, loads as it would be after Cancel.

Slicer gives no notice of saving, so the way back is kept in the scene, and followed after loading.
"""

import json
from typing import Any, ClassVar

import slicer
import vtk

from .borrowing import TEMPORARY, Loans, remove
from .watching import FIRST, LAST

_LEDGER = "IBSegmentation.loans"
_HIDDEN_BY_0_1_0 = "IBSegmentation.hiddenByPreview"


class SavedLoans(Loans):
    """Loans that are listed in a hidden node for as long as they last. Loading may change IDs, but not references."""

    ledgers: ClassVar[set[Any]] = set()

    def __init__(self) -> None:
        super().__init__()
        self._ledger: Any = None

    def set(self, node: Any, name: str, value: Any) -> None:
        super().set(node, name, value)
        if self._ledger is None:
            self._ledger = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", _LEDGER)
            self.ledgers.add(self._ledger)
        for index, ((borrowed, what), values) in enumerate(self._loans.items()):
            self._ledger.SetParameter(str(index), json.dumps([what, *values]))
            self._ledger.SetNodeReferenceID(f"{index}", borrowed.GetID())
            if what.endswith("ID"):
                for role, node_id in zip(("former", "lent"), values, strict=True):
                    self._ledger.SetNodeReferenceID(f"{index}{role}", node_id)

    def give_back(self) -> None:
        super().give_back()
        ledger, self._ledger = self._ledger, None
        self.ledgers.discard(ledger)
        remove(ledger)

    @classmethod
    def read(cls, ledger: Any) -> "SavedLoans":
        loans = cls()
        loans._ledger = ledger
        for index in range(ledger.GetParameterCount()):
            name, former, lent = json.loads(ledger.GetParameter(str(index)))
            if name.endswith("ID"):
                former, lent = (ledger.GetNodeReferenceID(f"{index}{role}") for role in ("former", "lent"))
            loans._loans[ledger.GetNodeReference(f"{index}"), name] = (former, lent)
        return loans


def clear_saved_preview() -> None:
    """For the end of an import, before the Data module hears of it."""
    for display in slicer.util.getNodesByClass("vtkMRMLSegmentationDisplayNode"):
        if display.GetAttribute(_HIDDEN_BY_0_1_0):
            display.RemoveAttribute(_HIDDEN_BY_0_1_0)
            display.SetVisibility(True)

    observers = slicer.util.VTKObservationMixin()

    # The loaded entries of the Data module cannot be reached until the batch ends.
    def on_batch_ended(scene: Any, _event: str) -> None:
        hierarchy = slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(scene)
        observers.removeObservers()
        items = vtk.vtkIdList()
        hierarchy.GetItemChildren(hierarchy.GetSceneItemID(), items, True)
        for item in [item for item in map(items.GetId, range(items.GetNumberOfIds())) if _is_left(hierarchy, item)]:
            hierarchy.RemoveItem(item)
        for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode"):
            if node.GetName() == _LEDGER and node not in SavedLoans.ledgers:
                SavedLoans.read(node).give_back()

    observers.addObserver(slicer.mrmlScene, slicer.vtkMRMLScene.EndBatchProcessEvent, on_batch_ended, priority=LAST)
    for hierarchy in slicer.util.getNodesByClass("vtkMRMLSubjectHierarchyNode"):
        observers.addObserver(hierarchy, hierarchy.SubjectHierarchyItemAddedEvent, _disown_segment, priority=FIRST)


def _is_left(hierarchy: Any, item: int) -> bool:
    """Slicer saves the Data module's entry even for a node that it does not save."""
    return bool(hierarchy.HasItemAttribute(item, TEMPORARY) and not hierarchy.GetItemDataNode(item))


@vtk.calldata_type(vtk.VTK_LONG)
def _disown_segment(hierarchy: Any, _event: str, item: int | None) -> None:
    """Each of Slicer's trees would look for the segment of such an entry, and log errors."""
    if item and _is_left(hierarchy, hierarchy.GetItemParent(item)):
        hierarchy.RemoveItemAttribute(item, slicer.vtkMRMLSegmentationNode.GetSegmentIDAttributeName())
