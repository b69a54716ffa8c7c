"""Keep up with the scene and its nodes."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import slicer
import vtk

Scene = slicer.vtkMRMLScene

# Observer priorities, to hear of a change before or after the node selectors do.
FIRST, LAST = 100.0, -100.0
_CONTENT_EVENTS = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
)


class SceneListener(Protocol):
    def on_scene_closing(self) -> None: ...

    def on_scene_settled(self, removed: list[Any]) -> None:
        """After a batch or a removal, with the nodes that have left."""

    def on_node_added(self, node: Any) -> None: ...


class SceneWatcher:
    """While `unsettled`, nodes are coming and going, and selectors jump between them by themselves."""

    def __init__(self, listener: SceneListener) -> None:
        self._listener = listener
        self._in_batch = False
        self._removals = 0  # under way; removing a node can remove others
        self._removed: list[Any] = []
        self._observers = slicer.util.VTKObservationMixin()
        for event, callback, priority in (
            (Scene.StartCloseEvent, lambda *_: listener.on_scene_closing(), FIRST),
            (Scene.StartBatchProcessEvent, self._on_batch_started, FIRST),
            (Scene.EndBatchProcessEvent, self._on_batch_ended, LAST),
            (Scene.NodeAboutToBeRemovedEvent, self._on_node_leaving, FIRST),
            (Scene.NodeRemovedEvent, self._on_node_left, LAST),
            (Scene.NodeAddedEvent, self._on_node_added, LAST),
        ):
            self._observers.addObserver(slicer.mrmlScene, event, callback, priority=priority)

    @property
    def unsettled(self) -> bool:
        return self._in_batch or self._removals > 0

    def close(self) -> None:
        self._observers.removeObservers()

    def _on_batch_started(self, *_event: object) -> None:
        self._in_batch = True

    def _on_batch_ended(self, *_event: object) -> None:
        self._in_batch = False
        self._tell_if_settled()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_leaving(self, _scene: Any, _event: str, node: Any) -> None:
        self._removals += 1
        self._removed.append(node)

    def _on_node_left(self, *_event: object) -> None:
        self._removals -= 1
        self._tell_if_settled()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_added(self, _scene: Any, _event: str, node: Any) -> None:
        self._listener.on_node_added(node)

    def _tell_if_settled(self) -> None:
        if not self.unsettled:
            removed, self._removed = self._removed, []
            self._listener.on_scene_settled(removed)


class NodeWatcher:
    """Calls back when one of some nodes may have changed or moved."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._closed = False
        self._tags: dict[Any, list[int]] = {}

    def watch(self, nodes: Iterable[Any]) -> None:
        wanted = {node for node in nodes if node is not None and not self._closed}
        for node in self._tags.keys() - wanted:
            for tag in self._tags.pop(node):
                node.RemoveObserver(tag)
        for node in wanted - self._tags.keys():
            self._tags[node] = [node.AddObserver(event, lambda *_: self._callback()) for event in _CONTENT_EVENTS]

    def close(self) -> None:
        """For good. VTK crashes on calling an observer that Python has collected along with its owner."""
        self._closed = True
        self.watch(())
