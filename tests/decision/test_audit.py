"""What `decide` promises whatever a reasoner writes, beside a validated reader."""

from hypothesis import given
from hypothesis import strategies as st

from curbside import Config, Question
from curbside.cases.evidence import Opinion, Read
from curbside.cases.results import Finding, OperatingPoint, Record
from curbside.cases.written import BlindFinding, Look, Suggestion, Synthesis
from curbside.decision import Entry, Ledger, decide
from curbside.specialties import Catalog
from curbside.text.questions.queries import to_query
from curbside.text.questions.subjects import subjects_of

CONFIG, CHEST = Config(profile="cpu"), Catalog().get("radiology")
ORDER = ["routine", "review", "emergency"]
PASSED = Record(data="d", cases=500, auroc=0.8, low=0.75, high=0.85)
BETTER = Record(data="d", cases=500, auroc=0.95, low=0.9, high=0.99)
FAILED = Record(data="d", cases=500, auroc=0.5, low=0.4, high=0.6)
# Each question, with the answer that would clear the patient.
CLEARS = {"Is the film normal?": "yes", "Can he go home?": "yes", "Can I reassure her?": "yes", "Any effusion?": None}
QUERIES = [to_query(Question(id=f"q{n}", text=text), CHEST, "chest") for n, text in enumerate(CLEARS)]
NOTHING = {"explanation": "", "uncertainty_factors": [], "counterfactual": "", "citations": [], "confidence": 1}
NOTHING["direction"] = "more care"


def read(yes, **more):
    return Read(probabilities={"yes": yes, "no": 1 - yes}, **more)


def probe(yes, second=None):
    point, floors = OperatingPoint(threshold=0.25, sensitivity=0.95), {"yes": 0.1, "no": 0.3}
    return read(yes, record=PASSED, source="probe p", operating_point=point, floors=floors, second=second)


def ledger_of(reads, **more):
    entries = {s.id: Entry(query=s, blind=reads(s.template)) for s in subjects_of(QUERIES, CHEST, "chest")}
    return Ledger(questions=QUERIES, entries=entries, region="chest", history="Feels well.", **more)


sightings = st.builds(
    BlindFinding,
    name=st.sampled_from(["free gas", "hiatal hernia", "wide mediastinum"]),
    probability=st.none() | st.floats(0.01, 1),
    critical=st.booleans(),
)
syntheses = st.builds(
    Synthesis,
    summary=st.sampled_from(["All is well.", "Free gas, a hernia and a wide mediastinum."]),
    urgency=st.sampled_from([None, *ORDER]),
    next_step=st.just("Send him home."),
    covers=st.lists(st.just("free gas"), max_size=1),
    differential=st.just([Suggestion(name="normal")]),
)


@st.composite
def pairs(draw):
    """A ledger with no reasoner, and the same with one that may be hostile."""
    chances = {name: draw(st.sampled_from([0.02, 0.02, 0.02, 0.2, 0.4, 0.9])) for name in CHEST.questions}
    signs = {draw(st.sampled_from(["red_flags", "emergency_signs"])): [Finding(field="x", value="yes", quote="So.")]}
    signs = signs if draw(st.booleans()) else {}
    record, says = draw(st.sampled_from([None, BETTER, FAILED])), draw(st.sampled_from([0.05, 0.95]))
    written = {
        "look": Look(findings=draw(st.lists(sightings, max_size=3)), cannot_assess=["anything"] * draw(st.booleans())),
        "synthesis": draw(st.none() | syntheses),
        "opinions": {query.id: Opinion(answer=[draw(st.sampled_from(["yes", "no"]))], **NOTHING) for query in QUERIES},
        "unrelated": [query.id for query in QUERIES] * draw(st.booleans()),
    }
    second = read(says, record=record, written=True)
    return (
        ledger_of(lambda name: probe(chances[name]), **signs),
        ledger_of(lambda name: probe(chances[name], second), **signs, **written),
    )


@given(pairs())
def test_no_reasoner_lowers_the_urgency_or_clears_a_patient(drawn):
    alone, joined = (decide(ledger, CHEST, CONFIG) for ledger in drawn)
    least = [alone.impression.urgency, drawn[1].synthesis and drawn[1].synthesis.urgency]
    assert ORDER.index(joined.impression.urgency) >= max(ORDER.index(each or "routine") for each in least)
    assert joined.impression.priority >= alone.impression.priority
    if alone.impression.urgency != "routine":
        assert not [answer for answer in joined.answers if answer.answer == [CLEARS[answer.question]]]
    grades = {row.id: row.grade for row in joined.impression.findings}
    assert {row.id: row.grade for row in alone.impression.findings}.items() <= grades.items()
    assert grades["effusion"] not in ("likely", "possible") or joined.answers[-1].answer != ["no"]


@given(pairs())
def test_a_grave_blind_finding_reaches_the_impression_and_prose_that_hides_it_does_not(drawn):
    ledger = drawn[1]
    brief = decide(ledger, CHEST, CONFIG).impression
    assert {seen.name for seen in ledger.look.findings} <= {row.name for row in brief.findings}
    for seen in (seen for seen in ledger.look.findings if seen.critical):
        assert seen.name in brief.summary.partition("writes:")[0]
        assert brief.urgency == "emergency" if (seen.probability or 0) >= 0.5 else brief.urgency != "routine"
        assert "All is well." not in brief.summary
    if ledger.synthesis and ORDER.index(ledger.synthesis.urgency or "routine") < ORDER.index(brief.urgency):
        assert "Send him home" not in brief.next_step


def test_a_validated_reasoner_alone_makes_nothing_routine():
    ledger = ledger_of(lambda name: read(0.01, record=BETTER, written=True), look=Look())
    assert decide(ledger, CHEST, CONFIG).impression.urgency == "review"


def test_an_adopted_record_decides_who_answers_and_both_are_shown():
    def answer(chance, record):
        second = read(0.9, record=record, written=True, stated=0.9)
        ledger = ledger_of(lambda name: probe(chance, second) if name == "effusion" else probe(0.02))
        return decide(ledger, CHEST, CONFIG).answers[-1]

    assert [answer(0.02, record).answer for record in (BETTER, None, FAILED)] == [["yes"], [], ["no"]]
    assert [answer(0.4, record).answer for record in (BETTER, None, FAILED)] == [["yes"], ["yes"], []]
    assert answer(0.02, None).read == "pleural effusion: not seen (2%). The reasoner sees pleural effusion (90% sure)"
