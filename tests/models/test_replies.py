import pytest
from hypothesis import given
from hypothesis import strategies as st

from curbside.text.choices import parse_choice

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
        ("The answer is C because CT would show bright bone.", LETTERS, "MRI"),
        ("C\n\nExplanation: unlike CT, the bone is dark.", LETTERS, "MRI"),
        ("Answer: yes. If the line were a skin fold I would say no.", YES_NO, "yes"),
        ("I can't give a yes or no answer: please see a doctor.", YES_NO, None),
        ("No diagnosis can be made from a picture.", YES_NO, None),
        ("No, I can't help with that.", YES_NO, None),
        ("I'm not a doctor, but yes.", YES_NO, "yes"),
        ("My pick is $A$", LETTERS, "CT"),
        ("$\\boxed{A}$", LETTERS, "CT"),
        ("<answer>A</answer>", LETTERS, "CT"),
        ("<think>Could be yes.</think>\nNo pneumothorax is seen.", YES_NO, "no"),
        ("<unused94>thought\nThe user wants yes or no.<unused95>No", YES_NO, "no"),
        ("Yes. Wait, actually no.", YES_NO, None),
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


ANSWERS = st.sampled_from(["Yes.", "no", "Answer: yes", "The answer is B.", "<answer>A</answer>", "MRI"])
THOUGHTS = st.sampled_from([("<think>", "</think>"), ("<unused94>thought\n", "<unused95>"), ("[THINK]", "[/THINK]")])
REFUSALS = st.sampled_from(
    [
        "I can't give a yes or no answer.",
        "No, I cannot help with that.",
        "No image was provided.",
        "Yes, I understand, but I'm unable to say whether it is A or B.",
        "The answer is that I cannot tell CT from MRI.",
        "As an AI, no.",
    ]
)


@given(THOUGHTS, ANSWERS, REFUSALS, st.sampled_from([YES_NO, LETTERS]))
def test_a_thought_or_a_refusal_is_never_an_answer(tags, thought, refusal, labels):
    for text in (refusal, tags[0] + thought, tags[0] + thought + tags[1], tags[0] + thought + tags[1] + refusal):
        assert parse_choice(text, labels)[0] == []


@given(
    st.lists(st.sampled_from([*LETTERS, *LETTERS.values(), "not", "or", "Answer:", ".", ",", "is"]), max_size=6),
    st.permutations(list(LETTERS)),
)
def test_the_order_of_the_options_never_matters(said, order):
    text = " ".join(said)
    assert parse_choice(text, LETTERS) == parse_choice(text, {letter: LETTERS[letter] for letter in order})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("No pneumothorax is seen.", ["no"]),
        ("No evidence of pneumothorax. The heart is large.", ["no"]),
        ("No lung markings are seen beyond the pleural line, consistent with pneumothorax.", []),
        ("No lung markings at the right apex. There is a pneumothorax.", []),
        ("No pneumothorax on the left. There is a pneumothorax on the right.", []),
        ("No pneumothorax can be excluded on this film.", []),
        ("Not sure, possibly no.", []),
        ("Yes or no: no", ["no"]),
        ("Yes/No: No", ["no"]),
    ],
)
def test_an_opening_no_counts_only_if_it_denies_what_was_asked(reply, expected):
    assert parse_choice(reply, {"yes": "yes", "no": "no"}, question="Is there a pneumothorax?")[0] == expected
