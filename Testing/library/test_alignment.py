from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from IBSegmentationLib import InputError
from IBSegmentationLib.progress import Progress
from IBSegmentationLib.volumes import Volume
from IBSegmentationLib.volumes.resampling import resample, same_grid

VOXELS = np.arange(5 * 7 * 9).reshape(5, 7, 9)


@dataclass(frozen=True)
class Bend:
    """Moves points to the right by an amount that grows with their height."""

    strength: float

    def to_world(self, points):
        return points + np.outer(self.strength * points[:, 2] ** 2, (1, 0, 0))

    def from_world(self, points):
        return Bend(-self.strength).to_world(points)


def grid(spacing=(1, 1, 1), origin=(0, 0, 0), degrees=0):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(np.array([1, 2, 2]) / 3 * degrees, degrees=True).as_matrix() * spacing
    matrix[:3, 3] = origin
    return matrix


def ramp(shape, matrix, warp=None):
    """A volume whose values are linear in patient space, which linear interpolation reproduces."""
    points = np.indices(shape)[::-1].reshape(3, -1).T @ matrix[:3, :3].T + matrix[:3, 3]
    points = warp.to_world(points) if warp else points
    return Volume((points @ (1, 10, 100)).reshape(shape), matrix, warp=warp)


def test_rounding_in_a_header_leaves_one_grid():
    image, control = Volume(VOXELS, grid(degrees=30)), Volume(VOXELS, grid(origin=(1e-5, 0, 0), degrees=30))
    assert same_grid(image, control)
    assert np.array_equal(resample(control, image, nearest=False, outside=np.nan), VOXELS)


@pytest.mark.parametrize(
    "other",
    [
        Volume(VOXELS, grid(origin=(0.2, 0, 0))),
        Volume(VOXELS, grid(spacing=(1.005, 1, 1))),
        Volume(VOXELS, grid(degrees=1)),
        Volume(VOXELS[1:], grid()),
        Volume(VOXELS, grid(), warp=Bend(1)),
    ],
)
def test_grids_that_differ_anywhere_are_not_the_same(other):
    assert not same_grid(Volume(VOXELS, grid()), other)


def test_equal_warps_cancel():
    assert same_grid(Volume(VOXELS, grid(), warp=Bend(1)), Volume(VOXELS, grid(), warp=Bend(1)))


@pytest.mark.parametrize("dtype", [bool, "i1", "u1", ">i2", "u4", "i8", "u8", "f2", "f4", ">f8"])
def test_nearest_undoes_a_flip_and_keeps_the_type(dtype):
    voxels = (VOXELS % 11).astype(dtype)
    flipped = Volume(voxels[:, :, ::-1], grid(spacing=(-1, 1, 1), origin=(8, 0, 0)))
    values = resample(flipped, Volume(VOXELS, grid()), nearest=True, outside=0)
    assert values.dtype == voxels.dtype.newbyteorder("=")
    assert np.array_equal(values, voxels)


def test_a_cropped_copy_is_not_interpolated_and_nothing_is_invented_beyond_it():
    voxels = VOXELS.astype(float)
    voxels[3, 3, 3] = np.nan
    whole = grid((0.7, 0.9, 1.3), degrees=30)
    values = resample(
        Volume(voxels[2:], whole @ grid(origin=(0, 0, 2))), Volume(VOXELS, whole), nearest=False, outside=np.nan
    )
    assert np.isnan(values[:2]).all()
    assert np.array_equal(values[2:], voxels[2:], equal_nan=True)


def test_linear_follows_oblique_and_sheared_grids():
    sheared = grid((1, 1.5, 2), (-20, -20, -20), degrees=-10)
    sheared[1, 2] += 0.3
    onto = ramp((5, 7, 9), grid((0.5, 0.7, 1.1), degrees=30))
    assert np.allclose(resample(ramp((30, 30, 40), sheared), onto, nearest=False, outside=np.nan), onto.voxels)


def test_linear_gives_floats_and_spreads_nan():
    between = Volume(np.zeros((1, 1, 3)), grid(origin=(0.5, 0, 0)))
    whole_numbers = Volume(np.array([[[0, 1, 4, 5]]], np.uint8), grid())
    assert resample(whole_numbers, between, nearest=False, outside=np.nan).tolist() == [[[0.5, 2.5, 4.5]]]
    holed = Volume(np.array([[[0, np.nan, 4, 5]]]), grid())
    assert np.isnan(resample(holed, between, nearest=False, outside=0)).tolist() == [[[True, True, False]]]


def test_midway_points_all_go_the_same_way():
    fine = grid((0.3, 0.7, 1.1), degrees=30)
    thick = Volume(VOXELS, fine @ grid((1, 1, 2)))
    values = resample(thick, Volume(np.zeros((9, 7, 9)), fine), nearest=True, outside=-1)
    assert np.array_equal(values, VOXELS.repeat(2, axis=0)[1:])


def test_a_single_voxel_reaches_to_its_faces():
    box = Volume(np.ones((1, 1, 1), bool), grid((5, 3, 1), (4, 2, 3)))
    expected = np.zeros(VOXELS.shape, bool)
    expected[3, 1:4, 2:7] = True
    assert np.array_equal(resample(box, Volume(VOXELS, grid()), nearest=True, outside=0), expected)


@pytest.mark.parametrize("warps", [(Bend(0.02), None), (None, Bend(0.02)), (Bend(0.02), Bend(-0.01))])
def test_warps_are_followed_slab_by_slab(warps):
    source = ramp((30, 60, 60), grid((1, 1, 0.5), (-20, -20, -2)), warps[0])
    onto = ramp((3, 200, 200), grid((0.1, 0.1, 4)), warps[1])
    fractions = []
    progress = Progress(lambda fraction, _stage: fractions.append(fraction))
    assert np.allclose(resample(source, onto, nearest=False, outside=np.nan, progress=progress), onto.voxels, atol=1e-6)
    assert fractions == [0, 1 / 3, 2 / 3, 1]


def test_a_flat_grid_is_refused_by_name():
    with pytest.raises(InputError, match="scout have no size"):
        resample(Volume(VOXELS, grid((1, 1, 0)), "scout"), Volume(VOXELS, grid()), nearest=True, outside=0)
