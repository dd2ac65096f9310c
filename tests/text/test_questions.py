import pytest

from curbside import Case, Question
from curbside.specialties import Catalog
from curbside.text.questions.queries import context_in, specialty_of, to_query
from curbside.text.questions.splitting import bare_questions, split_questions, split_request, words_beyond_image
from tests.text.reading import READER

SKIN, CHEST = ("dermatology", "skin"), ("radiology", "chest")


def read(text, where=CHEST, reader=READER, **given):
    return to_query(Question(id="q", text=text, **given), Catalog().get(where[0]), where[1], reader)


@pytest.mark.parametrize(
    ("where", "text", "subject", "yes"),
    [
        (SKIN, "Could this be malignant?", "cancer", ["yes"]),
        (SKIN, "Is it harmless?", "cancer", ["no"]),
        (SKIN, "Could it be something other than a cancer?", "cancer", ["no"]),
        (SKIN, "Is the spot free of cancer?", "cancer", ["no"]),
        (SKIN, "Can malignancy be ruled out?", "cancer", ["no"]),
        (SKIN, "Is this sore, itchy patch cancerous?", "cancer", ["yes"]),
        (SKIN, "is it malignent", "cancer", ["yes"]),
        (SKIN, "Could it be a malignant melanoma?", "diagnosis", ["melanoma"]),
        (SKIN, "?BCC", "diagnosis", ["basal cell carcinoma"]),
        (SKIN, "Is it just a mole?", "diagnosis", ["nevus"]),
        (CHEST, "Has this smoker got a lung mass?", "nodules", ["yes"]),
        (CHEST, "Is the heart a normal size?", "cardiomegaly", ["no"]),
        (CHEST, "Is there water around the lungs?", "effusion", ["yes"]),
        (CHEST, "Is there fluid in the lungs?", "oedema", ["yes"]),
        (CHEST, "Is there free fluid in the pleural space?", "effusion", ["yes"]),
        (SKIN, "Is the skin cancer-free?", "cancer", ["no"]),
        (CHEST, "No ptx, correct?", "pneumothorax", ["no"]),
        (CHEST, "Known heart failure, any pneumonia?", "consolidation", ["yes"]),
        (CHEST, "Anything amiss on this X-ray?", "abnormal", ["yes"]),
        (CHEST, "Is this film normal?", "abnormal", ["no"]),
    ],
)
def test_a_wording_reaches_its_finding_the_right_way_round(where, text, subject, yes):
    query = read(text, where)
    assert (query.intent, query.subjects, query.meaning["yes"], query.doubt) == (
        "finding",
        [f"about:{subject}"],
        yes,
        None,
    )


@pytest.mark.parametrize(
    "text",
    [
        "It isn't cancer, is it?",
        "Is cancer out of the question?",
        "Am I wrong to suspect cancer?",
        "Rule out melanoma",
        "Is it not unlikely to be cancer?",
        "Is the mole with no hair in it cancer?",
        "Is this cancer hereditary?",
        "Is it a melanoma without pigment?",
        "Is it a non-pigmented melanoma?",
    ],
)
def test_an_unclear_polarity_is_in_doubt(text):
    query = read(text, SKIN)
    assert query.doubt
    assert not query.worrying


@pytest.mark.parametrize(
    ("where", "text", "intent"),
    [
        (SKIN, "What could this be?", "diagnosis"),
        (SKIN, "Your differential, please", "diagnosis"),
        (SKIN, "What colour is it?", "description"),
        (SKIN, "Does it itch?", "history"),
        (SKIN, "Should this melanoma be excised?", "management"),
        (SKIN, "Is it anything to worry about?", "management"),
        (CHEST, "Is it safe to anticoagulate?", "management"),
        (CHEST, "Will my father be all right?", "management"),
        (CHEST, "Is the effusion better than last week?", "comparison"),
        (CHEST, "Where is the aortic knuckle in this view?", "other"),
        (CHEST, "Is there a mass in the liver?", "other"),
        (CHEST, "NG placement normal?", "other"),
        (CHEST, "Is the tube on this film normal?", "other"),
        (CHEST, "Anything wrong in the shoulder?", "other"),
        (CHEST, "Is there a pericardial effusion?", "other"),
        (CHEST, "Which view is this?", "description"),
    ],
)
def test_intent(where, text, intent):
    assert read(text, where).intent == intent


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Does the film show a cavity or a bulla?", ["yes", "no"]),
        ("Evidence of fibrosis?", ["yes", "no"]),
        ("Would you call the margin as sharp?", ["yes", "no"]),
        ("Is the margin sharp or blurred?", ["sharp", "blurred"]),
        ("Are there several ribs broken or just one?", ["ribs broken", "just one"]),
        ("Is there too much or too little exposure?", ["too much", "too little"]),
        ("Where is the stomach?", []),
    ],
)
def test_shape(text, options):
    assert read(text).options == options


def test_options_of_the_users_own_are_mapped_to_the_subject():
    query = read("Which is it?", SKIN, options=["Benign", "Malignant"])
    assert (query.meaning, query.worrying) == ({"Benign": ["no"], "Malignant": ["yes"]}, ["Malignant"])
    assert read("Effusion?", options=["present", "absent"]).meaning == {"present": ["yes"], "absent": ["no"]}


def test_a_side_or_a_device_is_not_taken_for_known():
    assert read("Is there a left effusion?").detail == "left"
    assert "for granted" in read("Is the central line well placed?").doubt
    assert "for granted" in read("Is the pneumothorax under tension?").doubt


@pytest.mark.parametrize(
    ("text", "cautious", "urgency"),
    [
        ("Should she be referred?", ["yes"], "review"),
        ("Do I need an ambulance?", ["yes"], "emergency"),
        ("Can it wait?", ["no"], "review"),
        ("Should I wait before calling an ambulance?", ["no"], "emergency"),
        ("Is a routine referral enough?", [], None),
        ("Is it OK not to see a doctor?", [], None),
        ("Is it safe to operate?", ["no"], None),
    ],
)
def test_the_impression_answers_only_a_plain_management_question(text, cautious, urgency):
    query = read(text, SKIN)
    assert (query.intent, query.worrying, query.urgency) == ("management", cautious, urgency)


def test_notes_and_second_questions_are_taken_apart():
    assert split_request("Any effusion (the registrar thinks not)?") == ("Any effusion?", ["the registrar thinks not."])
    assert split_request("Any effusion (left side)?") == ("Any effusion (left side)?", [])
    assert split_questions("Is it cancer, and should I see someone?") == ["Is it cancer?", "Should I see someone?"]
    assert split_questions("Is it cancer? Or not?") == ["Is it cancer? Or not?"]
    query = read("Coughing up blood, any mass?")
    assert context_in(query, Catalog().get("radiology"), "chest") == ["Coughing up blood."]


@pytest.mark.parametrize(
    ("where", "text", "intent"),
    [
        (SKIN, "Is it worth troubling anyone?", "management"),
        (CHEST, "Is the oedema better than on admission?", "comparison"),
        (CHEST, "Was the effusion there in 2019?", "comparison"),
        (SKIN, "Can my partner catch it?", "other"),
        (CHEST, "Which tablets is he on?", "history"),
        (SKIN, "Is the edge well defined?", "description"),
    ],
)
def test_the_model_knows_intents_that_no_rule_does(where, text, intent):
    assert read(text, where).intent == intent


@pytest.mark.parametrize("text", ["Please comment on any pneumothorax.", "Does my heart look enlarged to you?"])
def test_a_polite_wording_is_wholly_understood(text):
    query = read(text)
    assert (query.intent, query.plain, query.meaning["yes"]) == ("finding", True, ["yes"])


def test_only_the_specialtys_own_descriptions_are_answered_with_no_record():
    asked = ["What colour is it?", "Is the edge well defined?", "Can you see a blue-white veil?"]
    assert [read(text, SKIN).clinical for text in asked] == [False, True, True]


def test_an_unknown_word_may_reverse_a_question():
    assert read("Is there a subpulmonic effusion?", reader=None).doubt
    assert not read("Is there a subpulmonic effusion?").doubt
    assert read("Is pneumonia refuted here?").doubt
    assert read("Pas de pneumothorax, n'est-ce pas ?").doubt


def test_with_no_model_plain_wordings_are_still_known():
    asked = ["Is there an effusion?", "Should I refer her?", "What is this?", "Is it worse than before?", "Any joy?"]
    assert [read(text, reader=None).intent for text in asked] == [
        "finding",
        "management",
        "diagnosis",
        "comparison",
        "other",
    ]


@pytest.mark.parametrize(
    ("where", "text"),
    [
        (CHEST, "Would ultrasound show an effusion?"),
        (CHEST, "Is he at risk of pneumothorax?"),
        (CHEST, "Will he develop an effusion?"),
        (CHEST, "Is there laryngeal oedema?"),
        (CHEST, "Can heart failure be excluded?"),
        (CHEST, "Is it clear of effusion, sarcoid and fibrosis?"),
        (CHEST, "Can we rule a pneumothorax out?"),
        (CHEST, "Is there anything wrong with me?"),
        (CHEST, "Any shadows on the lung?"),
        (SKIN, "Is it definitely benign?"),
        (SKIN, "Is there cancer anywhere?"),
        (SKIN, "Are my other moles benign?"),
        (SKIN, "Is it an amelanotic melanoma?"),
    ],
)
def test_words_beyond_the_finding_withhold_its_absence(where, text):
    query = read(text, where)
    assert query.extra_words or query.intent != "finding"


@pytest.mark.parametrize(
    ("where", "text"),
    [
        (CHEST, "Any abnormality besides oedema?"),
        (CHEST, "Anything other than a pneumothorax?"),
        (CHEST, "Is there oedema in addition to the effusion?"),
        (CHEST, "Has the lung come back up after the pneumothorax?"),
        (SKIN, "Is it too irregular to be benign?"),
    ],
)
def test_an_exception_or_a_comparison_of_findings_is_in_doubt(where, text):
    query = read(text, where)
    assert query.doubt or not query.meaning


@pytest.mark.parametrize("text", ["Any effusion or free air under the diaphragm?", "Any effusion? And a fracture?"])
def test_what_is_asked_is_not_taken_for_history(text):
    assert context_in(read(text), Catalog().get("radiology"), "chest") == []


def test_words_that_point_to_another_image_stay_with_their_question():
    (question,), notes = bare_questions([Question(id="q", text="This is an old photo. Is it benign?")], guarded=True)
    assert (question.text, notes) == ("Is it benign?", ["This is an old photo."])
    assert words_beyond_image(question) == "old photo"


def test_a_questions_id_tells_the_specialty_in_any_letter_case():
    assert specialty_of(Case(id="c", images=[], questions=[Question(id="Cancer")]), Catalog()).name == "dermatology"
