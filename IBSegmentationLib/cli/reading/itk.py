"""Reads the formats that SimpleITK knows."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...notes import Note
from ...volumes.colour import is_colour
from ...volumes.itk import geometry_of
from ..itk_paths import ending_of, readable
from .completeness import check_is_whole
from .outlines import slicer_outlines
from .source import FileVolume, Source
from .units import millimetres_in, text_of

# Their resolution is that of a screen or a printer, if they have one.
_PICTURES = ("PNGImageIO", "JPEGImageIO", "JPEG2000ImageIO", "BMPImageIO", "TIFFImageIO")
# Microscopes' formats, whose sizes SimpleITK hands on in other units than millimetres.
_UNKNOWN_UNITS = ("MRCImageIO", "LSMImageIO", "BioRadImageIO")
_ENDINGS = (".vtk", ".gipl", ".gipl.gz", ".mrc", ".bmp", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nrrd", ".nhdr")
_HEADER_BYTES = 2**16
# Of a TIFF with one slice. Unless it is told otherwise, tifffile calls the slices of a plain stack channels.
_MOST_CHANNELS = 4


def placement_of(path: Path) -> np.ndarray:
    with readable(path) as name:
        return geometry_of(_reader(name, "NiftiImageIO"))


def read_with_itk(source: Source, file_format: str = "") -> FileVolume:
    path = source.path
    image, file_format = _image(source, file_format)
    size = (*image.GetSize(), 1)[:3]
    components = image.GetNumberOfComponentsPerPixel()
    frames = sitk.GetArrayFromImage(image).reshape(-1, *size[::-1], components)
    check_is_whole(path, file_format, frames.nbytes)
    notes = []
    if file_format == "TIFFImageIO" and image.HasMetaDataKey("ImageDescription"):
        axes = _axes_of_pages(image.GetMetaData("ImageDescription"), size[2], components)
        if axes.get("C") == size[2] > _MOST_CHANNELS:
            notes.append(Note(f"{path.name} calls its {size[2]} pages channels; they were read as slices."))
        else:
            frames = _hyperstack(axes, frames)
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if re.match(r"Segment\d+_", key)}
    is_picture = file_format in _PICTURES
    if fields and len(frames) > 1:
        voxels = np.moveaxis(frames[..., 0], 0, -1)
    elif components > 1 and (fields or (source.frame is None and (is_picture or _is_colour(path, frames)))):
        voxels = frames[source.chosen_frame(len(frames))]
    else:
        frame, component = divmod(source.chosen_frame(len(frames) * components), components)
        voxels = np.ascontiguousarray(frames[frame, ..., component])
    in_patient = not is_picture and image.GetDimension() > 2 and file_format not in _UNKNOWN_UNITS
    contents = FileVolume(
        voxels,
        geometry_of(image),
        notes=tuple(notes),
        has_size=in_patient,
        has_orientation=in_patient,
        is_picture=is_picture,
    )
    if file_format in ("NrrdImageIO", "MetaImageIO"):
        contents = (_as_nrrd_says if file_format == "NrrdImageIO" else _as_metaimage_says)(contents, path)
    return replace(contents, outlines=slicer_outlines(fields, contents)) if fields else contents


def _reader(name: str, file_format: str) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(file_format)
    reader.SetFileName(name)
    reader.ReadImageInformation()
    return reader


def _image(source: Source, file_format: str) -> tuple[sitk.Image, str]:
    """With its format, which is looked for if it is not known."""
    path = source.path
    if file_format == "PNGImageIO":
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(path) as picture:
            if picture.mode == "LA":  # SimpleITK has no pixel type for grey with alpha.
                source.check_size(picture.size)
                return sitk.GetImageFromArray(np.asarray(picture), isVector=True), file_format
    with readable(path) as name:
        if not file_format or ending_of(path) == ".lsm":  # That starts as a TIFF does.
            file_format = sitk.ImageFileReader.GetImageIOFromFileName(name)
        if not file_format and ending_of(path) in _ENDINGS:
            raise OSError("its header cannot be read")
        if file_format in ("", "GDCMImageIO"):
            raise InputError(
                f"{path} is not an image in a known format. Give a NRRD, NIfTI, MetaImage, PNG, JPEG or TIFF file (the "
                "header, if the voxels are in a file of their own), or a DICOM folder."
            )
        reader = _reader(name, file_format)
        source.check_size(reader.GetSize())
        return reader.Execute(), file_format


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def _fields(header: bytes, separator: str) -> dict[str, str]:
    pairs = (text_of(line).partition(separator) for line in header.splitlines())
    return {key.replace(" ", "").lower(): value.strip() for key, _, value in pairs}


def _as_nrrd_says(contents: FileVolume, path: Path) -> FileVolume:
    """SimpleITK passes over the units, and gives 1 for a spacing that is not there."""
    fields = _fields(re.split(rb"\n\r?\n", _start_of(path))[0], ": ")
    units = re.findall(r'"(.*?)"', fields.get("spaceunits") or fields.get("units", ""))
    if "spacedirections" in fields:
        along_axes, sized = "spaceunits" not in fields, [True] * 3
    else:
        along_axes, sized = True, [word.lower() != "nan" for word in fields.get("spacings", "").split()]
    if len(units) > 3:  # One is that of the frames or the components.
        units = [unit for unit in units if unit and millimetres_in(unit)] if along_axes else units[:3]
    contents = replace(contents, has_orientation=contents.has_orientation and "space" in fields)
    if sum(sized) < 3:
        contents = replace(contents, has_size=False, is_picture=not any(sized) and "spaceorigin" not in fields)
    scaled = _in_millimetres(contents, units[:3], path, along_axes)
    scale = millimetres_in(units[0]) if len(set(units)) == 1 else None
    return replace(scaled, nrrd_unit=(units[0], scale) if scale and scale != 1 else None)


def _as_metaimage_says(contents: FileVolume, path: Path) -> FileVolume:
    fields = _fields(_start_of(path).partition(b"ElementDataFile")[0], "=")
    if not fields.keys() & {"elementspacing", "elementsize"}:
        is_placed = bool(fields.keys() & {"offset", "position", "origin"})
        return replace(contents, has_size=False, has_orientation=False, is_picture=not is_placed)
    return _in_millimetres(contents, [fields.get("distanceunits", "")] * 3, path, along_axes=False)


def _in_millimetres(contents: FileVolume, units: list[str], path: Path, along_axes: bool) -> FileVolume:
    """The units are those of the world's axes or, `along_axes`, of the image's."""
    scales = [millimetres_in(unit) for unit in units]
    if None in scales:
        note = Note(f"{path.name} gives its voxel size in a unit that is no known length, so volumes are in voxels.")
        return replace(contents, has_size=False, notes=(note,))
    scaling = np.diag(np.array([*scales, 1, 1, 1, 1][:4], float))
    per_axis = along_axes and len(set(scales)) > 1
    return replace(contents, ijk_to_ras=contents.ijk_to_ras @ scaling if per_axis else scaling @ contents.ijk_to_ras)


def _hyperstack(axes: dict[str, int], frames: np.ndarray) -> np.ndarray:
    """A TIFF holds channels and time points as further pages, which SimpleITK takes for slices."""
    if math.prod(axes.values()) != frames.shape[1] or axes["Z"] == frames.shape[1]:
        return frames
    pages = np.moveaxis(frames.reshape(*axes.values(), *frames.shape[2:]), list(axes).index("Z"), len(axes) - 1)
    return pages.reshape(-1, axes["Z"], *frames.shape[2:])


def _axes_of_pages(description: str, pages: int, components: int) -> dict[str, int]:
    """Their lengths from the slowest to the fastest, as ImageJ, OME or tifffile describe them. Z counts the slices."""
    if description.startswith("ImageJ="):
        fields = _fields(description.encode(errors="replace"), "=")
        return {axis: int(fields.get(key, 1)) for axis, key in (("T", "frames"), ("Z", "slices"), ("C", "channels"))}
    if found := re.search(r"<(\w+:)?Pixels\s[^>]*", description):
        fields = dict(re.findall(r"""(\w+)=["'](\w+)""", found[0]))
        axes = {axis: int(fields[f"Size{axis}"]) for axis in fields["DimensionOrder"][:1:-1]}
        axes["C"] = max(axes["C"] // components, 1)
        return {"image": pages // math.prod(axes.values())} | axes
    if description.startswith('{"shape"'):
        fields = json.loads(description)
        lengths = fields["shape"][: -3 if components > 1 else -2]
        named = fields.get("axes", "")[: len(lengths)]
        depth = named.index("Z") if "Z" in named else None if {*named} & {*"CT"} else len(lengths) - 1
        axes = {"Z" if index == depth else str(index): length for index, length in enumerate(lengths)}
        return axes | {"Z": axes.get("Z", 1)}
    return {"Z": pages}


def _is_colour(path: Path, frames: np.ndarray) -> bool:
    """Three or four bytes a voxel are colour, unless a NRRD header calls them a list, as for a Slicer sequence."""
    return is_colour(frames) and not re.search(rb"^kinds:.*\b(list|time)\b", _start_of(path), re.MULTILINE)
