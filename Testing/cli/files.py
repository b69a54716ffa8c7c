"""Small generated inputs, written by other libraries than the ones under test wherever possible."""

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid
from scipy.spatial.transform import Rotation

ABSENT = object()
FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
OBLIQUE = np.eye(4)
OBLIQUE[:3, :3] = Rotation.from_euler("xyz", (12, -8, 30), degrees=True).as_matrix() * (0.8, 1.1, 2.5)
OBLIQUE[:3, 3] = (-20, 35, 7)
TILTED = np.array([[-0.8, 0, 0, 10], [0, -0.96, 0, 20], [0, -0.28, 3, 30], [0, 0, 0, 1]])
RAMP = np.arange(5 * 7 * 9, dtype=np.int16).reshape(5, 7, 9)


def save(path, voxels, ijk_to_ras=OBLIQUE, compress=False, **fields):
    """Write a volume with SimpleITK. A fourth axis of `voxels` holds components."""
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    ijk_to_lps = FLIP @ ijk_to_ras
    spacing = np.linalg.norm(ijk_to_lps[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((ijk_to_lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(ijk_to_lps[:3, 3].tolist())
    for key, value in fields.items():
        image.SetMetaData(key, str(value))
    sitk.WriteImage(image, str(path), compress)
    return path


def load(path):
    """Voxels and their matrix to RAS, from where SimpleITK puts the first voxel and its neighbours."""
    image = sitk.ReadImage(str(path))
    origin, *ends = (image.TransformIndexToPhysicalPoint(i) for i in ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)))
    ijk_to_lps = np.vstack([np.column_stack([*np.subtract(ends, origin), origin]), (0, 0, 0, 1)])
    return sitk.GetArrayFromImage(image), FLIP @ ijk_to_lps


def dataset(**attributes):
    made = pydicom.Dataset()
    for keyword, value in attributes.items():
        setattr(made, keyword, value)
    return made


def save_dicom(path, pixels, **attributes):
    usual = {
        "SOPClassUID": CTImageStorage,
        "SOPInstanceUID": generate_uid(),
        "SeriesInstanceUID": "1.2.3.1",
        "StudyInstanceUID": "1.2.3",
        "FrameOfReferenceUID": "1.2.4",
        "SeriesNumber": 1,
        "Modality": "CT",
        "PatientName": "Secret^Name",
        "PatientID": "SecretID",
        "Rows": pixels.shape[-2],
        "Columns": pixels.shape[-1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "PixelData": pixels.astype("<i2").tobytes(),
    }
    file = dataset(**{key: value for key, value in (usual | attributes).items() if value is not ABSENT})
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.save_as(path, enforce_file_format=True)
    return path


def placement(ijk_to_ras, k):
    """The DICOM attributes that place slice `k`, rounded as scanners round them."""
    ijk_to_lps = FLIP @ ijk_to_ras
    spacing = np.linalg.norm(ijk_to_lps[:3, :2], axis=0)
    return {
        "ImagePositionPatient": (ijk_to_lps @ (0, 0, k, 1))[:3].round(4).tolist(),
        "ImageOrientationPatient": (ijk_to_lps[:3, :2] / spacing).T.ravel().round(6).tolist(),
        "PixelSpacing": spacing[::-1].round(6).tolist(),
    }


def save_series(folder, voxels, ijk_to_ras=OBLIQUE, *, at=None, first_number=1, **attributes):
    """One file for each slice. Neither the names nor the instance numbers follow the positions."""
    folder.mkdir(parents=True, exist_ok=True)
    shuffled = np.random.default_rng(1).permutation(len(voxels)) + first_number
    return [
        save_dicom(folder / f"IM{number}", pixels, InstanceNumber=int(number), **placement(ijk_to_ras, k) | attributes)
        for pixels, k, number in zip(voxels, at or range(len(voxels)), shuffled, strict=True)
    ]


def compress(path, syntax):
    file = pydicom.dcmread(path)
    if syntax in (uid.RLELossless, uid.JPEGLSLossless):
        file.compress(syntax, generate_instance_uid=False)
    elif syntax.is_compressed:
        writer = sitk.ImageFileWriter()
        writer.SetImageIO("GDCMImageIO")
        writer.SetFileName(str(path))
        writer.UseCompressionOn()
        writer.SetCompressor("JPEG2000" if syntax == uid.JPEG2000Lossless else "JPEG")
        writer.Execute(sitk.GetImageFromArray(file.pixel_array))
        packed = pydicom.dcmread(path)
        assert packed.file_meta.TransferSyntaxUID == syntax
        file["PixelData"] = packed["PixelData"]
    file.file_meta.TransferSyntaxUID = syntax
    file.save_as(path, enforce_file_format=True)
