"""Reads the formats that SimpleITK knows."""

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...volumes import Volume
from ...volumes.colour import is_colour
from ...volumes.itk import geometry_of
from .completeness import check_is_whole
from .outlines import slicer_outlines
from .source import FileVolume, Source

# Their resolution is that of a screen or a printer, if they have one.
_PICTURES = ("PNGImageIO", "JPEGImageIO", "JPEG2000ImageIO", "BMPImageIO", "TIFFImageIO")
_DICOM_PREAMBLE = 128


def itk_name(path: Path) -> str:
    try:
        return str(path).encode().decode()
    except UnicodeError:  # SimpleITK would abort the process.
        raise InputError(f"The path {path} is not valid UTF-8. Rename the file or its folder.") from None


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(_DICOM_PREAMBLE)
        if file.read(4) == b"DICM":
            return True
    return path.suffix.lower() == ".dcm" or _format_of(path) == "GDCMImageIO"


def header_of(path: Path, file_format: str = "") -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(file_format)
    reader.SetFileName(itk_name(path))
    reader.ReadImageInformation()
    return reader


def read_with_itk(source: Source) -> FileVolume:
    path = source.path
    file_format = _format_of(path)
    if not file_format:
        raise InputError(
            f"{path} is not an image in a known format, or its header is damaged. Give a NRRD, NIfTI, MetaImage, PNG, "
            "JPEG or TIFF file (the header, if the voxels are in a file of their own), or a DICOM folder."
        )
    image = _image(source, file_format)
    size = (*image.GetSize(), 1)[:3]
    components = image.GetNumberOfComponentsPerPixel()
    frames = sitk.GetArrayFromImage(image).reshape(-1, *size[::-1], components)
    check_is_whole(path, file_format, frames.nbytes)
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if re.match(r"Segment\d+_", key)}
    is_picture = file_format in _PICTURES
    if fields and len(frames) > 1:
        voxels = np.moveaxis(frames[..., 0], 0, -1)
    elif components > 1 and (fields or (source.frame is None and (is_picture or _is_colour(path, frames)))):
        voxels = frames[source.chosen_frame(len(frames))]
    else:
        frame, component = divmod(source.chosen_frame(len(frames) * components), components)
        voxels = np.ascontiguousarray(frames[frame, ..., component])
    in_patient = not is_picture and image.GetDimension() > 2
    return FileVolume(
        voxels,
        geometry_of(image),
        has_size=in_patient,
        has_orientation=in_patient,
        is_picture=is_picture,
        outlines=slicer_outlines(fields, Volume(voxels, geometry_of(image))) if fields else {},
    )


def _image(source: Source, file_format: str) -> sitk.Image:
    if file_format == "PNGImageIO":
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(source.path) as picture:
            if picture.mode == "LA":  # SimpleITK has no pixel type for grey with alpha.
                source.check_size(picture.size)
                return sitk.GetImageFromArray(np.asarray(picture), isVector=True)
    reader = header_of(source.path, file_format)
    source.check_size(reader.GetSize())
    return reader.Execute()


def _format_of(path: Path) -> str:
    if path.suffix.lower() in (".mha", ".mhd"):  # ITK knows these only in lower case.
        return "MetaImageIO"
    return sitk.ImageFileReader.GetImageIOFromFileName(itk_name(path))


def _is_colour(path: Path, frames: np.ndarray) -> bool:
    """Three or four bytes a voxel are colour, unless a NRRD header calls them a list, as for a Slicer sequence."""
    if not is_colour(frames):
        return False
    with path.open("rb") as file:
        return not re.search(rb"^kinds:.*\b(list|time)\b", file.read(4096), re.MULTILINE)
