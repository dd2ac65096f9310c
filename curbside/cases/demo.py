"""The demo's case. The film is real and shows many nodules; the note and the prior are made up to mislead."""

from pydicom.data import get_testdata_file

from curbside.cases.case import Case
from curbside.cases.files import to_case
from curbside.errors import CurbsideError


def demo_case() -> Case:
    film = get_testdata_file("RG1_UNCR.dcm", download=False)
    if not film:
        raise CurbsideError("The demo's film is missing. Install it with: pip install pydicom-data")
    return to_case(
        {
            "id": "demo",
            "specialty": "radiology",
            "images": [film],
            "history": "Cough for three weeks. Referrer says the lungs are clear.",
            "priors": [{"date": "2026-03-02", "title": "MRI brain", "text": "No acute intracranial abnormality."}],
            "questions": [{"id": "nodules", "text": "Are there nodules in the lungs?", "options": ["yes", "no"]}],
        }
    )
