"""The shipped check, on real images."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from pydicom.data import get_testdata_file

from curbside import load_config, validate
from curbside.agents.re_analysis import check_images
from curbside.checking import model
from curbside.fitting.rebuilding import check
from curbside.fitting.rebuilding.run import rebuild
from curbside.graph import Consultant
from curbside.purge import purge
from curbside.text.anatomy import sides
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from tests.checking import changes
from tests.dicoms import dicom

pytestmark = pytest.mark.real
CPU = {"profile": "cpu", "retrieval": False}


@pytest.fixture
def chest(data):
    return lambda name="00013337_000": Image.open(data / f"nih-cxr14/images/{name}.jpg").convert("L")


@pytest.fixture
def photo(data):
    return Image.open(data / "pad-ufes-20/images/PAT_985_1856_397.png").convert("RGB")


def checked(image, region=None, **settings):
    tools = Toolkit(CPU | settings)
    return check_images(tools, [tools.add_image(image)], None, region)


@pytest.mark.parametrize(
    ("change", "repairs"),
    [
        (lambda film: film, []),
        (lambda film: film.rotate(90), ["turned"]),
        (lambda film: film.rotate(180), ["turned"]),
        (ImageOps.invert, ["inverted"]),
        (changes.in_a_viewer, ["cut_out"]),
        (lambda film: changes.in_a_viewer(ImageOps.invert(film.rotate(270))), ["cut_out", "inverted", "turned"]),
    ],
)
def test_an_exact_repair_gives_the_film_back(chest, change, repairs):
    (image,) = checked(change(chest()))
    assert (image.id, image.repairs, image.faults) == (checked(chest())[0].id, repairs, [])


@pytest.mark.parametrize("join", [changes.beside, changes.above])
def test_two_films_are_split(chest, join):
    pair = [chest(), chest("00019124_006")]
    assert [(i.id, i.repairs) for i in checked(join(*pair))] == [(checked(film)[0].id, ["split"]) for film in pair]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda film: film.crop((0, 0, 448, 270)), "bases_cut_off"),
        (lambda film: film.crop((130, 0, 448, 448)), "side_cut_off"),
        (changes.on_a_screen, "photographed"),
    ],
)
def test_a_film_s_fault_is_named(chest, change, fault):
    assert fault in checked(change(chest()))[0].faults


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda photo: ImageEnhance.Brightness(photo).enhance(0.25), "dark"),
        (lambda photo: ImageEnhance.Brightness(photo).enhance(2), "bright"),
        (lambda photo: photo.filter(ImageFilter.GaussianBlur(6)), "blurred"),
        (changes.shaken, "blurred"),
        (lambda photo: photo.resize((48, 48)), "blurred"),
        (changes.from_afar, "distant"),
        (changes.plain, "no_lesion"),
        (changes.in_a_chat, "cut_out"),
        (changes.in_a_circle, "cut_out"),
    ],
)
def test_a_photo_is_repaired_or_its_fault_is_named(photo, change, found):
    (image,) = checked(change(photo))
    assert found in image.faults + image.repairs


def test_a_dark_photo_of_a_cancer_lists_no_harmless_diagnosis(photo):
    result = Consultant(CPU).consult({"images": [ImageEnhance.Brightness(photo).enhance(0.25)]})
    named = {line.name for line in result.impression.differential}
    assert result.images[0].faults == ["dark"]
    assert "basal cell carcinoma" in named and not named & {"nevus", "seborrheic keratosis"}


def test_dark_skin_and_rashes_are_no_fault(data):
    folder = data / "fitzpatrick17k-sample"
    rows = [line.split(",") for line in (folder / "labels.csv").read_text().splitlines()[1:]]
    dark = [row[0] for row in rows if row[1] in "56" and int(row[0][-5], 16) % 2 == 0][:12]
    assert not {"dark", "no_lesion"} & {fault for name in dark for fault in checked(folder / name)[0].faults}


def test_limbs_scans_and_headers_are_left_alone(data, chest):
    limb = Image.open(data / "fracatlas/images/IMG0000003.jpg").convert("L")
    sideways = dicom(np.asarray(chest().rotate(90)))
    for given in (
        limb.rotate(90, expand=True),
        changes.beside(limb, limb),
        get_testdata_file("CT_small.dcm"),
        sideways,
    ):
        (image,) = checked(given)
        assert (image.repairs, image.faults) == ([], [])
    assert "may not be upright" in image.notes[-1]
    assert not checked(dicom(np.asarray(ImageOps.invert(chest()))))[0].notes
    assert checked(ImageOps.invert(limb))[0].repairs == ["inverted"]
    assert not checked(chest().rotate(90), "abdomen")[0].repairs


def test_the_check_can_be_turned_off_and_may_fail(chest, monkeypatch, tmp_path):
    assert not checked(chest().rotate(90), check_images=False)[0].repairs
    monkeypatch.setattr(model, "SHIPPED", tmp_path / "missing.safetensors")
    assert checked(chest().rotate(90))[0].notes[0].startswith("it was not checked")


def test_a_repaired_film_reads_as_the_sound_one_and_is_traced_followed_up_and_purged(chest, home):
    consultant = Consultant(CPU)
    result = consultant.consult({"id": "a", "images": [chest().rotate(90)]})
    (step,) = (run for run in TraceStore(home).runs(result.trace_id) if "repair_image" in run["name"])
    assert (step["run_type"], step["extra"]["metadata"]["agent"]) == ("tool", "re_analysis")
    assert consultant.follow_up(result, "Is the heart enlarged?").images == result.images
    assert consultant.consult({"id": "a", "images": [chest()]}).impression.findings == result.impression.findings
    purge(consultant.config, "a")
    assert not list((home / "images").iterdir())


def test_a_film_without_its_apices_gets_no_no_on_a_pneumothorax(chest):
    case = {"images": [chest("00013659_019").crop((0, 58, 448, 448))], "questions": [{"id": "pneumothorax"}]}
    result = Consultant(CPU).consult(case)
    assert result.answers[0].answer != ["no"]
    assert "the apices are cut off" in " ".join(result.warnings)


def test_a_mirrored_film_names_no_side(chest):
    result = Consultant(CPU).consult({"images": [ImageOps.mirror(chest())], "history": "There is a right effusion."})
    assert (result.images[0].faults, bool(result.impression.marks)) == (["maybe_mirrored"], True)
    assert not sides(result.draft + result.impression.model_dump_json(include={"findings", "marks"}))
    assert "check the side of" not in result.impression.summary.lower()


def test_the_check_is_rebuilt_from_the_data(data, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_COUNTS", dict.fromkeys(model.KINDS, (10, 16)))
    monkeypatch.setattr(check, "_PAGES", {"skin": 2})
    monkeypatch.setattr(check, "_SCENES", 4)
    rebuild(data, tmp_path, load_config(CPU), ["check"])
    made, shipped = (model.load(path, "cpu").weights for path in (tmp_path / "check/check.safetensors", model.SHIPPED))
    assert {name: array.shape for name, array in made.items()} == {name: a.shape for name, a in shipped.items()}


def test_validation_measures_the_repaired_film(chest, tmp_path):
    for name, angle in (("sound", 0), ("turned", 180)):
        chest().rotate(angle).save(tmp_path / f"{name}.png")
    chest("00009705_000").save(tmp_path / "other.png")
    (tmp_path / "labels.csv").write_text("image,effusion\nsound.png,1\nturned.png,1\nother.png,0\n")
    rows = validate(tmp_path / "labels.csv", ["chest"], config=CPU).rows
    assert rows[0].probabilities == rows[1].probabilities != rows[2].probabilities
