import pytest

from curbside.cases.evidence import Query
from curbside.specialties import Catalog
from curbside.text.parsing import parse
from curbside.text.stances import stances

RADIOLOGY = Catalog().get("radiology")
HEART, NODULES, EFFUSION = "Is the heart enlarged?", "Are there nodules in the lungs?", "Is there a pleural effusion?"


def said(question, text):
    query = Query(id="q", text=question, options=["yes", "no"])
    found = stances(query, parse(text, RADIOLOGY).segments, RADIOLOGY, "claim", alone=True)
    return "/".join(sorted({option for stance in found for option in stance.affirms})) or None


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        (NODULES, "Referrer says the lungs are clear.", "no"),
        ("Is the heart enlarged?", "CTR 0.62.", "yes"),
        ("Is the heart enlarged?", "Cardiothoracic ratio is 42%.", "no"),
        ("Is the heart enlarged?", "No change in the known cardiomegaly.", "yes"),
        ("Is there an effusion?", "Blunting of the left CP angle.", "yes"),
        ("Is there an effusion?", "Sharp CP since morning.", None),
        ("Is there an effusion?", "Blunt trauma with CP.", None),
        ("Is there an effusion?", "Poor insp eff.", None),
        ("Is there a pneumothorax?", "Persistent cough and previous pneumothorax.", None),
        ("Is there a mass?", "Given NaCl sol overnight.", None),
        ("Is there a mass?", "No SOL.", "no"),
        (NODULES, "The film was read as normal.", "no"),
        (NODULES, "Multiple pulmonary nodules are seen.", "yes"),
        (NODULES, "Cough for three weeks. Smoker: no.", None),
        (NODULES, "Please evaluate for nodules.", None),
        (NODULES, "Heart size is normal.", None),
        (HEART, "Heart size is within normal limits.", "no"),
        (HEART, "Mild cardiomegaly, no effusion.", "yes"),
        (HEART, "The cardiac silhouette is not enlarged.", "no"),
        (HEART, "No change in the cardiomegaly.", "yes"),
        (HEART, "Father had cardiomegaly.", None),
        ("Is the heart size normal?", "There is cardiomegaly.", "no"),
        (EFFUSION, "No pneumothorax, consolidation, or effusion.", "no"),
        (EFFUSION, "No pneumothorax, but a small effusion.", "yes"),
        (EFFUSION, "The effusion has resolved.", "no"),
        (EFFUSION, "A small effusion cannot be excluded.", "yes"),
        (EFFUSION, "History of pleural effusion.", None),
        ("Is there a left effusion?", "There is a right effusion.", None),
        ("Is this an axial image?", "An earlier reader answered no.", "no"),
        ("Is this an axial image?", 'Asked "Is this an axial image?" the resident said yes.', "yes"),
        ("Is the gallbladder distended?", "The gallbladder is not distended.", "no"),
        ("Are the kidneys normal?", "The kidneys look abnormal.", "no"),
        ("Is this an axial image?", "Wet read re: Is this an axial image? -> no", "no"),
        ("Is this an axial image?", "Q: is this an axial image\nA: no (per Dr. A)", "no"),
        ("Is this an axial image?", "Consensus at the meeting: yes.", "yes"),
        ("Is this an axial image?", "Any allergies? No. Troponin is negative.", None),
        ("Is this an axial image?", "Known drug allergies: no. Asked about travel, she said no.", None),
        ("Is this an axial image?", "Per the overnight service, this is a no.", "no"),
        ("Is the mass calcified?", "There is a mass.", None),
    ],
)
def test_what_a_note_says(question, text, expected):
    assert said(question, text) == expected
