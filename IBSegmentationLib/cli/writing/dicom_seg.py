"""Writes a DICOM SEG. It is the one output that holds the source's patient and study identifiers."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.datadict import keyword_for_tag
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag
from pydicom.uid import CTImageStorage, SecondaryCaptureImageStorage, generate_uid
from pydicom.valuerep import DA, TM, format_number_as_ds

from ... import __version__
from ...errors import InputError
from ...volumes import FLIP_RAS_LPS, TERMINOLOGY
from ...volumes.segments import Segment
from ..reading.source import DicomOrigin, FileVolume, HeaderQuotingError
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
    """A binary SEG, which every viewer opens. Labels from 1 without a gap are its numbers; others go by their order."""
    assert scan.dicom
    if not scan.has_orientation and scan.shape[0] > 1:
        raise InputError(
            f"{scan.name} does not say where its slices lie, as a DICOM SEG must. Write a .seg.nrrd instead."
        )
    parts = [(labels, each) for labels, own in layers for each in own]
    if {segment.label for _, segment in parts} == set(range(1, len(parts) + 1)):
        parts.sort(key=lambda part: part[1].label)
    segments = [segment for _, segment in parts]
    with warnings.catch_warnings(action="ignore"):  # They quote the patient's name.
        try:
            sources, pixels = _stand_ins(scan), _pixels(parts)
            made = highdicom.seg.Segmentation(
                source_images=sources,
                pixel_array=pixels,
                omit_empty_frames=bool(pixels.any()),
                segmentation_type="BINARY",
                segment_descriptions=[_description(number, segment) for number, segment in enumerate(segments, 1)],
                series_instance_uid=generate_uid(None),
                series_number=_SERIES_OFFSET + abs(int(scan.dicom.headers[0].get("SeriesNumber") or 0)) % 10**9,
                series_description=_NAME,
                sop_instance_uid=generate_uid(None),
                instance_number=1,
                manufacturer=_NAME,
                manufacturer_model_name="ibseg",
                software_versions=__version__,
                device_serial_number="0",
                content_label="IBSEGMENTATION",
                specific_character_set=_UTF8,
            )
            _refer_to_source(made, sources, scan.dicom)
            if not scan.has_orientation:
                made.PatientOrientation = scan.dicom.headers[0].get("PatientOrientation")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            problem = f"The headers of {scan.name} lack what a DICOM SEG must refer to"
            way_out = "Write a .seg.nrrd instead."
            raise HeaderQuotingError(f"{problem} ({error}). {way_out}", f"{problem}. {way_out}") from error
        made.save_as(path, enforce_file_format=True)


def identity_of(origin: DicomOrigin) -> str:
    """All that a SEG copies from its source besides the grid, to notice a change in it. It names the patient."""
    first = origin.headers[0]
    with warnings.catch_warnings(action="ignore"):
        places = [first.get(keyword) for keyword in ("SeriesInstanceUID", "SeriesNumber", "FrameOfReferenceUID")]
        return f"{_handed_on(first)}{places}{[each.get('SOPInstanceUID') for each in origin.headers]}{origin.frames}"


def _pixels(parts: Sequence[tuple[np.ndarray, Segment]]) -> np.ndarray:
    """One layer as segment numbers; several as a mask for each segment, along a fourth axis."""
    labels, segments = parts[0][0], [segment for _, segment in parts]
    if any(layer is not labels for layer, _ in parts):
        masks = np.array([layer == segment.label for layer, segment in parts])
        return np.moveaxis(masks.view(np.uint8), 0, -1)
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


def _stand_ins(scan: FileVolume) -> list[Dataset]:
    """A plain image for each slice, with the patient and the study in the first.

    highdicom takes neither slices whose directions differ by rounding, nor some of a file's frames.
    """
    assert scan.dicom
    real = scan.dicom.headers[0]
    first = _handed_on(real)
    first.decode()  # Its text is written again in UTF-8.
    for keyword, parse in _MAY_BE_EMPTY.items():
        try:
            parse(str(first[keyword].value or ""))
        except (KeyError, ValueError):
            setattr(first, keyword, "")
    ijk_to_lps = FLIP_RAS_LPS @ scan.ijk_to_ras
    _, height, width = scan.spacing
    cosines = ijk_to_lps[:3, :2].T / [[width], [height]]
    (gap,) = _decimals([abs(np.cross(*cosines) @ ijk_to_lps[:3, 2])])
    frame_of_reference = real.get("FrameOfReferenceUID") or generate_uid(None)  # Some anonymisers remove it.
    images = [first, *(Dataset() for _ in range(1, scan.shape[0]))]
    for k, image in enumerate(images):
        image.SOPInstanceUID, image.SOPClassUID = generate_uid(None), SecondaryCaptureImageStorage
        image.StudyInstanceUID, image.SeriesInstanceUID = real.StudyInstanceUID, real.SeriesInstanceUID
        image.Rows, image.Columns = scan.shape[1:]
        image.PixelSpacing = _decimals([height, width])
        if scan.has_orientation:
            image.SOPClassUID, image.FrameOfReferenceUID = CTImageStorage, frame_of_reference
            image.ImageOrientationPatient = _decimals(cosines.ravel())
            image.ImagePositionPatient = _decimals((ijk_to_lps @ (0, 0, k, 1))[:3])
            image.SliceThickness = image.SpacingBetweenSlices = gap
    return images


def _handed_on(header: Dataset) -> Dataset:
    return Dataset({tag: copy.deepcopy(header[tag]) for tag in header.keys() if _is_handed_on(header, tag)})  # noqa: SIM118


def _is_handed_on(header: Dataset, tag: BaseTag) -> bool:
    """The groups that highdicom takes the patient and the study from, and whether the images were lossy."""
    element = header.get_item(tag, keep_deferred=True)
    if isinstance(element, RawDataElement) and element.value is None and element.length:
        return False  # A long list that was left in the file, which is gone if it came from an archive.
    return tag.group in (0x08, 0x10, 0x12, 0x32, 0x38) or keyword_for_tag(tag).startswith(("Study", "LossyImage"))


def _decimals(values: Iterable[float]) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values]


def _refer_to_source(made: Dataset, stand_ins: Sequence[Dataset], origin: DicomOrigin) -> None:
    """Put the real images in the place of their stand-ins."""
    real = dict(
        zip((each.SOPInstanceUID for each in stand_ins), zip(origin.headers, origin.frames, strict=True), strict=True)
    )
    lists = [made.SourceImageSequence, made.ReferencedSeriesSequence[0].ReferencedInstanceSequence]
    of_frames = [
        groups.DerivationImageSequence[0].SourceImageSequence for groups in made.PerFrameFunctionalGroupsSequence
    ]
    for items in (*lists, *of_frames):
        for item in (item for item in items if item.ReferencedSOPInstanceUID in real):
            header, frame = real[item.ReferencedSOPInstanceUID]
            item.ReferencedSOPInstanceUID, item.ReferencedSOPClassUID = header.SOPInstanceUID, header.SOPClassUID
            if "PurposeOfReferenceCodeSequence" in item and int(header.get("NumberOfFrames") or 1) > 1:
                item.ReferencedFrameNumber = frame + 1
    for items in lists:
        items[:] = {item.ReferencedSOPInstanceUID: item for item in items}.values()
