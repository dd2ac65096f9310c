"""Made-up DICOM files."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

RAMP = np.tile(np.linspace(0, 4095, 64), (64, 1)).astype(np.uint16)


def item(**values):
    made = Dataset()
    for name, value in values.items():
        setattr(made, name, value)
    return made


def dicom(pixels=RAMP, **header):
    usual = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.1",
        "PatientID": "P1",
        "Modality": "DX",
    }
    data = item(**{name: value for name, value in (usual | header).items() if value is not None})
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    kind = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
    data.set_pixel_data(pixels, kind, 8 * pixels.itemsize, generate_instance_uid=False)
    return data


def save(path, pixels=RAMP, **header):
    path.parent.mkdir(parents=True, exist_ok=True)
    dicom(pixels, **header).save_as(path, enforce_file_format=True)
    return path
