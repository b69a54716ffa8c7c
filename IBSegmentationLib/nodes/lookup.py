"""Find nodes in a scene without keeping them alive."""

from typing import Any

from .geometry import Node


def nodes_of_class(scene: Any, *class_names: str) -> list[Node]:
    """The scene's nodes of these classes and their subclasses.

    `scene.GetNodesByClass` hands its caller a collection that Python never frees, nor the nodes in it.
    """
    return [node for node in scene.GetNodes() if any(node.IsA(name) for name in class_names)]
