"""The shortest script that does a command's work: python -m Testing.benchmarks.shortest TASK OUTPUT INPUT...

It reads with SimpleITK, makes the array call, and writes compressed labels. Front ends are timed against it.
"""

import sys

import SimpleITK as sitk

import IBSegmentationLib as ib
from Testing.calls import CALLS


def array_call(task, image, *others):
    """The labels, or for a registration none. The arguments are SimpleITK images."""
    if task == "register":
        ib.register(image, *others)
        return []
    if task == "update-plan":
        return [ib.update_plan(image, *others, tumour=1).labels]
    voxels, control = (*map(sitk.GetArrayViewFromImage, (image, *others)), None)[:2]
    spacing = image.GetSpacing()[::-1]
    if task == "co-cluster":
        return [each.labels for each in ib.co_cluster(voxels, control, spacing=spacing)]
    if task in CALLS:
        return [CALLS[task](voxels, control, spacing=spacing).labels]
    return [ib.find_tissues(voxels, task, spacing=spacing).labels]


def main(task, output, *inputs):
    for labels in array_call(task, *map(sitk.ReadImage, inputs)):
        sitk.WriteImage(sitk.GetImageFromArray(labels), output, useCompression=True, compressionLevel=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
