"""Reads the other formats of research with nibabel: FreeSurfer's, MINC 1 and 2, Philips' PAR/REC and AFNI's."""

import math
from collections.abc import Callable
from typing import Any

import nibabel
import numpy as np

from ...errors import InputError
from ..itk_paths import ending_of
from .nifti import chosen_volume
from .source import FileVolume, Source
from .units import millimetres_in, text_of


def read_with_nibabel(source: Source) -> FileVolume:
    ending = ending_of(source.path)
    if ending.startswith(".mnc"):
        return _read_minc(source)
    # Unless it is strict, nibabel mixes the echoes of a PAR file that lists them out of order.
    image = nibabel.load(source.path, mmap=False, **({"strict_sort": True} if ending in (".par", ".rec") else {}))
    return FileVolume(chosen_volume(image.dataobj, source), np.array(image.affine, float))


def _read_minc(source: Source) -> FileVolume:
    with nibabel.openers.Opener(str(source.path)) as file:
        if not file.read(4).startswith(b"\x89HDF"):
            file.seek(0)
            with nibabel.externals.netcdf.netcdf_file(file.fobj, mmap=False) as opened:
                return _minc_contents(lambda: nibabel.minc1.Minc1File(opened), source)
    import h5py

    with source.path.open("rb") as file, h5py.File(file) as opened:
        return _minc_contents(lambda: nibabel.minc2.Minc2File(opened), source)


def _minc_contents(parse: Callable[[], Any], source: Source) -> FileVolume:
    """Its axes come in any order, with time usually first, and its world is RAS."""
    try:
        minc = parse()
    except ValueError as error:
        if "Irregular" not in str(error):
            raise
        raise InputError(
            f"{source.path} has unevenly spaced slices or frames. Resample it with mincresample."
        ) from error
    shape = minc.get_data_shape()
    spatial = [axis for axis, name in enumerate(minc._dim_names) if name.endswith("space")]
    if len(spatial) != 3:
        raise InputError(f"{source.path} is a MINC file without three axes in space. Convert it to NIfTI with mnc2nii.")
    source.check_size([shape[axis] for axis in spatial])
    others = [length for axis, length in enumerate(shape) if axis not in spatial]
    frame = iter(np.unravel_index(source.chosen_frame(math.prod(others)), others) if others else ())
    voxels = minc.get_scaled_data(
        tuple(slice(None) if axis in spatial else int(next(frame)) for axis in range(len(shape)))
    )
    scale = millimetres_in(text_of(bytes(getattr(minc._dims[spatial[0]], "units", b""))))
    ijk_to_ras = minc.get_affine()[:, [2, 1, 0, 3]]
    ijk_to_ras[:3] *= scale or 1
    return FileVolume(np.array(voxels, voxels.dtype.newbyteorder("=")), ijk_to_ras, has_size=bool(scale))
