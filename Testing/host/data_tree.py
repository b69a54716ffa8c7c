"""What the Data module does with the entries of a scene that is being loaded."""

import contextlib

import slicer
import vtk

Logic = slicer.vtkSlicerSegmentationsModuleLogic
SEGMENT_ID = slicer.vtkMRMLSegmentationNode.GetSegmentIDAttributeName()


@contextlib.contextmanager
def data_tree():
    """Resolve the entries as the import ends, and look up the segment of each that is added and that claims one."""
    scene, observers = slicer.mrmlScene, slicer.util.VTKObservationMixin()

    @vtk.calldata_type(vtk.VTK_LONG)
    def look_up(hierarchy, _event, item):
        if hierarchy.GetItemAttribute(item, SEGMENT_ID):
            Logic.GetSegmentForSegmentSubjectHierarchyItem(item, scene)

    def resolve(*_event):
        first = scene.GetFirstNodeByClass("vtkMRMLSubjectHierarchyNode")
        if not observers.hasObserver(first, first.SubjectHierarchyItemAddedEvent, look_up):
            observers.addObserver(first, first.SubjectHierarchyItemAddedEvent, look_up, priority=-10.0)
        first.ResolveSubjectHierarchy(scene)

    observers.addObserver(scene, scene.EndImportEvent, resolve, priority=10.0)
    try:
        yield
    finally:
        observers.removeObservers()
