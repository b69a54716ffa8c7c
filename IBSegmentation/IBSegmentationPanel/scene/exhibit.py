"""All that shows a cut before it is applied: the preview, its table and the plot."""

from dataclasses import dataclass
from typing import Any

from slicer.i18n import tr as _

from ..fitting.charts import chart_of, table_of
from ..fitting.exploration import Candidate, Exploration
from .borrowing import add_temporary, remove
from .plots import Plot, fill_table
from .preview import Preview


@dataclass(frozen=True)
class Wishes:
    """`covered` are the nodes that would hide the preview."""

    previewing: bool
    covered: list[Any]
    overlay: str
    in_3d: bool
    plot: str


class Exhibit:
    def __init__(self) -> None:
        self.preview = Preview()
        self.table: Any = None
        self._plot = Plot()
        self._on_show: tuple[Any, ...] = ()

    def show(self, fit: Exploration, cut: Candidate, wishes: Wishes) -> bool:
        """Returns whether that changed the preview. The table and the plot wait for a final cut."""
        if (cut, fit.curve, wishes) == self._on_show:
            return False
        self._on_show = (cut, fit.curve, wishes)
        if cut.final:
            self._plot.show(chart_of(wishes.plot, fit, cut))
        if not wishes.previewing:
            return False
        self.preview.show(cut, fit.job.volumes[0].node, wishes.covered, wishes.overlay, wishes.in_3d)
        if cut.final:
            self.table = self.table or add_temporary("vtkMRMLTableNode", _("Preview segments"))
            fill_table(self.table, table_of(cut.outcomes[0], cut.segments))
        return True

    def remove_preview(self) -> None:
        table, self.table = self.table, None
        self.preview.remove()
        remove(table)

    def remove(self) -> None:
        self._on_show = ()
        self.remove_preview()
        self._plot.show(None)
