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


def update_report(name: str, update: Any, notes: Iterable[Note]) -> Report:
    cavity, residual, extent = update.cavity_segment, update.residual_segment, update.extent_of_resection
    if not update.confident:
        headline = _('Do not rely on "{name}": check it in the slice views.').format(name=name)
        headline += " " + _("No extent of resection is given.") if residual else ""
        return Report(headline, tuple(notes), failed=True)
    found = _("Cavity {volume:.1f} mL.") if cavity.millilitres else _("No cavity was found.")
    sentences = [found.format(volume=cavity.millilitres)]
    if residual:
        sentences.append(_("Residual tumour {volume:.1f} mL.").format(volume=residual.millilitres))
    lines = [_('The update is in "{name}".').format(name=name), " ".join(sentences)]
    if extent is not None:
        lines.append(_("Extent of resection {percent:.0f} %.").format(percent=_percent(update)))
    return Report("\n".join(lines), tuple(notes))


def update_table(update: Any) -> dict[str, list[str]]:
    """Each column by its title. What the surgeon asks for comes before the rest of the plan."""

    def volumes(each: Any, before: float | None = None) -> tuple[str, ...]:
        before = each.millilitres_before if before is None else before
        return each.segment.name, "" if before is None else f"{before:.1f}", f"{each.millilitres:.1f}", _("mL")

    tumour, extent = update.tumour_segment, update.extent_of_resection
    rows = [volumes(update.cavity_segment)]
    if tumour:
        # What is left may have been squeezed. The extent compares it with the whole as both were before.
        left_before = None if extent is None else (1 - extent) * tumour.millilitres_before
        rows += [volumes(tumour), volumes(update.residual_segment, left_before)]
        rows.append(
            (_("Extent of resection"), "", _("not given") if extent is None else f"{_percent(update):.0f}", "%")
        )
    rows.append((_("Largest shift"), "", f"{update.largest_shift:.1f}", _("mm")))
    rows += [volumes(each) for each in update.carried if each is not tumour]
    if not update.confident:  # the table is saved and read without the panel
        rows.insert(0, (_("In doubt: do not rely on these"), "", "", ""))
    titles = _("Measure"), _("Before"), _("After"), _("Unit")
    return {title: list(column) for title, column in zip(titles, zip(*rows, strict=True), strict=True)}


def _percent(update: Any) -> float:
    """Rounding must not turn a resection that left something into a complete one."""
    return float(min(100 * update.extent_of_resection, 99 if update.residual_segment.millilitres else 100))
