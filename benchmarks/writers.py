"""Store one scan in every format that mtobs reads, through other libraries' writers.

The values are whole numbers of 12 bits and the scales are powers of two, so nothing is rounded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import PIL.Image
import SimpleITK as sitk
import tifffile
from pydicom import uid
from scipy import io

from mtobs_helpers.io.imagefile import ImageFile
from mtobs_helpers.validation import Floats

from . import dicom_writers as dicom
from .dicom_writers import decimals, item

Rng = np.random.Generator


@dataclass(frozen=True)
class Scan:
    """Values of shape (slices, rows, columns), and where they lie."""

    values: np.ndarray
    #: The step in mm (LPS) to the next slice, row and column, shape (3, 3).
    steps: Floats
    origin: Floats

    @property
    def spacing(self) -> Floats:
        return np.linalg.norm(self.steps, axis=1)

    @property
    def directions(self) -> Floats:
        return self.steps / self.spacing[:, np.newaxis]

    def flipped(self, axis: int) -> "Scan":
        """Return the same scan, stored the other way round along an axis."""
        steps = self.steps.copy()
        steps[axis] *= -1
        origin = self.origin + (self.values.shape[axis] - 1) * self.steps[axis]
        return Scan(np.flip(self.values, axis), steps, origin)

    def transposed(self) -> "Scan":
        """Return the same scan, stored with rows and columns swapped."""
        return Scan(self.values.swapaxes(1, 2), self.steps[[0, 2, 1]], self.origin)


def _scaled(values: np.ndarray, rng: Rng) -> tuple[np.ndarray, float, float]:
    """Return stored values, with the slope and intercept that restore them."""
    slope, intercept = 0.5 ** int(rng.integers(3)), -float(rng.integers(1, 2000))
    return ((values - intercept) / slope).astype(np.uint16), slope, intercept


def _in_any_order(scan: Scan, rng: Rng) -> tuple[np.ndarray, str]:
    """Return the values with their axes shuffled, in any type, and the table's `axes`."""
    order = rng.permutation(3)
    dtype = rng.choice(["<u2", ">i2", "<f4", ">f8", "<i8"])
    values = np.array(scan.values.transpose(order), dtype, order=rng.choice(["C", "F"]))
    return values, "".join("zyx"[axis] for axis in order)


def _npy(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    values, axes = _in_any_order(scan, rng)
    np.save(path, values)
    return ImageFile(path, axes=axes)


def _npz(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    values, axes = _in_any_order(scan, rng)
    np.savez_compressed(path, mask=values > 0, images=values)
    return ImageFile(path, axes=axes, array_name="images")


def _hdf5(path: Path, scan: Scan, rng: Rng, compression: str | None = None) -> ImageFile:
    values, axes = _in_any_order(scan, rng)
    with h5py.File(path, "w") as file:
        file.create_dataset("run/images", data=values, compression=compression)
        file["run/seeds"] = np.arange(9)
    return ImageFile(path, axes=axes)


def _old_mat(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    values, axes = _in_any_order(scan, rng)
    io.savemat(path, {"images": values, "dose": 3}, do_compression=bool(rng.integers(2)))
    return ImageFile(path, axes=axes)


def _new_mat(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    values, axes = _in_any_order(scan, rng)
    with h5py.File(path, "w", userblock_size=512) as file:
        file["images"] = values.T
    return ImageFile(path, axes=axes)


def _raw(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    axes, dtype = str(rng.choice(["zyx", "zxy"])), str(rng.choice([">i2", "<f4"]))
    values = scan.values if axes == "zyx" else scan.values.swapaxes(1, 2)
    values.astype(dtype).tofile(path)
    return ImageFile(path, axes=axes, raw_shape=str(values.shape), raw_type=dtype)


def _itk(path: Path, scan: Scan, rng: Rng, compress: bool = False) -> ImageFile:
    image = sitk.GetImageFromArray(scan.values.astype(rng.choice(["u2", "i2", "f4"])))
    image.SetSpacing(scan.spacing[::-1].tolist())
    image.SetDirection(scan.directions[::-1].T.ravel().tolist())
    image.SetOrigin(scan.origin.tolist())
    sitk.WriteImage(image, path, compress)
    return ImageFile(path)


def _nibabel(
    path: Path, scan: Scan, rng: Rng, kind: type = nibabel.Nifti1Image, form: str = "sform"
) -> ImageFile:
    stored, slope, intercept = _scaled(scan.values, rng)
    unit, size = [("mm", 1), ("meter", 1000), ("micron", 0.001)][rng.integers(3)]
    affine = np.eye(4)
    affine[:3] = (np.vstack([scan.steps[::-1], scan.origin]) * [-1, -1, 1]).T / size
    image = kind(stored.T, None, kind.header_class(endianness=rng.choice(["<", ">"])))
    image.set_data_dtype(np.uint16)
    getattr(image, f"set_{form}")(affine, code=1)
    image.header.set_xyzt_units(unit)
    image.header.set_slope_inter(slope, intercept)
    image.to_filename(path)
    return ImageFile(path)


def _analyze(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    image = nibabel.Spm99AnalyzeImage(4 * scan.values.T.astype(np.int16), None)
    image.header.set_zooms(scan.spacing[::-1])
    image.header.set_slope_inter(0.25)
    image.to_filename(path)
    return ImageFile(path)


def _pynrrd(path: Path, scan: Scan, rng: Rng, encoding: str) -> ImageFile:
    space, signs = [("RAS", (-1, -1, 1)), ("left-anterior-superior", (1, -1, 1))][rng.integers(2)]
    header = {
        "encoding": encoding,
        "space": space,
        "space directions": scan.steps[::-1] * signs,
        "space origin": scan.origin * signs,
    }
    nrrd.write(str(path), scan.values.astype(">i2"), header, index_order="C")
    return ImageFile(path)


def write_interfile(path: Path, values: np.ndarray, keys: dict[str, object]) -> Path:
    """Write an Interfile header with these further keys, and its values beside it."""
    values.tofile(path.with_suffix(".v"))
    kinds = {"f": "short float", "i": "signed integer", "u": "unsigned integer"}
    header = {
        "!INTERFILE": "",
        "!name of data file": path.with_suffix(".v").name,
        "imagedata byte order": "BIGENDIAN" if values.dtype.byteorder == ">" else "LITTLEENDIAN",
        "!number format": kinds[values.dtype.kind],
        "!number of bytes per pixel": values.itemsize,
        "!matrix size [1]": values.shape[-1],
        "!matrix size [2]": values.shape[-2],
        **keys,
        "!END OF INTERFILE": "",
    }
    path.write_text("".join(f"{key} := {value}\n" for key, value in header.items()))
    return path


def _interfile(path: Path, scan: Scan, rng: Rng, dialect: str) -> ImageFile:
    (dz, dy, dx), slices = scan.spacing, len(scan.values)
    keys = {"scaling factor (mm/pixel) [1]": dx, "scaling factor (mm/pixel) [2]": dy}
    three_axes = {"!matrix size [3]": slices, "scaling factor (mm/pixel) [3]": dz}
    if dialect == "STIR":
        slopes = 0.5 ** rng.integers(3, size=slices)
        values = (scan.values / slopes[:, np.newaxis, np.newaxis]).astype("<i2")
        keys |= three_axes | {"!type of data": "PET", "!PET data type": "Image"}
        keys["image scaling factor[1]"] = "{" + ", ".join(map(str, slopes)) + "}"
    elif dialect == "CASToR":
        stored, slope, intercept = _scaled(scan.values, rng)
        values = stored.astype("<f4")
        keys |= three_axes | {"!type of data": "Dynamic", "!total number of images": slices}
        keys |= {"data rescale slope": slope, "data rescale offset": intercept}
    else:
        values = scan.values.astype(">u2")
        keys |= {"!type of data": "Tomographic", "!process status": "Reconstructed"}
        keys["!number of slices"] = slices
        keys["centre-centre slice separation (pixels)"] = 2 * dz / (dx + dy)
    return ImageFile(write_interfile(path, values, keys))


def _tiff(path: Path, scan: Scan, rng: Rng, compression: str | None = None) -> ImageFile:
    values, white = scan.values.astype(np.uint16), bool(rng.integers(2))
    tifffile.imwrite(
        path,
        65535 - values if white else values,
        photometric="miniswhite" if white else "minisblack",
        compression=compression,
        byteorder=rng.choice(["<", ">"]),
        tile=(16, 16) if rng.integers(2) else None,
        resolution=10 / scan.spacing[:0:-1],
        resolutionunit="centimeter",
    )
    return ImageFile(path)


def _imagej(path: Path, scan: Scan, rng: Rng, truncate: bool = False) -> ImageFile:
    stored, slope, intercept = _scaled(scan.values, rng)
    described = {"axes": "ZYX", "unit": "mm", "spacing": scan.spacing[0]}
    tifffile.imwrite(
        path,
        stored,
        imagej=True,
        truncate=truncate,
        resolution=1 / scan.spacing[:0:-1],
        metadata=described | {"cf": 0, "c0": intercept, "c1": slope},
    )
    return ImageFile(path)


def _ome(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    sizes = {f"PhysicalSize{axis}": 1000 * step for axis, step in zip("ZYX", scan.spacing)}
    tifffile.imwrite(path, scan.values.astype("f4"), ome=True, metadata={"axes": "ZYX"} | sizes)
    return ImageFile(path)


def write_png(path: Path, values: np.ndarray) -> ImageFile:
    """Write one image, since a PNG file cannot hold a scan."""
    PIL.Image.fromarray(np.ascontiguousarray(values, np.uint16)).save(path)
    return ImageFile(path)


def _plane(scan: Scan) -> dict[str, object]:
    return {
        "ImageOrientationPatient": decimals(scan.directions[:0:-1]),
        "PixelSpacing": decimals(scan.spacing[1:]),
    }


def _dicom_folder(path: Path, scan: Scan, rng: Rng, syntax: uid.UID) -> ImageFile:
    """Names and numbers are shuffled, and each slice has a scale or a polarity of its own."""
    path.mkdir()
    (path / "VERSION").write_text("1.0")
    (path / "viewer.exe").write_bytes(rng.bytes(300))
    for k, name in enumerate(rng.permutation(len(scan.values))):
        stored, slope, intercept = _scaled(scan.values[k], rng)
        way = rng.integers(4)
        if way == 0:
            image = dicom.image(stored, RescaleSlope=slope, RescaleIntercept=intercept)
        elif way == 1:
            mapping = [dicom.real_world(slope, intercept)]
            image = dicom.image(stored, RealWorldValueMappingSequence=mapping, RescaleSlope=3)
        elif way == 2:
            image = dicom.image(scan.values[k].astype(np.int16) - 3000, RescaleIntercept=3000)
        else:
            image = dicom.image(4095 - scan.values[k], 12, PhotometricInterpretation="MONOCHROME1")
        image.update(_plane(scan))
        image.ImagePositionPatient = decimals(scan.origin + k * scan.steps[0])
        image.InstanceNumber = int(name)
        dicom.save(image, path / f"IM{name}", syntax)
    return ImageFile(path)


def _enhanced(path: Path, scan: Scan, rng: Rng, syntax: uid.UID) -> ImageFile:
    """Frames are shuffled, and each has a scale of its own."""
    frames, groups = [], []
    for k in rng.permutation(len(scan.values)):
        stored, slope, intercept = _scaled(scan.values[k], rng)
        position = item(ImagePositionPatient=decimals(scan.origin + k * scan.steps[0]))
        if k % 2:
            scale = {"RealWorldValueMappingSequence": dicom.real_world(slope, intercept)}
        else:
            rescale = item(RescaleSlope=slope, RescaleIntercept=intercept)
            scale = {"PixelValueTransformationSequence": rescale}
        frames.append(stored)
        groups.append(dicom.functional_groups(PlanePositionSequence=position, **scale))
    plane = _plane(scan)
    shared = dicom.functional_groups(
        PlaneOrientationSequence=item(ImageOrientationPatient=plane["ImageOrientationPatient"]),
        PixelMeasuresSequence=item(PixelSpacing=plane["PixelSpacing"]),
    )
    image = dicom.enhanced(np.array(frames), shared, groups)
    return ImageFile(dicom.save(image, path, syntax, fragments=int(rng.integers(1, 3))))


def _nuclear(path: Path, scan: Scan, rng: Rng) -> ImageFile:
    plane, order = _plane(scan), rng.permutation(len(scan.values))
    detector = item(
        ImagePositionPatient=decimals(scan.origin),
        ImageOrientationPatient=plane["ImageOrientationPatient"],
    )
    normal = np.cross(scan.directions[2], scan.directions[1])
    image = dicom.image(
        scan.values[order].astype(np.uint16),
        SOPClassUID=uid.NuclearMedicineImageStorage,
        Modality="NM",
        ImageType=["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"],
        DetectorInformationSequence=[detector],
        PixelSpacing=plane["PixelSpacing"],
        SliceVector=(order + 1).tolist(),
        SpacingBetweenSlices=decimals(scan.steps[0] @ normal)[0],
    )
    return ImageFile(dicom.save(image, path))


@dataclass(frozen=True)
class Writer:
    """One way to store a scan, and how much of its geometry that keeps."""

    suffix: str
    write: Callable[[Path, Scan, Rng], ImageFile]
    keeps_spacing: bool = True
    keeps_directions: bool = True


_array = partial(Writer, keeps_spacing=False, keeps_directions=False)
_sized = partial(Writer, keeps_directions=False)
_SYNTAXES = {
    "implicit": uid.ImplicitVRLittleEndian,
    "explicit": uid.ExplicitVRLittleEndian,
    "big-endian": uid.ExplicitVRBigEndian,
    "deflated": uid.DeflatedExplicitVRLittleEndian,
    "RLE": uid.RLELossless,
    "JPEG lossless": uid.JPEGLosslessSV1,
    "JPEG-LS": uid.JPEGLSLossless,
    "JPEG 2000": uid.JPEG2000Lossless,
}

WRITERS = {
    "npy": _array(".npy", _npy),
    "npz": _array(".npz", _npz),
    "HDF5": _array(".h5", _hdf5),
    "HDF5, gzip": _array(".hdf5", partial(_hdf5, compression="gzip")),
    "mat 5": _array(".mat", _old_mat),
    "mat 7.3": _array(".mat", _new_mat),
    "raw": _array(".bin", _raw),
    "NIfTI by ITK": Writer(".nii", _itk),
    "NIfTI, gzip": Writer(".nii.gz", _nibabel),
    "NIfTI, qform": Writer(".nii", partial(_nibabel, form="qform")),
    "NIfTI pair": Writer(".hdr", partial(_nibabel, kind=nibabel.Nifti1Pair)),
    "NIfTI-2": Writer(".nii", partial(_nibabel, kind=nibabel.Nifti2Image)),
    "Analyze": _sized(".img", _analyze),
    "mha": Writer(".mha", _itk),
    "mha, zlib": Writer(".mha", partial(_itk, compress=True)),
    "mhd": Writer(".mhd", _itk),
    "mhd, zlib": Writer(".mhd", partial(_itk, compress=True)),
    "NRRD by ITK": Writer(".nrrd", _itk),
    "nhdr by ITK": Writer(".nhdr", partial(_itk, compress=True)),
    **{
        f"NRRD, {encoding}": Writer(".nrrd", partial(_pynrrd, encoding=encoding))
        for encoding in ("gzip", "bzip2", "ascii")
    },
    "Interfile 3.3": _sized(".h33", partial(_interfile, dialect="3.3")),
    "Interfile, STIR": _sized(".hv", partial(_interfile, dialect="STIR")),
    "Interfile, CASToR": _sized(".hdr", partial(_interfile, dialect="CASToR")),
    **{
        f"TIFF, {compression or 'plain'}": _sized(".tif", partial(_tiff, compression=compression))
        for compression in (None, "lzw", "zlib", "packbits", "zstd")
    },
    "TIFF, ImageJ": _sized(".tif", _imagej),
    "TIFF, ImageJ on one page": _sized(".tif", partial(_imagej, truncate=True)),
    "TIFF, OME": _sized(".ome.tif", _ome),
    **{
        f"DICOM folder, {name}": Writer("", partial(_dicom_folder, syntax=syntax))
        for name, syntax in _SYNTAXES.items()
    },
    **{
        f"DICOM enhanced, {name}": Writer(".dcm", partial(_enhanced, syntax=syntax))
        for name, syntax in _SYNTAXES.items()
    },
    "DICOM NM": Writer(".dcm", _nuclear),
}


def store(name: str, stem: Path, scan: Scan, rng: Rng) -> ImageFile:
    """Store a scan in one of the `WRITERS`' ways, and return what a table has to say of it."""
    writer = WRITERS[name]
    return writer.write(stem.with_name(stem.name + writer.suffix), scan, rng)
