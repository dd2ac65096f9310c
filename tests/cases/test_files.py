import json

import pytest

from curbside import InputError, load_config, read_cases
from curbside.cases.case import reads_as_yes_no


def test_paths_are_relative_to_the_file_and_ids_are_filled(tmp_path):
    path = tmp_path / "sub" / "cases.jsonl"
    path.parent.mkdir()
    path.write_text('{"images": ["a.png"], "questions": ["Is it red?"]}\r\n\r\n{"images": "x\\\\b.png"}', "utf-16")
    first, second = read_cases(path)
    assert (first.id, first.images, first.questions[0].id) == ("case-1", [path.parent / "a.png"], "q1")
    assert second.images == [path.parent / "x" / "b.png"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"histroy": "x"}, "histroy: unknown key"),
        ({"priors": [{"date": "03/02/2026", "text": "x"}]}, "could be 2026-02-03 or 2026-03-02"),
        ({"questions": [{"text": "x", "options": ["a", "A"]}]}, "distinct"),
        ({"questions": [{"text": "x", "options": ["a", "b"], "gold": ["c"]}]}, "among the options"),
        ({"format_version": 2}, "format_version"),
    ],
)
def test_mistakes_name_the_file_and_the_field(tmp_path, extra, message):
    (tmp_path / "case.json").write_text(json.dumps({"images": ["a.png"], **extra}))
    with pytest.raises(InputError, match=f"case.json.*{message}"):
        read_cases(tmp_path / "case.json")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Is there a mass or nodule?", True),
        ("In this film, can you see a fracture", True),
        ("Is it on the left or right?", False),
        ("What is abnormal?", False),
        ("Can you describe the lesion?", False),
    ],
)
def test_yes_no_wording(text, expected):
    assert reads_as_yes_no(text) is expected


def test_unknown_setting_is_an_error(tmp_path):
    (tmp_path / "curbside.toml").write_text("[knowledge]\nembeder = 'x'")
    with pytest.raises(InputError, match=r"curbside.toml: knowledge.embeder: unknown key"):
        load_config()
