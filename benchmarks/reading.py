"""How the context agent reads real reports: Open-i's, against the findings that its authors coded.

The rules were developed on even report ids at most, so only odd ones are scored.
Usage: CURBSIDE_DATA=... python -m benchmarks.reading
"""

import csv
import os
from pathlib import Path

from sklearn.metrics import balanced_accuracy_score

from curbside.agents import read_context
from curbside.cases import Prior
from curbside.cases.evidence import Notes
from curbside.specialties import Catalog
from curbside.text.questions.subjects import from_template

FINDINGS = {"cardiomegaly": "Cardiomegaly", "effusion": "Pleural Effusion"}


def main() -> None:
    with (Path(os.environ["CURBSIDE_DATA"]) / "open-i-reports" / "indiana_reports.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["uid"]) % 2 and row["findings"] + row["impression"]]
    catalog, texts = Catalog(), [f"{row['findings']} {row['impression']}".strip() for row in rows]
    print(f"{len(rows)} reports\n\n| Case | Kept, with its title | Kept, with none |\n|---|---|---|")
    for specialty, region in (("radiology", "chest"), ("radiology", "head"), ("dermatology", "skin")):
        shares = []
        for titles in ([row["image"] for row in rows], [""] * len(rows)):
            notes = Notes(priors=[Prior(title=title, text=text) for title, text in zip(titles, texts, strict=True)])
            shares.append(
                sum(prior.used for prior in read_context(catalog, specialty, region, [], notes).priors) / len(rows)
            )
        print(f"| {region} | {shares[0]:.3f} | {shares[1]:.3f} |")

    queries = [from_template(catalog.get("radiology"), name) for name in FINDINGS]
    read = [read_context(catalog, "radiology", "chest", queries, Notes(history=text)).stances for text in texts]
    print("\n| Claim | Coded as present | Balanced accuracy |\n|---|---|---|")
    for name, code in FINDINGS.items():
        coded = [code in row["Problems"].split(";") for row in rows]
        said = [any("yes" in stance.affirms for stance in stances[name]) for stances in read]
        print(f"| {name} | {sum(coded)} | {balanced_accuracy_score(coded, said):.3f} |")


if __name__ == "__main__":
    main()
