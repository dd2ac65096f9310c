import pytest

from curbside.specialties import Catalog
from curbside.text import forms
from curbside.text.parsing import parse
from curbside.text.sentences import split

SKIN = Catalog().get("dermatology")


def values(field, text):
    return [found.value for found in forms.fill_field(SKIN, field, parse(text, SKIN).segments)]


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


def test_sentences_are_verbatim():
    text = "Seen by Dr. A today. It is 1.5 cm wide;no\nchange.\n\n2. Next"
    assert all(text[s.start : s.end] == s.text for s in split(text))
    assert split(text)[0].text == "Seen by Dr. A today."
