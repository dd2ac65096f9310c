"""Forms, tables, shorthand and dictation. The notes are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curbside.text.layout import in_words
from curbside.text.sentences import split
from tests.text.reading import CHEST, SKIN, read
from tests.text.test_claims import EFFUSION, HEART, said

FORMS = [
    ("{}: No [ ] Yes [x]", "{}: No [x] Yes [ ]"),
    ("{}: [x] Yes [ ] No", "{}: [ ] Yes [x] No"),
    ("{}  Yes (x) No ( )", "{}  Yes ( ) No (x)"),
    ("☑ Yes ☐ No  {}", "☐ Yes ☑ No  {}"),
    ("Fever ☐ Yes ☑ No  {} ☑ Yes ☐ No", "Fever ☑ Yes ☐ No  {} ☐ Yes ☑ No"),
    ("{}:\n☐ No\n☑ Yes", "{}:\n☑ No\n☐ Yes"),
    ("{} (Y/N): Y", "{} (Y/N): N"),
    ("{}:\nPresent.", "{}:\nNone."),
    ("{}? Yes.", "{}? No."),
    ("{} ..... YES", "{} ..... NO"),
    ("Y  {}", "N  {}"),
    ("| {} | yes |", "| {} | no |"),
    ("| Cough | {} |\n|---|---|\n| no | yes |", "| Cough | {} |\n|---|---|\n| yes | no |"),
    ("ROS: (-) cough (+) {}", "ROS: (+) cough, (-) {}"),
    ('{{"cough": false, "{}": true}}', '{{"cough": true, "{}": false}}'),
    ("On review he has had some\n{} since Monday.", "On review today there is no significant\n{} to report."),
    ("Cough- {}+", "Cough+ {}-"),
    ("no fever no cough {} since monday", "no fever cough or {}"),
    ("There was no {} at first. There is now.", "None of the following are seen:\n- {}\n- cough"),
]


def signs(specialty, text):
    found = read(specialty, text)
    assert all(sign.quote in text for sign in found.red_flags + found.emergencies)
    return [sign.field for sign in found.red_flags + found.emergencies]


@pytest.mark.parametrize(("present", "absent"), FORMS)
def test_each_form_is_read_both_ways(present, absent):
    assert [said(EFFUSION, form.format("Effusion")) for form in (present, absent)] == ["yes", "no"]
    assert ["coughing blood" in signs(CHEST, form.format("Haemoptysis")) for form in (present, absent)] == [True, False]


def test_an_empty_box_neither_asserts_nor_denies():
    assert said(EFFUSION, "☐ Effusion ☑ Old rib fracture") is None
    assert said(EFFUSION, "Effusion: No [ ] Yes [ ]") is None


@pytest.mark.parametrize(
    ("specialty", "text", "name"),
    [
        (CHEST, "Stridor: No [x] Yes [x]", "cannot breathe"),
        (CHEST, "Fever ☑ No ☐ Yes coughing blood since Monday", "coughing blood"),
        (CHEST, "☐ Fever, but coughing blood", "coughing blood"),
        (CHEST, "Haemoptysis\nNil\nNKDA", "coughing blood"),
        (CHEST, "NO PMH COLLAPSED UNRESPONSIVE", "reduced consciousness"),
        (CHEST, "no wheeze sats 82 on air", "low oxygen"),
        (CHEST, "SpO2\tRR\n83\t18", "low oxygen"),
        (CHEST, "We checked his oxygen. It was 81.", "low oxygen"),
        (CHEST, "Weighs 71 kg, down from 82 kg.", "weight loss"),
        (CHEST, "SpO2 (%): 84", "low oxygen"),
        (CHEST, "blood pressure seventy over forty", "shock"),
        (CHEST, "He reports unintentional weight\nloss of 8 kg.", "weight loss"),
        (CHEST, "no fever\nhaemoptysis", "coughing blood"),
        (CHEST, "Allergies: nuts - anaphylaxis now", "anaphylaxis"),
        (SKIN, "no pets mole on the back has been bleeding", "bleeds"),
        (SKIN, "Increase in size: yes", "grows"),
        (SKIN, "Sudden facial droop and slurred speech.", "possible stroke"),
        (CHEST, "Stridor: ☐ No ■ Yes", "cannot breathe"),
        (CHEST, "[ ] Fever [*] Haemoptysis", "coughing blood"),
        (CHEST, "( ) Fever (+) Stridor", "cannot breathe"),
        (CHEST, "Sats 82% []", "low oxygen"),
        (CHEST, "☐ Smoker coughing blood today", "coughing blood"),
        (CHEST, "Severe chest pain\tNil\tNKDA", "possible heart attack"),
        (CHEST, "Fever: (-) haemoptysis for 3 days", "coughing blood"),
        (CHEST, "Denies any fever or night sweats\nhaemoptysis since Monday.", "coughing blood"),
        (CHEST, "Sudden chest pain. It has resolved.", "possible heart attack"),
        (CHEST, "Temperature above normal, stridor", "cannot breathe"),
        (CHEST, "Gram negatives in blood, septic", "possible sepsis"),
        (CHEST, "Given EpiPen for anaphylaxis", "anaphylaxis"),
        (CHEST, "Team called for CPR.", "cardiac arrest"),
        (CHEST, "Risks explained stridor developed", "cannot breathe"),
        (SKIN, "No pain. It has enlarged.", "grows"),
        (SKIN, "Size in March: 4 mm\nSize in June: 0.9 cm", "grows"),
        (SKIN, "Has the bleeding stopped? No.", "bleeds"),
        (SKIN, "Does the rash blanch? No.", "non-blanching rash"),
    ],
)
def test_no_layout_hides_a_sign(specialty, text, name):
    assert name in signs(specialty, text)


@pytest.mark.parametrize("text", ["A mole of 4 x 9 mm.", "A 4 mm mole, 3 cm below the ear.", "Height 170 cm, 70 kg."])
def test_two_measurements_need_not_be_a_change(text):
    assert signs(SKIN, text) == []


@pytest.mark.parametrize(
    "text", ["Allergies: penicillin (anaphylaxis)", "No sign that it has bled.", "BP one twenty over eighty."]
)
def test_ordinary_lines_of_a_record_raise_nothing(text):
    assert signs(SKIN, text) == []


def test_a_sentence_that_refers_back():
    assert said(HEART, "The heart was assessed. It is markedly enlarged.") == "yes"
    assert said(EFFUSION, "There was an effusion in May. It has since resolved.") == "no"
    assert said(EFFUSION, "The effusion seen on the prior study is no longer visible.") == "no"
    assert said(EFFUSION, "I looked for an effusion. There is none.") == "no"


PIECES = ["[x]", "[ ]", "☐", "|", "\t", "\n", "---", ":", "?", ".", " ", "No", "Yes", "fever", "83", "It was 81"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_layout_can_be_read_and_is_quoted_as_given(text):
    for sentence in split(text):
        assert text[sentence.start : sentence.end] == sentence.text
        assert isinstance(in_words(sentence.text), str)
