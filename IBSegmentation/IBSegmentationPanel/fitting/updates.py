"""What the user is told about an updated plan, and where to look."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from IBSegmentationLib.notes import Note

from .reports import Report


def cavity_index(update: Any) -> np.ndarray | None:
    """The (k, j, i) of the voxel nearest the middle of the cavity or, without one, of the tumour."""
    for each in filter(None, (update.cavity_segment, update.residual_segment)):
        if len(indices := np.argwhere(each.voxels)):
            return indices[np.linalg.norm((indices - indices.mean(axis=0)) * each.layer.spacing, axis=1).argmin()]
    return None


def update_report(update: Any, notes: Iterable[Note]) -> Report:
    cavity, residual, extent = update.cavity_segment, update.residual_segment, update.extent_of_resection
    if not update.confident:
        headline = _("Do not rely on this update: check it in the slice views.")
        headline += " " + _("No extent of resection is given.") if residual else ""
        return Report(headline, tuple(notes), failed=True)
    found = _("Cavity {volume:.1f} mL.") if cavity.millilitres else _("No cavity was found.")
    sentences = [found.format(volume=cavity.millilitres)]
    if residual:
        sentences.append(_("Residual tumour {volume:.1f} mL.").format(volume=residual.millilitres))
    if extent is not None:
        sentences.append(_("Extent of resection {percent:.0f} %.").format(percent=_percent(update)))
    return Report(" ".join(sentences), tuple(notes))


def update_table(update: Any) -> dict[str, list[str]]:
    """Each column by its title. What the surgeon asks for comes before the rest of the plan."""

    def volumes(each: Any) -> tuple[str, ...]:
        before = "" if each.millilitres_before is None else f"{each.millilitres_before:.1f}"
        return each.segment.name, before, f"{each.millilitres:.1f}", _("mL")

    tumour = update.tumour_segment
    rows = [volumes(each) for each in (tumour, update.cavity_segment) if each]
    if tumour:
        extent = _("not given") if update.extent_of_resection is None else f"{_percent(update):.0f}"
        rows.append((_("Extent of resection"), "", extent, "%"))
    rows.append((_("Largest shift"), "", f"{update.largest_shift:.1f}", _("mm")))
    rows += [volumes(each) for each in update.carried if each is not tumour]
    if not update.confident:  # the table is saved and read without the panel
        rows.insert(0, (_("In doubt: do not rely on these"), "", "", ""))
    titles = _("Measure"), _("Before"), _("After"), _("Unit")
    return {title: list(column) for title, column in zip(titles, zip(*rows, strict=True), strict=True)}


def _percent(update: Any) -> float:
    """Rounding must not turn a resection that left something into a complete one."""
    return float(min(100 * update.extent_of_resection, 99 if update.residual_segment.millilitres else 100))
