import io
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

import curbside
from curbside import InputError, Labels, load_dataset


@pytest.fixture
def table(make_image, tmp_path):
    def write(text, name="labels.csv"):
        for image in "abcd":
            make_image(f"{image}.png", ord(image))
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def gold(dataset):
    return [{question.id: question.gold[0] for question in case.questions} for case in dataset.cases]


def test_a_folder_for_each_class(make_image, tmp_path):
    for name in ("NORMAL/a.png", "Pleural_Effusion/patient7_a.png", "Pleural_Effusion/p9/b.png", "PTX/c.png"):
        make_image(f"films/{name}")
    (tmp_path / "films/PTX/notes.txt").write_text("x")
    dataset = load_dataset(tmp_path / "films")
    assert gold(dataset) == [
        {"pneumothorax": "no", "effusion": "no"},
        {"pneumothorax": "yes", "effusion": "no"},
        *[{"pneumothorax": "no", "effusion": "yes"}] * 2,
    ]
    assert [case.patient_id for case in dataset.cases] == [None, None, "p9", "patient7"]
    assert "Pleural_Effusion is effusion" in dataset.notes()[1]
    assert sum(dataset.left_out.values()) == 1


def test_split_folders_and_diagnoses_that_imply_a_cancer(make_image, tmp_path):
    for name in ("train/nevus/a.png", "train/BCC/b.png", "val/nevus/c.png", "val/melanoma/d.png"):
        make_image(f"skin/{name}")
    dataset = load_dataset(tmp_path / "skin")
    assert (dataset.split, dataset.splits) == ("valid", ["all", "train", "valid"])
    assert gold(dataset) == [{"cancer": "yes", "diagnosis": "melanoma"}, {"cancer": "no", "diagnosis": "nevus"}]


def test_image_and_label(table):
    assert gold(load_dataset(table("image,label\na.png,Benign\nb,malignant\n"))) == [
        {"cancer": "no"},
        {"cancer": "yes"},
    ]


def test_a_column_for_each_finding_with_a_stated_policy(table):
    path = table("File name;Nodule;Mass;has_effusion;site\na.png;0;1;-1;x\nb.png;0;0;1.0;y\nc.png;0;;;y\n")
    dataset = load_dataset(path)
    assert gold(dataset) == [{"nodules": "yes"}, {"nodules": "no", "effusion": "yes"}]
    assert "1 uncertain labels are left out" in " ".join(dataset.notes())
    assert (dataset.left_out, dataset.cases[0].metadata) == ({"rows with no usable label": 1}, {"site": "x"})
    assert [row["effusion"] for row in gold(load_dataset(path, labels=Labels(uncertain="yes", blank="no")))] == [
        "yes",
        "yes",
        "no",
    ]


def test_chexpert(make_image, tmp_path):
    rows = ["Path,Sex,Frontal/Lateral,No Finding,Lung Lesion,Edema,Pleural Effusion,Support Devices"]
    for patient, rest in enumerate(["Frontal,1.0,,,,", "Frontal,,1.0,-1.0,0.0,1.0", "Lateral,1.0,,,,"]):
        make_image(f"CheXpert-v1.0-small/valid/patient{patient}/study1/view1.jpg")
        rows.append(f"CheXpert-v1.0-small/valid/patient{patient}/study1/view1.jpg,Male,{rest}")
    (tmp_path / "CheXpert-v1.0-small/valid.csv").write_text("\n".join(rows))
    dataset = load_dataset(tmp_path / "CheXpert-v1.0-small")
    assert gold(dataset) == [
        {"nodules": "no", "oedema": "no", "effusion": "no", "abnormal": "no"},
        {"nodules": "yes", "effusion": "no", "abnormal": "yes"},
    ]
    assert (dataset.cases[1].patient_id, dataset.left_out, dataset.missing_images) == (
        "patient1",
        {"lateral films": 1},
        [],
    )


@pytest.mark.parametrize(
    ("text", "flag", "labels", "expected"),
    [
        ("image,label\na.png,1\nb.png,0\n", "--finding", Labels(finding="pneumothorax"), {"pneumothorax": "yes"}),
        ("image,mass\na.png,1\nb.png,0\n", "--label", Labels({"mass": "nodules"}), {"nodules": "yes"}),
        ("image,label\na.png,eczema\nb.png,melanoma\n", "--label", Labels({"eczema": "no cancer"}), {"cancer": "no"}),
        ("image,tb\na.png,1\nb.png,0\n", "--label", Labels({"tb": "Is there TB?"}), {"is-there-tb": "yes"}),
        ("image,edema,effusion\na.png,1,2\nb.png,0,0\n", "ignore", Labels({"effusion": "ignore"}), {"oedema": "yes"}),
    ],
)
def test_what_is_unclear_is_refused_with_the_flag_that_settles_it(table, text, flag, labels, expected):
    with pytest.raises(InputError, match=flag):
        load_dataset(table(text))
    assert gold(load_dataset(table(text), labels=labels))[0] == expected


def test_a_misspelt_override_is_refused(table):
    with pytest.raises(InputError, match="no such column"):
        load_dataset(table("image,effusion\na.png,1\n"), labels=Labels({"efusion": "ignore"}))


def test_gold_labels_of_one_and_zero_are_yes_and_no(table, cli):
    path = table("image,question,gold\na.png,Is there an effusion?,1\nb.png,Is there an effusion?,FALSE\n")
    assert [row["q1"] for row in gold(load_dataset(path))] == ["yes", "no"]


def test_a_run_with_no_questions_is_an_error(table, cli):
    Path("bare.jsonl").write_text(f'{{"images": ["{table("").with_name("a.png")}"]}}')
    for command in ("eval", "validate"):
        code, _, err = cli(command, "bare.jsonl")
        assert (code, "nothing to" in err) == (2, True)


def test_a_dataframe_of_arrays(config, sighted):
    images = [
        np.uint8(np.kron(np.random.default_rng(n).integers(0, 90, (6, 6)) + 150 * (n % 2), np.ones((8, 8))))
        for n in range(6)
    ]
    frame = pd.DataFrame({"image": images, "effusion": [False, True] * 3, "ward": list("aabbcc")})
    run = curbside.evaluate(frame, "graph", config=config)
    assert list(run.to_frame()[["ward", "correct"]].iloc[-1]) == ["c", True]
    assert "Confusion matrix" in run._repr_html_()


def test_an_image_may_be_any_of_five_things(config):
    path = get_testdata_file("CT_small.dcm", download=False)
    shown = curbside.cases.images.read_image(path).image
    buffer = io.BytesIO()
    shown.save(buffer, "PNG")
    given = [path, Path(path).read_bytes(), pydicom.dcmread(path), shown, np.asarray(shown), buffer.getvalue()]
    results = [curbside.consult({"images": image, "questions": ["Is there a mass?"]}, config) for image in given]
    assert len({result.images[0].id for result in results}) == 1
    assert results[2].images[0].modality == "CT"
    assert results[0].to_frame().loc[0, "answer"] == "yes"
    assert "data:image/jpeg" in results[0]._repr_html_()


@pytest.mark.parametrize(
    "image",
    [np.zeros((3, 32, 32)), np.full((32, 32, 3), -1.0), b"text", {"a": 1}, Image.new("1", (12_000, 12_000))],
    ids=range(5),
)
def test_an_object_that_is_no_image_is_refused(config, image):
    with pytest.raises(InputError):
        curbside.consult({"images": [image]}, config)


@pytest.mark.parametrize("name", ["labels.csv", "cases.csv"])
def test_labels_with_a_decimal_comma(table, name):
    text = {
        "labels.csv": "image;effusion\na.png;1,0\nb.png;0,0\nc.png;-1,0\n",
        "cases.csv": "image;question_id;options;gold\na.png;effusion;yes,no;1,0\nb.png;effusion;;0,0\n",
    }[name]
    assert gold(load_dataset(table(text, name))) == [{"effusion": "yes"}, {"effusion": "no"}]


def test_every_row_of_isics_table_is_scored(make_image, tmp_path):
    codes = "MEL NV BCC AK BKL DF VASC SCC UNK".split()
    rows = [["image", *codes, "score_weight"]]
    for code in codes:
        make_image(f"ISIC_2019_Training_Input/ISIC_{code}.jpg")
        rows.append([f"ISIC_{code}", *(str(float(code == column)) for column in codes), "1.0"])
    (tmp_path / "truth.csv").write_text("\n".join(map(",".join, rows)))
    dataset = load_dataset(tmp_path / "truth.csv")
    assert [row["cancer"] for row in gold(dataset)] == "yes no yes no no no no yes".split()
    assert [row.get("diagnosis") for row in gold(dataset)][1::3] == ["nevus", None, "squamous cell carcinoma"]
    assert (dataset.left_out, dataset.missing_images) == ({"rows with no usable label": 1}, [])


def test_every_row_of_ham10000_is_scored_and_a_lesion_counts_once(make_image, tmp_path):
    rows = ["lesion_id,image_id,dx,dx_type,age,sex,localization"]
    for number, code in enumerate("nv nv mel bkl bcc akiec vasc df".split()):
        make_image(f"HAM10000_images_part_{1 + number % 2}/ISIC_{number}.jpg")
        rows.append(f"HAM_{code},ISIC_{number},{code},histo,45.0,male,back")
    (tmp_path / "HAM10000_metadata.csv").write_text("\n".join(rows))
    dataset = load_dataset(tmp_path)
    assert [row["cancer"] for row in gold(dataset)] == "no no yes no yes yes no no".split()
    assert (len({case.patient_id for case in dataset.cases}), dataset.missing_images) == (7, [])
    assert gold(load_dataset(tmp_path, labels=Labels({"akiec": "actinic keratosis"})))[5]["cancer"] == "no"


def test_a_column_for_each_diagnosis_leaves_no_class_out(table):
    path = table("image,melanoma,lentigo,wart\na.png,1,0,0\nb.png,0,1,0\nc.png,0,0,1\n")
    with pytest.raises(InputError, match="knows: lentigo, wart"):
        load_dataset(path)
    dataset = load_dataset(path, labels=Labels({"lentigo": "no cancer", "wart": "no cancer"}))
    assert [row["cancer"] for row in gold(dataset)] == ["yes", "no", "no"]


def test_a_name_that_is_in_two_folders_of_images_is_not_guessed(table, make_image):
    make_image("left_images/x.png"), make_image("right_images/x.png")
    dataset = load_dataset(table("image,effusion\na,1\nx,0\n"))
    assert [Path(name).name for name in dataset.missing_images] == ["x"]
