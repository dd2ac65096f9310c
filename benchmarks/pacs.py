"""A worklist from a real Orthanc: 20 NIH test films, with model-written drafts of which five are wrong.

The run is killed part of the way, and then the server. Both are started again, and the run resumes.
Usage: CURBSIDE_DATA=... python -m benchmarks.pacs FOLDER
"""

import csv
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from curbside import Case, load_dataset
from tests.dicoms import dicom
from tests.orthanc import Orthanc

SAID = {
    "cardiomegaly": ("The heart is enlarged.", "The heart is not enlarged."),
    "effusion": ("There is a pleural effusion.", "No pleural effusion."),
    "pneumothorax": ("There is a pneumothorax.", "No pneumothorax."),
    "atelectasis": ("There is atelectasis.", "No atelectasis."),
    "oedema": ("There is pulmonary oedema.", "No pulmonary oedema."),
    "nodules": ("There is a lung nodule.", "No lung nodule."),
    "consolidation": ("There is consolidation.", "No consolidation."),
}
FILMS, WRONG = 20, 5


def draft(case: Case, wrong: bool, generator: random.Random) -> str:
    """A wrong draft misses a finding that the film has, or else invents one."""
    present = {question.id for question in case.questions if question.gold == ["yes"]} & set(SAID)
    if wrong:
        present ^= {generator.choice(sorted(present or SAID))}
    return " ".join(yes if finding in present else no for finding, (yes, no) in SAID.items())


def load(server: Orthanc, folder: Path) -> None:
    generator = random.Random(0)
    films = generator.sample(load_dataset(Path(os.environ["CURBSIDE_DATA"]) / "nih-cxr14", "test").cases, FILMS)
    rows = [("accession", "report")]
    for number, case in enumerate(films):
        header = {"StudyInstanceUID": f"2.25.{number + 1}", "SeriesInstanceUID": f"2.25.{number + 1}.1"}
        header |= {"AccessionNumber": f"A{number}", "PatientID": f"P{number}", "BodyPartExamined": "CHEST"}
        server.store(dicom(np.asarray(Image.open(case.images[0]).convert("L")), **header))
        rows.append((f"A{number}", draft(case, number < WRONG, generator)))
    with (folder / "drafts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    server, environment = Orthanc(folder), os.environ | {"CURBSIDE_HOME": str(folder / "home")}
    command = [sys.executable, "-m", "curbside", "pacs", "worklist", server.url, "--sr"]
    command += ["--drafts", str(folder / "drafts.csv"), "--out", str(folder / "list")]
    server.start()
    try:
        load(server, folder)
        with subprocess.Popen(command, env=environment) as run:
            while run.poll() is None and len(list(folder.glob("list/studies/*.json"))) < FILMS // 3:
                time.sleep(0.1)
            run.kill()
        server.kill()
        server.start()
        subprocess.run(command, env=environment, check=True)
        reports = sorted(folder.glob("list/studies/*.dcm"))
        studies = {server.store(report.read_bytes()) for report in reports}
        print(
            f"{len(reports)} reports went into {len(studies)} of {len(server.client.get('/studies').json())} studies."
        )
    finally:
        server.kill()
    for program in ("dsrdump", "dciodvfy"):
        said = [subprocess.run([program, report], capture_output=True).stderr.splitlines() for report in reports]
        print(f"{program}: {sum(line.startswith((b'E:', b'F:', b'Error')) for lines in said for line in lines)} errors")
    with (folder / "list" / "worklist.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    wrong = [row for row in rows if int(row["draft_row"]) < 2 + WRONG]
    disputed = [row for row in rows if row["disagreement"]]
    print(f"The wrong drafts' ranks: {', '.join(row['rank'] for row in wrong)}.")
    print(f"Disputed: {len(disputed)} drafts, of which {sum(row in wrong for row in disputed)} are wrong.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
