"""Which format a file has, by its name or else by its first bytes."""

from dataclasses import dataclass
from pathlib import Path

from ..imagefile import ImageFile
from .content import Refusal

#: A DICOM file starts with 128 free bytes and the letters DICM.
DICOM_PREFIX_BYTES = 132
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")


@dataclass(frozen=True)
class Format:
    """A format's name, the module of this package that reads it, and its suffixes."""

    name: str
    module: str
    suffixes: tuple[str, ...] = ()


_DICOM = Format("DICOM", "dicom")
_INTERFILE = Format("Interfile", "interfile")
_PAIR = Format("Analyze or NIfTI", "nifti", (".hdr", ".hdr.gz"))
_RAW = Format("raw binary", "raw")
_BY_SUFFIX = (
    Format("NIfTI", "nifti", (".nii", ".nii.gz")),
    Format("MetaImage", "metaimage", (".mha", ".mhd")),
    Format("NRRD", "nrrd", (".nrrd", ".nhdr")),
    Format("TIFF", "tiff", (".tif", ".tiff")),
    Format("PNG", "png", (".png",)),
    Format("HDF5", "hdf5", (".h5", ".hdf5", ".hdf")),
    Format(".npy", "npy", (".npy",)),
    Format(".npz", "npz", (".npz",)),
    Format(".mat", "matlab", (".mat",)),
)


def first_bytes(path: Path) -> bytes:
    """Return enough of a file to tell its format."""
    with path.open("rb") as stream:
        return stream.read(1024)


def is_dicom(start: bytes) -> bool:
    """Say whether a file starts as DICOM does: with its prefix, or if old with group 2 or 8."""
    if start[128:DICOM_PREFIX_BYTES] == b"DICM":
        return True
    group_first = start[:2] in (b"\x02\x00", b"\x08\x00", b"\x00\x08")
    return group_first and b"1.2.840.10008." in start


def identify(file: ImageFile) -> tuple[Format, Path]:
    """Return a file's format, and the file to open: for a pair, that is the header."""
    path, name = file.path, file.path.name.lower()
    if not path.is_file():
        if path.is_dir():
            return _DICOM, path
        raise Refusal("it is neither an ordinary file nor a folder")
    for known in _BY_SUFFIX:
        if name.endswith(known.suffixes):
            return known, path
    start = first_bytes(path)
    if is_dicom(start):
        return _DICOM, path
    if name.endswith((".img", ".img.gz")):
        stem, _, packing = path.name.rpartition(".IMG" if ".IMG" in path.name else ".img")
        header = path.with_name(stem + (".HDR" if ".IMG" in path.name else ".hdr") + packing)
        if header.is_file():
            path, name, start = header, header.name.lower(), first_bytes(header)
    if b"!interfile" in start.lower().replace(b" ", b""):
        return _INTERFILE, path
    if name.endswith(_PAIR.suffixes):
        return _PAIR, path
    if name.endswith(DICOM_SUFFIXES):
        raise Refusal("it has no DICOM header; copy or export it again")
    if start.startswith(b"\x89HDF"):
        return Format("HDF5", "hdf5"), path
    if file.raw_shape or file.raw_type:
        return _RAW, path
    names = ", ".join(each.name for each in (_DICOM, _INTERFILE, *_BY_SUFFIX))
    raise Refusal(
        f"its format is none of {names} or Analyze. If it has a header file, name that in the "
        "table; if it holds bare numbers, give raw_shape and raw_type"
    )
