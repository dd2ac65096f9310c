"""The histories here are model-written."""

import time
import zlib

import numpy as np
import pytest

from curbside.interpretation.signs import Signs, find_signs
from curbside.language.sentences import split
from curbside.specialties import Catalog

SKIN, CHEST = Catalog().get("dermatology"), Catalog().get("radiology")


def read(specialty, text, embed=None):
    return find_signs(specialty, [sentence.text for sentence in split(text)], embed)


@pytest.mark.parametrize(
    ("specialty", "text", "name"),
    [
        (SKIN, "Is it bad that the mole bleeds?", "bleeds"),
        (SKIN, "It bleeds if I knock it.", "bleeds"),
        (SKIN, "Not sure if it has grown.", "grows"),
        (SKIN, "Afraid of a freckle that has darkened.", "changes"),
        (SKIN, "The graze just won't heal.", "does not heal"),
        (SKIN, "Histology of the scalp lesion was BCC.", "positive biopsy"),
        (SKIN, "Had a lung transplant. There is a lump on the ear.", "low immunity"),
        (SKIN, "Kidney transplant in 2015, on tacrolimus.", "low immunity"),
        (SKIN, "Her partner says it was half this size at Easter.", "grows"),
        (SKIN, "It never used to bleed. It does now.", "bleeds"),
        (SKIN, "No bleeding until last week.", "bleeds"),
        (SKIN, "Renal tx 2014.", "low immunity"),
        (CHEST, "Had no chest pain on arrival but does now.", "new breathlessness or chest pain"),
        (CHEST, "Widened mediastinum.", "wide mediastinum"),
        (CHEST, "A non-drinker with haemoptysis.", "coughing blood"),
        (CHEST, "Could not finish the test on account of haemoptysis.", "coughing blood"),
        (CHEST, "My husband is coughing up blood.", "coughing blood"),
        (CHEST, "No fever, but she has lost 7 kg.", "weight loss"),
    ],
)
def test_red_flags(specialty, text, name):
    signs = read(specialty, text)
    assert name in [flag.field for flag in signs.red_flags]
    assert all(flag.quote in text and flag.value == "yes" for flag in signs.red_flags)
    assert not signs.emergencies


@pytest.mark.parametrize(
    ("specialty", "text", "name"),
    [
        (SKIN, "The spots do not fade under a glass.", "non-blanching rash"),
        (SKIN, "A red line is tracking up the arm. Temp 39.4.", "possible sepsis"),
        (SKIN, "Hives since lunch. She is wheezing.", "anaphylaxis"),
        (CHEST, "SpO2 was 84% on arrival.", "low oxygen"),
        (CHEST, "BP 76/42.", "shock"),
        (CHEST, "Pulse of 148.", "dangerous vital signs"),
        (CHEST, "A two hour history of tearing chest pain.", "possible aortic dissection"),
        (CHEST, "Dad had a seizure this morning.", "reduced consciousness"),
        (CHEST, "No air entry on the left.", "possible tension pneumothorax"),
    ],
)
def test_emergencies(specialty, text, name):
    assert name in [sign.field for sign in read(specialty, text).emergencies]


@pytest.mark.parametrize(
    ("specialty", "text"),
    [
        (SKIN, "The tongue is not swollen."),
        (SKIN, "A rash since she changed her shampoo."),
        (SKIN, "My aunt's mole bled but mine never has."),
        (SKIN, "Anaphylaxis to nuts as a child."),
        (CHEST, "Sats 98%, BP 122/78, HR 70, RR 14, T 36.9."),
        (CHEST, "Weight loss: no. Haemoptysis: no."),
        (CHEST, "To ring us if she has night sweats, weight loss or haemoptysis."),
        (CHEST, "Denies:\n- fever\n- haemoptysis"),
        (CHEST, "His mother died of lung cancer."),
    ],
)
def test_harmless_histories(specialty, text):
    assert read(specialty, text) == Signs()


@pytest.mark.parametrize(
    ("specialty", "text"),
    [
        (CHEST, "Cough for three weeks. No cough. No trouble on the stairs."),
        (SKIN, "A 47-year-old patient with a lesion on the forearm. It itches. It has not grown. It is raised."),
    ],
)
def test_plain_histories_need_no_model(specialty, text):
    assert read(specialty, text, lambda texts: pytest.fail(f"embedded {texts[-1]}")) == Signs()


def test_a_wording_near_an_example_is_flagged():
    names = {phrase: name for name, phrases in CHEST.sign_examples.items() for phrase in phrases}
    names["Her rings slide off"] = "weight loss"
    axes = [*CHEST.sign_examples, None]

    def embed(texts):
        return np.eye(len(axes))[[axes.index(names.get(text)) for text in texts]]

    (flag,) = read(CHEST, "Likes gardening. Her rings slide off.", embed).red_flags
    assert (flag.field, flag.quote) == ("weight loss", "Her rings slide off.")


@pytest.mark.parametrize("width", [1, 4, 16, 64])
def test_vectors_without_meaning_raise_nothing(width):
    def embed(texts):
        vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=width) for text in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    assert read(CHEST, "Likes gardening, keeps bees and sings in a choir.", embed) == Signs()


@pytest.mark.parametrize("specialty", [SKIN, CHEST])
def test_every_name_is_defined(specialty):
    single = {*specialty.red_flags, *specialty.emergency_signs}
    needed = {name for sign in specialty.combined_signs for group in sign.needs for name in group}
    assert needed <= single | specialty.sign_parts.keys()
    assert specialty.sign_examples.keys() <= single | {sign.name for sign in specialty.combined_signs}


@pytest.mark.parametrize("unit", ["no blood ", "a", ". ", "sats, "])
def test_a_long_history_is_read_in_time(unit):
    start = time.process_time()
    read(CHEST, unit * (10_000 // len(unit)))
    assert time.process_time() - start < 10


@pytest.mark.parametrize("text", ["ETT tip in the right main bronchus.", "Free air under the right hemidiaphragm."])
def test_emergencies_in_a_report(text):
    assert read(CHEST, text).emergencies


def test_a_list_that_is_denied_at_its_end():
    assert read(CHEST, "Pneumoperitoneum, effusion and pneumothorax are not identified.") == Signs()
    assert read(CHEST, "There is pneumoperitoneum, effusion and pneumothorax are not identified.").emergencies
