"""The last step to sub-voxel accuracy, by SimpleITK's registration framework."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..progress import Progress
from ..volumes.itk import as_image
from .images import as_pose
from .levels import Level
from .pairs import Pair
from .poses import shifts

_SAMPLES = 20_000
_BINS = 32
_ITERATIONS = 100
_KNOTS = 64


class Finisher:
    """Climbs Mattes' mutual information of the intensities from a pose, which comes back as it is if ITK gives up."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._dimension = 2 if pair.close.flat else 3
        self._inner, self._outer = (_Image(level, self._dimension) for level in (pair.inner, pair.outer))

    def __call__(self, pose: np.ndarray, progress: Progress) -> np.ndarray:
        pair = self._pair
        # In units of the radius and about the centre, a radian and a unit of shift move the points alike.
        radius = pair.close.radius
        to_unit = np.diag([1 / radius] * 3 + [1]) @ shifts(-pair.close.centre)
        voxel = max(level.spacing.min() for level in (pair.inner, pair.outer)) / radius

        method = sitk.ImageRegistrationMethod()
        # ITK adds up one histogram for each work unit, so their number would change the rounding, and so the path.
        method.SetNumberOfThreads(1)
        method.SetNumberOfWorkUnits(1)
        method.SetMetricAsMattesMutualInformation(_BINS)
        method.SetMetricUseFixedImageGradientFilter(False)
        method.SetMetricUseMovingImageGradientFilter(False)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(min(_SAMPLES / self._inner.voxels, 1.0), seed=1)
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(voxel / 2, voxel / 100, _ITERATIONS, 0.7, 1e-12)
        step = sitk.Euler3DTransform() if self._dimension == 3 else sitk.Euler2DTransform()
        method.SetInitialTransform(step, inPlace=True)

        inner, inner_mask = self._inner.placed(to_unit)
        outer, outer_mask = self._outer.placed(to_unit @ np.linalg.inv(pose))
        if inner_mask is not None:
            method.SetMetricFixedMask(inner_mask)
        if outer_mask is not None:
            method.SetMetricMovingMask(outer_mask)
        if not _execute(method, [inner, outer], progress):
            return pose
        return pose @ np.linalg.inv(to_unit) @ as_pose(step) @ to_unit


class _Image:
    def __init__(self, level: Level, dimension: int) -> None:
        self._level, self._dimension = level, dimension
        self._has_data = ~np.isnan(level.values)
        self._values = _intensities(level, self._has_data)
        self.voxels = int(np.count_nonzero(self._has_data))

    def placed(self, pose: np.ndarray) -> tuple[sitk.Image, sitk.Image | None]:
        """The image, and its mask if it needs one."""
        grid = pose @ self._level.ijk_to_world
        whole = self.voxels == self._values.size
        mask = None if whole else as_image(self._has_data.view(np.uint8), grid, self._dimension)
        return as_image(self._values, grid, self._dimension), mask


def _execute(method: sitk.ImageRegistrationMethod, images: list[sitk.Image], progress: Progress) -> bool:
    """Whether the method ran to its end. SimpleITK swallows what an observer raises, so that is carried past it."""
    raised: list[BaseException] = []

    def report() -> None:
        try:
            progress(method.GetOptimizerIteration() / _ITERATIONS)
        except BaseException as cancellation:
            raised.append(cancellation)
            method.StopRegistration()

    method.AddCommand(sitk.sitkIterationEvent, report)
    try:
        method.Execute(*images)
    except RuntimeError:  # Too few samples overlap.
        return False
    finally:
        method.RemoveAllCommands()
        if raised:
            raise raised[0]
    return True


def _intensities(level: Level, has_data: np.ndarray) -> np.ndarray:
    """Values from 0 to 1, halfway between rank and intensity, so that neither bone nor an outlier takes the bins."""
    data = level.values[has_data]
    knots = np.unique(np.quantile(data[:: len(data) // 20_000 + 1], np.linspace(0.002, 0.998, _KNOTS)))
    if len(knots) < 2:
        knots = np.array([data.min(), data.max()])
    spread = (np.linspace(0, 1, len(knots)) + (knots - knots[0]) / (knots[-1] - knots[0])) / 2
    values = np.zeros(has_data.shape, np.float32)
    values[has_data] = np.interp(data, knots, spread)
    if has_data.all():
        return values
    # Interpolation reaches one voxel past the data, where it must not meet an edge that is not there.
    weights = ndimage.uniform_filter(has_data.astype(np.float32), 3)
    return np.where(has_data, values, ndimage.uniform_filter(values, 3) / np.maximum(weights, np.float32(0.01)))
