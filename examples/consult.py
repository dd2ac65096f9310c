"""A consult from Python, on the demo's chest film."""

from pydicom.data import get_testdata_file

import curbside

result = curbside.consult(
    {
        "images": [get_testdata_file("RG1_UNCR.dcm", download=False)],
        "history": "Cough for three weeks. Referrer says the lungs are clear.",
        "questions": ["Are there nodules in the lungs?"],
    }
)
for answer in result.answers:
    print(answer.status, answer.leaning, f"conflict: {answer.conflict}", answer.explanation, sep="\n")
