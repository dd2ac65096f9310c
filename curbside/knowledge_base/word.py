"""A Word file with the formatting that changes its meaning written out, since the converter goes by the letters alone.

An "m" in the Symbol font is the µ of a microgram, and an old dose may be struck out by a style.
"""

import io
import zipfile
from typing import Any

from lxml import etree

from curbside.cases.markup import raised, underlined

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True)


def made_explicit(archive: zipfile.ZipFile, unread: list[str]) -> io.BytesIO:
    """A copy of the file. `unread` gets the kinds of text that were taken out."""
    names, copy = archive.namelist(), io.BytesIO()
    sheet = etree.fromstring(archive.read("word/styles.xml"), _PARSER) if "word/styles.xml" in names else []
    styles = {style.get(f"{_W}styleId"): style for style in sheet if style.tag == f"{_W}style"}
    with zipfile.ZipFile(copy, "w") as target:
        for name in names:
            content = archive.read(name)
            if name in _PARTS:
                root = etree.fromstring(content, _PARSER)
                for run in list(root.iter(f"{_W}r")):
                    _settle(run, _properties(run, styles), unread)
                content = etree.tostring(root)
            target.writestr(name, content)
    return copy


def _properties(run: Any, styles: dict[str, Any]) -> dict[str, Any]:
    """Those of its paragraph's style, under those of its own style, under its own."""
    named = run.xpath("ancestor::w:p[1]/w:pPr/w:pStyle/@w:val | w:rPr/w:rStyle/@w:val", namespaces={"w": _W[1:-1]})
    layers = [run]
    for name in reversed(named):
        while name in styles and styles[name] not in layers:
            layers.append(styles[name])
            name = next((base.get(f"{_W}val") for base in styles[name].findall(f"{_W}basedOn")), None)
    return {item.tag.removeprefix(_W): item for layer in reversed(layers) for item in layer.findall(f"{_W}rPr/*")}


def _settle(run: Any, properties: dict[str, Any], unread: list[str]) -> None:
    from mammoth.docx.dingbats import dingbats

    values = {name: item.get(f"{_W}val", "on") for name, item in properties.items()}
    on = {name for name, value in values.items() if value not in ("0", "false", "off", "none")}
    texts = run.findall(f"{_W}t")
    if on & {"strike", "dstrike", "vanish"}:
        unread += ["its hidden text" if "vanish" in on else "its struck-out text"] if texts else []
        run.getparent().remove(run)
        return
    font = properties["rFonts"].get(f"{_W}ascii") if "rFonts" in properties else None
    for text in texts:
        codes = (ord(letter) - 0xF000 if 0xF000 <= ord(letter) < 0xF100 else ord(letter) for letter in text.text or "")
        text.text = "".join(chr(dingbats.get((font, code), code)) for code in codes)
        if values.get("vertAlign") == "superscript":
            text.text = raised(text.text)
        if "u" in on:
            text.text = underlined(text.text)
