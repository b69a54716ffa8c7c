"""An `Outliner` kept in step with the scene, for the console and the Segment Editor alike."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import InputError
from ..jobs.outlining import Outliner
from ..outlines.extents import ends
from ..settings import MAX_CHANNELS
from ..volumes import Volume
from ..volumes.resampling import resample, same_grid
from .geometry import Node, placement
from .grids import SegmentEdit, SegmentGrid, geometry_of, state_of
from .inputs import SCALAR_NODE, channels_of, check_in_scene, is_a, read_voxels, volume_input
from .layers import LABELMAP, Segments


class Tracing:
    """Call `follow`, then `mark`. Write the edit that it gives into the segment, and call `written`.

    The scans are read again only once they have changed or moved, and the segment only once something else has.
    """

    def __init__(self) -> None:
        self.grid: SegmentGrid
        self.channels: list[np.ndarray] = []
        self.outliner: Outliner
        # Rises whenever the outliner's own steps stop being the segment's history.
        self.readings = 0
        self.node_ids: set[str] = set()
        self._first_name = ""
        self._scans_state: Any = None
        self._segment: Any = None
        self._held: Segments = {}
        self._segment_state: Any = None

    def follow(self, volumes: Sequence[Node], segmentation: Node, segment_id: str) -> None:
        """A segment that does not exist yet counts as empty."""
        check_in_scene(segmentation, "segmentation")
        segments = segmentation.GetSegmentation()
        if segments.GetSourceRepresentationName() != LABELMAP:
            raise InputError(
                f'"{segmentation.GetName()}" is made of surfaces or contours. '
                "Make its binary labelmap the source representation, in the Segmentations module."
            )
        scans_state = [*map(_scan_state, volumes), geometry_of(segmentation), _place_state(segmentation)]
        if scans_state != self._scans_state:
            grid = SegmentGrid.of(segmentation)
            self.channels, self.grid = _channels_on(grid.volume, volumes), grid
            self._scans_state, self._segment, self._first_name = scans_state, None, volumes[0].GetName()
        self.node_ids = {node.GetID() for node in (*volumes, segmentation)}
        self._held = _segment_in(segmentation, segment_id)
        if self._segment != (segmentation.GetID(), segment_id):
            self._start()
            self._segment, self._segment_state = (segmentation.GetID(), segment_id), None
        if state_of(self._held) != self._segment_state:
            self._read(self._held)

    def mark(self, points: np.ndarray, inside: bool, mask: np.ndarray | None, *, joined: bool) -> SegmentEdit | None:
        """Rows of (r, a, s) in the world, or the line through them if `joined`. None if no voxel changes."""
        indices = self.grid.indices(points)
        indices = np.rint(_line_through(indices, self.grid.volume.shape) if joined else indices)
        indices = indices[np.all((indices >= 0) & (indices < self.grid.volume.shape), axis=1)].astype(np.intp)
        self._check(tuple(indices.T), mask)
        self.outliner.set_mask(mask)
        after = self.outliner.add(indices) if inside else self.outliner.remove(indices)
        if (box := self.outliner.changed) is None:
            return None
        self._segment_state = None  # until the edit has been written
        return SegmentEdit(self.grid, box, self.grid.read(self._held, box) != after[box], inside)

    def written(self, segmentation: Node, segment_id: str) -> None:
        """The segment, which may be new, now holds the outline."""
        self._segment, self._held = (segmentation.GetID(), segment_id), _segment_in(segmentation, segment_id)
        self._segment_state = state_of(self._held)

    def _start(self) -> None:
        self.outliner = Outliner(self.channels, self.grid.volume.spacing, channel_axis=0)
        self.readings += 1

    def _read(self, held: Segments) -> None:
        box = self.grid.box_round(held)
        if box is not None and (voxels := self.grid.read(held, box)).any():
            self.outliner.set_outline(voxels, ends(box)[0].tolist())
            self.readings += self.outliner.changed is not None
        else:
            self._start()  # a segment that was cleared is begun afresh, with no earlier marks
        self._segment_state = state_of(held)

    def _check(self, at: tuple[np.ndarray, ...], mask: np.ndarray | None) -> None:
        """The outliner would refuse these too, but in terms of arrays."""
        if not len(at[0]):
            raise InputError(
                f'That is outside the grid of the segmentation "{self.grid.volume.name}". If "{self._first_name}" '
                "reaches there, specify a larger geometry in the Segment Editor."
            )
        if not np.logical_and.reduce([np.isfinite(channel[at]) for channel in self.channels]).any():
            scans = f'"{self._first_name}"' if len(self.channels) == 1 else "One of the volumes"
            raise InputError(f"{scans} has no data there.")
        if mask is not None and not mask[at].any():
            raise OutsideMaskError("That is outside the mask, where nothing may change.")


class OutsideMaskError(InputError):
    """A mark that lies wholly outside the mask."""


def check_volume(node: Any) -> None:
    if not is_a(node, SCALAR_NODE):
        volume_input(node, "volume")  # says what is wrong
    check_in_scene(node, "volume")


def _segment_in(segmentation: Node, segment_id: str) -> Segments:
    segment = segmentation.GetSegmentation().GetSegment(segment_id)
    return {segment_id: segment} if segment else {}


def _place_state(node: Node) -> Any:
    to_world, warp = placement(node)
    return to_world.tobytes(), warp


def _scan_state(node: Node) -> Any:
    check_volume(node)
    scan = read_voxels(node, "volume")
    return node.GetImageData().GetMTime(), scan.ijk_to_ras.tobytes(), scan.warp


def _channels_on(grid: Volume, volumes: Sequence[Node]) -> list[np.ndarray]:
    """NaN where a volume does not reach. A plain volume that lies on the grid is not copied."""
    scans = [
        read_voxels(node, "volume") if node.GetClassName() == SCALAR_NODE else volume_input(node, "volume").copy
        for node in volumes
    ]
    parts = [
        replace(part, voxels=voxels)
        for scan in scans
        for part in channels_of(scan)
        for voxels in (np.moveaxis(part.voxels, 3, 0) if part.voxels.ndim == 4 else [part.voxels])
    ]
    if len(parts) > MAX_CHANNELS:
        raise InputError(f"The volumes have {len(parts)} channels in all, and at most {MAX_CHANNELS} can be used.")
    channels = []
    for part in parts:
        channels.append(part.voxels if same_grid(part, grid) else resample(part, grid, nearest=False, outside=np.nan))
        if channels[-1] is not part.voxels and np.isnan(channels[-1]).all():
            raise InputError(f'"{part.name}" does not overlap the segmentation "{grid.name}". Register them first.')
    return channels


def _line_through(indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """With steps of less than a voxel, however fast the pointer moved."""
    longest = 8 * max(shape)  # of a piece that runs far off the grid
    pieces = [np.linspace(a, b, 2 + int(min(2 * np.abs(b - a).max(), longest))) for a, b in pairwise(indices)]
    return np.concatenate([indices[:1], *pieces])
