"""Checked, cropped and reduced copies of a volume."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..errors import InputError
from ..image.masks import Mask, mask_on
from ..image.padding import find_missing, surrounding_value
from ..image.scan import Padding, bounding_box, checked_array
from ..notes import Note
from ..progress import Progress
from ..volumes import Volume, moved
from ..volumes.colour import single_channel
from ..volumes.resampling import resample
from .poses import shifts

# Of the data's extent. The padding kept round it, so that the search sees its outline.
_MARGIN = 0.06
# With fewer, any pose can be made to fit.
_FEWEST_VOXELS = 500
_LARGEST_VALUE = 1e30


@dataclass(frozen=True, eq=False)
class Level:
    """`values` is NaN where there is no data. `padding` tells which of those voxels are padding, and not masked out."""

    values: np.ndarray
    padding: np.ndarray
    ijk_to_world: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        """In the array's axis order."""
        return np.linalg.norm(self.ijk_to_world[:3, :3], axis=0)[::-1]

    def within(self, most_voxels: int) -> "Level":
        return self.reduced(_factors(self.values.shape, self.spacing, most_voxels))

    def with_voxels_of(self, millimetres: float) -> "Level":
        return self.reduced(_factors_for(self.values.shape, self.spacing, millimetres))

    def reduced(self, factors: np.ndarray) -> "Level":
        """The level itself, if its data is too thin to survive."""
        if (factors == 1).all():
            return self
        level = _reduce(self.values, np.isnan(self.values), self.padding, self.ijk_to_world, factors)
        return level if np.count_nonzero(~np.isnan(level.values)) >= _FEWEST_VOXELS else self


def read_level(volume: Volume, mask: Mask, name: str, most_voxels: int, progress: Progress) -> tuple[Level, list[Note]]:
    """The part of a volume that holds data, in at most about `most_voxels` voxels, and notes on what was left out."""
    volume, notes = _plain(volume, name, progress.part(0, 0.3))
    inside, found = mask_on(volume, mask, name, progress.part(0.3, 0.6))
    notes += [note for note in found if note.kind == "excluded"]
    progress(0.6)
    # Inner voxels that share the padding's value go too: they are few, and telling them apart is slow.
    value = surrounding_value(volume.voxels) if volume.categories is None else None
    missing, padding, excluded = _without_data(volume, inside, None if value is None else value.item(), name)
    progress(0.7)
    voxels, ijk_to_ras = volume.voxels, volume.ijk_to_ras
    if missing is not None:
        if missing.size - np.count_nonzero(missing) < _FEWEST_VOXELS:
            raise InputError(
                f"Fewer than {_FEWEST_VOXELS} voxels of {name} hold data: the rest are NaN, padding or masked out."
            )
        margins = [(part, 1 + int(_MARGIN * (part.stop - part.start))) for part in bounding_box(~missing)]
        crop = tuple(slice(max(part.start - margin, 0), part.stop + margin) for part, margin in margins)
        voxels, missing, padding = voxels[crop], missing[crop], None if padding is None else padding[crop]
        ijk_to_ras = ijk_to_ras @ shifts(np.array([part.start for part in crop[::-1]], float))
    elif voxels.size < _FEWEST_VOXELS:
        raise InputError(f"{name.capitalize()} has {voxels.size} voxels, which is too few to register.")
    if voxels.dtype.kind == "f" and voxels.dtype.itemsize > 2:
        voxels = voxels.clip(-_LARGEST_VALUE, _LARGEST_VALUE)
    level = _reduce(voxels, missing, padding, ijk_to_ras, _factors(voxels.shape, np.array(volume.spacing), most_voxels))
    data = level.values[~np.isnan(level.values)]
    if data.size < _FEWEST_VOXELS:
        raise InputError(f"The data of {name} is too thin or scattered to register. Give it a more solid mask.")
    if data.min() == data.max():
        where = "" if missing is None else " where it counts"
        raise InputError(f"{name.capitalize()} has one value only{where}, so there is nothing to register by.")
    return level, notes + excluded


def _plain(volume: Volume, name: str, progress: Progress) -> tuple[Volume, list[Note]]:
    """The volume in one channel and free of any warp."""
    volume, notes = single_channel([volume], name)
    volume = replace(volume, voxels=checked_array(volume.voxels, name))
    if not np.isfinite(volume.ijk_to_ras).all() or volume.voxel_millilitres == 0:
        raise InputError(f"The voxels of {name} have no size. Check its spacing and directions.")
    if volume.warp is None:
        return volume, notes
    # The grid that follows the warp best.
    indices = np.array(list(product(*(np.linspace(-0.5, n - 0.5, 5) for n in volume.shape[::-1]), [1])))
    world = volume.warp.to_world(moved(volume.ijk_to_ras, indices[:, :3]))
    grid = Volume(volume.voxels, np.vstack([np.linalg.lstsq(indices, world)[0].T, [0, 0, 0, 1]]))
    padding = find_missing([volume.voxels], "auto", name)[0]
    if padding is not None:
        volume = replace(volume, voxels=np.where(padding, np.float32(np.nan), volume.voxels))
    hardened = replace(grid, voxels=resample(volume, grid, nearest=False, outside=np.nan, progress=progress))
    return hardened, [*notes, Note(f"{name.capitalize()} was resampled through its non-linear transform.")]


def _without_data(
    volume: Volume, inside: np.ndarray | None, padding_value: Padding, name: str
) -> tuple[np.ndarray | None, np.ndarray | None, list[Note]]:
    """The voxels that do not count, those of them that are padding within the mask, and notes. None means none."""
    missing, notes = find_missing([volume.voxels], padding_value, name, inside)
    padding = missing
    if missing is not None and volume.voxels.dtype.kind == "f":
        padding = missing & np.isfinite(volume.voxels)
    if inside is None:
        return missing, padding, notes
    return ~inside if missing is None else missing | ~inside, None if padding is None else padding & inside, notes


def _factors_for(shape: tuple[int, ...], spacing: np.ndarray, millimetres: float) -> np.ndarray:
    return np.clip(np.rint(millimetres / spacing).astype(int), 1, np.maximum(np.array(shape) // 4, 1))


def _factors(shape: tuple[int, ...], spacing: np.ndarray, most_voxels: int) -> np.ndarray:
    """The least reduction of each axis that keeps within `most_voxels`. The finest axes go first."""
    for millimetres in spacing.min() * 1.1 ** np.arange(100):
        factors = _factors_for(shape, spacing, millimetres)
        if np.prod(shape // factors) <= most_voxels:
            break
    return factors


def _reduce(
    values: np.ndarray,
    missing: np.ndarray | None,
    padding: np.ndarray | None,
    ijk_to_world: np.ndarray,
    factors: np.ndarray,
) -> Level:
    """Means of the data in blocks. A block that is mostly without data has none."""
    size = int(factors.prod())
    if missing is None:
        means = _block_sums(values, factors) / np.float32(size)
    else:
        counts = size - _block_sums(missing, factors)
        sums = _block_sums(np.where(missing, values.dtype.type(0), values), factors)
        means = sums / np.where(2 * counts >= size, counts, np.float32(np.nan))
    padded = np.zeros(means.shape, bool) if padding is None else 2 * _block_sums(padding, factors) > size
    return Level(means, padded, ijk_to_world @ shifts((factors[::-1] - 1) / 2) @ np.diag([*factors[::-1], 1]))


def _block_sums(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    for axis, factor in enumerate(factors):
        end = values.shape[axis] // factor * factor
        first, *others = (values[(slice(None),) * axis + (slice(start, end, factor),)] for start in range(factor))
        values = first.astype(np.float32, order="C")
        for other in others:
            values += other
    return values
