"""Which segments are what surrounds the patient: air, blankets, the couch's foam. Their surface would be a box."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from IBSegmentationLib.image.background import highest_air
from IBSegmentationLib.image.scan import Scan
from IBSegmentationLib.jobs.segmenting import Outcome
from IBSegmentationLib.volumes.segments import TAG_PREFIX, Segment

SURROUNDS = f"{TAG_PREFIX}surrounds"
_SAMPLES_PER_AXIS = 96
# Blankets, foam and the noise of air stay below this share of the way from air to the brightest tissue.
_FAINT = 0.15


def marked_segments(outcome: Outcome) -> list[Segment]:
    """The outcome's segments. Those whose voxels are mostly faint and outside the patient have the tag."""
    picks = np.ix_(*(np.unique(np.linspace(0, n - 1, _SAMPLES_PER_AXIS).astype(int)) for n in outcome.volume.shape))
    labels = outcome.result.labels[picks]
    values = outcome.volume.voxels[picks].reshape(*labels.shape, -1)[..., 0].astype(float)
    # Padding is left out, but not what a mask left out: the darkest tissue within a mask is no air.
    included = np.isfinite(values)
    included &= (labels > 0) | (values > values.min(where=included, initial=np.inf))
    low, high = np.quantile(values[included], (0.005, 0.995)) if included.any() else (0, 0)
    air = highest_air(Scan((values,), included, labels.shape, (), (), ()), low, high)
    if air is None:
        return outcome.segments
    solid = included & (values > air + _FAINT * (high - air))
    outside = np.bincount(labels[~(solid | _patient(solid))], minlength=outcome.result.count + 1)
    found = 2 * outside > np.bincount(labels.ravel(), minlength=len(outside))
    return [replace(s, tags=s.tags | {SURROUNDS: "1"}) if found[s.label] else s for s in outcome.segments]


def _patient(solid: np.ndarray) -> np.ndarray:
    """The largest piece, with the holes of its slices filled: lungs are open to the outside in 3-D."""
    pieces = ndimage.label(solid)[0]
    largest = solid & (pieces == np.bincount(pieces[solid], minlength=1).argmax())
    in_slice = ndimage.generate_binary_structure(2, 1)
    return np.any([ndimage.binary_fill_holes(largest, np.expand_dims(in_slice, axis)) for axis in range(3)], axis=0)
