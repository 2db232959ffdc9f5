import struct
import tempfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.data import get_testdata_file

from benchmarks.dicom_writers import enhanced, functional_groups, image, item, real_world, save
from mtobs_helpers.io.images import INVERTED, ImageFile, open_images

STACK = np.random.default_rng(0).integers(0, 4096, (6, 8, 10)).astype(np.uint16)
AXIAL = [1, 0, 0, 0, 1, 0]


def read(path, layout="stack", **others):
    with open_images(ImageFile(path, layout, **others)) as images:
        return [images.read(index) for index in range(images.count)]


def values(path, layout="stack", **others):
    return np.array([each.values for each in read(path, layout, **others)])


def write_series(folder, heights=range(6), prefix="IM", **varying):
    """Write the stack with one file to a slice. Each further attribute has a value for each."""
    folder.mkdir(exist_ok=True, parents=True)
    for k, height in enumerate(heights):
        data = image(STACK[k], InstanceNumber=k, ImageOrientationPatient=AXIAL)
        data.ImagePositionPatient = [0, 0, height]
        data.update({keyword: each[k] for keyword, each in varying.items()})
        save(data, folder / f"{prefix}{9 - k}")
    return folder


def sample(name):
    return get_testdata_file(name, download=False)


@pytest.mark.parametrize(
    "name", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless", "padded"]
)
def test_pydicoms_samples_agree_in_every_encoding(name):
    expected = pydicom.dcmread(sample("MR_small.dcm")).pixel_array
    np.testing.assert_array_equal(values(sample(f"MR_small_{name}.dcm"))[0], expected)


@pytest.mark.parametrize(
    "name",
    ["693_J2KI", "J2K_pixelrep_mismatch", "JPGExtended", "JPEGLSNearLossless_16", "image_dfl"],
)
def test_pydicoms_samples_agree_with_gdcm(name):
    path = sample(f"{name}.dcm")
    np.testing.assert_array_equal(values(path), sitk.GetArrayFromImage(sitk.ReadImage(path)))


def test_a_dose_grid_is_scaled_and_spaced():
    data = pydicom.dcmread(sample("rtdose.dcm"))
    (dose,) = read(sample("rtdose.dcm"), "volume")
    np.testing.assert_allclose(dose.values, data.pixel_array * float(data.DoseGridScaling))
    assert dose.spacing == pytest.approx((5, 10, 10))


def test_a_file_without_a_prefix(tmp_path):
    save(image(STACK[0]), tmp_path / "a", uid.ImplicitVRLittleEndian)
    whole = (tmp_path / "a").read_bytes()
    (tmp_path / "a").write_bytes(whole[whole.index(b"\x08\x00\x16\x00") :])
    np.testing.assert_array_equal(values(tmp_path / "a"), STACK[:1])


def ranged(first, last, **others):
    ends = {"RealWorldValueFirstValueMapped": first, "RealWorldValueLastValueMapped": last}
    return real_world(**{"slope": 1, "intercept": 0} | others | ends)


def modality_table():
    table = item(ModalityLUTType="OD")
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "US", [3 * k for k in range(4096)])
    return table


X = STACK[0].astype(float)
MAPPINGS = "RealWorldValueMappingSequence"
INVERSE = {"PhotometricInterpretation": "MONOCHROME1"}


@pytest.mark.parametrize(
    ("attributes", "expected", "unit"),
    [
        ({"Modality": "CT", "RescaleSlope": 2, "RescaleIntercept": -9}, 2 * X - 9, "HU"),
        ({"RescaleSlope": 2, "RescaleIntercept": 0, "Units": "BQML"}, 2 * X, "Bq/ml"),
        ({"RescaleSlope": 2, MAPPINGS: [real_world(3, 1, "Bq/ml")]}, 3 * X + 1, "Bq/ml"),
        ({MAPPINGS: [real_world(3, 0, "cm/s"), real_world(30, 0, "mm/s")]}, 3 * X, "cm/s"),
        ({MAPPINGS: [ranged(0, 999), ranged(1000, 4095, slope=2)]}, X * (1 + (X > 999)), ""),
        (
            {MAPPINGS: [ranged(0, 4095, RealWorldValueLUTData=list(np.arange(4096.0) ** 2))]},
            X**2,
            "",
        ),
        ({"ModalityLUTSequence": [modality_table()]}, 3 * X, "OD"),
        ({"WindowCenter": 9, "WindowWidth": 3}, X, ""),
        (INVERSE, 4095 - X, ""),
        ({"PresentationLUTShape": "INVERSE"}, 4095 - X, ""),
        (INVERSE | {"PresentationLUTShape": "INVERSE", "RescaleType": "US"}, 4095 - X, ""),
        (INVERSE | {"PresentationLUTShape": "IDENTITY"}, X, f"values {INVERTED}"),
        (INVERSE | {"Modality": "CT", "RescaleIntercept": -9}, X - 9, f"HU {INVERTED}"),
    ],
)
def test_real_world_values_and_polarity(tmp_path, attributes, expected, unit):
    (result,) = read(save(image(STACK[0], 12, **attributes), tmp_path / "a.dcm"))
    np.testing.assert_array_equal(result.values, expected)
    assert result.unit == unit


def test_signed_values_are_turned_over_within_their_range(tmp_path):
    data = image(np.array([[-2048, 0, 2047]], np.int16), 12, **INVERSE)
    assert values(save(data, tmp_path / "a.dcm")).ravel().tolist() == [2047, -1, -2048]
    with open_images(ImageFile(tmp_path / "a.dcm")) as images:
        assert images.turned_over


def test_a_radiographs_geometry(tmp_path):
    data = image(STACK[0], ImagerPixelSpacing=[0.1, 0.2], PatientOrientation=["A", "FR"])
    (result,) = read(save(data, tmp_path / "a.dcm"))
    assert result.spacing == (0.1, 0.2)
    assert result.orientation.tolist() == [[0, 0, -1], [0, -1, 0]]
    (result,) = read(save(image(STACK[0], PixelSpacing=[0, 0]), tmp_path / "a.dcm"))
    assert result.spacing is None
    assert result.orientation is None


def test_a_tilted_gantry_shows_in_the_slice_direction(tmp_path):
    positions = [[0, 3 * k, 4 * k] for k in range(6)]
    write_series(tmp_path, ImagePositionPatient=positions, PixelSpacing=[[2, 2]] * 6)
    (volume,) = read(tmp_path, "volume")
    assert volume.spacing == (5, 2, 2)
    np.testing.assert_allclose(volume.orientation[0], [0, 0.6, 0.8])


TWO = [1, 1, 1, 2, 2, 2]
NM = {"Modality": "NM"}
ENERGY = "MultienergyCTCharacteristicsSequence"


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (NM | {"EnergyWindowVector": TWO}, "energy windows"),
        (NM | {"EnergyWindowVector": TWO, "SliceVector": [1, 2, 3] * 2}, "energy windows"),
        (NM | {"NumberOfEnergyWindows": 2}, "energy windows"),
        (NM | {"DetectorVector": TWO}, "detector heads"),
        (NM | {"AngularViewVector": [1, 2, 3, 4, 5, 6]}, "projection angles"),
        (NM | {"ImageType": ["ORIGINAL", "PRIMARY", "TOMO"]}, "projections"),
        (NM | {"TimeSlotVector": TWO, "SliceVector": [1, 2, 3] * 2}, "2 time frames"),
        (NM | {"ImageType": ["ORIGINAL", "PRIMARY", "DYNAMIC"]}, "6 time frames"),
        ({"FrameTime": 40}, "6 time frames"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]}, "mosaic"),
        ({"NumberOfFrames": 7}, "cut short"),
        ({"NumberOfFrames": 5}, "do not match"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "in colour"),
        ({"RescaleSlope": 0}, "Slope is 0"),
        ({"BitsStored": 12}, "High Bit"),
        ({MAPPINGS: [ranged(0, 9), ranged(10, 19)]}, "without a value"),
    ],
)
@pytest.mark.parametrize("layout", ["stack", "volume"])
def test_files_that_are_refused(tmp_path, attributes, message, layout):
    with pytest.raises(ValueError, match=message):
        read(save(image(STACK, **attributes), tmp_path / "a.dcm"), layout)


@pytest.mark.parametrize("frames", [5, 7])
def test_compressed_frames_are_counted(tmp_path, frames):
    data = pydicom.dcmread(save(image(STACK), tmp_path / "a.dcm", uid.JPEGLSLossless))
    data.NumberOfFrames = frames
    data.save_as(tmp_path / "a.dcm")
    with pytest.raises(ValueError, match="cannot be used"):
        read(tmp_path / "a.dcm")


@pytest.mark.parametrize(
    ("heights", "varying", "message"),
    [
        ([0, 1, 2] * 2, {"EchoTime": TWO}, "echoes"),
        ([0] * 6, {"EchoNumbers": range(6)}, "echoes"),
        ([0, 1, 2] * 2, {"KVP": TWO}, "tube voltages"),
        ([0, 1, 2] * 2, {"TemporalPositionIdentifier": TWO}, "2 time frames"),
        ([0] * 6, {"SliceThickness": TWO}, "slice thicknesses"),
        ([0] * 6, {"XRayTubeCurrent": [100 * k for k in TWO]}, r"exposures \(100 to 200"),
        (range(6), {"ConvolutionKernel": ["B30", "B70"] * 3}, "kernels"),
        ([0] * 6, {ENERGY: [[item(MonoenergeticEnergyEquivalent=k)] for k in TWO]}, "energies"),
        ([0, 1, 2] * 2, {}, "2 images at each position"),
        ([0, 1, 2, 3, 4, 4], {}, "more images than others"),
        ([0, 1, 2, 3, 4, 6], {}, "one may be missing"),
        ([0] * 6, {}, "evenly spaced"),
        (range(6), {"ImageOrientationPatient": [AXIAL, [0, 1, 0, 0, 0, -1]] * 3}, "orientations"),
        (range(6), {"PixelSpacing": [[k, k] for k in TWO]}, "pixel sizes"),
        (range(6), {"Units": ["BQML", "CNTS"] * 3}, "units"),
        (range(6), {"PhotometricInterpretation": ["MONOCHROME1", "MONOCHROME2"] * 3}, "no grey"),
    ],
)
def test_series_that_are_not_one_volume(tmp_path, heights, varying, message):
    with pytest.raises(ValueError, match=message):
        read(write_series(tmp_path, heights, **varying), "volume")


def test_repeated_scans_are_a_stack_in_one_place_and_volumes_in_several(tmp_path):
    modulated = write_series(tmp_path / "a", [5] * 6, Exposure=range(100, 130, 5))
    np.testing.assert_array_equal(values(modulated), STACK)
    folder = write_series(tmp_path / "b", [2, 1, 0] * 2, TriggerTime=[100] * 3 + [20] * 3)
    np.testing.assert_array_equal(values(folder, "volumes"), STACK[::-1].reshape(2, 3, 8, 10))
    gated = write_series(tmp_path / "c", TriggerTime=range(6))  # each slice at its own time
    np.testing.assert_array_equal(values(gated, "volume")[0], STACK)


def in_one_place(path, group, keyword, entries, dimensions=()):
    """Write an enhanced file whose frames differ in one attribute of a functional group."""
    shared = functional_groups(PlaneOrientationSequence=item(ImageOrientationPatient=AXIAL))
    place = item(ImagePositionPatient=[0, 0, 7])
    groups = [
        functional_groups(PlanePositionSequence=place, **{group: item(**{keyword: each})})
        for each in entries
    ]
    data = enhanced(STACK, shared, groups)
    data.DimensionIndexSequence = [item(DimensionIndexPointer=name) for name in dimensions]
    return save(data, path / "a.dcm")


@pytest.mark.parametrize(
    ("group", "keyword", "message"),
    [
        ("MREchoSequence", "EffectiveEchoTime", "echoes"),
        (ENERGY, "MonoenergeticEnergyEquivalent", "energies"),
        ("CTXRayDetailsSequence", "KVP", "tube voltages"),
        ("CTReconstructionSequence", "ConvolutionKernel", "kernels"),
        ("CTExposureSequence", "ExposureInmAs", "exposures"),
        ("MRTimingAndRelatedParametersSequence", "FlipAngle", "flip angles"),
        ("CardiacSynchronizationSequence", "NominalPercentageOfCardiacPhase", "time frames"),
    ],
)
def test_enhanced_frames_that_are_not_one_stack(tmp_path, group, keyword, message):
    entries = map(str, TWO) if keyword == "ConvolutionKernel" else TWO
    with pytest.raises(ValueError, match=message):
        read(in_one_place(tmp_path, group, keyword, entries))


def test_an_enhanced_files_own_dimensions_are_heeded(tmp_path):
    indices = "FrameContentSequence", "DimensionIndexValues", [[1, k] for k in TWO]
    with pytest.raises(ValueError, match="a dimension that it declares"):
        read(in_one_place(tmp_path, *indices, ["StackID", "ASLContext"]))
    repeats = in_one_place(tmp_path, *indices, ["ASLContext", "FrameAcquisitionNumber"])
    np.testing.assert_array_equal(values(repeats), STACK)
    with pytest.raises(ValueError, match="evenly spaced"):
        read(repeats, "volume")


def test_the_header_is_parsed_once(tmp_path, monkeypatch):
    calls, parse = [], pydicom.filereader.read_dataset
    monkeypatch.setattr(
        pydicom.filereader, "read_dataset", lambda *a, **k: calls.append(1) or parse(*a, **k)
    )
    np.testing.assert_array_equal(values(save(image(STACK), tmp_path / "a.dcm")), STACK)
    assert len(calls) == 2  # the meta information, and the data set


def test_a_vendors_folder(tmp_path):
    write_series(tmp_path / "DICOM" / "S10")
    index = image(STACK[0])
    del index[0x00280000:]
    save(index, tmp_path / "DICOM" / "S10" / "DIRFILE")
    save(index, tmp_path / "DICOMDIR")
    index.update({"SOPClassUID": uid.RawDataStorage, "SeriesInstanceUID": "1.9"})
    save(index, tmp_path / "DICOM" / "XX_0001")
    for name in ("LOCKFILE", "notes.txt", "._IM4"):
        (tmp_path / name).write_bytes(b"")
    for path in (tmp_path, tmp_path / "DICOMDIR"):
        np.testing.assert_array_equal(values(path), STACK)
    with pytest.raises(ValueError, match="DICOM file without an image"):
        read(tmp_path / "DICOM" / "XX_0001")


def test_no_stump_of_an_image_is_passed_over(tmp_path):
    victim = write_series(tmp_path, range(2)) / "IM9"
    whole = victim.read_bytes()
    for length in range(0, len(whole) - STACK[0].nbytes + 4, 3):
        victim.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"IM9.* cut short"):
            read(tmp_path)


def test_one_of_several_series_has_to_be_named(tmp_path):
    names = {"SeriesNumber": TWO, "SeriesDescription": ["FBP"] * 3 + ["IR"] * 3}
    write_series(tmp_path, SeriesInstanceUID=[f"1.{k}" for k in TWO], **names)
    for name in ("2", "IR", "1.2"):
        np.testing.assert_array_equal(values(tmp_path, array_name=name), STACK[3:])
    for name, problem in (("", "several series"), ("3", "no series '3'")):
        with pytest.raises(ValueError, match=rf"{problem}.*array_name: 2 \(IR\), 1 \(FBP\)"):
            read(tmp_path, array_name=name)


def deflated(path, pixels, padding=0, before=False):
    """Save an image with so many bytes of zeros before or after its pixels."""
    data = image(pixels)
    if padding:
        data.add_new(0x00420011 if before else 0xFFFCFFFC, "OB", bytes(padding))
    data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    data.save_as(path, enforce_file_format=True)
    return path


def test_a_deflated_file_is_unpacked_no_further_than_its_pixels(tmp_path, monkeypatch):
    sizes, write = [], tempfile.SpooledTemporaryFile.write

    def counted(file, piece):
        sizes.append(len(piece))
        return write(file, piece)

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", counted)
    path = deflated(tmp_path / "a.dcm", STACK[0], padding=20_000_000)
    np.testing.assert_array_equal(values(path)[0], STACK[0])
    assert STACK[0].nbytes < sum(sizes) < 2_000_000


def test_only_deflated_files_need_a_temporary_file(tmp_path, monkeypatch):
    image(STACK[0]).save_as(tmp_path / "plain.dcm", enforce_file_format=True)
    monkeypatch.delattr(tempfile, "SpooledTemporaryFile")
    np.testing.assert_array_equal(values(tmp_path)[0], STACK[0])
    with pytest.raises(ValueError) as refusal:
        values(deflated(tmp_path / "a.dcm", STACK[0]))
    assert "SpooledTemporaryFile" in str(refusal.value.__cause__)


def test_a_deflated_header_has_a_limit(tmp_path, monkeypatch):
    path = deflated(tmp_path / "a.dcm", STACK[0], padding=3_000_000, before=True)
    np.testing.assert_array_equal(values(path)[0], STACK[0])
    monkeypatch.setattr("mtobs_helpers.io.limits.DEFLATED_HEADER_BYTES", 2_000_000)
    with pytest.raises(ValueError, match="unpacks to over 2,000,000 bytes"):
        values(path)


def test_a_deflated_file_that_breaks_off_is_refused(tmp_path):
    path = deflated(tmp_path / "a.dcm", STACK[0])
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="cut short"):
        values(path)


def test_the_same_bytes_are_decoded_in_each_files_own_character_set(tmp_path):
    for name, characters, unit in (("a", "ISO_IR 100", "é"), ("b", "ISO_IR 144", "щ")):
        dataset = image(STACK[0], SpecificCharacterSet=characters, RescaleType=unit)
        with open_images(ImageFile(save(dataset, tmp_path / name))) as images:
            assert images.read(0).unit == unit


def test_a_networks_commands_before_the_data_set_are_passed_over(tmp_path):
    path = save(image(STACK, RescaleSlope=2, RescaleIntercept=-3), tmp_path / "a.dcm")
    start = 144 + pydicom.dcmread(path).file_meta.FileMetaInformationGroupLength
    command = struct.pack("<HHIH", 0x0000, 0x0100, 2, 1)  # C-STORE, with an implicit VR as always
    path.write_bytes(path.read_bytes()[:start] + command + path.read_bytes()[start:])
    np.testing.assert_array_equal(values(path), 2.0 * STACK - 3)
