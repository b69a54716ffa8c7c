"""Generated DICOM SEG files and RT structure sets, on the series that `save_series` writes."""

import numpy as np
from pydicom.uid import RTStructureSetStorage, SegmentationStorage

from Testing.cli.files import ABSENT, FLIP, OBLIQUE, dataset, placement, save_dicom

_NO_PIXELS = dict.fromkeys(["Rows", "Columns", "PixelData"], ABSENT)


def save_seg(path, parts, ijk_to_ras=OBLIQUE, measures=None, **attributes):
    """With no more than a reader needs, and without the empty frames. `parts` maps names to masks."""
    frames = [(n, k, mask[k]) for n, mask in enumerate(parts.values(), 1) for k in range(len(mask)) if mask[k].any()]
    pixels, where = np.array([frame for *_, frame in frames]), placement(ijk_to_ras, 0)
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=where["ImageOrientationPatient"])],
        PixelMeasuresSequence=[dataset(PixelSpacing=where["PixelSpacing"], **measures or {})],
    )
    own = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=placement(ijk_to_ras, k)["ImagePositionPatient"])],
            SegmentIdentificationSequence=[dataset(ReferencedSegmentNumber=n)],
        )
        for n, k, _ in frames
    ]
    bits = 1 if pixels.dtype == bool else 8
    usual = {
        "SOPClassUID": SegmentationStorage,
        "Modality": "SEG",
        "SeriesInstanceUID": "1.2.3.9",
        "SeriesNumber": 9,
        "SegmentationType": "BINARY" if bits == 1 else "FRACTIONAL",
        "NumberOfFrames": len(frames),
        "SegmentSequence": [dataset(SegmentNumber=n, SegmentLabel=name) for n, name in enumerate(parts, 1)],
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": own,
        "PixelData": (np.packbits(pixels, bitorder="little") if bits == 1 else pixels).tobytes(),
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
    }
    return save_dicom(path, pixels, **usual | attributes)


def rectangle(k, rows, columns):
    """Corners as (i, j, k), round the voxels of two ranges."""
    (top, bottom), (left, right) = np.subtract([rows, columns], 0.5)
    return [(left, top, k), (right, top, k), (right, bottom, k), (left, bottom, k)]


def save_structures(path, parts, ijk_to_ras=OBLIQUE, kind="CLOSED_PLANAR", frame_of_reference="1.2.4"):
    """`parts` maps names to lists of contours, whose points are (i, j, k). The numbers are 10, 20 and so on."""

    def contour(points):
        lps = (np.c_[points, np.ones(len(points))] @ (FLIP @ ijk_to_ras).T)[:, :3]
        return dataset(
            ContourGeometricType=kind if len(points) > 1 else "POINT", ContourData=lps.ravel().round(3).tolist()
        )

    numbered = [(10 * n, name, contours) for n, (name, contours) in enumerate(parts.items(), 1)]
    return save_dicom(
        path,
        np.zeros((1, 1)),
        **_NO_PIXELS,
        SOPClassUID=RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID="1.2.3.8",
        SeriesNumber=8,
        StructureSetROISequence=[
            dataset(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame_of_reference)
            for n, name, _ in numbered
        ],
        ROIContourSequence=[
            dataset(ReferencedROINumber=n, ROIDisplayColor=[255, 0, 51], ContourSequence=list(map(contour, contours)))
            for n, _, contours in reversed(numbered)
        ],
    )
