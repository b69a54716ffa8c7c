"""Slicer's real MRML scene and module logics, without the application and without Qt."""

import contextlib
import functools
import sys
import tempfile
import traceback
import types

import slicer
import vtk

MODULE_LOGICS = {
    "SubjectHierarchy": slicer.vtkSlicerSubjectHierarchyModuleLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Plots": slicer.vtkSlicerPlotsLogic,
    "Tables": slicer.vtkSlicerTablesLogic,
}


@functools.cache
def _cache_folder():
    return tempfile.TemporaryDirectory(prefix="slicer-cache-")


@functools.cache
def start_scene():
    """Set up `slicer.mrmlScene`, `slicer.modules` and `slicer.app.applicationLogic()`, once for each process."""
    scene = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)

    # Reading a scene bundle needs the cache.
    cache = slicer.vtkCacheManager()
    cache.SetRemoteCacheDirectory(_cache_folder().name)
    data_io = slicer.vtkDataIOManager()
    data_io.SetCacheManager(cache)
    scene.SetDataIOManager(data_io)
    scene.SetCacheManager(cache)
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)

    colors = application.GetColorLogic()
    colors.SetMRMLScene(scene)
    colors.AddDefaultColorNodes()
    application.SetModuleLogic("Colors", colors)

    slicer.mrmlScene = scene
    slicer.modules = types.SimpleNamespace()
    slicer.app = types.SimpleNamespace(applicationLogic=lambda: application)
    for name, logic_class in MODULE_LOGICS.items():
        logic = logic_class()
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))
    return scene


@contextlib.contextmanager
def data_module_open():
    """Not for the Segment Editor's own Undo, which also sends a display event ahead of its removals."""
    scene = slicer.mrmlScene
    tag = scene.AddObserver(scene.NodeAddedEvent, _watch_as_data_tree)
    try:
        yield
    finally:
        scene.RemoveObserver(tag)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _watch_as_data_tree(_scene, _event, node):
    """The Data module's tree hears of segments by their events, and looks up each that it lists on a display event."""
    if not node.IsA("vtkMRMLSegmentationNode"):
        return
    listed = set()

    def update(caller, _event=None):
        listed.clear()
        listed.update(caller.GetSegmentation().GetSegmentIDs() if caller.GetSegmentation() else ())

    def look_up(caller, _event):
        if gone := sorted(key for key in listed if not caller.GetSegmentation().GetSegment(key)):
            raise LookupError(f"The Data module still lists {gone} of {caller.GetName()}.")

    update(node)
    for event in ("SegmentAdded", "SegmentRemoved", "SegmentModified"):
        node.AddObserver(getattr(slicer.vtkSegmentation, event), update)
    node.AddObserver(node.DisplayModifiedEvent, look_up)


@contextlib.contextmanager
def freed_on_close():
    """Close the scene after the block, and fail if anything but Python still owns a data node added in it.

    That is what becomes of the results of `GetNodesByClass`, `CreateNodeByClass`, `NewInstance` and their like.
    """
    scene, added = slicer.mrmlScene, []

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def remember(_scene, _event, node):
        if node.IsA("vtkMRMLDisplayableNode") or node.IsA("vtkMRMLTableNode"):
            added.append(weakly(node))

    tag = scene.AddObserver(scene.NodeAddedEvent, remember)
    try:
        yield
    finally:
        scene.RemoveObserver(tag)
    scene.Clear(0)
    held = [node.GetName() for each in added if (node := each.Get()) and node.GetReferenceCount() > 1]
    assert not held, f"Never freed: {held}"


def weakly(vtk_object):
    """Its `Get()` gives None once VTK has deleted the object. Python's own weak references see only the wrapper."""
    reference = vtk.vtkWeakReference()
    reference.Set(vtk_object)
    return reference


@contextlib.contextmanager
def views():
    """Give the scene what a main window would.

    That is a slice view's layers, a layout that makes its views on demand, and the Data module's segmentation entries.
    """
    scene = slicer.mrmlScene
    before = _view_nodes()
    layers = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    logic = slicer.vtkMRMLLayoutLogic()
    logic.SetMRMLScene(scene)
    layout = logic.GetLayoutNode()
    layout.SetViewArrangement(layout.SlicerLayoutOneUpRedSliceView)
    tags = [
        scene.AddObserver(scene.NodeAddedEvent, _list_in_data_module),
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _unlist_in_data_module),
    ]
    try:
        yield types.SimpleNamespace(layers=layers, layout=layout)
    finally:
        for tag in tags:
            scene.RemoveObserver(tag)
        logic.SetMRMLScene(None)
        for node in _view_nodes() - before:
            scene.RemoveNode(node)


def _view_nodes():
    kinds = ("vtkMRMLAbstractViewNode", "vtkMRMLLayoutNode", "vtkMRMLSliceCompositeNode")
    return {node for kind in kinds for node in slicer.util.getNodesByClass(kind)}


@vtk.calldata_type(vtk.VTK_OBJECT)
def _list_in_data_module(scene, _event, node):
    if node.IsA("vtkMRMLSegmentationNode") and not (scene.IsImporting() or node.GetHideFromEditors()):
        hierarchy = scene.GetSubjectHierarchyNode()
        item = hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
        hierarchy.SetItemAttribute(item, "VirtualBranch", "1")  # its segments' entries leave with it


@vtk.calldata_type(vtk.VTK_OBJECT)
def _unlist_in_data_module(scene, _event, node):
    if not (scene.IsClosing() or node.IsA("vtkMRMLSubjectHierarchyNode")):
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)


def load_volume(path, labelmap=False):
    """Read an image file as Slicer's Add Data does, and return its node."""
    options = slicer.vtkSlicerVolumesLogic.LabelMap if labelmap else 0
    node = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name.split(".")[0], options)
    if node is None:
        raise OSError(f"Slicer cannot read {path}")
    return node


@contextlib.contextmanager
def recorded_faults():
    """Collect, as a list of texts, what Slicer would only log: VTK errors, and exceptions in observers and slots."""
    faults = []

    @vtk.calldata_type(vtk.VTK_STRING)
    def record_vtk_error(_window, _event, text):
        faults.append(text.strip())

    def record_exception(_kind, error, _traceback):
        faults.append("".join(traceback.format_exception(error)))

    window = vtk.vtkStringOutputWindow()
    window.AddObserver(vtk.vtkCommand.ErrorEvent, record_vtk_error)
    outer_window, outer_hook = vtk.vtkOutputWindow.GetInstance(), sys.excepthook
    vtk.vtkOutputWindow.SetInstance(window)
    sys.excepthook = record_exception
    try:
        yield faults
    finally:
        sys.excepthook = outer_hook
        vtk.vtkOutputWindow.SetInstance(outer_window)
