"""Small DICOM files."""

import pydicom
from pydicom.uid import SecondaryCaptureImageStorage


def write_dicom(path, pixels, photometric="MONOCHROME2", bits=12, compression=None, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = SecondaryCaptureImageStorage
    file.set_pixel_data(pixels, photometric, bits)
    for name, value in tags.items():
        setattr(file, name, value)
    if compression:
        file.compress(compression)
    file.save_as(path, enforce_file_format=True)
    return path


def write_object(path, kind, **tags):
    """Writes a DICOM file of this SOP class that has no pixels."""
    file = pydicom.Dataset()
    file.update({"SOPClassUID": kind, "SOPInstanceUID": pydicom.uid.generate_uid()} | tags)
    file.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path
