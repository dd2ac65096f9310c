"""A citation says what its document says."""

from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from curbside.knowledge_base import KnowledgeBase, Passage
from curbside.knowledge_base.chunking import chunks

pytestmark = pytest.mark.usefixtures("small_encoders")


@pytest.fixture
def add(config):
    def run(name, content=None):
        if content:
            Path(name).write_bytes(content)
        knowledge = KnowledgeBase(config)
        tally = knowledge.add([name])
        return " ".join(p.text for p in knowledge.library.passages(knowledge.library.numbers()).values()), tally

    return run


def run_of(text, tag="t"):
    return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def test_tracked_changes_are_accepted_and_content_controls_kept(add):
    document = docx.Document()
    changed = f'<w:ins w:id="1">{run_of("never ")}</w:ins><w:del w:id="2">{run_of("always ", "delText")}</w:del>'
    control = f"<w:sdt><w:sdtContent><w:p>{run_of('Refer today.')}</w:p></w:sdtContent></w:sdt>"
    for part in (f"<w:p>{run_of('You must ')}{changed}{run_of('freeze it.')}</w:p>", control):
        document.element.body.insert(-1, parse_xml(part.replace(">", f" {nsdecls('w')}>", 1)))
    document.save("guide.docx")
    text, tally = add("guide.docx")
    assert " ".join(text.split()) == "You must never freeze it. Refer today."
    assert "tracked changes" in tally.unread[0]


def test_powers_struck_out_text_and_a_declared_charset(add):
    page = '<meta charset="koi8-r"><p>Кожа: 2 x 10<sup>6</sup>. Take <s>20</s> 2 mg.</p>'
    assert " ".join(add("page.html", page.encode("koi8-r"))[0].split()) == "Кожа: 2 x 10⁶. Take 2 mg."


def test_a_row_with_an_unquoted_comma_is_refused(add):
    text, tally = add("rows.csv", b"title,text\nWart,Freeze it, unless it is pigmented")
    assert (text, "more cells" in tally.problems[0]) == ("", True)


def test_the_command_names_what_it_left_out(cli):
    Path("rows.csv").write_text("title,text,caution\nWart,Freeze it.,Not on the face")
    assert "without its columns caution" in cli("kb", "add", "rows.csv")[2]


def test_formatting_that_changes_a_dose_is_read(add):
    document = docx.Document()
    document.styles.add_style("Old", 2).font.strike = True
    paragraph = document.add_paragraph("If ")
    paragraph.add_run(">").underline = True
    paragraph.add_run(" 8 kg give ")
    paragraph.add_run("500 ", "Old")
    paragraph.add_run("50 ")
    paragraph.add_run("m").font.name = "Symbol"
    paragraph.add_run("g.")
    paragraph.add_run(" Or double it.").font.hidden = True
    document.save("guide.docx")
    text, tally = add("guide.docx")
    assert (text, tally.unread[0].partition("without ")[2]) == (
        "If ≥ 8 kg give 50 μg.",
        "its struck-out text; its hidden text",
    )


def test_style_sheets_tables_and_lone_headings(add):
    page = """<style>.old{text-decoration:line-through} .up{vertical-align:super}</style><h1>Doses</h1>
    <p>Give <b class=old>10 mg</b> 5 mg below 10<i class=up>9</i>.</p><ol><li>Wait<li>Repeat step 1</ol>
    <table><tr><td>Drug<td>Adult<td>Child<tr><td rowspan=2>A<td>1 g<td><tr><td>2 g<td>1 g</table>
    <h2>Never in pregnancy</h2>"""
    text = add("page.html", page.encode())[0]
    assert "Give 5 mg below 10⁹.\n1. Wait\n2. Repeat step 1" in text
    assert "| Drug | Adult | Child |\n| A | 1 g | – |\n| A | 2 g | 1 g |" in text
    assert "Never in pregnancy" in text


def test_a_list_or_a_table_that_is_cut_keeps_its_lead_in():
    for lead, row in (("Do not give:", "- drug {} by mouth"), ("| Adult | Child |", "| {} mg | 1 mg |")):
        rows = list(map(row.format, range(60)))
        passages = list(chunks(Passage(source="", title="", text="\n".join([lead, *rows]))))
        assert [passage.text.startswith(lead) for passage in passages] == [True] * len(passages) != [True]
        assert [line for passage in passages for line in passage.text.splitlines() if line in rows] == rows
