"""Writes a DICOM SEG. It is the one output that holds the source's patient and study identifiers."""

import copy
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid
from pydicom.valuerep import DA, TM

from ... import __version__
from ...volumes import FLIP_RAS_LPS, TERMINOLOGY
from ...volumes.segments import Segment
from ..reading.source import FileVolume, HeaderQuotingError
from ..terminology import codes_of, long_string
from .nrrd import Layer

_NAME = "IBSegmentation"
_UTF8 = "ISO_IR 192"
# Above the numbers that scanners give, so that the SEG is listed after its source.
_SERIES_OFFSET = 1000
# They must be present, but may be empty. Anonymisers remove them, or fill them with what is no date or sex.
_MAY_BE_EMPTY: dict[str, Any] = {
    **dict.fromkeys(("PatientID", "PatientName", "AccessionNumber", "StudyID"), str),
    "PatientBirthDate": DA,
    "StudyDate": DA,
    "StudyTime": TM,
    "PatientSex": ["M", "F", "O"].index,
}


def write_dicom_seg(layers: Sequence[Layer], path: Path, scan: FileVolume) -> None:
    """A binary SEG, which every viewer opens. Its segments are numbered from 1, in the order given."""
    assert scan.dicom
    segments = [segment for _, own in layers for segment in own]
    with warnings.catch_warnings(action="ignore"):  # They quote the patient's name.
        try:
            # highdicom reads no more than the identifiers of the other files.
            first, *others = {id(header): header for header in scan.dicom.headers}.values()
            made = highdicom.seg.Segmentation(
                pixel_array=_pixels(layers),
                segmentation_type="BINARY",
                segment_descriptions=[_description(number, segment) for number, segment in enumerate(segments, 1)],
                series_instance_uid=generate_uid(None),
                series_number=_SERIES_OFFSET + abs(int(first.get("SeriesNumber") or 0)) % 10**9,
                series_description=_NAME,
                sop_instance_uid=generate_uid(None),
                instance_number=1,
                manufacturer=_NAME,
                manufacturer_model_name="ibseg",
                software_versions=__version__,
                device_serial_number="0",
                content_label="IBSEGMENTATION",
                specific_character_set=_UTF8,
                **_sources([_completed(first), *others], scan),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            problem = f"The headers of {scan.name} lack what a DICOM SEG must refer to"
            way_out = "Write a .seg.nrrd instead."
            raise HeaderQuotingError(f"{problem} ({error}). {way_out}", f"{problem}. {way_out}") from error
        made.save_as(path, enforce_file_format=True)


def _pixels(layers: Sequence[Layer]) -> np.ndarray:
    """One layer as segment numbers; several as a mask for each segment, along a fourth axis."""
    if len(layers) > 1:
        masks = np.array([labels == each.label for labels, segments in layers for each in segments])
        return np.moveaxis(masks.view(np.uint8), 0, -1)
    ((labels, segments),) = layers
    numbers = np.zeros(
        max(int(labels.max()), *(each.label for each in segments)) + 1, np.min_scalar_type(len(segments))
    )
    numbers[[each.label for each in segments]] = range(1, len(segments) + 1)
    return numbers.take(labels)


def _description(number: int, segment: Segment) -> Any:
    category, kind, region = codes_of(segment.tags.get(TERMINOLOGY, ""))
    family = highdicom.sr.CodedConcept("123105", "DCM", "Histogram Analysis")
    return highdicom.seg.SegmentDescription(
        number,
        long_string(segment.name) or f"Segment {number}",
        category,
        kind,
        "AUTOMATIC",
        highdicom.AlgorithmIdentificationSequence(_NAME, family, __version__),
        anatomic_regions=None if region is None else [region],
        display_color=highdicom.color.CIELabColor.from_rgb(*(round(255 * part) for part in segment.colour)),
    )


def _completed(header: Dataset) -> Dataset:
    header = copy.deepcopy(header)
    header.decode()  # Its text is written again in UTF-8.
    for keyword, parse in _MAY_BE_EMPTY.items():
        try:
            parse(str(header[keyword].value or ""))
        except (KeyError, ValueError):
            setattr(header, keyword, "")
    return header


def _sources(headers: list[Dataset], scan: FileVolume) -> dict[str, Any]:
    """The images to refer to, and where the slices lie."""
    if not scan.has_orientation:
        return {"source_images": headers}
    ijk_to_lps = FLIP_RAS_LPS @ scan.ijk_to_ras
    _, height, width = scan.spacing
    cosines = ijk_to_lps[:3, :2].T / [[width], [height]]
    gap = abs(np.cross(*cosines) @ ijk_to_lps[:3, 2])
    measures = {"pixel_measures": highdicom.PixelMeasuresSequence((height, width), gap, gap)}
    if "NumberOfFrames" not in headers[0] and "SliceThickness" in headers[0] and headers[0].SliceThickness:
        return {"source_images": headers}
    return measures | {
        "source_images": headers[:1] if "NumberOfFrames" in headers[0] else headers,
        "further_source_images": headers[1:] if "NumberOfFrames" in headers[0] else None,
        "plane_orientation": highdicom.PlaneOrientationSequence("PATIENT", cosines.ravel().tolist()),
        "plane_positions": [
            highdicom.PlanePositionSequence("PATIENT", (ijk_to_lps @ (0, 0, k, 1))[:3].tolist())
            for k in range(scan.shape[0])
        ],
    }
