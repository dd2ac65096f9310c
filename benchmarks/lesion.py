"""The shipped lesion probe on photos from another source, through whole consults, and what else it declines.

Usage: CURBSIDE_DATA=... python benchmarks/lesion.py [--choosing-half]
"""

import os
import sys
from pathlib import Path

import sklearn.datasets
from pydicom.data import get_testdata_file
from sklearn.metrics import roc_auc_score

from curbside import Config
from curbside.cases import Answer
from curbside.fitting.skin import atlas_photos
from curbside.graph import Consultant

COLOUR = [
    "SC_rgb.dcm",
    "US1_UNCR.dcm",
    "color-pl.dcm",
    "OBXXXX1A.dcm",
    "examples_palette.dcm",
    "examples_ybr_color.dcm",
]


def main() -> None:
    data, consultant = Path(os.environ["CURBSIDE_DATA"]), Consultant(Config(profile="cpu", retrieval=False))

    def ask(image: object) -> Answer:
        return consultant.consult(
            {"images": [image], "specialty": "dermatology", "questions": [{"id": "cancer"}]}
        ).answers[0]

    photos = atlas_photos(data / "fitzpatrick17k-sample", reported="--choosing-half" not in sys.argv)
    for skin in ("light", "dark"):
        rows = [(ask(path), cancer) for path, tone, cancer in photos if tone == skin]
        area = roc_auc_score([cancer for _, cancer in rows], [answer.probabilities["yes"] for answer, _ in rows])
        answered = [(answer.answer == ["yes"]) == cancer for answer, cancer in rows if answer.answer]
        missed = [answer.answer == ["no"] for answer, cancer in rows if cancer]
        print(
            f"{skin} skin, {len(rows)} photos: AUROC {area:.3f} before the gate; "
            f"{sum(not a.validated for a, _ in rows)} declined; "
            f'{len(answered)} answered, {sum(answered)} rightly; {sum(missed)} of {len(missed)} cancers answered "no"'
        )
    others = sorted((Path(sklearn.datasets.__file__).parent / "images").glob("*.jpg"))
    others += [get_testdata_file(name, download=False) for name in COLOUR] + sorted((data / "vqa-rad").rglob("*.jpg"))[
        ::40
    ]
    print(f"Pictures that are not skin: {sum(not ask(image).validated for image in others)} of {len(others)} declined")


if __name__ == "__main__":
    main()
