"""Each row of the table of cues, by its own examples."""

import pytest

from curbside.text.context import assess, rows

EXAMPLES = [(row, example) for row in rows() for example in row.examples]


@pytest.mark.parametrize(("row", "example"), EXAMPLES, ids=[example for _, example in EXAMPLES])
def test_a_row_decides_its_examples(row, example):
    start, end = example.index("["), example.index("]") - 1
    assert assess(example.replace("[", "").replace("]", ""), start, end).cue == row.id


def test_every_row_with_a_category_has_an_example():
    assert [row.id for row in rows() if row.category and not row.examples] == []


@pytest.mark.parametrize("size", ["moderate", "massive", "ginormous", "loculated left"])
def test_any_word_of_its_own_takes_an_item_out_of_a_denial(size):
    text = f"No pneumothorax and {size} effusion."
    assert assess(text, text.index("effusion"), len(text) - 1).holds
