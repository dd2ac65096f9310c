"""The visual question answering benchmarks: VQA-RAD, SLAKE, PathVQA and OmniMedVQA. A question is a case."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from curbside.cases.case import YES_NO, Case, Question
from curbside.cases.files import read_records
from curbside.datasets.alternatives import closed_options
from curbside.datasets.dataset import SPLITS, Source
from curbside.storage import digest, private_dir, write_atomically

_SLAKE_FILES = {"train": ["train.json"], "valid": ["validate.json", "validation.json"], "test": ["test.json"]}
_SLAKE_REGIONS = {"lung": "chest", "chest": "chest", "brain": "head", "abdomen": "abdomen", "pelvic": "abdomen"}


def records(path: Path) -> list[Any]:
    return [record for _, record in read_records(path)]


def _question(source: Source, text: str, answer: object, closed: bool, kind: str) -> Question | None:
    metadata = {"type": kind}
    if closed == source.open_ended:
        source.left_out["closed questions" if closed else "open-ended questions"] += 1
        return None
    if not closed:
        return Question(text=text, gold=[str(answer)], metadata=metadata)
    if resolved := closed_options(text, str(answer)):
        return Question(text=text, options=resolved[0], gold=[resolved[1]], metadata=metadata)
    source.left_out["closed questions whose answer is not among the alternatives that they name"] += 1
    return None


def _vqa_rad_file(path: Path) -> Path | None:
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    return next((file for file in files if _starts_with(file, "phrase_type", "image_name")), None)


def _starts_with(file: Path, *keys: str) -> bool:
    if file.suffix.lower() != ".json" or not file.is_file():
        return False
    with file.open("rb") as stream:
        head = stream.read(4000)
    return all(f'"{key}"'.encode() in head for key in keys) and b'"images"' not in head


def vqa_rad_splits(path: Path) -> list[str]:
    return ["train", "test"] if _vqa_rad_file(path) else []


def vqa_rad(source: Source) -> Iterator[Case]:
    folders = [source.folder / name for name in ("VQA_RAD Image Folder", "images")]
    images = next((folder for folder in folders if folder.is_dir()), folders[0])
    for row in sorted(records(_vqa_rad_file(source.path) or source.path), key=lambda row: row["image_name"]):
        if row["phrase_type"].startswith("test") != (source.split == "test"):
            continue
        closed = row["answer_type"].strip().upper() == "CLOSED"
        if question := _question(source, row["question"], row["answer"], closed, row["question_type"].split(",")[0]):
            organ = row["image_organ"].strip().casefold()
            yield Case(
                id=f"vqa-rad-{row['qid']}",
                specialty="radiology",
                images=[images / row["image_name"]],
                questions=[question],
                metadata={"region": {"abd": "abdomen"}.get(organ, organ), "phrase_type": row["phrase_type"]},
            )


def _slake_files(path: Path) -> dict[str, Path]:
    named = {split: path / name for split, names in _SLAKE_FILES.items() for name in names if (path / name).exists()}
    if path.is_file():
        named = {next((split for split, names in _SLAKE_FILES.items() if path.name in names), "test"): path}
    return {split: file for split, file in named.items() if _starts_with(file, "img_name", "q_lang")}


def slake_splits(path: Path) -> list[str]:
    return list(_slake_files(path))


def slake(source: Source) -> Iterator[Case]:
    for row in records(_slake_files(source.path)[source.split]):
        if row["q_lang"] != "en":
            source.left_out["questions that are not in English"] += 1
        elif asked := _question(
            source, row["question"], row["answer"], row["answer_type"] == "CLOSED", row["content_type"]
        ):
            region = _SLAKE_REGIONS.get(row["location"].casefold().replace("_", " ").split()[0], "")
            yield Case(
                id=f"slake-{row['qid']}",
                specialty="radiology",
                images=[source.folder / "imgs" / row["img_name"]],
                questions=[asked],
                metadata={"region": region, "location": row["location"], "modality": row["modality"]},
            )


def _parquet_files(path: Path, split: str) -> list[Path]:
    files = [*path.glob("*.parquet"), *path.glob("data/*.parquet")] if path.is_dir() else [path]
    return sorted(file for file in files if file.suffix == ".parquet" and file.name.startswith(split))


def path_vqa_splits(path: Path) -> list[str]:
    """Many data sets share its layout, so only its name tells it."""
    return parquet_splits(path) if re.search(r"path[-_ ]?vqa", str(path.absolute()), re.I) else []


def parquet_splits(path: Path) -> list[str]:
    return [split for split in SPLITS if _parquet_files(path, split)]


def path_vqa(source: Source) -> Iterator[Case]:
    from pyarrow.parquet import ParquetFile

    batches = (b for file in _parquet_files(source.path, source.split) for b in ParquetFile(file).iter_batches(32))
    for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
        closed = row["answer"].strip().casefold() in YES_NO
        if question := _question(source, row["question"], row["answer"], closed, "yes-no" if closed else "open"):
            content = row["image"]["bytes"]
            image = private_dir(source.scratch) / hashlib.sha256(content).hexdigest()[:32]
            if not image.exists():
                write_atomically(image, content)
            yield Case(id=f"path-vqa-{source.split}-{number}", images=[image], questions=[question])


def omni_splits(path: Path) -> list[str]:
    return ["train", "test"] if (path / "QA_information" / "Open-access").is_dir() else []


def omni(source: Source) -> Iterator[Case]:
    """The release has no splits, so a hash of the image's path puts one image in five into test."""
    for file in sorted((source.path / "QA_information" / "Open-access").glob("*.json")):
        for row in records(file):
            if (int(digest(row["image_path"]), 16) % 5 == 0) != (source.split == "test"):
                continue
            options = [str(row[key]).strip() for key in sorted(row) if key.startswith("option_") and row[key]]
            gold, distinct = str(row["gt_answer"]).strip(), {option.casefold() for option in options}
            if gold not in options or len(distinct) < max(2, len(options)):
                source.left_out["questions with repeated options, or an answer that is not among them"] += 1
                continue
            shown = [] if source.open_ended else options
            yield Case(
                id=str(row["question_id"]),
                images=[source.path / row["image_path"]],
                questions=[
                    Question(text=row["question"], options=shown, gold=[gold], metadata={"type": row["question_type"]})
                ],
                metadata={"modality": row.get("modality_type") or row.get("modality"), "dataset": row["dataset"]},
            )
