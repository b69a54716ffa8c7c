"""What the user is told about a result."""

from dataclasses import dataclass
from typing import Any

from slicer.i18n import tr as _

from IBSegmentationLib.volumes.segments import MAX_SEGMENTS

from .exploration import Candidate


@dataclass(frozen=True)
class Report:
    """How things stand after the last action, in plain text."""

    headline: str = ""
    notes: tuple[str, ...] = ()
    failed: bool = False


def preview_report(cut: Candidate, last: Report) -> Report:
    """While a slider is dragged the notes stay as they were, so that the panel does not jump."""
    name = _("Too many to preview") if cut.result.count > MAX_SEGMENTS else _("Preview")
    notes = [note for outcome in cut.outcomes for note in outcome.result.notes] if cut.final else last.notes
    return Report(summary(name, cut.result, cut.changed_millilitres), tuple(dict.fromkeys(notes)))


def summary(name: str, result: Any, changed_millilitres: float | None = None) -> str:
    text = _("{name}: {count} segments, which keep {percent} % of the information.").format(
        name=name, count=result.count, percent=round(100 * result.mir)
    )
    return text + change_summary(changed_millilitres)


def change_summary(millilitres: float | None) -> str:
    """A line to add to a report, if the change was measured."""
    return "" if millilitres is None else "\n" + _("Marked as changed: {volume:.1f} mL.").format(volume=millilitres)
