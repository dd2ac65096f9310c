"""Collections of records as sections: CSV, JSON Lines, Parquet, and MedQuAD's and MedlinePlus's XML."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from curbside.cases.files import read_records
from curbside.knowledge_base.documents import html_blocks
from curbside.knowledge_base.passages import Passage
from curbside.storage import read_text

_TEXT = ["text", "content", "information", "body", "passage", "answer", "abstract", "description", "summary"]
_TITLE = ["title", "topic", "name", "focus", "condition", "question"]
MEDQUAD_LICENCE = "CC BY 4.0 (MedQuAD, Ben Abacha and Demner-Fushman 2019)"
MEDLINEPLUS_LICENCE = "Public domain; courtesy of MedlinePlus from the National Library of Medicine"


def _rows(path: Path, rows: Iterable[Any]) -> Iterator[Passage]:
    for number, row in enumerate(rows, 1):
        cells = {str(name).strip().casefold(): value for name, value in row.items()}
        if not cells.keys() & set(_TEXT):
            raise ValueError(
                f"row {number} has no column for its text; name one of them {', '.join(_TEXT[:3])} or the like"
            )

        def first(names: list[str], cells: dict[str, Any] = cells) -> str:
            return next((str(cells[name]) for name in names if cells.get(name)), "")

        yield Passage(
            source=first(["source", "url"]) or f"{path.name}, row {number}",
            title=first(_TITLE) or path.stem,
            section=first(["section"]),
            licence=first(["licence", "license"]),
            text=first(_TEXT),
        )


def delimited(path: Path) -> Iterator[Passage]:
    text = read_text(path)
    return _rows(path, csv.DictReader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count)))


def json_lines(path: Path) -> Iterator[Passage]:
    return _rows(path, (record for _, record in read_records(path)))


def parquet(path: Path) -> Iterator[Passage]:
    from pyarrow.parquet import ParquetFile

    return _rows(path, (row for batch in ParquetFile(path).iter_batches(256) for row in batch.to_pylist()))


def xml(path: Path) -> Iterator[Passage]:
    from defusedxml.ElementTree import parse

    root = parse(path).getroot()
    if root.tag == "health-topics":
        for topic in root.iter("health-topic"):
            if topic.get("language", "English") == "English":
                text = "\n".join(text for _, text in html_blocks(topic.findtext("full-summary") or "")[1])
                yield Passage(
                    source=f"MedlinePlus, {topic.get('url')}",
                    title=topic.get("title"),
                    text=text,
                    licence=MEDLINEPLUS_LICENCE,
                )
        return
    # A few of MedQuAD's files spell their tags in another way.
    pairs = [*root.iter("QAPair"), *root.iter("pair")]
    if not pairs and root.tag not in ("Document", "DiseaseFile", "doc"):
        raise ValueError("this XML is neither MedQuAD's nor MedlinePlus's")
    focus = root.findtext("Focus") or root.findtext("doctitle-focus") or path.stem
    for pair in pairs:
        question, answer = (next((e for e in pair if e.tag.casefold() == tag), None) for tag in ("question", "answer"))
        yield Passage(
            source=f"MedQuAD, {root.get('source') or root.get('corpus')}, {root.get('url')}",
            title=focus.strip(),
            section="" if question is None else question.get("qtype", ""),
            text="" if answer is None else answer.text or "",
            licence=MEDQUAD_LICENCE,
        )
