"""DICOM as scanners and exports write it."""

import shutil

import numpy as np
import pytest
from PIL import ImageCms
from pydicom.fileset import FileSet

from curbside import InputError
from curbside.cases.files import to_case
from curbside.cases.images import read_image, read_images
from curbside.cases.timeline import timeline
from tests.dicoms import RAMP, dicom, item, save
from tests.servers import chat, mock

CT = {"Modality": "CT", "RescaleIntercept": -1024, "RescaleSlope": 1}


def greys(path):
    return np.asarray(read_image(path).image).astype(int)


def chest_slice():
    """Soft tissue of 20 to 80 HU around lungs of -900 to -600 HU."""
    units = np.tile(np.linspace(20, 80, 64), (64, 1))
    units[16:48, 12:52] = np.linspace(-900, -600, 40)
    return (units + 1024).astype(np.uint16)


def seen(path, **case):
    return timeline(to_case({"images": [path], **case})).today


@pytest.mark.parametrize("windows", [{}, {"WindowCenter": [40, -600], "WindowWidth": [400, 1500]}])
def test_a_chest_ct_shows_its_lungs(tmp_path, windows):
    (picture,) = seen(save(tmp_path / "ct", chest_slice(), **CT, **windows))
    assert picture.info.window.startswith("lung window")
    assert np.ptp(np.asarray(picture.image)[30, 12:52]) > 40


def test_the_region_the_question_and_the_user_choose_the_window(tmp_path, ask):
    path = save(tmp_path / "ct", chest_slice(), **CT)
    (brain,) = seen(path, region="head")
    assert np.ptp(np.asarray(brain.image)[0]) > 150
    both = seen(path, questions=["Is there a rib fracture?", "Is the aorta dilated?"])
    assert [picture.info.window.partition(" window")[0] for picture in both] == ["bone", "soft tissue"]
    assert "centre 50, width 100" in seen(path, window="50,100", region="chest")[0].info.window
    assert any("lung window" in warning for warning in ask(case={"images": [path]}).warnings)
    with pytest.raises(InputError, match="a window is"):
        seen(path, window="bright")


def table(entries, first=0, bits=16):
    made = item()
    made.add_new("LUTDescriptor", "US", [len(entries), first, bits])
    made.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return [made]


@pytest.mark.parametrize(
    ("header", "noted"),
    [
        ({"RescaleSlope": "", "RescaleIntercept": ""}, False),
        ({"VOILUTSequence": []}, False),
        ({"ModalityLUTSequence": table(np.arange(4096), bits=12)}, False),
        ({"VOILUTSequence": table(np.arange(4096) // 16, bits=8)}, False),
        ({"VOILUTSequence": table(np.arange(4096) * 16, bits=12)}, True),
        ({"WindowCenter": 32768, "WindowWidth": 65536}, True),
    ],
)
def test_odd_headers_still_give_the_whole_range(tmp_path, header, noted):
    path = save(tmp_path / "film", **header)
    assert np.abs(greys(path)[0] - np.linspace(0, 255, 64)).max() <= 2
    assert bool(read_image(path).info.notes) == noted


@pytest.mark.parametrize("header", [{"PixelSpacing": [0.4, 0.2]}, {"PixelAspectRatio": [2, 1]}])
def test_tall_pixels_are_made_square(tmp_path, header):
    assert read_image(save(tmp_path / "film", **header)).image.size == (64, 128)


def test_padding_functional_groups_and_a_colour_profile_are_applied(tmp_path):
    padded = dicom(np.where(RAMP > 3000, 60000 + RAMP, RAMP).astype(np.uint16))
    padded.add_new("PixelPaddingValue", "US", 60000)
    padded.add_new("PixelPaddingRangeLimit", "US", 65535)
    padded.save_as(tmp_path / "padded", enforce_file_format=True)
    assert (greys(tmp_path / "padded")[0, 46], greys(tmp_path / "padded")[0, -1]) == (255, 0)

    groups = item(
        FrameVOILUTSequence=[item(VOILUTSequence=table(np.arange(4096)[::-1], bits=12))],
        FrameAnatomySequence=[item(AnatomicRegionSequence=[item(CodeMeaning="Brain")])],
    )
    path = save(tmp_path / "enhanced", Modality="MR", SharedFunctionalGroupsSequence=[groups])
    assert (greys(path)[0, 0], read_image(path).info.region) == (255, "head")

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    red = np.zeros((32, 32, 3), np.uint8) + np.uint8([200, 0, 0])
    assert greys(save(tmp_path / "photo", red, Modality="XC", ICCProfile=swapped))[0, 0].argmax() == 2


@pytest.fixture
def study(tmp_path):
    """A PA and a lateral in two series, with a localizer and a stray file."""
    for number, view in enumerate(["PA", "LL"], 1):
        header = {"ViewPosition": view, "SeriesInstanceUID": f"1.2.3.{number}", "SeriesNumber": number}
        header |= {"StudyDate": "20240101", "StudyTime": "1200", "StudyID": "1", "InstanceNumber": 1}
        save(tmp_path / "study" / view / "1", np.roll(RAMP, 9 * number), **header)
    return tmp_path / "study"


def test_every_view_of_a_folder_a_zip_or_a_dicomdir_is_read(study, tmp_path):
    export = FileSet()
    for file in study.glob("*/1"):
        export.add(file)
    export.write(tmp_path / "disc")
    save(study / "scout", RAMP.T, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    (study / "readme.txt").write_text("Viewer")
    archive = shutil.make_archive(tmp_path / "study", "zip", study)
    for given in (study, archive, tmp_path / "disc", tmp_path / "disc" / "DICOMDIR"):
        assert [picture.info.view for picture in read_images(given)] == ["PA", "LL"]
    assert "1 not DICOM, 1 localizer" in read_images(archive)[0].account[-1]


def test_four_mammogram_views_in_one_series_are_all_read(tmp_path):
    for number in range(4):
        save(tmp_path / "study" / str(number), np.roll(RAMP, 9 * number), Modality="MG")
    assert len(read_images(tmp_path / "study")) == 4


def test_two_patients_with_no_series_are_refused(tmp_path):
    for patient in "AB":
        save(tmp_path / "study" / patient, PatientID=patient, SeriesInstanceUID=None)
    with pytest.raises(InputError, match="2 patients"):
        read_images(tmp_path / "study")


@pytest.mark.parametrize("modality", ["XC", "DMS"])
@pytest.mark.panel_only
def test_a_photograph_of_a_face_is_dermatology(ask, model, tmp_path, modality):
    model.kind = "skin"
    path = save(tmp_path / "face", Modality=modality, BodyPartExamined="FACE")
    assert ask(question="Is it cancer?", case={"images": [path]}).specialty == "dermatology"


def test_an_ultrasound_given_as_a_chest_abstains(ask, tmp_path):
    result = ask(case={"images": [save(tmp_path / "scan", Modality="US")], "region": "chest"})
    assert (result.answers[0].status, "modality as US" in result.answers[0].reason) == ("abstained", True)


@pytest.mark.panel_only
def test_burned_in_text_is_warned_of_before_it_goes_to_a_server(ask, tmp_path, caplog):
    case = {"images": [save(tmp_path / "film", BurnedInAnnotation="YES")]}
    assert not any("burned-in" in warning for warning in ask(case=case).warnings)
    logged = []
    with mock(lambda _: logged.append(caplog.text) or chat("Yes")) as server:
        result = ask(case=case, panel=[f"openai:m@{server.url}"])
    assert "burned-in" in logged[0]
    assert any("burned-in" in warning for warning in result.warnings)


def test_a_want_of_memory_is_called_so(film, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("curbside.cases.images.from_pillow", fail)
    with pytest.raises(InputError, match="too large for the memory"):
        read_image(film)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"PatientSex": "M"}, {"PatientSex": "F"}, "may be of 2 patients"),
        ({"StudyDate": "20200101"}, {"StudyDate": "20260101", "PresentationIntentType": "FOR PROCESSING"}, "newest"),
    ],
)
def test_a_study_that_could_be_the_wrong_one_is_refused(tmp_path, first, second, message):
    save(tmp_path / "study" / "1", **first)
    save(tmp_path / "study" / "2", RAMP.T, **second)
    with pytest.raises(InputError, match=message):
        read_images(tmp_path / "study")


def test_a_turned_film_is_noted_and_a_ct_window_is_not_put_on_it(tmp_path):
    path = save(tmp_path / "film", PatientOrientation=["F", "R"])
    assert "turned" in read_image(path).info.notes[0]
    with pytest.raises(InputError, match="Hounsfield"):
        seen(path, window="lung")
