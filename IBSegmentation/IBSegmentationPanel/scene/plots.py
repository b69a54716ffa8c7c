"""Charts and tables in Slicer's own nodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk

from ..fitting.charts import Chart, Series
from .borrowing import add_temporary, remove
from .saving import SavedLoans

_Series = slicer.vtkMRMLPlotSeriesNode
_STYLES = {
    "line": (_Series.LineStyleSolid, _Series.MarkerStyleNone),
    "dashes": (_Series.LineStyleDash, _Series.MarkerStyleNone),
    "squares": (_Series.LineStyleNone, _Series.MarkerStyleSquare),
}


class Plot:
    """One chart in the layout's plot view. Taking it away brings the user's layout back."""

    def __init__(self) -> None:
        self.node: Any = None
        self._loans = SavedLoans()
        self._parts: list[Any] = []

    def show(self, chart: Chart | None) -> None:
        if chart is None:
            self._loans.give_back()
            shown, self.node, self._parts = (self.node, *self._parts), None, []
            remove(*shown)
            return
        if self.node is None:
            self.node = add_temporary("vtkMRMLPlotChartNode", _("IB Segmentation plot"))
            self._put_in_layout()
        former, self._parts = self._parts, []
        with slicer.util.NodeModify(self.node):
            self.node.RemoveAllPlotSeriesNodeIDs()
            for series in chart.series:
                if len(series.x):
                    self.node.AddAndObservePlotSeriesNodeID(self._add(series).GetID())
            self.node.SetTitle(chart.title)
            self.node.SetLegendVisibility(chart.legend)
            self.node.SetLegendFontSize(11)
            self.node.SetXAxisTitle(chart.x_title)
            self.node.SetYAxisTitle(chart.y_title)
            self.node.SetXAxisRangeAuto(False)
            self.node.SetYAxisRangeAuto(False)
            self.node.SetXAxisRange(*chart.x_range)
            self.node.SetYAxisRange(*chart.y_range)
        remove(*former)

    def _put_in_layout(self) -> None:
        if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
            with_plot = slicer.modules.plots.logic().GetLayoutWithPlot(layout.GetViewArrangement())
            self._loans.set(layout, "ViewArrangement", with_plot)
        # Slicer makes the view as the layout changes.
        if view := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLPlotViewNode"):
            self._loans.set(view, "PlotChartNodeID", self.node.GetID())

    def _add(self, series: Series) -> Any:
        table = add_temporary("vtkMRMLTableNode", series.name)
        fill_table(table, {"x": series.x, "y": series.y})
        node = add_temporary("vtkMRMLPlotSeriesNode", series.name)
        node.SetAndObserveTableNodeID(table.GetID())
        node.SetXColumnName("x")
        node.SetYColumnName("y")
        node.SetPlotType(_Series.PlotTypeScatter)
        node.SetLineStyle(_STYLES[series.style][0])
        node.SetMarkerStyle(_STYLES[series.style][1])
        node.SetMarkerSize(4)
        node.SetColor(*series.colour)
        self._parts += [node, table]
        return node


def fill_table(node: Any, columns: Mapping[str, Any]) -> None:
    table = vtk.vtkTable()
    for title, values in columns.items():
        if isinstance(values[0], str):
            column = vtk.vtkStringArray()
            for text in values:
                column.InsertNextValue(text)
        else:
            column = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
        column.SetName(title)
        table.AddColumn(column)
    with slicer.util.NodeModify(node):
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
