"""Teaching the reader a wording."""

import json

import pytest

from curbside import InputError
from curbside.fitting import text_card
from curbside.text.marks import labelled_views, read_examples
from curbside.text.reader import EXAMPLES
from curbside.text.signs import table
from tests.text.reading import CARD, CHEST, read


def written(tmp_path, *lines):
    (tmp_path / "mine.txt").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "mine.txt"


def test_the_shipped_reader_knows_the_table_and_every_sign_has_examples():
    examples = read_examples([EXAMPLES])
    assert (CARD.red_flags, CARD.emergencies) == (list(table()["red_flags"]), list(table()["emergencies"]))
    assert {*CARD.red_flags, *CARD.emergencies} <= {mark.label for example in examples for mark in example.marks}


def test_a_sentence_with_only_half_of_a_mark_teaches_nothing(tmp_path):
    (example,) = read_examples([written(tmp_path, "# mine", "Retired. {anaphylaxis: Hives. Now wheezing}.")])
    taught = {view.text: labels for view, labels in labelled_views(example)}
    assert taught == {"Retired.": [], "Hives. Now wheezing.": ["anaphylaxis"]}


@pytest.mark.parametrize(
    ("line", "error"), [("{coughs: blood}", "no sign or intent"), ("{bleeds it does}", "write a mark")]
)
def test_a_bad_mark_is_named_by_its_line(tmp_path, line, error):
    with pytest.raises(InputError, match=f"line 2: .*{error}"):
        read_examples([written(tmp_path, "Well.", line)])


@pytest.mark.real
def test_examples_teach_a_new_wording(tmp_path, monkeypatch, cli):
    """With a small stand-in for the examples that ship, since those take many minutes."""
    people = ["He", "She", "The patient", "Mum", "The lady", "My son"]
    frames = [
        "{} has {{coughing blood: the red snorks}}.",
        "{} gets {{coughing blood: red snorks daily}}.",
        "{} is well.",
        "{} has a cold.",
    ]
    (small := tmp_path / "small" / "held-out").mkdir(parents=True)
    histories = [
        ("He has a cold.", "well"),
        ("She is well.", "well"),
        ("Red snorks.", "red flag"),
        ("Blue.", "emergency"),
    ]
    (small / "histories.jsonl").write_text("\n".join(json.dumps({"text": t, "urgency": u}) for t, u in histories))
    monkeypatch.setattr(text_card, "EXAMPLES", small.parent)
    mine = written(tmp_path, *[frame.format(who) for frame in frames for who in people] * 10)

    assert not read(CHEST, "Dad has the red snorks.").all
    code, said, _ = cli("text", "fit", mine, "--out", "reader")
    assert (code, "240 examples" in said) == (0, True)
    (tmp_path / "curbside.toml").write_text('text_reader = "reader"')
    assert "red flag: coughing blood" in cli("text", "read", "Dad has the red snorks.")[1]


def test_a_folder_with_no_reader_is_refused(ask, tmp_path):
    with pytest.raises(InputError, match="holds no text reader"):
        ask("Well.", text_reader=tmp_path)
