"""The values of DICOM frames."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from ....errors import InputError
from ...itk_paths import scratch_file
from .files import DicomFile, damaged

# pydicom would need further packages for all that these can hold, and SimpleITK has them.
_BY_ITK = {uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEG2000TransferSyntaxes}
_BY_PYDICOM = {*uid.UncompressedTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, uid.RLELossless, uid.JPEGBaseline8Bit}
_PIXEL_DESCRIPTION = (
    "Rows Columns NumberOfFrames SamplesPerPixel PlanarConfiguration PhotometricInterpretation "
    "BitsAllocated BitsStored HighBit PixelRepresentation"
)
# As a share of the slice's range.
_CLOSE_TO_PADDING = 0.02
_PLAIN_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def stored_frames(file: DicomFile, frames: Sequence[int]) -> Iterator[np.ndarray]:
    """As the file holds them, one at a time. The file's header is left without its pixels."""
    header = file.header
    if not header.file_meta.get("TransferSyntaxUID"):  # A file with no preamble.
        header.file_meta.TransferSyntaxUID = _PLAIN_SYNTAXES[header.original_encoding]  # type: ignore[index]
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in _BY_ITK | _BY_PYDICOM:
        raise InputError(f"{file.path} is encoded as '{syntax.name}', which is not read. Export it uncompressed.")
    with _decoding(file):
        if syntax in _BY_ITK:
            yield from _decoded_by_itk(file)[list(frames)]
        elif header.BitsAllocated == 1 and not syntax.is_compressed:
            # A frame may begin within a byte, which pydicom allows for only when it unpacks them all at once.
            packed, count = np.frombuffer(header.PixelData, np.uint8), header.Rows * header.Columns
            for first, skipped in (divmod(frame * count, 8) for frame in frames):
                bits = np.unpackbits(packed[first : first + count // 8 + 2], bitorder="little")
                yield bits[skipped : skipped + count].reshape(header.Rows, header.Columns)
        else:
            yield from (pixel_array(header, index=frame) for frame in frames)
    for keyword in ("PixelData", "FloatPixelData", "DoubleFloatPixelData"):
        header.pop(keyword, None)


def values_of(file: DicomFile, frame: int, stored: np.ndarray) -> np.ndarray:
    """In the modality's units, or as colours."""
    header = file.header
    if header.get("PhotometricInterpretation") == "PALETTE COLOR":
        colours = apply_color_lut(stored, header)
        return (colours >> 8 * (colours.itemsize - 1)).astype(np.uint8)
    if header.get("PhotometricInterpretation") == "MONOCHROME1" and stored.dtype.kind != "f":
        stored = ~stored if stored.dtype.kind == "i" else 2**header.BitsStored - 1 - stored
    if header.get("ModalityLUTSequence"):
        return apply_modality_lut(stored.astype(np.int32), header)
    slope, intercept = (
        file.value(frame, "PixelValueTransformationSequence", f"Rescale{key}") for key in ("Slope", "Intercept")
    )
    slope, intercept = float(slope or header.get("DoseGridScaling") or 1), float(intercept or 0)
    if (slope, intercept) == (1, 0) or stored.ndim > 2:
        return stored.astype(stored.dtype.newbyteorder("="), copy=False)
    if stored.dtype.kind != "f" and slope.is_integer() and intercept.is_integer():
        reach = max(-int(stored.min()), int(stored.max()), 1) * abs(slope) + abs(intercept)
        for dtype in (np.int16, np.int32):
            if reach <= np.iinfo(dtype).max:
                return np.asarray(stored, dtype) * int(slope) + int(intercept)
    return stored.astype(float) * slope + intercept


def declared_padding(file: DicomFile, stored: np.ndarray) -> np.ndarray | None:
    """The pixels that have the header's padding value, or lie in its range, if there are any.

    It should be a value that no data has, but some scanners declare that of air, or 0 in MR. So where the data comes
    close to it, only what is connected to the slice's edge is padding.
    """
    header = file.header
    keywords = ["PixelPaddingValue", "PixelPaddingRangeLimit"]
    if stored.dtype.kind == "f":
        keywords = [f"{'Double' * (stored.itemsize == 8)}Float{keyword}" for keyword in keywords]
    ends = [value for value in map(header.get, keywords) if isinstance(value, (int, float))]
    if not ends or stored.ndim > 2:
        return None
    if stored.dtype.kind != "f":  # Writers mix up signed and unsigned here.
        ends = np.array(ends).astype(np.uint16).astype(np.int16 if stored.dtype.kind == "i" else np.uint16).tolist()
    padding = (stored >= min(ends)) & (stored <= max(ends))
    if not padding.any():
        return None
    close = math.ceil(_CLOSE_TO_PADDING * (float(np.nanmax(stored)) - float(np.nanmin(stored))))
    if np.count_nonzero((stored >= min(ends) - close) & (stored <= max(ends) + close)) > np.count_nonzero(padding):
        from scipy import ndimage

        pieces, _ = ndimage.label(np.pad(padding, 1, constant_values=True))
        padding = pieces[1:-1, 1:-1] == pieces[0, 0]
    return padding if padding.any() else None


@contextmanager
def _decoding(file: DicomFile) -> Iterator[None]:
    try:
        yield
    except (AttributeError, EOFError, IndexError, KeyError, RuntimeError, StopIteration, ValueError) as error:
        raise damaged(file.path) from error


def _decoded_by_itk(file: DicomFile) -> np.ndarray:
    """From a copy that holds only the pixels, so that SimpleITK neither rescales nor inverts them."""
    import SimpleITK as sitk

    header = file.header
    described = {keyword: value for keyword in _PIXEL_DESCRIPTION.split() if (value := header.get(keyword)) is not None}
    if described.get("SamplesPerPixel", 1) == 1:
        described["PhotometricInterpretation"] = "MONOCHROME2"
    before, after = _round_pixels(header.file_meta.TransferSyntaxUID, **described)
    with scratch_file(".dcm") as (path, name):
        with path.open("r+b") as copy:  # Truncating it would make some file systems wait for the disk.
            copy.writelines([before, header.PixelData, after])
        return sitk.GetArrayFromImage(sitk.ReadImage(name, imageIO="GDCMImageIO"))


@lru_cache(maxsize=1)
def _round_pixels(syntax: uid.UID, **described: Any) -> tuple[bytes, bytes]:
    """What a file has before and after its compressed pixels. Writing that takes half as long as decoding a slice."""
    bare, written, pixels = pydicom.Dataset(), BytesIO(), encapsulate([b"any pixels"])
    for keyword, value in (described | {"PixelData": pixels}).items():
        setattr(bare, keyword, value)
    bare.SOPClassUID, bare.SOPInstanceUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "2.25.1"
    bare.ensure_file_meta()
    bare.file_meta.TransferSyntaxUID = syntax
    bare.save_as(written, enforce_file_format=True)
    before, _, after = written.getvalue().rpartition(pixels)
    return before, after
