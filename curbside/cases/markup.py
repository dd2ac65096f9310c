"""The text of HTML and RTF, as a person would see it. A quote from it must say what the page says."""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from curbside.storage import read_text

# A heading's level, or 0 for body text, and the text.
Block = tuple[int, str]
_BLOCK_TAGS = ["p", "div", "li", "tr", "br", "dt", "dd", "blockquote", "pre", "section", "caption", "figcaption"]
_CODE_TAGS = ["head", "title", "script", "style", "noscript", "template"]
# How each effect is written: as a selector, and as a style.
_STRUCK = "del, s, strike", r"line-through"
_HIDDEN = "[hidden]", r"display\s*:\s*none|visibility\s*:\s*hidden"
_SUPER = "sup", r"vertical-align\s*:\s*super"
_UNDERLINED = "u", r"text-decoration[\w-]*\s*:[^;]*underline"
_RAISED = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")


def raised(text: str) -> str:
    """A superscript number in its own characters, so that 10 to the 9th does not become 109."""
    return text.translate(_RAISED) if re.fullmatch(r"\s*[\d+\-−()]+\s*", text) else text


def underlined(text: str) -> str:
    """People type ≥ as an underlined >."""
    return text.translate(str.maketrans("><+", "≥≤±")) if text.strip() in (">", "<", "+") else text


def html_blocks(markup: str, unread: list[str] | None = None) -> tuple[str, list[Block]]:
    """A page's title and its visible text. `unread` gets the kinds of text that were left out."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(markup, "lxml")
    title = page.title.get_text().strip() if page.title else ""
    left_out = {
        "its struck-out text": _styled(page, *_STRUCK),
        "its hidden text": _styled(page, *_HIDDEN),
        "its menus and its footer": [t for t in page(["nav", "footer"]) if not t.find_parent(["article", "main"])],
    }
    for effect, read in ((_SUPER, raised), (_UNDERLINED, underlined)):
        for tag in _styled(page, *effect):
            if read(tag.get_text()) != tag.get_text():
                tag.string = read(tag.get_text())
    for name, tags in left_out.items():
        if unread is not None and any(tag.get_text().strip() for tag in tags):
            unread.append(name)
    for tag in [*page(_CODE_TAGS), *(tag for tags in left_out.values() for tag in tags)]:
        tag.extract()
    for tag in page.select("td img[alt], td [aria-label]:empty"):  # a tick in a table
        tag.replace_with(str(tag.get("alt") or tag.get("aria-label") or ""))
    _lay_out(page)
    for tag in page(re.compile("^h[1-6]$")):
        tag.replace_with(f"\0{tag.name[1]}{tag.get_text()}\0")
    parts = page.get_text().split("\0")
    return title, [(int(part[0]), part[1:]) if n % 2 else (0, part) for n, part in enumerate(parts)]


def visible_text(markup: str) -> str:
    return "\n".join(text for _, text in html_blocks(markup)[1])


def _styled(page: Any, selector: str, style: str) -> list[Any]:
    """The tags with an effect, by their name, their own style, or a rule of the page's style sheets."""
    found = [*page.select(selector), *page(style=re.compile(style, re.I))]
    sheet = re.sub(r"/\*.*?\*/|<!--|-->", "", " ".join(tag.string or "" for tag in page("style")), flags=re.S)
    sheet = re.sub(r"@media[^{]*\{(?:[^{}]*\{[^{}]*\})*\s*\}", "", sheet)  # those hold only on paper, or on a phone
    for rule in sheet.split("}"):
        selectors, _, declarations = rule.rpartition("{")
        if re.search(style, declarations, re.I):
            with suppress(Exception):  # a selector that the library does not know styles no text of the page
                found += page.select(selectors.strip())
    return found


def _lay_out(page: Any) -> None:
    """Each block on a line of its own, with lists and tables as in Markdown."""
    for item in page("li"):
        numbered = item.parent.name == "ol"
        start = int(given) if (given := str(item.parent.get("start", ""))).isdecimal() else 1
        for paragraph in item.select(":scope > p:first-child"):
            paragraph.unwrap()
        item.insert(0, f"{start + len(item.find_previous_siblings('li'))}. " if numbered else "- ")
    for table in page("table"):
        if not table.find(["table", "h1", "h2", "h3"]):  # such a table only lays the page out
            caption = table.caption.get_text() if table.caption else ""
            table.replace_with("\n".join(["", caption, *_rows(table), ""]))
    for tag in page([*_BLOCK_TAGS, "td", "th"]):
        tag.insert_before("\n")
        tag.insert_after("\n")


def _rows(table: Any) -> list[str]:
    """A cell that spans several rows or columns stands in each, and an empty one is a dash."""
    grid: dict[int, dict[int, str]] = defaultdict(dict)
    rows = table("tr")
    for number, row in enumerate(rows):
        for cell in row(["td", "th"]):
            for tag in cell(_BLOCK_TAGS):
                tag.insert_before("\0")
            lines = (" ".join(line.split()) for line in cell.get_text().split("\0"))
            text = " / ".join(filter(None, lines)) or "–"
            column = next(free for free in count() if free not in grid[number])
            down, across = (int(n) if (n := str(cell.get(s, ""))).isdecimal() else 1 for s in ("rowspan", "colspan"))
            for below in range(number, min(number + max(down, 1), len(rows))):
                grid[below] |= dict.fromkeys(range(column, column + min(max(across, 1), 50)), text)
    return [f"| {' | '.join(row[column] for column in sorted(row))} |" for _, row in sorted(grid.items()) if row]


def from_rtf(text: str) -> str:
    """Any other text is left as it is."""
    if not text.lstrip().startswith("{\\rtf"):
        return text
    from striprtf.striprtf import rtf_to_text

    # It would keep what is struck out, hidden or deleted, and would read the Symbol font's ≥ as ³.
    if re.search(r"\\(?:strike|striked1|deleted|v)(?![a-z0])", text):
        raise ValueError("this RTF has struck-out or hidden text; accept its changes, or save it as plain text")
    for font in re.findall(r"\\f(\d+)[^{};]*(?:\{[^{}]*\})?[^{};]*\bSymbol;", text):
        runs = re.findall(rf"\\f{font}(?!\d)(?:\\[a-z]+-?\d*)* ?((?:\\'\w\w|[^\\{{}}])*)", text)
        if any(run.strip() not in ("", "Symbol;", "\\'b7", "\\'B7") for run in runs):  # the last two are bullets
            raise ValueError("this RTF has text in the Symbol font, which could be misread; save it as plain text")
    text = re.sub(r"\\super ([\d+\-]+)", lambda power: f"\\super {raised(power[1])}", text)
    return rtf_to_text(text, errors="replace").replace("\xa0", " ").strip()


def report_text(path: Path) -> str:
    """A report in plain text or HTML."""
    text = read_text(path, is_html=True)
    marked = re.match(r"\W*<(?:!doctype|html|head|meta|body|p|div|h\d|table)\b", text[:200], re.I)
    if not marked and path.suffix.lower() not in (".html", ".htm"):
        return text.strip()
    lines = visible_text(text).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
