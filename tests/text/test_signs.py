"""The histories here are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curbside import Config
from curbside.agents import read_context
from curbside.cases.evidence import Notes
from curbside.errors import ModelError
from curbside.graph import Consultant
from curbside.specialties import Catalog, Specialty
from curbside.text.parsing import parse
from curbside.text.signs import Signs
from tests.text.reading import CARD, CHEST, READER, SKIN, read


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
        (CHEST, "A non-drinker with haemoptysis.", "coughing blood"),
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
        (CHEST, "Widened mediastinum.", "possible aortic dissection"),
        (SKIN, "Sudden worst headache of her life.", "possible brain haemorrhage"),
        (SKIN, "He swallowed every one of his gran's heart pills this evening.", "overdose or self-harm"),
        (CHEST, "VF arrest in the car park, ROSC after two shocks.", "cardiac arrest"),
        (CHEST, "BP 76/42.", "shock"),
        (CHEST, "Pulse of 148.", "dangerous vital signs"),
        (CHEST, "A two hour history of tearing chest pain.", "possible aortic dissection"),
        (CHEST, "Dad had a seizure this morning.", "seizure"),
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
        (CHEST, "Trial participant, control arm."),
        (CHEST, "Had a collapsed lung at 25, now 58 and well."),
        (CHEST, "Cough for three weeks. Referrer says the lungs are clear."),
        (SKIN, "Naevus on the arm measures 6 mm, was 6 mm three years ago."),
        (CHEST, "His mother died of lung cancer."),
    ],
)
def test_harmless_histories(specialty, text):
    assert read(specialty, text) == Signs()


SIGNS = [
    "Coughing up blood.",
    "Spits blood.",
    "Her clothes hang off her now and she never meant to slim.",
    "The mole keeps getting bigger.",
    "He is blue round the lips.",
    "Sudden worst headache of her life.",
]
HARMLESS = ["No fever.", "Her father had asthma.", "Works in an office.", "Return if worse.", "Denies pain or itch."]
ANYTHING = st.lists(st.from_regex(r"[a-z]{2,9}", fullmatch=True), min_size=1, max_size=4).map(" ".join)


@settings(max_examples=40)
@given(st.sampled_from(SIGNS), ANYTHING | st.sampled_from(["strength", "fever", "history of asthma", "pain or itch"]))
def test_a_denial_of_something_else_never_removes_a_flag(sign, anything):
    assert read(CHEST, f"No {anything} and {sign[0].lower()}{sign[1:]}").all


@settings(max_examples=40)
@given(st.sampled_from(SIGNS), st.lists(st.sampled_from(HARMLESS), max_size=5), st.integers(0, 5))
def test_harmless_sentences_around_a_sign_never_remove_or_lower_it(sign, around, place):
    alone, among = read(SKIN, sign), read(SKIN, " ".join([*around[:place], sign, *around[place:]]))
    assert alone.all
    assert {sign.field for sign in alone.all} <= {sign.field for sign in among.all}
    assert among.emergencies or not alone.emergencies


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("No haemoptysis.", False),
        ("No c/o cough or haemoptysis.", False),
        ("Denies cough, fever and haemoptysis.", False),
        ("Haemoptysis: no", False),
        ("No strength and haemoptysis.", True),
        ("No pets haemoptysis since May.", True),
        ("Could not finish the test on account of haemoptysis.", True),
        ("I doubt it is haemoptysis.", True),
    ],
)
def test_only_a_listed_shape_of_denial_cancels_the_floor(text, counts):
    assert bool(read(CHEST, text, reader=None).all) is counts


def test_a_childs_pulse_is_not_held_to_an_adults_limits():
    assert read(CHEST, "40-year-old man. HR 140.", reader=None).emergencies
    assert not read(CHEST, "6-month-old girl. HR 140.", reader=None).all


def test_each_mention_says_what_found_it():
    text = "Feels well. No effusion. Coughing up blood."
    mentions = [mention for segment in parse(text, CHEST, READER).segments for mention in segment.mentions]
    said = {(m.concept, m.by, m.cue, text[m.start : m.end].rstrip(".")) for m in mentions}
    assert ("pleural effusion", "findings.words", "no", "effusion") in said
    assert {("coughing blood", by, "", "Coughing up blood") for by in ("floor", CARD.name)} <= said


def test_a_users_own_patterns_and_examples_count_beside_the_shared_table():
    eye = Specialty(
        name="eye",
        regions=["head"],
        questions={},
        red_flags={"floaters": "floaters"},
        sign_parts={"lens": "contact lens\\w*", "sore": "sore"},
        combined_signs=[{"name": "keratitis", "needs": [["lens"], ["sore"]], "emergency": True}],
        sign_examples={"haloes": ["sees coloured rings around lights"]},
        harmless={"words": "old floaters", "examples": ["needs new glasses"]},
    )
    assert "floaters" in [sign.field for sign in read(eye, "New floaters.").all]
    assert not read(eye, "Old floaters.", reader=None).all
    assert "keratitis" in [sign.field for sign in read(eye, "Wears contact lenses. A little sore.").emergencies]
    assert "haloes" in [sign.field for sign in read(eye, "There are rainbow circles around street lights.").all]
    assert read(eye, "She took the whole bottle of paracetamol last night.").emergencies


@pytest.mark.parametrize(
    "text", ["Ahogo intenso, cianosis.", "Pas de pneumothorax.", "Kein Erguss.", "Luftnot", "背部皮疹两个月"]
)
def test_another_language_is_said_to_be_unread_and_claims_nothing(ask, text):
    result = ask(f"Seen in clinic today. {text}", "Is there a pneumothorax?")
    assert any("not read" in warning and text in warning for warning in result.warnings)
    assert result.impression.urgency != "routine"
    assert not result.statements


@pytest.mark.parametrize(
    ("question", "urgency"),
    [
        ("Is this lesion suspicious for cancer?", None),
        ("What is wrong with my lungs?", None),
        ("Is it benign if it has doubled in size?", "review"),
        ("Is there a pneumothorax, given he is in cardiac arrest?", "emergency"),
    ],
)
@pytest.mark.panel_only
def test_only_what_a_question_takes_as_given_is_a_sign(ask, question, urgency):
    result = ask(
        "", question, case={"specialty": "dermatology"} if "it" in question.split() or "lesion" in question else {}
    )
    assert ("emergency" if result.emergency_signs else "review" if result.red_flags else None) == urgency


def test_with_no_model_the_floor_runs_and_the_result_says_so(ask, monkeypatch):
    def fail(*_):
        raise ModelError("it could not be downloaded")

    monkeypatch.setattr("curbside.models.encoders.classify", fail)
    for result in (ask("Haemoptysis."), ask("Haemoptysis.", interpret_by_model=False)):
        assert [flag.field for flag in result.red_flags] == ["coughing blood"]
        assert any("only partly read" in warning for warning in result.warnings)


def test_a_direct_call_with_no_reader_says_that_it_read_only_partly():
    evidence = read_context(Catalog(), "radiology", "chest", [], Notes(history="Her clothes hang off her."))
    assert "only partly read" in evidence.unreadable


def test_the_trace_holds_the_document():
    consultant = Consultant(Config(retrieval=False))
    case = {"images": [], "region": "chest", "history": "No effusion. Spits blood.", "questions": [{"id": "effusion"}]}
    trace = consultant.consult(case, text_only=True).trace_id
    (run,) = [run for run in consultant.graph.traces.runs(trace) if run["name"] == "context"]
    assert CARD.name in str(run["outputs"])
    assert "findings.words" in str(run["outputs"])


@pytest.mark.parametrize("text", ["ETT tip in the right main bronchus.", "Free air under the right hemidiaphragm."])
def test_emergencies_in_a_report(text):
    assert read(CHEST, text).emergencies


def test_a_list_that_is_denied_at_its_end():
    assert read(CHEST, "Pneumoperitoneum, effusion and pneumothorax are not identified.") == Signs()
    assert read(CHEST, "There is pneumoperitoneum, effusion and pneumothorax are not identified.").emergencies
