"""What the user is told about a result."""

from dataclasses import dataclass
from typing import Any

from slicer.i18n import tr as _

from IBSegmentationLib.notes import Note
from IBSegmentationLib.settings import METHODS

from .exploration import Candidate


@dataclass(frozen=True)
class Report:
    """How things stand after the last action, in plain text."""

    headline: str = ""
    notes: tuple[Note, ...] = ()
    failed: bool = False

    @property
    def doubts(self) -> list[str]:
        return self._of_kinds("doubt")

    @property
    def kept(self) -> list[str]:
        """What has become of the user's earlier work."""
        return self._of_kinds("kept")

    @property
    def details(self) -> list[str]:
        """All that needs no attention."""
        return self._of_kinds("excluded", "adapted", "chosen")

    def _of_kinds(self, *kinds: str) -> list[str]:
        return list(dict.fromkeys(note for note in self.notes if note.kind in kinds))


def preview_report(cut: Candidate, last: Report) -> Report:
    """While a slider is dragged the notes stay as they were, so that the panel does not jump."""
    notes = last.notes
    if cut.final:
        notes = (*(note for outcome in cut.outcomes for note in outcome.result.notes), *information_note(cut.result))
    return Report(summary(_("Preview"), cut.result, cut.changed_millilitres), notes)


def summary(name: str, result: Any, changed_millilitres: float | None = None) -> str:
    if result.method not in METHODS:
        brain, body = _('The tissues of the brain are in "{name}".'), _('The tissues of the body are in "{name}".')
        return (brain if result.settings["anatomy"] == "brain" else body).format(name=name)
    text = _("{name}: 1 segment.") if result.count == 1 else _("{name}: {count:,} segments.")
    return text.format(name=name, count=result.count) + change_summary(changed_millilitres)


def information_note(result: Any) -> tuple[Note, ...]:
    text = _("The MIR is {percent} %. It says how fine the segments are, and not whether they are right.")
    return (Note(text.format(percent=round(100 * result.mir)), "chosen"),) if result.method in METHODS else ()


def change_summary(millilitres: float | None) -> str:
    """A line to add to a report, if the change was measured."""
    return "" if millilitres is None else "\n" + _("Marked as changed: {volume:.1f} mL.").format(volume=millilitres)
