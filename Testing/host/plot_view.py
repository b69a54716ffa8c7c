"""Read a plot chart node as Slicer's plot view does."""

import slicer
from vtk.util.numpy_support import vtk_to_numpy


def shown_chart():
    """The chart in the layout's plot view, or None."""
    view = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLPlotViewNode")
    return view and view.GetPlotChartNode()


def series_of(chart):
    """Each series node with its x and y values."""
    for index in range(chart.GetNumberOfPlotSeriesNodes()):
        series = chart.GetNthPlotSeriesNode(index)
        table = series.GetTableNode().GetTable()
        names = (series.GetXColumnName(), series.GetYColumnName())
        yield series, *(vtk_to_numpy(table.GetColumnByName(name)) for name in names)
