"""Tells a file's format from its first bytes, or else from its name."""

import gzip
import re
import zlib
from pathlib import Path

from ...errors import InputError
from ..itk_paths import ending_of

GZIP = b"\x1f\x8b"
_DICOM_PREAMBLE = 128
# With no preamble, a DICOM file starts with a low element of group 2 or 8, and then its type or its short length.
_BARE_DICOM = re.compile(rb"([\x02\x08]\0[\0-\x20]\0|\0\x08\0[\0-\x20])(UL|UI|CS|OB|DA|TM|.\0\0\0)", re.DOTALL)
_SIGNATURES = {
    "nifti": rb".{344}n\+1\0|.{4}n\+2\0",
    "NrrdImageIO": rb"NRRD000",
    "PNGImageIO": rb"\x89PNG",
    "JPEGImageIO": rb"\xff\xd8\xff",
    "TIFFImageIO": rb"II[*+]\0|MM\0[*+]",
    "MetaImageIO": rb"ObjectType *= *Image",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}
_ENDINGS = {
    "nifti": ".nii .nii.gz .hdr .hdr.gz .img .img.gz",
    "nibabel": ".mgz .mgh .mgh.gz .mnc .mnc.gz .par .rec .head .brik .brik.gz",
    "MetaImageIO": ".mha .mhd",
    "zip": ".zip",
}
_TO_NRRD = "Open it in Slicer or the program that made it, and save it as NRRD or NIfTI."
_NOT_READ = {
    ".tar .tar.gz .tgz .7z .rar .bz2 .xz .zst .iso .dcm.gz .nrrd.gz .mha.gz": (
        "an archive of another kind than zip. Unpack it first."
    ),
    ".mrb .mrml": "a Slicer scene. Open it in Slicer, and save the volume as NRRD.",
    ".stl .obj .ply .vtp .vtu .vtm .gii .gii.gz .pial .white": (
        "a surface, not voxels. Import it into a segmentation in Slicer, and save that as a .seg.nrrd."
    ),
    ".trk .tck": "a set of fibre tracts, not an image. Give the scan.",
    ".tfm .xfm .lta": "a transform, not an image. Give the scan.",
    ".npy .npz .mat .pt": "an array with no voxel size or position. Save it as NRRD or NIfTI, or use the library.",
    ".raw .zraw .raw.gz .bin .dat": "voxels with no header. Give the header (.mhd or .nhdr) that goes with them.",
    ".json .bval .bvec .csv .xml .txt .xlsx .pdf": "a document or a table, not an image. Give the scan.",
    ".czi .nd2 .lif .oib .ims .svs .ndpi .mrxs": "a microscope's own format. Export it as a TIFF stack or as NRRD.",
    ".gif .webp .heic .avif .psd": "a picture in a format that is not read. Save it as a PNG.",
    ".mp4 .avi .mov .mkv": "a video. Save the frame that you want as a PNG.",
    ".v": "an ECAT file, which does not record its orientation reliably. Convert it to NIfTI, as dcm2niix does.",
    ".mif .mif.gz .mih": "an MRtrix image. Convert it to NIfTI with mrconvert.",
    ".vti .am .aim .isq .vol .mvl .fdf": f"in a format that is not read. {_TO_NRRD}",
}


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_DICOM_PREAMBLE + 4)
    return start[_DICOM_PREAMBLE:] == b"DICM" or bool(_BARE_DICOM.match(start)) or path.suffix.lower() == ".dcm"


def format_of(path: Path) -> str:
    """One of our readers, one of SimpleITK's, or nothing if that is for SimpleITK to say."""
    with path.open("rb") as file:
        start = file.read(1024)
    ending = ending_of(path).removeprefix(".seg")
    if not start:
        raise InputError(f"{path} is empty.")
    if start[_DICOM_PREAMBLE:].startswith(b"DICM"):
        return "dicom"
    for endings, what in _NOT_READ.items():
        if ending in endings.split() and not _BARE_DICOM.match(start):
            raise InputError(f"{path} is {what}")
    if re.match(rb"# vtk DataFile.*DATASET (POLYDATA|UNSTRUCTURED_GRID)", start, re.DOTALL):
        raise InputError(f"{path} is {next(what for endings, what in _NOT_READ.items() if '.stl' in endings)}")
    if start.upper().startswith((b"!INTERFILE", b"ENVI")):
        raise InputError(f"{path} is an Interfile or ENVI header, which is not read. {_TO_NRRD}")
    if start.startswith(GZIP) and re.match(_SIGNATURES["nifti"], _unpacked_start(path), re.DOTALL):
        return "nifti"
    by_content = (name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL))
    by_name = (name for name, endings in _ENDINGS.items() if ending in endings.split())
    if ending in (".img", ".rec", ".brik"):  # Bare voxels may start like anything.
        return "dicom" if _BARE_DICOM.match(start) else next(by_name)
    return next(by_content, "") or next(by_name, "") or "dicom" * is_dicom(path)


def _unpacked_start(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            return file.read(1024)
    except (EOFError, OSError, zlib.error):
        return b""
