"""Fuzzing our own parsers, outside CI. A file may be refused with an `InputError`, and may raise nothing else.

Usage: pip install atheris; python -m tests.fuzz table|dicom|reply SECONDS
"""

import io
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["curbside"]):
    from curbside.cases.files import read_cases
    from curbside.cases.images import read_images
    from curbside.errors import InputError
    from curbside.text.choices import parse_choice

from tests.dicoms import RAMP, dicom

FOLDER = Path(tempfile.mkdtemp())
OPTIONS = [{"yes": "yes", "no": "no"}, {"A": "CT", "B": "non-contrast CT", "C": "MRI (T2)"}]


def table(data):
    (FOLDER / "cases.csv").write_bytes(data)
    with suppress(InputError):
        assert read_cases(FOLDER / "cases.csv")


def wrapped(data):
    (FOLDER / "image").write_bytes(data)
    with suppress(InputError):
        assert all(picture.image.mode in ("L", "RGB") for picture in read_images(FOLDER / "image"))


def reply(data):
    text = data.decode(errors="replace")
    for labels in OPTIONS:
        picked, outcome = parse_choice(text, labels)
        assert (outcome == "ok") == (len(picked) == 1)
        assert picked == parse_choice(text, dict(reversed(labels.items())))[0]
        assert "/" in text or ">" in text or not parse_choice(f"<think>{text}", labels)[0]


def dicom_seed(**header):
    dicom(RAMP[::4, ::4].copy(), **header).save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


TARGETS = {
    "table": (table, [b'id,images,HPI,prior,prior_date,question,options,gold\nc,a|b,"x, y",z,2024-01-30,A?,a|b,a']),
    "dicom": (wrapped, [dicom_seed(Modality="CT", RescaleIntercept=-1024, WindowCenter=[40, 9], WindowWidth=[400, 9]),
                        dicom_seed(PixelSpacing=[2, 1], PatientAge="004Y", StudyDate="20240101")]),
    "reply": (reply, [b"<think>no</think> The answer is **B**.", b"I cannot say. However, yes, not MRI (T2)"]),
}  # fmt: skip

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    (FOLDER / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (FOLDER / "corpus" / str(number)).write_bytes(seed)
    options = [f"-max_total_time={sys.argv[2]}", f"-artifact_prefix={FOLDER}/", "-timeout=30", "-rss_limit_mb=6000"]
    atheris.Setup([sys.argv[0], str(FOLDER / "corpus"), *options], target)
    atheris.Fuzz()
