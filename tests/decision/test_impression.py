"""The conclusion, the grades and the advice, from validated reads that are set by hand."""

import pytest

from curbside import Config, Question
from curbside.cases.evidence import Read
from curbside.cases.results import Finding, OperatingPoint, Record
from curbside.decision import Entry, Ledger, Shift, decide
from curbside.reports import wording
from curbside.specialties import Catalog
from curbside.text.questions.queries import to_query
from curbside.text.questions.subjects import subjects_of

PASSED = Record(data="d", cases=500, auroc=0.9, low=0.85, high=0.95, missed=0.05)
POINT = OperatingPoint(threshold=0.25, sensitivity=0.95)
DIAGNOSES = Catalog().get("dermatology").questions["diagnosis"].options


def decided(questions=(), where="chest", shifts=None, diagnosis="nevus", ledger=None, **chances):
    specialty = Catalog().get("radiology" if where == "chest" else "dermatology")
    queries = [to_query(Question(id=f"q{n}", text=text), specialty, where) for n, text in enumerate(questions)]
    entries = {}
    for subject in subjects_of(queries, specialty, where):
        yes = chances.get(subject.template, 0.02)
        read = Read(probabilities={"yes": yes, "no": 1 - yes}, record=PASSED, source="probe p", operating_point=POINT)
        read.floors = read.floors_with_history = {"yes": 0.25, "no": 0.3}
        if subject.template == "diagnosis":
            read = Read(probabilities={o: 0.75 if o == diagnosis else 0.05 for o in DIAGNOSES}, record=PASSED)
        pull = (shifts or {}).get(subject.template)
        pulled = [Shift(source="facts", amounts={"yes": pull})] if pull else []
        entries[subject.id] = Entry(query=subject, blind=read, shifts=pulled)
    return decide(Ledger(questions=queries, entries=entries, region=where, **(ledger or {})), specialty, Config())


def flag(name):
    return {"red_flags": [Finding(field=name, value="yes", quote="So she says.")]}


def test_a_normal_film_is_routine_without_being_sure_of_every_finding():
    decision = decided(["Is this chest X-ray normal?"], abnormal=0.21, atelectasis=0.2)
    brief = decision.impression
    assert (brief.conclusion, brief.urgency, brief.priority) == ("nothing seen", "routine", 0.21)
    assert brief.summary.startswith("Nothing was seen")
    assert (decision.answers[0].answer, brief.operating_point) == (["yes"], POINT)


def test_an_unsure_read_shows_its_grade_and_chance():
    (answer,) = decided(["Is the film free of effusion?"], effusion=0.4).answers
    assert (answer.status, answer.reason_code) == ("abstained", "unsure")
    assert wording.verdict(answer) == "Pleural effusion: possible (40%)"


def test_the_next_step_follows_the_gravest_finding_whatever_was_asked():
    asked = decided(["Is there an effusion?"], nodules=0.8, effusion=0.95, consolidation=0.9).impression
    assert asked.next_step.startswith("Ask for a radiologist's read, and an urgent chest CT")
    assert asked.headline.startswith("Likely lung nodule or mass (80%)")
    assert asked == decided(nodules=0.8, effusion=0.95, consolidation=0.9).impression


def test_a_likely_mass_leads_a_possible_pneumothorax_without_crowding_it_out():
    step = decided(nodules=0.98, consolidation=0.7, pneumothorax=0.27).impression.next_step
    assert 0 < step.index("urgent chest CT") < step.index("pneumothorax")


def test_a_sign_withholds_only_what_it_bears_on_and_hides_no_read():
    questions = ["Is there a pneumothorax?", "Any nodule?", "Any pneumothorax or nodule?", "Is the film normal?"]
    decision = decided(questions, ledger=flag("coughing blood"), pneumothorax=0.05)
    assert [a.reason_code for a in decision.answers] == [None, *["sign_bears_on_it"] * 3]
    assert (decision.withheld[0].code, decision.withheld[0].set_aside) == ("sign_bears_on_it", ["no"])
    assert "lung nodule or mass: not seen (2%)" in decision.answers[1].read
    rows = {row.id: row for row in decision.impression.findings}
    assert (rows["nodules"].probability, bool(rows["nodules"].withheld), rows["pneumothorax"].withheld) == (
        0.02,
        True,
        "",
    )
    assert (decision.impression.conclusion, decision.impression.urgency) == ("nothing seen", "review")


@pytest.mark.parametrize(
    "ledger",
    [
        flag("a possible warning sign"),
        {"emergency_signs": [Finding(field="coughing blood", value="yes", quote="So.")]},
        {"unread_text": "the history is not in English"},
    ],
)
def test_what_has_no_list_bears_on_every_finding(ledger):
    assert not decided(["Is there a pneumothorax?"], ledger=ledger).answers[0].answer


def test_text_cannot_talk_a_photo_below_the_operating_point():
    decision = decided(["Is it harmless?"], "skin", {"cancer": -9}, cancer=0.27)
    assert decision.impression.findings[0].probability < POINT.threshold
    assert (decision.impression.urgency, decision.impression.priority) == ("review", 0.27)
    assert not decision.answers[0].answer


def test_cancer_and_the_diagnoses_share_one_distribution():
    decision = decided(["What else could it be?"], "skin", diagnosis="melanoma", cancer=0.74)
    chances = {candidate.name: candidate.probability for candidate in decision.impression.differential}
    assert sum(p for name, p in chances.items() if "carcinoma" in name or name == "melanoma") == pytest.approx(0.74)
    assert (sum(chances.values()), decision.answers[0].answer[0]) == (pytest.approx(1), "melanoma")


def test_a_differential_always_names_a_cancer_and_clears_nobody_with_a_sign():
    assert "carcinoma" in decided(["What is this?"], "skin").answers[0].answer[-1]
    assert decided(["What is this?"], "skin", ledger=flag("bleeds")).answers[0].reason_code == "would_clear_the_patient"
    assert not decided(["What does it show?"], ledger=flag("weight loss")).answers[0].answer


@pytest.mark.parametrize(("cancer", "conclusion"), [(0.02, "not read"), (0.8, "finding")])
def test_a_rash_is_never_a_nevus_and_keeps_its_chance_of_cancer(cancer, conclusion):
    rash = {"outside": [Finding(field="a rash", value="yes", quote="Itchy rash.")]}
    decision = decided(["What is this?", "Draft a report"], "skin", ledger=rash, cancer=cancer)
    brief = decision.impression
    assert (brief.conclusion, brief.urgency, brief.findings[0].probability) == (conclusion, "review", cancer)
    assert "nevus" not in brief.model_dump_json() + decision.draft + wording.verdict(decision.answers[0])


def test_the_consult_as_a_whole_answers_requests():
    requests = ["Draft a report", "What should I ask the patient?", "What should I do next?", "Why?"]
    facts = {"facts": [Finding(field="symptoms", value="no weight loss", quote="No weight loss.")]}
    decision = decided(requests, nodules=0.9, ledger=facts)
    draft, ask, step, why = (answer.answer for answer in decision.answers)
    assert (draft, step) == ([decision.draft], [decision.impression.next_step])
    assert draft[0].startswith("FINDINGS: Likely: lung nodule or mass (90%)")
    assert "DRAFT" in draft[0]
    assert (ask[0], "Has any weight been lost?" in ask) == ("Has any blood been coughed up?", False)
    assert "put lung nodule or mass at 90%" in why[0]


@pytest.mark.parametrize(
    ("question", "history", "chance", "expected"),
    [
        ("Can I reassure her?", "Feels well.", 0.02, ["yes"]),
        ("Can I reassure her?", "", 0.02, []),
        ("Can I reassure her?", "She does not feel well.", 0.02, []),
        ("Can I reassure her?", "Feels well.", 0.3, []),
        ("Can I reassure her and discharge?", "Feels well.", 0.02, []),
        ("Can I reassure her?", "Feels well, but is puffed on the stairs.", 0.02, []),
        ("Is she fit to fly?", "Feels well.", 0.02, []),
    ],
)
def test_a_reassurance_needs_everything_to_agree_and_has_a_safety_net(question, history, chance, expected):
    (answer,) = decided([question], ledger={"history": history}, abnormal=chance).answers
    assert (answer.answer, bool(answer.safety_net)) == (expected, bool(expected))


def test_a_record_is_told_in_the_findings_own_name():
    from curbside import Result

    decision = decided(["Is this mole harmless?"], "skin")
    said = wording.record_sentence(decision.answers[0], Result(case_id="c", impression=decision.impression))
    assert said.endswith("It missed skin cancer in 5% of the cases that had it.")
