"""Borrow from the scene without leaving traces."""

from typing import Any

import slicer

TEMPORARY = "IBSegmentation.temporary"


def add_temporary(class_name: str, name: str) -> Any:
    """A node that is not saved with the scene and, where Slicer allows, not listed."""
    node = getattr(slicer, class_name)()
    node.SetName(name)
    node.SetAttribute(TEMPORARY, "1")
    node.SetSaveWithScene(False)
    # The Data module logs an error for each segment of a hidden segmentation.
    node.SetHideFromEditors(class_name != "vtkMRMLSegmentationNode")
    slicer.mrmlScene.AddNode(node)
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if item := hierarchy.GetItemByDataNode(node):
        hierarchy.SetItemAttribute(item, TEMPORARY, "1")
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(False)
    return node


def is_temporary(node: Any) -> bool:
    return node is not None and bool(node.GetAttribute(TEMPORARY))


def in_scene(node: Any) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def remove(*nodes: Any) -> None:
    """Take nodes out of the scene with their display and storage nodes. Those that are gone already are skipped."""
    for node in filter(in_scene, nodes):
        parts = [node.GetDisplayNode()] if node.IsA("vtkMRMLDisplayableNode") else []
        parts += [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
        for each in (node, *parts):
            if in_scene(each):
                slicer.mrmlScene.RemoveNode(each)


def slice_views() -> list[Any]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


class Loans:
    """Properties of the user's nodes, changed for a while. One that the user has since set stays as they set it."""

    def __init__(self) -> None:
        self._loans: dict[tuple[Any, str], tuple[Any, Any]] = {}

    def set(self, node: Any, name: str, value: Any) -> None:
        """Does `node.Set<name>(value)`."""
        now = getattr(node, f"Get{name}")()
        former, lent = self._loans.get((node, name), (now, now))
        self._loans[node, name] = (former if now == lent else now, value)
        getattr(node, f"Set{name}")(value)

    def give_back(self) -> None:
        loans, self._loans = self._loans, {}
        for (node, name), (former, lent) in loans.items():
            if in_scene(node) and getattr(node, f"Get{name}")() == lent:
                gone = name.endswith("ID") and not (former and slicer.mrmlScene.GetNodeByID(former))
                getattr(node, f"Set{name}")(None if gone else former)
