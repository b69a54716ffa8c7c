"""Every feature on a slice, a clinical scan and a large CT, as the files that each front end is timed on."""

from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk
import slicer

from IBSegmentationLib.settings import METHODS
from Testing import DATA

from .operations import Recipe, operate
from .shortest import array_call
from .timing import seconds, tiled_ct_images


@dataclass(frozen=True)
class Workload:
    """`task` is a method, an anatomy, "update-plan" or "register"."""

    scan: str
    task: str
    files: tuple[Path, ...]

    def __str__(self):
        return f"{self.scan}: {self.task}"

    def array_seconds(self, volume):
        """Those of the array call, and of Slicer's own import of its labels into a segmentation on `volume`."""
        images, results = [sitk.ReadImage(path) for path in self.files], []
        call = seconds(lambda: results.append(array_call(self.task, *images)))
        return call, sum(seconds(_import, labels, volume) for labels in results[0])


def _import(labels, volume):
    scene = slicer.mrmlScene
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    slicer.util.updateVolumeFromArray(labelmap, labels)
    labelmap.CopyOrientation(volume)
    labelmap.CreateDefaultDisplayNodes()
    segmentation = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segmentation.CreateDefaultDisplayNodes()
    slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, segmentation)
    scene.RemoveNode(labelmap)
    scene.RemoveNode(segmentation)


def workloads(folder):
    """Generated inputs are written into `folder`."""

    def saved(*images):
        paths = tuple(folder / f"{number}.nrrd" for number in range(len(images)))
        for image, path in zip(images, paths, strict=True):
            sitk.WriteImage(image, path)
        return paths

    def methods(scan, files):
        return [Workload(scan, name, files[: 1 + method.needs_control]) for name, method in METHODS.items()]

    head = tuple(DATA / f"ms_ljubljana/patient26/{name}.nii.gz" for name in ("t1", "t2"))
    yield from methods("Slice", saved(*(sitk.ReadImage(path)[:, :, 90:91] for path in head)))
    yield from methods("MR", head)
    yield Workload("MR", "brain", (DATA / "aomic/t1.nii.gz",))
    yield Workload("MR", "register", (DATA / "remind_022/t1c.nii.gz", DATA / "remind_022/t2.nii.gz"))
    operation = operate(Recipe("pat0005", "t1c", "t1c", 100))
    yield Workload("MR", "update-plan", saved(operation.new, operation.preoperative, operation.plan))
    yield Workload("CT", "body", (DATA / "body_ct/ct.nii.gz",))
    large = saved(*tiled_ct_images(600))
    yield from methods("Large CT", large)
    yield Workload("Large CT", "body", large[:1])
    yield Workload("Large CT", "register", large)
