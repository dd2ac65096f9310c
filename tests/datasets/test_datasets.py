import gzip
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curbside import InputError, load_dataset
from curbside.datasets.alternatives import closed_options
from curbside.datasets.dataset import stratified


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Is this an MRI or a CT scan?", "mri", (["MRI", "CT"], "MRI")),
        ("Is it on the left or right side of the chest?", "Right side", (["left", "right"], "right")),
        ("Which is bigger, the liver, lung or heart?", "Lung", (["liver", "lung", "heart"], "lung")),
        ("Which is bigger, kidney or spleen?", "Liver", None),
        ("What is it?", "A cyst", None),
    ],
)
def test_options_come_from_the_question(question, answer, expected):
    assert closed_options(question, answer) == expected


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=60), st.integers(1, 60), st.integers(0, 9))
def test_a_sample_keeps_each_stratum_to_within_one(labels, limit, seed):
    items = list(enumerate(labels))
    sample = stratified(items, limit, lambda item: item[1], seed)
    assert sample == sorted(set(sample)) == stratified(items, limit, lambda item: item[1], seed)
    assert len(sample) == min(limit, len(items))
    drawn = Counter(label for _, label in sample)
    assert all(abs(drawn[label] - n * len(sample) / len(items)) <= 1 for label, n in Counter(labels).items())


def test_published_counts(data):
    scans = load_dataset(data / "vqa-rad")
    assert (scans.questions, scans.only(["yes-no"]).questions) == (272, 251)
    assert load_dataset(data / "slake-questions", text_only=True).questions == 415
    photos = {split: load_dataset(data / "pad-ufes-20", split).cases for split in ("train", "test")}
    assert [len(cases) for cases in photos.values()] == [723, 220]
    assert not {case.patient_id for case in photos["train"]} & {case.patient_id for case in photos["test"]}
    assert not any(word in case.history.lower() for case in photos["train"] for word in ("unk", "biops", "smok"))
    with pytest.raises(InputError, match="--text-only"):
        load_dataset(data / "dermavqa-das")


def test_questions_in_parquet(tmp_path, film):
    rows = [
        {"image": {"bytes": film.read_bytes(), "path": "x"}, "question": "is it benign?", "answer": a}
        for a in ("yes", "liver")
    ]
    (tmp_path / "set" / "data").mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "set" / "data" / "validation-00000-of-00001.parquet")
    assert load_dataset(tmp_path / "set", "validation").credit == ""
    dataset = load_dataset((tmp_path / "set").rename(tmp_path / "path-vqa"), "validation")
    assert (dataset.name, dataset.left_out) == ("PathVQA", {"open-ended questions": 1})
    assert dataset.cases[0].images[0].read_bytes() == film.read_bytes()


def test_omnimedvqa_is_split_by_image_and_reports_missing_ones(tmp_path, make_image):
    row = {
        "dataset": "D",
        "question_type": "Modality",
        "question": "Which?",
        "gt_answer": "CT",
        "option_A": "MRI",
        "option_B": "CT",
        "modality_type": "CT",
    }
    rows = [row | {"question_id": f"D_{n}", "image_path": f"Images/D/{n // 2}.png"} for n in range(60)]
    for n in range(29):
        make_image(f"set/Images/D/{n}.png")
    (tmp_path / "set/QA_information/Open-access").mkdir(parents=True)
    (tmp_path / "set/QA_information/Open-access/D.json").write_text(json.dumps(rows))
    train, test = (load_dataset(tmp_path / "set", split) for split in ("train", "test"))
    assert (train.questions + test.questions, len(train.missing_images + test.missing_images)) == (58, 1)
    assert not {case.images[0] for case in train.cases} & {case.images[0] for case in test.cases}


def test_mimic_cohort(tmp_path, make_image):
    labels = {1: "1.0,,,,,", 2: "1.0,1.0,,,,", 3: ",,,,,1.0", 4: ",,,,,1.0", 5: ",1.0,-1.0,,,", 6: ",,,1.0,,"}
    tables = {
        "chexpert": ["subject_id,study_id,Atelectasis,Cardiomegaly,Consolidation,Edema,Pleural Effusion,No Finding"]
        + [f"1000000{n},{n},{row}" for n, row in labels.items()],
        "metadata": ["dicom_id,study_id,ViewPosition"] + [f"d{n},{n},{'LATERAL' if n == 6 else 'PA'}" for n in labels],
    }
    for n in labels:
        make_image(f"set/files/p10/p1000000{n}/s{n}/d{n}.jpg")
    (tmp_path / "set/files/p10/p10000001/s1.txt").write_text("Atelectasis.")
    for name, lines in tables.items():
        (tmp_path / f"set/mimic-cxr-2.0.0-{name}.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    dataset = load_dataset(tmp_path / "set")
    assert [(case.history, case.questions[0].gold) for case in dataset.cases] == [
        ("Atelectasis.", ["yes"]),
        ("", ["no"]),
    ]
    assert sum(dataset.left_out.values()) == 4


def test_unknown_folder_and_split(tmp_path, labelled):
    with pytest.raises(InputError, match="VQA-RAD"):
        load_dataset(tmp_path)
    with pytest.raises(InputError, match="all, test, train"):
        load_dataset(labelled(), "holdout")
