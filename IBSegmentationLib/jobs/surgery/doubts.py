"""Why the extent of resection cannot be told, where it cannot."""

import numpy as np

from ...arrays.shapes import grown
from ...notes import Note
from .anatomy import TUMOUR, Anatomy
from .rounds import Findings

# Of the tumour: how much the new scan must cover, and how much may be left on the registration's word alone.
_COVERED, _UNVOUCHED = 0.9, 0.25
# What is left looks like the tumour if the edges in it correlate by this, or their finest detail by that.
_BROADLY, _FINELY = 0.3, 0.1


def doubts_about(findings: Findings, anatomy: Anatomy) -> list[Note]:
    """Those besides the registration's own."""
    if not findings.searched:
        return [Note("The two scans share too little of the brain to look for a cavity.", "doubt")]
    whole, site = findings.whole, findings.site
    if not (anatomy.parts == TUMOUR).any():
        return []
    left = whole.tumour if site is None else whole.tumour & (site.grid.interpolated(site.gone, whole.grid) < 0.5)
    unseen = left & np.isnan(whole.new)
    if np.count_nonzero(unseen) > (1 - _COVERED) * np.count_nonzero(whole.tumour) or anatomy.share_in_view() < _COVERED:
        return [Note("The new scan does not cover all of the tumour, so there is no extent of resection.", "doubt")]
    if not findings.agreement.confident:
        return []
    broad, fine = findings.agreement.correlations_in(grown(left, whole.spacing, whole.grid.step))
    if np.count_nonzero(left) > _UNVOUCHED * np.count_nonzero(whole.tumour) and broad < _BROADLY and fine < _FINELY:
        text = (
            "Where the rest of the tumour should lie, the new scan does not show it: the brain may have closed over "
            "the cavity. Residual tumour is the most that can be left, and there is no extent of resection. Check it "
            "by eye."
        )
        return [Note(text, "doubt")]
    return []
