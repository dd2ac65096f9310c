"""Prose documents as sections: Markdown, text, HTML, PDF and DOCX."""

import logging
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from curbside.cases.markup import Block, html_blocks, raised
from curbside.knowledge_base.passages import Passage
from curbside.storage import check_unpacked_size, read_text

# A reader gives passages, and a sentence on anything of the file that it did not read.
Parts = Iterator[Passage | str]
_PROPERTIES = "docProps/core.xml"
_STYLES = "\n".join(
    ["p[style-name='Title'] => h1:fresh", *(f"p[style-name='Heading {n}'] => h{n + 1}:fresh" for n in range(1, 6))]
)


def _sections(path: Path, blocks: Iterable[Block], title: str = "") -> Iterator[Passage]:
    headings: dict[int, str] = {}
    body: list[str] = []
    for level, text in [*blocks, (9, "")]:
        if not level:
            body.append(text)
            continue
        # A heading with nothing under it, such as a warning in large type, is text of its own.
        if headings and not "".join(body).strip() and (level == 9 or level <= max(headings)):
            body = [headings[max(headings)]] if len(headings) > 1 or level != 9 else []
        title = title or (text if level == 1 and not "".join(body).strip() else "")
        section = " > ".join(heading for heading in headings.values() if heading != title)
        yield Passage(source=path.name, title=title or path.stem, section=section, text="\n".join(body))
        headings, body = {n: h for n, h in headings.items() if n < level} | {level: " ".join(text.split())}, []


def markdown(path: Path) -> Iterator[Passage]:
    text = re.sub(r"\A---\n.*?\n---\n", "", read_text(path), flags=re.S)
    text = re.sub(r"^(\S.*)\n(=|-){3,}$", lambda m: f"{'#' if m[2] == '=' else '##'} {m[1]}", text, flags=re.M)
    text = re.sub(r"(?<!~)~~(?=\S)[^~\n]+~~|<(del|s)>.*?</\1>|(?s:<!--.*?-->)", "", text)
    text = re.sub(r"<sup>(.*?)</sup>", lambda power: raised(power[1]), text)
    blocks, fenced = [], False
    for line in text.split("\n"):
        fenced ^= line.startswith("```")
        heading = None if fenced else re.match(r"(#{1,6}) +(.*)", line)
        blocks.append((len(heading[1]), heading[2].strip("# ")) if heading else (0, line))
    return _sections(path, blocks)


def plain_text(path: Path) -> Iterator[Passage]:
    return _sections(path, [(0, read_text(path))])


def html(path: Path) -> Parts:
    return _from_html(path, read_text(path, is_html=True))


def _from_html(path: Path, markup: str, title: str = "") -> Parts:
    unread: list[str] = []
    own_title, blocks = html_blocks(markup, unread)
    yield from _sections(path, blocks, title or own_title)
    yield from unread
    if count := len(re.findall(r"<img\b", markup, re.I)):
        yield f"its {count} pictures"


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


def docx(path: Path) -> Parts:
    """As it reads with every tracked change accepted."""
    import mammoth
    from defusedxml.ElementTree import fromstring

    from curbside.knowledge_base.word import made_explicit

    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(archive)
        names = archive.namelist()
        title = fromstring(archive.read(_PROPERTIES)).findtext("{*}title") if _PROPERTIES in names else ""
        bodies = [archive.read(name) for name in names if name.startswith("word/document")]
        unread: list[str] = []
        made = mammoth.convert_to_html(
            made_explicit(archive, unread),
            style_map=_STYLES,
            convert_image=mammoth.images.img_element(lambda image: {}),
            include_embedded_style_map=False,
        )
    yield from _from_html(path, made.value, title or "")
    yield from dict.fromkeys(unread)
    if any(re.search(rb"<w:(?:ins|del|moveFrom) ", body) for body in bodies):
        yield "what its tracked changes delete"
    for part in ("header", "footer", "comments"):
        if any(name.startswith(f"word/{part}") for name in names):
            yield f"its {part}"
    if any("element was ignored" in message.message for message in made.messages):
        yield "some of its objects, such as equations"
