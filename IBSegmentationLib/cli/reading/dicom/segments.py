"""A DICOM SEG as outlines.

highdicom's reader is not used: it refuses a gantry tilt, and the files that lack fields which do not matter here.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydicom import Dataset

from ....errors import InputError
from ....notes import Note
from ....volumes import FLIP_RAS_LPS, Category
from ....volumes.segments import label_colour
from ...terminology import entry_of
from ..layers import Patch, layered
from ..source import FileVolume, Source
from .files import DicomFile
from .pixels import stored_frames
from .stacking import TOLERANCE, Slice, placed_slices, places_of


def read_segments(source: Source, file: DicomFile, image: FileVolume | None) -> FileVolume:
    header, name = file.header, source.name
    slices = placed_slices(file)
    if slices:
        ijk_to_ras, depths = _grid(slices, image, source.path)
    elif "TotalPixelMatrixRows" not in header and image and image.shape[0] == 1:
        ijk_to_ras, depths = image.ijk_to_ras, [0] * file.frame_count  # That of a radiograph or another picture.
    else:
        raise InputError(
            f"{source.path} is a DICOM SEG that does not say where its frames lie. Save it as a .seg.nrrd."
        )
    shape = (max(depths) + 1, header.Rows, header.Columns)
    source.check_size(shape[::-1])
    kind = header.get("SegmentationType")
    background = header.get("PixelPaddingValue", 0) if kind == "LABELMAP" else None
    items = {item.SegmentNumber: item for item in header.SegmentSequence if item.SegmentNumber != background}
    if not items:
        raise InputError(f"{source.path} is a DICOM SEG with no segments.")
    patches = defaultdict(list)
    for frame, number, inside in _masks(file, list(items)):
        if inside.any():
            patches[number].append(Patch.of(depths[frame], inside))
    categories = {str(number): _category(item) for number, item in items.items()}
    voxels, outlines = layered(categories, (patches[number] for number in items), shape, ijk_to_ras)
    notes = [Note(f"{name} is fractional; a voxel counts from one half on.")] * (kind == "FRACTIONAL")
    notes += doubt_of_place({header.get("FrameOfReferenceUID")}, name, image)
    return FileVolume(voxels, ijk_to_ras, notes=tuple(notes), outlines=outlines, is_picture=not slices)


def doubt_of_place(frames_of_reference: set[str | None], name: str, image: FileVolume | None) -> list[Note]:
    """Positions in different frames of reference cannot be compared."""
    own = image and image.dicom and image.dicom.headers[0].get("FrameOfReferenceUID")
    if not (image and own and any(frames_of_reference)) or own in frames_of_reference:
        return []
    text = (
        f"{name} was drawn in another frame of reference than that of {image.name}, so it may lie in the wrong place."
    )
    return [Note(f"{text} Check that it belongs to this scan.", "doubt")]


def _masks(file: DicomFile, numbers: list[int]) -> Iterator[tuple[int, int, np.ndarray]]:
    """The index of a frame, the number of a segment, and its pixels there."""
    header = file.header
    kind = header.get("SegmentationType")
    half = (header.get("MaximumFractionalValue") or 255) / 2 if kind == "FRACTIONAL" else 1
    for frame, pixels in enumerate(stored_frames(file, range(file.frame_count))):
        if kind == "LABELMAP":
            yield from ((frame, number, pixels == number) for number in np.intersect1d(pixels, numbers).tolist())
            continue
        number = file.value(frame, "SegmentIdentificationSequence", "ReferencedSegmentNumber")
        if number not in numbers and len(numbers) > 1:
            raise ValueError(f"frame {frame + 1} belongs to no segment")
        yield frame, number if len(numbers) > 1 else numbers[0], pixels >= half


def _grid(slices: list[Slice], image: FileVolume | None, path: Path) -> tuple[np.ndarray, list[int]]:
    """A matrix to RAS, and each frame's slice on it. Empty frames are usually left out, so gaps say little."""
    places = [place[0] for place in places_of(slices)]
    first = places[0]
    offsets = np.array([piece.position for piece in slices]) - first.position
    heights = np.array([piece.position - first.position for piece in places]) @ first.normal
    # With a gantry tilt the slices do not follow each other along their normal.
    along = (places[-1].position - first.position) / heights[-1] if len(places) > 1 else first.normal
    gaps = [*first.depths, *np.sort(np.diff(heights))[:1]]
    if image and (gap := _gap_of(image, first)):
        gaps.insert(0 if _is_drawn_on(image, first.file.header) or len(first.depths) < 2 else len(first.depths), gap)
    for gap in gaps if all(first.is_parallel_to(piece) for piece in slices) else ():
        # The whole span gives the step more exactly than a rounded number in the header.
        count = round(heights[-1] / gap)
        step = along * (heights[-1] / count if count else gap)
        indices = np.linalg.solve(np.column_stack([*first.steps, step]), offsets.T).T
        whole = indices.round() * (0, 0, 1)
        if np.abs(indices - whole).max() <= TOLERANCE and np.isclose(step @ first.normal, gap, rtol=0.02):
            ijk_to_lps = np.vstack([np.column_stack([*first.steps, step, first.position]), (0, 0, 0, 1)])
            return FLIP_RAS_LPS @ ijk_to_lps, whole[:, 2].astype(int).tolist()
    raise InputError(f"The frames of the DICOM SEG {path} lie on no regular grid. Save it from Slicer as a .seg.nrrd.")


def _gap_of(image: FileVolume, piece: Slice) -> float | None:
    """The distance between the image's slices, if the frame lies in one of them and has its pixels."""
    ijk_to_lps = FLIP_RAS_LPS @ image.ijk_to_ras
    steps = np.linalg.solve(ijk_to_lps[:3, :3], piece.steps.T)
    if not np.allclose(np.sort(np.abs(steps), axis=0).T, (0, 0, 1), atol=1e-2):
        return None
    return float(np.abs(piece.normal @ ijk_to_lps[:3, :3]).max())


def _is_drawn_on(image: FileVolume, header: Dataset) -> bool:
    sources = [item.get("SeriesInstanceUID") for item in header.get("ReferencedSeriesSequence") or ()]
    return bool(image.dicom and image.dicom.headers[0].get("SeriesInstanceUID") in sources)


def _category(item: Dataset) -> Category:
    number, colour = item.SegmentNumber, label_colour(item.SegmentNumber)
    if lab := item.get("RecommendedDisplayCIELabValue"):
        from highdicom.color import CIELabColor

        red, green, blue = (round(part) / 255 for part in CIELabColor.from_dicom_value(list(lab)).to_rgb(clip=True))
        colour = (red, green, blue)
    return Category(str(item.get("SegmentLabel") or f"Segment {number}"), colour, entry_of(item))
