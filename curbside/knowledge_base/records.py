"""Collections of records as sections: CSV, JSON Lines, Parquet, and MedQuAD's and MedlinePlus's XML."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from curbside.cases.files import read_records
from curbside.cases.markup import visible_text
from curbside.cases.tables import read_table
from curbside.knowledge_base.documents import Parts
from curbside.knowledge_base.passages import Passage

_TEXT = ["text", "content", "information", "body", "passage", "answer", "abstract", "description", "summary"]
_TITLE = ["title", "topic", "name", "focus", "condition", "question"]
_FIELDS = {
    "text": _TEXT,
    "title": _TITLE,
    "source": ["source", "url"],
    "section": ["section"],
    "licence": ["licence", "license"],
}
_NO_TEXT = "no column for its text; name one of them text, content, information or the like"
MEDQUAD_LICENCE = "CC BY 4.0 (MedQuAD, Ben Abacha and Demner-Fushman 2019)"
MEDLINEPLUS_LICENCE = "Public domain; courtesy of MedlinePlus from the National Library of Medicine"


def _rows(path: Path, rows: Iterable[Any]) -> Parts:
    unused: dict[str, None] = {}
    empty = 0
    for number, row in enumerate(rows, 1):
        cells = {str(name).strip().casefold(): value for name, value in row.items()}
        if not cells.keys() & set(_TEXT):
            raise ValueError(f"row {number} has {_NO_TEXT}")
        filled = {name: str(value) for name, value in cells.items() if value not in (None, "")}
        taken = {
            field: next((filled.pop(name) for name in names if name in filled), "") for field, names in _FIELDS.items()
        }
        if re.search(r"</(?:p|s|del|strike|sup|span|b|i|li|td|div)>", taken["text"], re.I):
            taken["text"] = visible_text(taken["text"])
        unused |= dict.fromkeys(filled)
        empty += not taken["text"]
        taken |= {"source": taken["source"] or f"{path.name}, row {number}", "title": taken["title"] or path.stem}
        yield Passage.model_validate(taken)
    if unused:
        yield f"its columns {', '.join(unused)}"
    if empty:
        yield f"{empty} rows with no text"


def table(path: Path) -> Parts:
    sheet = read_table(path, lambda row: any(cell.casefold() in _TEXT for cell in row))
    if not sheet.header:
        raise ValueError(f"it has {_NO_TEXT}")
    yield from _rows(path, sheet.records())
    if sheet.has_title:
        yield "the rows above its header"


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
                text = visible_text(topic.findtext("full-summary") or "")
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
