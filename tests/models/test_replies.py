import pytest
from hypothesis import given
from hypothesis import strategies as st

from curbside.models.replies import parse_choice

YES_NO = {"yes": "yes", "no": "no"}
LETTERS = {"A": "CT", "B": "non-contrast CT", "C": "MRI"}


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("No.", YES_NO, "no"),
        ("**Yes**, with no effusion.", YES_NO, "yes"),
        ("A normal film with a nodule.", YES_NO, None),
        ("Yes or no, hard to say.", YES_NO, None),
        ("No idea.", YES_NO, None),
        ("The answer is no.", YES_NO, "no"),
        ("A nodule is seen", LETTERS, None),
        ("Not B; C", LETTERS, "MRI"),
        ("Answer: A", LETTERS, "CT"),
        ("(b)", LETTERS, "non-contrast CT"),
        ("This is a non-contrast CT.", LETTERS, "non-contrast CT"),
        ("A. MRI", LETTERS, None),
        ("B is wrong. It is an MRI.", LETTERS, "MRI"),
        ("D", LETTERS, None),
    ],
)
def test_replies(text, labels, expected):
    assert parse_choice(text, labels)[0] == ([expected] if expected else [])


@given(st.text(), st.sampled_from([YES_NO, LETTERS]))
def test_any_text_gives_an_option_or_nothing(text, labels):
    picked, outcome = parse_choice(text, labels)
    assert set(picked) <= set(labels.values())
    assert len(picked) == (outcome == "ok")


@given(
    st.sampled_from(list(LETTERS)), st.sampled_from(["{}", "{}.", "Answer: {}", "({})", "I think the answer is {}."])
)
def test_a_plain_letter_is_always_read(letter, frame):
    assert parse_choice(frame.format(letter), LETTERS) == ([LETTERS[letter]], "ok")
