"""A slice view as an array, with Slicer's own fill and outline, and no OpenGL.

The slice logic and the segmentation displayable manager each end in an RGBA image. They are blended here rather than
drawn by a render window.
"""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


def slice_picture(volume, orientation="Axial", size=512, offset_mm=0.0, zoom=1.0):
    """The slice `offset_mm` from the middle of `volume`, with all visible segmentations: RGB, top row first.

    It has the foreground of the scene's first slice view, if there is one.
    """
    scene, application = slicer.mrmlScene, slicer.app.applicationLogic()
    first_view = scene.GetFirstNodeByClass("vtkMRMLSliceCompositeNode")
    logic = slicer.vtkMRMLSliceLogic()
    logic.SetMRMLApplicationLogic(application)
    logic.SetMRMLScene(scene)
    view = logic.AddSliceNode("Picture")
    view.SetOrientation(orientation)
    logic.ResizeSliceNode(size, size)
    logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    logic.FitSliceToAll()
    if first_view and first_view.GetBackgroundVolumeID() == volume.GetID():
        logic.GetSliceCompositeNode().SetForegroundVolumeID(first_view.GetForegroundVolumeID())
        logic.GetSliceCompositeNode().SetForegroundOpacity(first_view.GetForegroundOpacity())
    width, height, depth = view.GetFieldOfView()
    view.SetFieldOfView(width / zoom, height / zoom, depth)
    logic.SetSliceOffset(logic.GetSliceOffset() + offset_mm)

    renderer = vtk.vtkRenderer()
    window = vtk.vtkGenericOpenGLRenderWindow()
    window.AddRenderer(renderer)
    interactor = vtk.vtkGenericRenderWindowInteractor()
    interactor.SetRenderWindow(window)
    manager = slicer.vtkMRMLSegmentationsDisplayableManager2D()
    manager.SetMRMLApplicationLogic(application)
    group = slicer.vtkMRMLDisplayableManagerGroup()
    group.SetRenderer(renderer)
    group.AddDisplayableManager(manager)
    group.SetMRMLDisplayableNode(view)

    layers = [logic.GetImageDataConnection()]
    for actor in renderer.GetViewProps():
        if actor.GetVisibility() and actor.GetMapper().IsA("vtkImageMapper"):
            layers.append(actor.GetMapper().GetInputConnection(0, 0))
    picture = np.zeros((size, size, 3))
    for layer in layers:
        layer.GetProducer().Update()
        image = layer.GetProducer().GetOutputDataObject(layer.GetIndex())
        rgba = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(size, size, 4)
        picture += (rgba[..., :3] - picture) * (rgba[..., 3:] / 255)

    group.SetMRMLDisplayableNode(None)
    view_nodes = [view, logic.GetSliceCompositeNode()]
    logic.SetMRMLScene(None)
    for node in view_nodes:
        scene.RemoveNode(node)
    return picture[::-1].round().astype(np.uint8)
