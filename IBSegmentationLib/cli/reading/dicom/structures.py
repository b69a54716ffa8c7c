"""An RT structure set as outlines on the grid of an image."""

from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.uid import DeflatedExplicitVRLittleEndian

from ....errors import InputError
from ....notes import Note
from ....volumes import FLIP_RAS_LPS, Category, moved
from ....volumes.segments import label_colour
from ...terminology import entry_of
from ..contours import Contour, Planes, filled
from ..layers import layered
from ..source import FileVolume, Source
from .files import DicomFile, damaged
from .segments import doubt_of_place

_UNDEFINED_LENGTH = 0xFFFFFFFF


def read_structures(source: Source, file: DicomFile, image: FileVolume | None) -> FileVolume:
    header, name = file.header, source.name
    if image is None or not image.has_orientation:
        raise InputError(
            f"{source.path} is an RT structure set, whose contours need an image with a position in the patient. "
            "Give the DICOM series that they were drawn on."
        )
    if "ROIContourSequence" not in header or _is_cut_short(header, file.path):
        raise damaged(file.path)
    lps_to_ijk = np.linalg.inv(FLIP_RAS_LPS @ image.ijk_to_ras)
    drawn = {item.ReferencedROINumber: item for item in header.ROIContourSequence}
    observed = {item.get("ReferencedROINumber"): item for item in header.get("RTROIObservationsSequence") or ()}
    contours, categories = {}, {}
    for roi in header.StructureSetROISequence:
        number = roi.ROINumber
        # Points and lines, such as markers and applicators, enclose nothing.
        if own := _closed_contours(drawn.get(number, Dataset()), lps_to_ijk):
            contours[number] = own
            categories[str(int(number))] = _category(roi, drawn[number], observed.get(number, Dataset()))
    if not contours:
        raise InputError(f"{source.path} is an RT structure set with no closed contour, so it outlines nothing.")
    planes = Planes.of([each for own in contours.values() for each in own])
    parts = (filled(own, planes, image.shape) for own in contours.values())
    voxels, outlines = layered(categories, parts, image.shape, image.ijk_to_ras)
    places = {roi.get("ReferencedFrameOfReferenceUID") for roi in header.StructureSetROISequence}
    notes = doubt_of_place(places, name, image)
    if not all(each.are_slices for each in planes):
        notes.append(
            Note(f"The contours of {name} are not one to a slice of {image.name}; each voxel follows the nearest.")
        )
    return FileVolume(voxels, image.ijk_to_ras, notes=tuple(notes), outlines=outlines)


def _is_cut_short(header: Dataset, path: Path) -> bool:
    """pydicom reads as much of a sequence as there is."""
    raw = header.get_item("ROIContourSequence", keep_deferred=True)
    return (
        isinstance(raw, RawDataElement)
        and header.file_meta.get("TransferSyntaxUID") != DeflatedExplicitVRLittleEndian  # zlib notices that itself.
        and raw.length != _UNDEFINED_LENGTH
        and raw.value_tell + raw.length > path.stat().st_size
    )


def _closed_contours(item: Dataset, lps_to_ijk: np.ndarray) -> list[Contour]:
    contours = []
    for contour in item.get("ContourSequence") or ():
        kind = contour.get("ContourGeometricType")
        if kind in ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR") and "ContourData" in contour:
            # pydicom would make an object of each of the million numbers.
            text = contour.get_item("ContourData").value or b""
            points = np.array(text.strip(b"\0 ").split(b"\\") if text else [], float).reshape(-1, 3)
            if len(points) > 2:
                contours.append(Contour(moved(lps_to_ijk, points)[:, ::-1], toggles=kind == "CLOSEDPLANAR_XOR"))
    return [contour for contour in contours if contour.area]


def _category(roi: Dataset, drawn: Dataset, observed: Dataset) -> Category:
    number, colour = int(roi.ROINumber), label_colour(int(roi.ROINumber))
    if levels := drawn.get("ROIDisplayColor"):
        red, green, blue = (np.clip(np.array(levels, float), 0, 255) / 255).tolist()
        colour = (red, green, blue)
    return Category(str(roi.get("ROIName") or f"Structure {number}"), colour, entry_of(observed))
