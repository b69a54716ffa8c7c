from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import slicer
import vtk

from IBSegmentationLib import InputError, nodes
from IBSegmentationLib.phantom import head_pair
from Testing.nodes.building import add_grid_transform, add_labelmap, add_linear, add_volume, matrix, node_ids, under
from Testing.nodes.heads import farthest_apart

PAIR = head_pair(40)
GRID = matrix(degrees=20) @ PAIR.image.ijk_to_ras
AWAY = matrix(origin=(18, -12, 9), degrees=25)
TURN = matrix(origin=(10, -4, 3), degrees=-50)[[1, 2, 0, 3]]
HALF_A_VOXEL = 2.4


def hardened(node):
    """Where Slicer puts a volume's voxels, as a matrix."""
    copy = slicer.modules.volumes.logic().CloneVolume(slicer.mrmlScene, node, "copy")
    copy.HardenTransform()
    ijk_to_ras = vtk.vtkMatrix4x4()
    copy.GetIJKToRASMatrix(ijk_to_ras)
    return slicer.util.arrayFromVTKMatrix(ijk_to_ras)


def gap(fixed, moving):
    return farthest_apart(hardened(fixed), hardened(moving), PAIR.labels.shape)


@pytest.fixture
def fixed(scene):
    return add_volume(PAIR.image.voxels, GRID, "fixed")


@pytest.fixture
def moving(scene):
    return add_volume(PAIR.control.voxels, AWAY @ GRID, "moving")


def test_nothing_moves_until_the_volume_is_put_under_the_node(fixed, moving):
    assert nodes.prepare(fixed, "one-sided", moving).check_alignment().misaligned
    job = nodes.prepare_registration(fixed, moving, fixed_mask=add_labelmap(PAIR.labels > 0, GRID))
    with ThreadPoolExecutor() as pool:
        found = nodes.commit_registration(job, pool.submit(job.run).result())
    assert moving.GetParentTransformNode() is None
    assert found.nmi_after > found.nmi_before
    assert gap(fixed, under(moving, found.transform_node)) < HALF_A_VOXEL
    assert not nodes.prepare(fixed, "one-sided", moving).check_alignment().misaligned
    with pytest.raises(InputError, match="changed or moved"):
        nodes.commit_registration(job, found.registration)


@pytest.mark.parametrize("parents", ["one each", "shared"])
def test_under_parent_transforms_only_the_moving_volume_moves(fixed, moving, parents):
    shared = add_linear(TURN)
    own = under(add_linear(matrix(origin=(5, 0, -6), degrees=10)), shared) if parents == "one each" else shared
    under(fixed, shared), under(moving, own)
    sibling = under(add_volume(PAIR.labels, GRID), own)
    before = hardened(fixed), hardened(sibling)
    nodes.register(fixed, moving, apply=True)
    assert gap(fixed, moving) < HALF_A_VOXEL
    assert np.array_equal(before, (hardened(fixed), hardened(sibling)))


def test_a_second_run_into_the_same_node_builds_on_it(fixed, moving):
    output = under(add_linear(matrix(origin=(-9, 6, 0), degrees=-10)), add_linear(matrix(origin=(4, 4, 4), degrees=8)))
    under(moving, output)
    with pytest.raises(InputError, match="would move with it"):
        nodes.register(fixed, moving, output=output)
    assert nodes.register(fixed, moving, output=output, apply=True).transform_node is output
    assert gap(fixed, moving) < HALF_A_VOXEL


def test_under_a_shared_warp(fixed, moving):
    warp = add_grid_transform((10, -4, 3), bend=2)
    node = nodes.register(under(fixed, warp), under(moving, warp), apply=True).transform_node
    assert (moving.GetParentTransformNode(), node.GetParentTransformNode()) == (node, warp)
    assert farthest_apart(slicer.util.arrayFromTransformMatrix(node) @ AWAY @ GRID, GRID, PAIR.labels.shape) < 2.4


def test_bad_requests_are_refused_before_any_computing(fixed, moving):
    above_fixed = add_linear(np.eye(4))
    under(fixed, under(add_linear(np.eye(4)), above_fixed))
    warped, field = under(add_volume(PAIR.control.voxels), add_grid_transform(bend=2)), add_grid_transform()
    before = node_ids()
    for other, output, cause in [
        (fixed, None, "Choose two volumes"),
        (warped, None, "non-linear transform lies between"),
        (moving, field, "must be a linear transform node"),
        (moving, above_fixed, '"fixed" lies under'),
    ]:
        with pytest.raises(InputError, match=cause):
            nodes.register(fixed, other, output=output, apply=True, progress=lambda *_: pytest.fail("it computed"))
    assert node_ids() == before


def test_the_quantised_volume_lies_on_its_source(fixed):
    quantised = nodes.quantise(under(fixed, add_linear(TURN)), classes=4)
    assert gap(fixed, quantised) == 0
    assert (slicer.util.arrayFromVolume(quantised) == PAIR.labels).mean() > 0.9
