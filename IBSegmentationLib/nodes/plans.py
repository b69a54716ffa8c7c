"""A segmentation or a labelmap as a plan: each of its segments on its own, copied out of the scene."""

from dataclasses import dataclass, replace

from ..errors import InputError
from ..volumes import Volume
from ..volumes.outlines import Outline, labelmap_outlines
from .geometry import Node, detached, identical
from .inputs import LABELMAP_NODE, called, check_in_scene, is_a, read_voxels
from .layers import segments_of
from .outlines import is_outline, named_labels, read_outlines


@dataclass(frozen=True)
class Plan:
    """`outlines` are by segment ID, or by a labelmap's value as text. Surfaces are drawn on the grid of `scan`."""

    node: Node
    scan: Volume
    outlines: dict[str, Outline]

    @classmethod
    def of(cls, node: Node, scan: Volume) -> "Plan":
        if not is_outline(node):
            raise InputError(f"The plan must be a segmentation node or a labelmap node, not {called(node)}.")
        outlines = _read(node, scan)
        if not outlines:
            raise InputError(f'Nothing is painted in the plan "{node.GetName()}". Choose another, or none.')
        copies = {layer: detached(layer) for layer in {each.layer for each in outlines.values()}}
        return cls(node, scan, {key: replace(each, layer=copies[each.layer]) for key, each in outlines.items()})

    def check_unchanged(self) -> None:
        now = _read(self.node, self.scan)
        pairs = list(zip(self.outlines.values(), now.values(), strict=False))
        if not (
            list(now) == list(self.outlines)
            and all((a.category, a.label) == (b.category, b.label) for a, b in pairs)
            and all(identical(*layers) for layers in {(a.layer, b.layer) for a, b in pairs})
        ):
            raise InputError(f'The plan "{self.node.GetName()}" has changed or moved since it was read. Run it again.')


def segment_names(plan: Node) -> dict[str, str]:
    """What `tumour` may be: a segmentation's IDs, or a labelmap's values as text, each with its name."""
    if not is_a(plan, LABELMAP_NODE):
        return {key: segment.GetName() for key, segment in segments_of(plan).items()}
    return {key: outline.category.name for key, outline in _labelmap_outlines(plan).items()}


def _labelmap_outlines(node: Node) -> dict[str, Outline]:
    labels = replace(read_voxels(node, "plan"), categories=named_labels(node))
    return {str(value): outline for value, outline in labelmap_outlines(labels).items()}


def _read(node: Node, scan: Volume) -> dict[str, Outline]:
    check_in_scene(node, "plan")
    if is_a(node, LABELMAP_NODE):
        return _labelmap_outlines(node)
    return read_outlines(node, tuple(segments_of(node)), scan, "plan")
