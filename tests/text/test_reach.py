"""How far a cue reaches, and which statements bear on a finding. The notes are model-written."""

import pytest

from curbside.cases.evidence import Query
from curbside.specialties import Catalog
from curbside.text import claims, forms
from curbside.text.parsing import parse
from curbside.text.stances import stances
from tests.text.test_claims import EFFUSION, HEART, NODULES, RADIOLOGY, said

SKIN = Catalog().get("dermatology")
AIR, NODULE, PNEUMONIA = "Is there a pneumothorax?", "Is there a nodule?", "Is there consolidation?"
OEDEMA, COLLAPSE = "Is there pulmonary oedema?", "Is there atelectasis?"


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        (EFFUSION, "Cardiomegaly: Yes Effusion: No Nodule: Yes", "no"),
        (EFFUSION, "Oedema - no Effusion - yes", "yes"),
        (HEART, "Cardiomegaly: no, pneumothorax: yes", "no"),
        (AIR, "Effusion: Y Pneumothorax: N", "no"),
        (NODULE, "1.No effusion.2.Left apical nodule.", "yes"),
        (NODULE, "1)No effusion 2)Left apical nodule", "yes"),
        (HEART, "No CHF.Cardiomegaly is present.", "yes"),
        (HEART, "no effusion.heart is enlarged", "yes"),
        (PNEUMONIA, "No effusion, right basal consolidation, old fracture.", "yes"),
        (HEART, "No effusion, cardiomegaly, no pneumothorax.", "yes"),
        (NODULE, "Non-specific nodule at the left base.", "yes"),
        (EFFUSION, "He cannot lie flat owing to an effusion.", "yes"),
        (EFFUSION, "No pneumothorax with a moderate effusion.", "yes"),
        (PNEUMONIA, "The shadow is not due to pneumonia.", "no"),
        (PNEUMONIA, "I cannot see any infiltrate.", "no"),
        (NODULE, "Sclerotic lesion of the sixth rib.", None),
        (NODULE, "Known adrenal nodule. A liver lesion is seen.", None),
        (NODULES, "She has a breast lump and metastatic bowel cancer.", None),
        (NODULES, "The heart is enlarged and a nodule lies over the fifth rib.", "yes"),
        (EFFUSION, "Effusion of the right knee.", None),
        (OEDEMA, "Soft tissue swelling over the clavicle.", None),
        (HEART, "The aorta is dilated. Hepatomegaly. Big bullae.", None),
        (HEART, "The heart border is hidden behind a large effusion.", None),
        (HEART, "The soft tissues are normal. ECG normal.", None),
        ("Is there hepatomegaly?", "The liver is enlarged.", "yes"),
        (HEART, "Cardiomegaly. No acute cardiopulmonary process.", "yes"),
        (HEART, "No active disease in the chest.", None),
        (AIR, "No acute cardiopulmonary process.", "no"),
        (NODULES, "No airspace disease.", None),
        (EFFUSION, "The left lung is clear.", None),
        (EFFUSION, "Right effusion. No effusion on the left.", "yes"),
        (EFFUSION, "There is an effusion. There is no effusion.", "no/yes"),
        (NODULES, "Pulmonary vascularity is within normal limits.", None),
        (NODULE, "The mediastinum is unremarkable.", None),
        (PNEUMONIA, "Febrile, evaluate pneumonia.", None),
        (AIR, "After biopsy, exclude pneumothorax.", None),
        (EFFUSION, "Cough, ? effusion", None),
        (AIR, "Asthmatic, hx pneumothorax.", None),
        (AIR, "The suspected pneumothorax is just a skin fold.", "no"),
        (NODULE, "The nodule is likely artefactual.", "no"),
        (NODULE, "The nodule is not an artefact.", "yes"),
        (EFFUSION, "Near-complete resolution of the effusion.", "yes"),
        (PNEUMONIA, "The pneumonia has largely cleared.", "yes"),
        (EFFUSION, "No focal opacity, significant pneumothorax/effusion.", "no"),
        (EFFUSION, "Negative for:\n* consolidation\n* pleural effusion", "no"),
        (EFFUSION, "There is no:\n1. Pneumothorax\n2. Effusion", "no"),
        (EFFUSION, "No sign of:\n- pneumothorax\n\nSmall effusion.", "yes"),
        (EFFUSION, "Findings:\n- no pneumothorax\n- effusion", "yes"),
        (AIR, "Past medical history: eczema; migraine; pneumothorax.", None),
        (PNEUMONIA, "H/o diabetes, pneumonia, and reflux.", None),
        (EFFUSION, "History of COPD, now a large effusion.", "yes"),
        (NODULE, "Negative for effusion and positive for a nodule.", "yes"),
        (EFFUSION, "The effusion and the oedema have both resolved.", "no"),
        (EFFUSION, "Ordered to exclude pneumonia and showed an effusion.", "yes"),
        (PNEUMONIA, "Low clinical probability of pneumonia.", "no"),
        (PNEUMONIA, "Suspicion for pneumonia is low.", "no"),
        (AIR, "History of presenting complaint: left pneumothorax.", "yes"),
        (NODULES, "The radiologist didn't see anything.", "no"),
        (EFFUSION, "Nothing showed up on the film.", "no"),
        (EFFUSION, "Her bloods showed nothing.", None),
        (PNEUMONIA, "Patchy air-space opacity at the right base.", "yes"),
        (COLLAPSE, "Collapse of the left lower lobe.", "yes"),
        (OEDEMA, "Mild central congestion.", "yes"),
        (AIR, "Pneumothorax ✗", "no"),
        (AIR, "The chest is not free of pneumothorax.", "yes"),
        (HEART, "Cardiomegaly without pulmonary congestion.", "yes"),
        (NODULES, "Mild pulmonary oedema with a normal-sized heart.", None),
        (EFFUSION, "The known right effusion is again seen.", "yes"),
        (HEART, "The heart doesn't seem enlarged.", "no"),
        (PNEUMONIA, "Repeat film after right upper lobe pneumonia.", None),
    ],
)
def test_what_a_report_says(question, text, expected):
    assert said(question, text) == expected


@pytest.mark.parametrize(
    ("specialty", "text", "expected"),
    [
        (RADIOLOGY, "No regular medicines, current smoker, no pets.", "smoking"),
        (RADIOLOGY, "He does not drink or smoke.", "no smoking"),
        (RADIOLOGY, "Has not left the house secondary to dyspnoea.", "breathlessness"),
        (RADIOLOGY, "Never smoked, presents with fever.", "fever"),
        (RADIOLOGY, "The headache, nausea and fever have all settled.", "no headache"),
        (RADIOLOGY, "She has a cough and the fever has settled.", "cough"),
        (SKIN, "A non-tender raised lump.", "raised or bumpy"),
        (SKIN, "Anxious about a spot that is crusting.", "crust"),
    ],
)
def test_what_the_form_holds(specialty, text, expected):
    assert expected in [found.value for found in forms.fill(specialty, parse(text, specialty).segments)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Her brother's spots itch, but hers do not.", ["no"]),
        ("My wife's patch is itchy and mine is not.", ["no"]),
        ("My friend's mole itches.", []),
    ],
)
def test_another_persons_symptom(text, expected):
    query = Query(id="q", text="Does it itch?", options=["yes", "no"], evidence="history")
    segments = parse(text, SKIN).segments
    found = stances(query, segments, SKIN, "fact")
    assert [option for stance in found for option in stance.affirms] == expected
    assert [finding.value for finding in forms.fill_field(SKIN, "itch", segments)] == expected


@pytest.mark.parametrize(
    ("specialty", "text", "expected"),
    [
        (RADIOLOGY, "Today's X-ray is consistent with COPD.", True),
        (RADIOLOGY, "Our registrar thinks it is tuberculosis.", True),
        (RADIOLOGY, "CXR: CCF.", True),
        (SKIN, "The dermatologist called it psoriasis.", True),
        (RADIOLOGY, "He has heart failure and a cough.", False),
        (RADIOLOGY, "A film two years ago showed COPD.", False),
        (RADIOLOGY, "Her GP says she has been coughing for weeks.", False),
        (SKIN, "It itches and has grown.", False),
    ],
)
def test_a_reading_of_the_image_is_a_claim(specialty, text, expected):
    assert claims.is_claim(parse(text, specialty).segments[0], specialty) == expected


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        (EFFUSION, "No effusion last week, but there is now.", "yes"),
        (EFFUSION, "There was no effusion in May. There is one now.", "yes"),
        (EFFUSION, "No effusion, but there is now a pneumothorax.", "no"),
        (EFFUSION, "Left effusion on the old film, none today.", "no"),
        (HEART, "The heart was normal in 2015, but is now enlarged.", "yes"),
        (HEART, "Heart is normal, now large effusion.", "no"),
    ],
)
def test_a_sentence_that_turns_speaks_of_today(question, text, expected):
    assert said(question, text) == expected


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        (HEART, "Heart size is outside normal limits.", "yes"),
        (HEART, "Heart size does not exceed normal limits.", "no"),
        (HEART, "Heart: enlarged, lungs: normal.", "yes"),
        (HEART, "Heart size: nl.", "no"),
        (HEART, "Heart sounds normal.", None),
        (EFFUSION, "Pneumothorax and effusion are both absent.", "no"),
        (EFFUSION, "Effusion and pneumothorax have both been excluded.", "no"),
        (EFFUSION, "Effusion -ve, ptx +ve", "no"),
    ],
)
def test_a_verdict_that_follows_its_subject(question, text, expected):
    assert said(question, text) == expected
