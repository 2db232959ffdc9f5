"""DICOM files and folders, through pydicom, with imagecodecs for the JPEG family."""

from .series import read

__all__ = ["read"]
