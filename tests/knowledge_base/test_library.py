import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from curbside import InputError
from curbside.knowledge_base import KnowledgeBase, Passage
from curbside.knowledge_base.chunking import WORDS, chunks
from tests.servers import mock

pytestmark = pytest.mark.usefixtures("small_encoders")
TOPICS = b"""<health-topics><health-topic title="Quinsy" url="u" language="English">
<full-summary>&lt;p&gt;Quinsy is an abscess.&lt;/p&gt;</full-summary></health-topic>
<health-topic title="Otro" url="v" language="Spanish"><full-summary>Quinsy
otro</full-summary></health-topic></health-topics>"""


@pytest.fixture
def knowledge(config):
    return KnowledgeBase(config.changed(knowledge={"glossary": False}))


def note(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def write_pdf(name, *pages):
    with PdfPages(name) as pdf:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text)
            pdf.savefig(figure)


def test_every_format_keeps_its_place_and_bad_files_are_named(knowledge):
    note("d/a.md", "# Guide\n\nIntro.\n\n## Dose\n\nGive alpha daily.\n")
    note("d/b.txt", "Plain bravo.")
    note("d/c.html", "<title>Page</title><nav>menu</nav><script>x()</script><h2>Care</h2><p>Use <b>char</b>lie.</p>")
    note("d/d.csv", "Topic;Information\nRash;Apply delta.")
    note("d/e.jsonl", json.dumps({"title": "T", "text": "Try echo.", "license": "CC0"}))
    note(
        "d/f.xml",
        '<Document source="S" url="u"><Focus>F</Focus><QAPair><Question '
        'qtype="causes">?</Question><Answer>Foxtrot.</Answer></QAPair></Document>',
    )
    pq.write_table(pa.table({"Topic": ["Acne"], "Information": ["Golf helps."]}), "d/g.parquet")
    document = docx.Document()
    document.add_heading("Risks", 1)
    document.add_table(1, 1).cell(0, 0).text = "Avoid hotel."
    document.save("d/h.docx")
    write_pdf("d/i.pdf", "", "India on the second page.")
    write_pdf("d/scan.pdf", "")
    note("d/broken.docx", "not a zip")
    tally = knowledge.add(["d"], licence="ours")
    assert tally.added == 9
    assert [Path(problem.partition(":")[0]).name for problem in tally.problems] == ["broken.docx", "i.pdf", "scan.pdf"]
    assert "OCR" in tally.problems[2]
    found = {
        word: knowledge.search(word)[0] for word in "alpha bravo charlie delta echo foxtrot golf hotel india".split()
    }
    assert all(word in hit.text.lower() for word, hit in found.items())
    assert [found[w].heading for w in ("alpha", "charlie", "delta", "foxtrot", "hotel")] == [
        "Guide, Dose",
        "Page, Care",
        "Rash",
        "F, causes",
        "h, Risks",
    ]
    assert (found["india"].page, found["india"].licence, found["echo"].licence) == (2, "ours", "CC0")
    assert knowledge.search("menu") == []


def test_empty_tiny_again_edited_and_removed(knowledge):
    assert knowledge.search("quinsy") == []
    for count, name in enumerate("ab", 1):
        knowledge.add([note(f"{name}.txt", f"Quinsy fact {name}.")])
        assert [len(knowledge.search("quinsy", method=m)) for m in ("bm25", "dense", "hybrid", "reranked")] == [
            count
        ] * 4
    assert knowledge.add(["a.txt", note("copy.txt", "Quinsy fact b.")]).unchanged == 1
    assert len(knowledge.search("quinsy")) == 2
    assert knowledge.add([note("a.txt", "Gout now.")]).replaced == 1
    assert knowledge.remove(["b.txt", "copy.txt"]) == 2
    assert [hit.text for hit in knowledge.search("quinsy", method="hybrid")] == ["Gout now."]
    assert knowledge.search('quinsy" OR (') == []


def test_real_sources_come_first_in_their_own_collection_and_open_in_the_report(cli, film):
    note("curbside.toml", 'panel = ["scripted:a"]\nprobes.shipped = false')
    assert (
        cli(
            "kb",
            "add",
            note("g.md", "First <b>this</b>. A nodule or mass in the chest needs CT."),
            "--collection",
            "radiology",
        )[0]
        == 0
    )
    sources = [hit["source"] for hit in json.loads(cli("kb", "search", "lung nodule", "--json")[1])]
    assert (sources[0], "model-written" in sources[1]) == ("g.md", True)
    assert "g.md" not in cli("kb", "search", "nodule", "--collection", "dermatology")[1]
    cli("consult", film, "--question", "Are there nodules in the lungs?", "--report", "r.html")
    assert (
        "First &lt;b&gt;this&lt;/b&gt;. <mark>A nodule or mass in the chest needs CT.</mark>"
        in Path("r.html").read_text()
    )


def test_a_changed_embedder_is_noticed(knowledge, config):
    knowledge.add([note("a.txt", "Quinsy is an abscess.")])
    other = KnowledgeBase(config.changed(knowledge={"embedder": "other", "glossary": False}))
    assert ("kb rebuild" in other.problem(), len(other.search("quinsy"))) == (True, 1)
    with pytest.raises(InputError, match="kb rebuild"):
        other.add(["a.txt"])
    other.rebuild()
    assert (other.problem(), len(other.search("quinsy", method="dense"))) == (None, 1)


@pytest.mark.parametrize("step", ["put_vectors", "vectors"])
def test_a_killed_add_leaves_a_usable_index(knowledge, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    knowledge.add([note("a.txt", "Quinsy is an abscess.")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(knowledge.library), step, die)
        knowledge.add([note("b.txt", "Gout hurts.")])
    assert [len(knowledge.search(word)) for word in ("quinsy", "gout")] == [1, 1]
    knowledge.add(["b.txt"])
    assert knowledge.search("gout hurts", method="dense")[0].source == "b.txt"


def test_concurrent_adds(knowledge):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: KnowledgeBase(knowledge.config).add([note(f"{n}.txt", f"Quinsy {n}.")]), range(4)))
    assert len(knowledge.search("quinsy", method="dense")) == 4


def test_fetch_takes_the_newest_topics_with_credit(cli):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("topics.xml", TOPICS)
    page = b'<a href="/xml/mplus_topics_2026-01-01.xml"></a><a href="/xml/mplus_topics_compressed_2026-01-02.zip"></a>'
    with mock(lambda request: packed.getvalue() if request.path.endswith("02.zip") else page) as server:
        code, _, errors = cli("kb", "fetch", "medlineplus", "--url", f"{server.url}/xml.html")
        assert (code, "National Library of Medicine" in errors) == (0, True)
        server.respond = lambda request: TOPICS[:90]
        assert cli("kb", "fetch", "medlineplus", "--url", f"{server.url}/cut.xml")[0] == 1
    (hit,) = json.loads(cli("kb", "search", "quinsy", "--json")[1])
    assert (hit["text"], "MedlinePlus" in hit["licence"]) == ("Quinsy is an abscess.", True)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["word ", "It hurts. ", "1. ", "\n\n", "Dr. X; ", "a.B ", "— "]), st.integers(1, 200)
        ),
        max_size=6,
    )
)
def test_chunks_lose_nothing(parts):
    text = "".join(piece * count for piece, count in parts)
    texts = [chunk.text for chunk in chunks(Passage(source="", title="", text=text))]
    assert " ".join(texts) == " ".join(text.split())
    assert all(len(text.split()) <= 1.2 * WORDS for text in texts)
