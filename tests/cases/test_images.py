import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

from curbside import InputError
from curbside.cases.images import read_image

RAMP = np.tile(np.linspace(0, 4095, 64), (32, 1)).astype(np.uint16)


def sample(name):
    return get_testdata_file(name, download=False)


def pixels(path):
    return np.asarray(read_image(path).image).astype(int)


def dicom(path, values=RAMP, photometric="MONOCHROME2", **header):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
    data.set_pixel_data(values, photometric, 12)
    data.update(header)
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_twelve_bit_grey_keeps_its_range(tmp_path, name):
    Image.fromarray(RAMP).save(tmp_path / name)
    assert np.abs(pixels(tmp_path / name)[0] - np.linspace(0, 255, 64)).max() <= 1


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_format_is_told_by_bytes_and_exif_is_applied_then_dropped(tmp_path, format):
    image = Image.new("RGB", (64, 32), "blue")
    image.paste("red", (0, 0, 32, 32))
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "A name"
    image.save(tmp_path / "photo.dat", format, exif=exif)
    read = read_image(tmp_path / "photo.dat").image
    assert read.size == (32, 64)
    assert read.getpixel((16, 5))[0] > 200
    assert not read.info


def test_heic_named_jpg(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "red-blue.heic", tmp_path / "photo.jpg")
    read = pixels(tmp_path / "photo.jpg")
    assert read[16, 8, 0] > 180 < read[16, 56, 2]


@pytest.mark.parametrize(
    ("photometric", "shape", "inverted"),
    [
        ("MONOCHROME2", "IDENTITY", False),
        ("MONOCHROME1", "INVERSE", True),
        ("MONOCHROME1", None, True),
        ("MONOCHROME2", "INVERSE", True),
    ],
)
def test_dicom_is_inverted_at_most_once(tmp_path, photometric, shape, inverted):
    row = pixels(dicom(tmp_path / "a", photometric=photometric, PresentationLUTShape=shape))[0]
    assert (row[0], row[-1]) == ((255, 0) if inverted else (0, 255))


def test_dicom_is_rescaled_then_given_its_first_window(tmp_path):
    path = dicom(
        tmp_path / "a", RescaleSlope=1, RescaleIntercept=-1024, WindowCenter=[40, 600], WindowWidth=[400, 2000]
    )
    expected = np.clip((RAMP[0] - 1024.0 - 39.5) / 399 + 0.5, 0, 1) * 255
    assert np.abs(pixels(path)[0] - expected).max() <= 1


def test_dicom_without_preamble_and_its_header_stays_behind(tmp_path):
    path = dicom(
        tmp_path / "a", PatientName="Secret^Name", BodyPartExamined="CHEST", Modality="DX", ViewPosition="SECRET"
    )
    path.write_bytes(path.read_bytes()[132:])
    info = read_image(path).info
    assert (info.modality, info.region, info.view) == ("DX", "chest", None)
    assert "secret" not in info.model_dump_json().lower()


def test_multi_frame_says_which_frame(tmp_path):
    picture = read_image(dicom(tmp_path / "a", np.stack([RAMP * 0, RAMP, RAMP * 0])))
    assert picture.info.notes == ["frame 2 of 3 was read"]
    assert not picture.info.unusable


def test_real_chest_film_has_dark_lungs_and_a_bright_spine():
    film = pixels(sample("RG1_UNCR.dcm"))
    assert film[400:500, 550:700].mean() + 50 < film[1200:1400, 880:960].mean()


@pytest.mark.parametrize(
    ("packed", "plain", "tolerance"),
    [
        ("MR_small_RLE.dcm", "MR_small.dcm", 0),
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm", 0),
        ("MR_small_jp2klossless.dcm", "MR_small.dcm", 0),
        ("MR_small_bigendian.dcm", "MR_small.dcm", 0),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb.dcm", 0),
        ("SC_ybr_full_uncompressed.dcm", "SC_rgb.dcm", 3),
        ("SC_rgb_16bit.dcm", "SC_rgb.dcm", 1),
    ],
)
def test_encodings_of_one_image_agree(packed, plain, tolerance):
    assert np.abs(pixels(sample(packed)) - pixels(sample(plain))).mean() <= tolerance


def test_palette_becomes_colour():
    assert np.ptp(pixels(sample("OBXXXX1A.dcm")), axis=2).max() > 50


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.tiff", "a.dcm"])
def test_truncated_file_is_named(make_image, tmp_path, name):
    path = dicom(tmp_path / name) if name.endswith("dcm") else make_image(name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        read_image(path)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.full((64, 64), 128), "blank"),
        (np.random.default_rng(0).integers(0, 255, (64, 64)), "noise"),
        (np.eye(8) * 255, "small"),
    ],
)
def test_unusable_images(tmp_path, values, reason):
    Image.fromarray(values.astype(np.uint8)).save(tmp_path / "a.png")
    assert reason in read_image(tmp_path / "a.png").info.unusable
