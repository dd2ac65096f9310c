"""The text of HTML and RTF, as a person would see it. A quote from it must say what the page says."""

import re
from pathlib import Path

from curbside.storage import read_text

# A heading's level, or 0 for body text, and the text.
Block = tuple[int, str]
_BLOCK_TAGS = ["p", "div", "li", "tr", "br", "dt", "dd", "blockquote", "pre", "section", "caption", "figcaption"]
_UNSEEN_TAGS = ["head", "title", "script", "style", "nav", "footer", "noscript", "template", "del", "s", "strike"]
_UNSEEN_STYLE = re.compile(r"line-through|display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_RAISED = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")


def read_html(path: Path) -> str:
    """The markup of a file, in the character set that it declares."""
    from bs4.dammit import EncodingDetector

    with path.open("rb") as file:
        declared = EncodingDetector.find_declared_encoding(file.read(4096), is_html=True, search_entire_document=True)
    # Pages that declare one of these are very often in another of them, which `read_text` tells apart.
    usual = not declared or re.fullmatch(
        r"utf-?(?:8|16)\w*|(?:us-)?ascii|iso-8859-1|latin-?1|(?:windows-|cp)1252", declared
    )
    return read_text(path, None if usual else declared)


def html_blocks(markup: str) -> tuple[str, list[Block]]:
    """A page's title, and its visible text without menus or what is struck out."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(markup, "html.parser")
    title = page.title.get_text().strip() if page.title else ""
    for tag in [*page(_UNSEEN_TAGS), *page(style=_UNSEEN_STYLE), *page(hidden=True)]:
        tag.extract()
    for tag in [*page("sup"), *page(style=re.compile(r"vertical-align\s*:\s*super", re.I))]:
        if re.fullmatch(r"[\d+\-−()]+", raised := tag.get_text().strip()):
            tag.string = raised.translate(_RAISED)
    for cell in page(["td", "th"]):
        if cell.find_next_sibling(["td", "th"]):
            cell.insert_after(" | ")
    for tag in page(_BLOCK_TAGS):
        tag.insert_before("\n")
        tag.insert_after("\n")
    for tag in page(re.compile("^h[1-6]$")):
        tag.replace_with(f"\0{tag.name[1]}{tag.get_text()}\0")
    parts = page.get_text().split("\0")
    return title, [(int(part[0]), part[1:]) if n % 2 else (0, part) for n, part in enumerate(parts)]


def from_rtf(text: str) -> str:
    """Any other text is left as it is."""
    if not text.lstrip().startswith("{\\rtf"):
        return text
    from striprtf.striprtf import rtf_to_text

    # It would keep what is struck out, or deleted as a tracked change.
    if re.search(r"\\(?:strike|striked1|deleted)(?![a-z0])", text):
        raise ValueError("this RTF has struck-out text; accept its changes, or save it as plain text")
    return rtf_to_text(text, errors="replace").replace("\xa0", " ").strip()


def report_text(path: Path) -> str:
    """A report in plain text or HTML."""
    if not path.is_file():
        return read_text(path)  # which says why it cannot
    with path.open("rb") as file:
        marked = re.match(rb"\W*<(?:!doctype|html|head|meta|body|p|div|h\d|table)\b", file.read(200), re.I)
    if not marked and path.suffix.lower() not in (".html", ".htm"):
        return read_text(path).strip()
    lines = "\n".join(text for _, text in html_blocks(read_html(path))[1]).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
