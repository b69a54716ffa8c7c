"""Other tools that do the same jobs. Install them with the `benchmark` extra."""

import ants
import higra
import numpy as np
import SimpleITK as sitk
from skimage.filters import threshold_multiotsu


def atropos(channels, mask, classes=3):
    """ANTs Atropos: k-means start, MRF 0.2, 5 iterations."""
    images = [ants.from_numpy(channel.astype(np.float32)) for channel in channels]
    radius = "x".join("1" * mask.ndim)
    inside = ants.from_numpy(mask.astype(np.float32))
    found = ants.atropos(a=images, x=inside, i=f"kmeans[{classes}]", m=f"[0.2,{radius}]", c="[5,0]")
    return found["segmentation"].numpy().astype(np.uint8)


def n4(image, mask):
    image, mask = (ants.from_numpy(each.astype(np.float32)) for each in (image, mask))
    return ants.n4_bias_field_correction(image, mask).numpy()


def skimage_otsu(image, classes, mask=None, bins=256):
    values = image if mask is None else image[mask]
    # For integers scikit-image takes one bin for each value, which on 16 bits never ends.
    thresholds = threshold_multiotsu(values if image.itemsize == 1 else values.astype(np.float32), classes, nbins=bins)
    labels = np.digitize(image, thresholds) + 1
    return labels if mask is None else labels * mask


def itk_otsu(image, classes):
    return sitk.GetArrayFromImage(sitk.OtsuMultipleThresholds(sitk.GetImageFromArray(image), classes - 1))


def slic_and_ward(image, regions, mask=None):
    """SimpleITK's SLIC on a 7-voxel grid, then higra's Ward merging of adjacent supervoxels."""
    cells = sitk.GetArrayFromImage(sitk.SLIC(sitk.GetImageFromArray(image), [7] * image.ndim)).astype(np.int64)
    if mask is not None:
        cells = np.where(mask, cells + 1, 0)
    sizes = np.bincount(cells.ravel())
    cells, sizes = (np.cumsum(sizes > 0) - 1)[cells], sizes[sizes > 0]
    pairs = []
    for axis in range(image.ndim):
        along = np.moveaxis(cells, axis, 0)
        differ = along[1:] != along[:-1]
        before, after = along[:-1][differ], along[1:][differ]
        pairs.append(np.minimum(before, after) * len(sizes) + np.maximum(before, after))
    graph = higra.UndirectedGraph(len(sizes))
    graph.add_edges(*np.divmod(np.unique(np.concatenate(pairs)), len(sizes)))
    means = np.bincount(cells.ravel(), image.ravel()) / sizes
    tree, heights = higra.binary_partition_tree_ward_linkage(graph, means[:, np.newaxis], sizes.astype(float))
    cut = higra.labelisation_horizontal_cut_from_num_regions(tree, heights, regions + (mask is not None))
    labels = (np.unique(cut, return_inverse=True)[1] + 1)[cells]
    return labels if mask is None else labels * mask
