"""Collections of records as sections: CSV, JSON Lines, Parquet, and MedQuAD's and MedlinePlus's XML."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from curbside.cases.files import read_records
from curbside.cases.markup import html_blocks
from curbside.knowledge_base.documents import Parts
from curbside.knowledge_base.passages import Passage
from curbside.storage import read_text

_TEXT = ["text", "content", "information", "body", "passage", "answer", "abstract", "description", "summary"]
_TITLE = ["title", "topic", "name", "focus", "condition", "question"]
_FIELDS = {
    "text": _TEXT,
    "title": _TITLE,
    "source": ["source", "url"],
    "section": ["section"],
    "licence": ["licence", "license"],
}
MEDQUAD_LICENCE = "CC BY 4.0 (MedQuAD, Ben Abacha and Demner-Fushman 2019)"
MEDLINEPLUS_LICENCE = "Public domain; courtesy of MedlinePlus from the National Library of Medicine"


def _rows(path: Path, rows: Iterable[Any]) -> Parts:
    unused: dict[str, None] = {}
    empty = 0
    for number, row in enumerate(rows, 1):
        if any(row.get(None) or ()):
            raise ValueError(f"row {number} has more cells than the header; put quotes around text with a separator")
        cells = {str(name).strip().casefold(): value for name, value in row.items() if name is not None}
        if not cells.keys() & set(_TEXT):
            raise ValueError(
                f"row {number} has no column for its text; name one of them {', '.join(_TEXT[:3])} or the like"
            )
        filled = {name: str(value) for name, value in cells.items() if value not in (None, "")}
        taken = {
            field: next((filled.pop(name) for name in names if name in filled), "") for field, names in _FIELDS.items()
        }
        if re.search(r"</(?:p|s|del|strike|sup|span|b|i|li|td|div)>", taken["text"], re.I):
            taken["text"] = "\n".join(text for _, text in html_blocks(taken["text"])[1])
        unused |= dict.fromkeys(filled)
        empty += not taken["text"]
        taken |= {"source": taken["source"] or f"{path.name}, row {number}", "title": taken["title"] or path.stem}
        yield Passage.model_validate(taken)
    if unused:
        yield f"its columns {', '.join(unused)}"
    if empty:
        yield f"{empty} rows with no text"


def delimited(path: Path) -> Parts:
    text = read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    return _rows(path, csv.DictReader(io.StringIO(text), delimiter=delimiter, strict=True))


def json_lines(path: Path) -> Parts:
    return _rows(path, (record for _, record in read_records(path)))


def parquet(path: Path) -> Parts:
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
