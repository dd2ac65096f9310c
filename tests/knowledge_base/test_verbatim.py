"""A citation says what its document says."""

from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from curbside.knowledge_base import KnowledgeBase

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
