"""Colours for new segments that cannot be mistaken for those of the segments beside them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from IBSegmentationLib.volumes.segments import Segment, label_colour

# Colours closer than this, in red, green and blue from 0 to 1, look alike under a faint fill.
_ALIKE = 0.25
_PALETTE = [label_colour(label) for label in range(1, 257)]


def recoloured(segments: list[Segment], taken: Sequence[Sequence[float]]) -> list[Segment]:
    """Each segment whose colour is like a taken one gets the colour that lies furthest from all that are in use."""
    if not taken:
        return segments
    colours = [segment.colour for segment in segments]
    clashing = cdist(colours, taken).min(axis=1) < _ALIKE
    room = cdist(_PALETTE, [*taken, *np.array(colours)[~clashing]]).min(axis=1)
    for index in np.flatnonzero(clashing):
        colours[index] = _PALETTE[room.argmax()]
        room = np.minimum(room, cdist(_PALETTE, [colours[index]])[:, 0])
    return [replace(segment, colour=colour) for segment, colour in zip(segments, colours, strict=True)]
