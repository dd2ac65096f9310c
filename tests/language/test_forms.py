import pytest

from curbside.language import forms
from curbside.language.sentences import seems_english, split
from curbside.specialties import Catalog

SKIN = Catalog().get("dermatology")


def values(field, text):
    return [found.value for found in forms.fill_field(SKIN, field, [sentence.text for sentence in split(text)])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It itches at night.", ["yes"]),
        ("I can't stop scratching.", ["yes"]),
        ("No pain, very itchy.", ["yes"]),
        ("Not painful but itchy.", ["yes"]),
        ("It doesn't hurt and it itches.", ["yes"]),
        ("Appeared without obvious cause with itching.", ["yes"]),
        ("Can't stop itching.", ["yes"]),
        ("It doesn't hurt or itch.", ["no"]),
        ("Denies fever, pain, pruritus.", ["no"]),
        ("No bleeding, discharge, or itching.", ["no"]),
        ("Non-pruritic plaque.", ["no"]),
        ("Itch: no", ["no"]),
        ("Itching is absent.", ["no"]),
        ("The itch has resolved.", ["no"]),
        ("Asymptomatic.", ["no"]),
        ("Her mother had an itchy rash.", []),
        ("Return if it starts to itch.", []),
        ("Itch: unknown", []),
    ],
)
def test_itch(text, expected):
    assert values("itch", text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("45-year-old with a rash for 3 days.", ["within days"]),
        ("Rash x 2/52.", ["within weeks"]),
        ("Present for half a year, worse for two days.", ["within months"]),
        ("Noticed 18 months ago.", ["over a year"]),
        ("Diabetes for ten years, rash since this morning.", ["within hours"]),
        ("It has been there for years.", ["multiple years"]),
        ("She is 6 years old.", []),
    ],
)
def test_onset(text, expected):
    assert values("onset", text) == expected


def test_site_is_not_fooled_by_idioms():
    assert values("site", "A palm-sized rash on the neck came back.") == ["neck"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It has grown and sometimes bleeds.", {"grows", "bleeds"}),
        ("It has not grown, changed or bled.", set()),
        ("It oozes blood, and the edges have become ragged.", {"bleeds", "changes", "looks like melanoma"}),
        ("We need to draw blood. The last blood came back normal.", set()),
        ("The sore does not heal.", {"does not heal"}),
        ("Biopsy showed melanoma.", {"positive biopsy", "skin cancer, past or suspected"}),
        ("Biopsy was negative for melanoma.", set()),
        ("His father had a mole that changed.", set()),
    ],
)
def test_red_flags(text, expected):
    assert {flag.field for flag in forms.red_flags(SKIN, [text])} == expected


def test_sentences_are_verbatim():
    text = "Seen by Dr. A today. It is 1.5 cm wide;no\nchange.\n\n2. Next"
    assert all(text[s.start : s.end] == s.text for s in split(text))
    assert split(text)[0].text == "Seen by Dr. A today."


def test_other_languages_are_noticed():
    assert seems_english("Itchy rash, 3/52.")
    assert not seems_english("Tiene una mancha en la espalda desde hace dos meses.")
    assert not seems_english("背部皮疹两个月")
