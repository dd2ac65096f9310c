"""Prose documents as sections: Markdown, text, HTML, PDF and DOCX."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from curbside.knowledge_base.passages import Passage
from curbside.storage import read_text

# A heading's level, or 0 for body text, and the text.
Block = tuple[int, str]
_BLOCK_TAGS = ["p", "div", "li", "tr", "td", "th", "br", "dt", "dd", "blockquote", "pre", "section"]


def _sections(path: Path, blocks: Iterable[Block], title: str = "") -> Iterator[Passage]:
    headings: dict[int, str] = {}
    body: list[str] = []
    for level, text in [*blocks, (9, "")]:
        if not level:
            body.append(text)
            continue
        title = title or (text if level == 1 and not "".join(body).strip() else "")
        section = " > ".join(heading for heading in headings.values() if heading != title)
        yield Passage(source=path.name, title=title or path.stem, section=section, text="\n".join(body))
        headings, body = {n: h for n, h in headings.items() if n < level} | {level: " ".join(text.split())}, []


def markdown(path: Path) -> Iterator[Passage]:
    text = re.sub(r"\A---\n.*?\n---\n", "", read_text(path), flags=re.S)
    text = re.sub(r"^(\S.*)\n(=|-){3,}$", lambda m: f"{'#' if m[2] == '=' else '##'} {m[1]}", text, flags=re.M)
    blocks, fenced = [], False
    for line in text.split("\n"):
        fenced ^= line.startswith("```")
        heading = None if fenced else re.match(r"(#{1,6}) +(.*)", line)
        blocks.append((len(heading[1]), heading[2].strip("# ")) if heading else (0, line))
    return _sections(path, blocks)


def plain_text(path: Path) -> Iterator[Passage]:
    return _sections(path, [(0, read_text(path))])


def html_blocks(markup: str) -> tuple[str, list[Block]]:
    """A page's title, and its visible text without menus."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(markup, "html.parser")
    title = page.title.get_text().strip() if page.title else ""
    for tag in page(["head", "title", "script", "style", "nav", "footer", "noscript", "template"]):
        tag.extract()
    for tag in page(_BLOCK_TAGS):
        tag.insert_before("\n")
        tag.insert_after("\n")
    for tag in page(re.compile("^h[1-6]$")):
        tag.replace_with(f"\0{tag.name[1]}{tag.get_text()}\0")
    parts = page.get_text().split("\0")
    return title, [(int(part[0]), part[1:]) if n % 2 else (0, part) for n, part in enumerate(parts)]


def html(path: Path) -> Iterator[Passage]:
    title, blocks = html_blocks(read_text(path))
    return _sections(path, blocks, title)


def pdf(path: Path) -> Iterator[Passage]:
    """A section for each page, under the last bookmark. A page with no text gives an empty one."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(path)
    title, section = (reader.metadata and reader.metadata.title) or path.stem, ""
    marks = {
        reader.get_destination_page_number(mark): str(mark.title)
        for mark in reader.outline
        if not isinstance(mark, list)
    }
    for index, page in enumerate(reader.pages):
        section = marks.get(index, section)
        yield Passage(source=path.name, title=title, section=section, page=index + 1, text=page.extract_text())


def docx(path: Path) -> Iterator[Passage]:
    from docx import Document
    from docx.table import Table

    document, blocks = Document(str(path)), []
    for item in document.iter_inner_content():
        if isinstance(item, Table):
            blocks += [(0, " | ".join(cell.text for cell in row.cells)) for row in item.rows]
        else:
            style = re.fullmatch(r"Heading (\d)|Title", (item.style and item.style.name) or "")
            blocks.append((int(style[1] or 0) + 1 if style else 0, item.text))
    return _sections(path, blocks, document.core_properties.title or "")
