"""Written segmentations, as Slicer's own reader sees them."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from IBSegmentationLib.cli.reading import FileVolume, Source, read_scan
from IBSegmentationLib.cli.writing.images import write_image, write_layers
from IBSegmentationLib.jobs.naming import describe
from IBSegmentationLib.jobs.segmenting import segment_volumes
from IBSegmentationLib.volumes import Volume
from IBSegmentationLib.volumes.segments import Segment
from Testing.cli.files import OBLIQUE, RAMP, TILTED, save
from Testing.host.fixtures import scene  # noqa: F401


@pytest.fixture
def opened(scene):  # noqa: F811
    """Loads a file, and returns its segments, their shared labels, and the labels' matrix to RAS."""
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    def load(path):
        node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
        storage.SetFileName(str(Path(path).absolute()))
        assert storage.ReadData(node)
        segmentation = node.GetSegmentation()
        assert segmentation.GetNumberOfLayers() == 1
        labelmap = segmentation.GetLayerDataObject(0)
        matrix = vtk.vtkMatrix4x4()
        labelmap.GetImageToWorldMatrix(matrix)
        assert labelmap.GetExtent()[::2] == (0, 0, 0)
        labels = vtk_to_numpy(labelmap.GetPointData().GetScalars()).reshape(labelmap.GetDimensions()[::-1])
        return segmentation, labels, np.reshape(matrix.GetData(), (4, 4))

    return load


def assert_same_segments(segmentation, expected):
    import vtk

    assert list(segmentation.GetSegmentIDs()) == [segment.id for segment in expected]
    for segment in expected:
        found = segmentation.GetSegment(segment.id)
        assert (found.GetName(), found.GetLabelValue()) == (segment.name, segment.label)
        assert_allclose(found.GetColor(), segment.colour, atol=1e-6)
        for key, value in segment.tags.items():
            text = vtk.reference("")
            assert found.GetTag(key, text)
            assert text.get() == value


@pytest.mark.parametrize("grid", [OBLIQUE, OBLIQUE @ np.diag([-1, 1, 1, 1]), TILTED])
@pytest.mark.parametrize(("method", "stop", "count"), [("histogram", "classes", 4), ("split-merge", "regions", 300)])
def test_names_colours_tags_and_place(head, ibseg, opened, grid, method, stop, count):
    save("t1.nrrd", head.image.voxels, grid)
    ibseg(f"{method} t1.nrrd --{stop} {count} --split-regions 600 -o out.seg.nrrd")
    (outcome,) = segment_volumes(method, read_scan(Source(Path("t1.nrrd"))), split_regions=600, **{stop: count})
    segmentation, labels, ijk_to_ras = opened("out.seg.nrrd")
    assert segmentation.GetNumberOfSegments() == count
    assert_same_segments(segmentation, describe(outcome.result))
    assert_array_equal(labels, outcome.result.labels)
    assert_allclose(ijk_to_ras, grid, atol=1e-6)
    reference = segmentation.GetConversionParameter("Reference image geometry").split(";")
    assert_allclose(np.array(reference[:22], float), [*grid.ravel(), 0, 27, 0, 31, 0, 25], atol=1e-6)


def test_overlapping_segments(tmp_path, scene):  # noqa: F811
    from vtk.util.numpy_support import vtk_to_numpy

    layers = [
        ((RAMP % 3).astype(np.uint8), [Segment(f"s{n}", n, f"Part {n}", (0.2, 0.4, 1.0), {}) for n in (1, 2)]),
        ((RAMP > 99).astype(np.uint8), [Segment("margin", 1, "Margin", (1.0, 0.0, 0.0), {})]),
    ]
    write_layers(layers, tmp_path / "a.seg.nrrd", FileVolume(RAMP, OBLIQUE))
    node, storage = (scene.AddNewNodeByClass(f"vtkMRMLSegmentation{kind}Node") for kind in ("", "Storage"))
    storage.SetFileName(str(tmp_path / "a.seg.nrrd"))
    assert storage.ReadData(node)
    segmentation = node.GetSegmentation()
    assert_same_segments(segmentation, [*layers[0][1], *layers[1][1]])
    for labels, segments in layers:
        labelmap = segmentation.GetLayerDataObject(segmentation.GetLayerIndex(segments[0].id))
        assert_array_equal(vtk_to_numpy(labelmap.GetPointData().GetScalars()), labels.ravel())


def test_odd_text_stays_text(tmp_path, opened):
    names = ["Müller/脑 1", "<b>=1+1", "two\n\nlines", r"C:\new"]
    segments = [Segment(f"s{n}", n, name, (0.2, 0.4, 1.0), {"note": name}) for n, name in enumerate(names, 1)]
    write_image(Volume((RAMP % 5).astype(np.uint8), OBLIQUE), tmp_path / "a.seg.nrrd", segments)
    assert_same_segments(opened(tmp_path / "a.seg.nrrd")[0], segments)
