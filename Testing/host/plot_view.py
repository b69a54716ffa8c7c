"""Read a plot chart node as Slicer's plot view does, and draw it with matplotlib (which comes with VTK)."""

import numpy as np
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


def chart_picture(chart, width, height):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((width / 100, height / 100), dpi=100, layout="constrained")
    axes = figure.subplots()
    for series, x, y in series_of(chart):
        line = {series.LineStyleNone: "", series.LineStyleSolid: "-", series.LineStyleDash: "--"}[series.GetLineStyle()]
        marker = {series.MarkerStyleNone: "", series.MarkerStyleSquare: "s"}[series.GetMarkerStyle()]
        size = 0.72 * series.GetMarkerSize()
        axes.plot(x, y, ls=line, marker=marker, ms=size, mew=0, color=series.GetColor(), label=series.GetName())
    axes.set(title=chart.GetTitle(), xlabel=chart.GetXAxisTitle(), ylabel=chart.GetYAxisTitle())
    axes.set(xlim=chart.GetXAxisRange(), ylim=chart.GetYAxisRange())
    if chart.GetLegendVisibility():
        axes.legend(fontsize=8)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]
