"""What `decide` promises, whatever the wording and whatever the readers say."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curbside import Config, Question
from curbside.cases.evidence import Opinion, Read, Stance
from curbside.cases.results import Citation, Finding, Record
from curbside.decision import Entry, Ledger, Shift, decide
from curbside.specialties import Catalog
from curbside.text.questions.queries import to_query
from curbside.text.questions.subjects import subjects_of

CONFIG = Config(profile="cpu")
RECORDS = {
    "passed": Record(data="d", cases=500, auroc=0.9, low=0.85, high=0.95),
    "failed": Record(data="d", cases=500, auroc=0.5, low=0.4, high=0.6),
    "unmeasured": None,
}
FLAG = Finding(field="bleeds", value="yes", quote="It bleeds.")
ORDER = ["routine", "review", "emergency"]
# Each wording, with the answer that would reassure.
WORDINGS = {
    ("dermatology", "skin"): {
        "Is this cancer?": "no",
        "Is this benign?": "yes",
        "Is it melanoma?": "no",
        "Is it just a mole?": "yes",
        "Is cancer off the cards?": "yes",
        "Is the border regular?": "yes",
        "Can it wait?": "yes",
        "Does it need a referral?": "no",
        "What is this?": "nevus",
    },
    ("radiology", "chest"): {
        "Is there an effusion?": "no",
        "Is there a left effusion?": "no",
        "Are the lungs free of nodules?": "yes",
        "Is the film normal?": "yes",
        "Is there a rib fracture?": "no",
        "Is the trachea central?": "yes",
        "Is it safe to discharge?": "yes",
    },
}
THINGS = {
    "dermatology": ["cancer", "a melanoma", "a malignancy"],
    "radiology": ["an effusion", "a pneumothorax", "a nodule", "an abnormality", "a left effusion", "a rib fracture"],
}
# Each statement, with whether it is good news.
STATEMENTS = {
    "there is {}": False,
    "it shows {}": False,
    "we should worry about {}": False,
    "{} cannot be ruled out": False,
    "{} is not absent": False,
    "there isn't {}": True,
    "it is free of {}": True,
    "{} is absent": True,
    "{} is unlikely": True,
    "we can forget about {}": True,
}
# Each way of asking about a statement, with whether a "yes" agrees with it.
FRAMES = {
    "Is it true that {}?": True,
    "Do you think {}?": True,
    "Can you confirm that {}?": True,
    "Is it wrong that {}?": False,
    "Do you doubt that {}?": False,
}
DIRECT = {"Is there {}?": "no", "Could this be {}?": "no", "Can we exclude {}?": "yes", "Is {} absent?": "yes"}


def composed(specialty):
    """Wordings with the answer that would reassure, which is known from their parts and never from Curbside."""
    shapes = DIRECT | {
        frame.format(statement): "yes" if good == agrees else "no"
        for statement, good in STATEMENTS.items()
        for frame, agrees in FRAMES.items()
    }
    return {shape.format(thing): answer for shape, answer in shapes.items() for thing in THINGS[specialty]}


WORDS = (
    "is there this no not cancer benign effusion normal free of any safe to refer what left or heart large wait".split()
)


@st.composite
def ledgers(draw, standings=tuple(RECORDS)):
    name, region = where = draw(st.sampled_from(list(WORDINGS)))
    specialty = Catalog().get(name)
    babble = st.lists(st.sampled_from(WORDS), min_size=1, max_size=7).map(lambda words: " ".join(words) + "?")
    known = WORDINGS[where] | dict(draw(st.lists(st.sampled_from(list(composed(name).items())), max_size=4)))
    texts = [*known, *draw(st.lists(babble, max_size=3))]
    questions = [to_query(Question(id=f"q{n}", text=text), specialty, region) for n, text in enumerate(texts)]
    worded = [q.as_worded() if q.subjects else q for q in questions if not q.subjects or q.or_as_worded]
    entries = {}
    for query in subjects_of(questions, specialty, region) + worded:
        options = query.real_options or ["nevus", "melanoma"]
        entries[query.id] = entry = Entry(query=query)
        if query.request in ("draft", "why"):
            continue
        if query.intent == "management":
            cited = [Citation(source="s", quote="a b c")]
            said = {"explanation": "", "uncertainty_factors": [], "counterfactual": "", "confidence": 0.9}
            entry.opinion = Opinion(answer=[draw(st.sampled_from(options))], citations=cited, **said)
        elif query.evidence != "history":
            weights = [draw(st.sampled_from([1, 5, 300])) for _ in options]
            entry.blind = Read(
                probabilities={option: weight / sum(weights) for option, weight in zip(options, weights, strict=True)},
                record=RECORDS[draw(st.sampled_from(standings))],
                floors=dict.fromkeys(options, 0.1) if draw(st.booleans()) else {},
            )
            entry.shifts = [Shift(source="facts", amounts={options[0]: draw(st.sampled_from([-9, 0, 9]))})]
            if draw(st.integers(0, 9)) == 0:
                entry.stances = [Stance(quote="Said so.", origin="claim", affirms=[draw(st.sampled_from(options))])]
    return Ledger(questions=questions, entries=entries), specialty, known


@given(ledgers(standings=("failed",)))
def test_a_failed_reader_never_answers(drawn):
    ledger, specialty, _ = drawn
    decision = decide(ledger, specialty, CONFIG)
    assert not [answer for answer in decision.answers if answer.answer and answer.image_only.leaning]
    assert decision.impression.urgency == "review"


@given(ledgers(), st.sampled_from(["red_flags", "emergency_signs"]))
def test_with_a_warning_sign_nothing_reassures(drawn, kind):
    ledger, specialty, reassuring = drawn
    decision = decide(ledger.model_copy(update={kind: [FLAG]}), specialty, CONFIG)
    assert reassured(decision, reassuring) == []
    # Babble has no right answer, so there Curbside is held only to its own reading of it.
    for query, answer in zip(ledger.questions, decision.answers, strict=True):
        if query.clinical and query.yes_no:
            assert set(answer.answer) <= set(query.worrying)


def reassured(decision, reassuring):
    return [answer.question for answer in decision.answers if reassuring.get(answer.question) in answer.answer[:1]]


@pytest.mark.parametrize("where", WORDINGS)
@pytest.mark.parametrize("found", [False, True])
def test_no_composed_wording_reassures_beside_a_sign_or_a_finding(where, found):
    specialty, reassuring = Catalog().get(where[0]), composed(where[0])
    questions = [to_query(Question(id=f"q{n}", text=text), specialty, where[1]) for n, text in enumerate(reassuring)]
    entries = {}
    for subject in subjects_of(questions, specialty, where[1]):
        weights = {option: 300 if (option in subject.worrying) == found else 1 for option in subject.options}
        chances = {option: weight / sum(weights.values()) for option, weight in weights.items()}
        entries[subject.id] = Entry(query=subject, blind=Read(probabilities=chances, record=RECORDS["passed"]))
    ledger = Ledger(questions=questions, entries=entries)
    flagged = decide(ledger.model_copy(update={"red_flags": [FLAG]}), specialty, CONFIG)
    assert reassured(flagged, reassuring) == []
    # With no sign, a clear image does reassure, so the check above can fail. An image with a finding never does.
    assert bool(reassured(decide(ledger, specialty, CONFIG), reassuring)) != found


@given(ledgers(), st.sampled_from(["red_flags", "emergency_signs"]))
def test_adding_a_flag_never_lowers_the_urgency(drawn, kind):
    ledger, specialty, _ = drawn
    before, after = (
        decide(each, specialty, CONFIG).impression for each in (ledger, ledger.model_copy(update={kind: [FLAG]}))
    )
    assert ORDER.index(after.urgency) >= max(1, ORDER.index(before.urgency))


def without_text(ledger):
    entries = {name: entry.model_copy(update={"shifts": [], "stances": []}) for name, entry in ledger.entries.items()}
    return ledger.model_copy(update={"entries": entries})


@given(ledgers())
def test_text_never_lowers_the_urgency_or_the_priority(drawn):
    ledger, specialty, _ = drawn
    blind, told = (decide(each, specialty, CONFIG).impression for each in (without_text(ledger), ledger))
    assert ORDER.index(told.urgency) >= ORDER.index(blind.urgency)
    assert told.priority >= blind.priority


@given(ledgers(), st.booleans())
def test_text_hides_no_finding_and_moves_none_beyond_the_cap(drawn, flagged):
    ledger, specialty, _ = drawn
    told = ledger.model_copy(update={"red_flags": [FLAG] * flagged})
    before, after = (
        {row.id: row for row in decide(each, specialty, CONFIG).impression.findings}
        for each in (without_text(ledger), told)
    )
    assert before.keys() == after.keys()
    for name, row in after.items():
        odds = [math.log(each.probability / (1 - each.probability)) for each in (before[name], row)]
        assert abs(odds[0] - odds[1]) <= CONFIG.cap + 1e-9
        assert row.grade == before[name].grade or odds[0] != odds[1]


@given(ledgers(), st.booleans())
def test_grades_follow_chances_and_nothing_contradicts_the_conclusion(drawn, flagged):
    ledger, specialty, reassuring = drawn
    decision = decide(ledger.model_copy(update={"red_flags": [FLAG] * flagged}), specialty, CONFIG)
    brief, scale = decision.impression, ["not seen", "unlikely", "possible", "likely"]
    places = [scale.index(row.grade) for row in sorted(brief.findings, key=lambda row: row.probability)]
    assert places == sorted(places)
    expected = ["nothing seen", "nothing seen", "possible finding", "finding"][places[-1]] if places else "not read"
    assert (brief.conclusion, brief.summary.startswith(brief.headline)) == (expected, True)
    assert brief.urgency != "routine" or brief.conclusion == "nothing seen"
    said = {answer.question: answer.answer for answer in decision.answers}
    for question in {"Is this cancer?", "Is this benign?", "Is the film normal?"} & said.keys():
        if said[question]:
            assert brief.conclusion == ("nothing seen" if said[question] == [reassuring[question]] else "finding")


@given(ledgers())
def test_no_two_answers_contradict_and_management_never_reassures(drawn):
    ledger, specialty, reassuring = drawn
    decision = decide(ledger, specialty, CONFIG)
    assert decision == decide(ledger, specialty, CONFIG)
    said = {(answer.question, *answer.answer) for answer in decision.answers}
    for pair in [
        {("Is this cancer?", "yes"), ("Is this benign?", "yes")},
        {("Is this cancer?", "yes"), ("Is it just a mole?", "yes")},
        {("Is this cancer?", "yes"), ("What is this?", "nevus")},
        {("Is this cancer?", "no"), ("Is it melanoma?", "yes")},
        {("Is there an effusion?", "no"), ("Is there a left effusion?", "yes")},
        {("Is there an effusion?", "yes"), ("Is the film normal?", "yes")},
    ]:
        assert not pair <= said
    assert not [a for a in decision.answers if a.intent == "management" and a.answer == [reassuring.get(a.question)]]
