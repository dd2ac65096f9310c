"""A report of another region is background once it is old, unless it tells of a cancer."""

import datetime

import pytest

from curbside.agents import read_context
from curbside.cases.evidence import Notes
from curbside.specialties import Catalog
from curbside.text.reports import latest_date
from tests.text.reading import READER

RECENT = datetime.date.today() - datetime.timedelta(10)
CRASH = "Indication: road traffic accident.\nFindings: Comminuted fracture of the shaft.\nImpression: Acute fracture."
CLOT = "The popliteal vein does not compress. Occlusive thrombus."


def signs(history="", priors=()):
    read = read_context(Catalog(), "radiology", "chest", [], Notes(history=history, priors=list(priors)))
    return read.emergency_signs + read.red_flags


@pytest.mark.parametrize(
    "given",
    [
        {"priors": [{"title": "X-ray of the femur", "date": "2015-03-02", "text": CRASH}]},
        {"priors": [{"title": "XR femur 2015", "text": CRASH}]},
        {"history": f"Feels well.\n\nXR left femur 02/03/2015\n{CRASH}"},
        {"history": "CT head, 4 May 2019\nCollapsed at home. There is a subdural haematoma.\n\nFeels well."},
    ],
)
def test_an_old_report_changes_nothing_that_the_user_sees(ask, given):
    plain, result = ask("Feels well."), ask(case={"history": "Feels well."} | given)
    assert (result.impression, result.answers) == (plain.impression, plain.answers)
    assert [prior.used for prior in result.priors + result.pasted_reports] == [False]


@pytest.mark.parametrize("date", [RECENT, None])
def test_a_recent_or_undated_thrombosis_is_named_as_that_reports(date):
    (sign,) = signs(priors=[{"title": "Doppler of the leg", "date": date, "text": CLOT}])
    assert (sign.field, sign.source) == ("thrombosis", f"an earlier report (Doppler of the leg, {date or 'undated'})")


def test_a_pasted_thrombosis_is_kept_however_it_is_headed():
    for heading in (f"Leg Doppler {RECENT}", "Leg Doppler", "Veins, scanned on the ward by ultrasound"):
        assert "thrombosis" in [sign.field for sign in signs(f"{heading}\n{CLOT}")]


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("Sigmoid carcinoma with liver metastases.", True),
        ("No recurrence of the lymphoma.", True),
        ("Appearances are suspicious for malignancy.", True),
        ("Indication: ?metastases. No evidence of malignancy.", False),
        ("Her mother had bowel cancer. Normal study.", False),
        ("A benign tumour of the adrenal.", False),
    ],
)
def test_a_cancer_counts_however_old(text, flagged):
    assert bool(signs(priors=[{"title": "CT abdomen", "date": "2012-01-01", "text": text}])) == flagged


@pytest.mark.parametrize("joint", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("today", ["BP 70/40, unresponsive.", "Coughing up blood.", "Examination: sats 78% on air."])
@pytest.mark.parametrize(
    "report", [f"XR femur 2015-03-02\n{CRASH}", "XR ankle 2015-03-02\nNo fracture is seen.", "CT head in 2015: normal."]
)
def test_an_old_report_never_swallows_todays_history(report, joint, today):
    assert any(today in sign.quote for sign in signs(report + joint + today))


STROKE = "CT head 2015-03-02\nThere is a subdural haematoma. Sudden weakness of the left arm and slurred speech."
ANKLE = "XR ankle 2016-03-02\nNo fracture is seen."


def signs_by_model(history):
    read = read_context(Catalog(), "radiology", "chest", [], Notes(history=history), reader=READER)
    return read.emergency_signs + read.red_flags


@pytest.mark.parametrize("today", ["Lips going blue and gasping.", "Tearing pain between the shoulder blades noted."])
def test_a_sign_that_only_the_model_finds_is_not_lost_between_two_old_reports(today):
    assert signs_by_model(f"Feels well.\nCT head, 2 March 2015\nNormal. {today}\n{ANKLE}")


@pytest.mark.parametrize(
    "history",
    [
        f"Feels well.\n\n{STROKE}\n\n{ANKLE}",
        f"Feels well.\n\n{ANKLE}\n\n{STROKE}",  # nothing marks its end
        f"{STROKE}\n\n{ANKLE}",  # today's history has no other place
        f"Feels well.\n\n{STROKE.replace('. ', '.' + chr(10))}\n\n{ANKLE}",
        f"Feels well.\n\n{STROKE.replace('Sudden', 'Now sudden')}\n\n{ANKLE}",
        f"Feels well.\n\n{STROKE.replace('2015-03-02', str(RECENT))}\n\n{ANKLE}",
        f"Feels well.\n\n{ANKLE} BP 70/40, unresponsive.\n\n{ANKLE}",
        "CT head 2015-03-02\nThere is no bleed. Sudden severe headache, and the brain feels like bursting.",
        "CT head 2015: normal. BP 70/40, unresponsive. Abdomen normal.",
        "XR knee 02/03/2015\nTriage: BP 70/40, unresponsive.",
    ],
)
def test_an_emergency_where_a_reports_end_is_in_doubt_is_todays(history):
    assert "the history" in [sign.source for sign in signs_by_model(history)]


@pytest.mark.parametrize("today", ["There is stridor.", "Massive haemoptysis noted."])
@pytest.mark.parametrize("before", ["", "Cough.\n"])
@pytest.mark.parametrize("after", ["", "\nCT abdomen, 4 May 2018\nNormal liver."])
def test_a_sign_in_a_reports_words_is_not_lost_on_an_old_reports_line(before, today, after):
    history = f"{before}CT head 2015: Normal. {today}{after}"
    assert read_context(Catalog(), "radiology", "chest", [], Notes(history=history), reader=READER).emergency_signs


def test_pasted_reports_are_listed_in_their_order_with_their_dates():
    history = f"Exam: chest radiograph\nDate: 2 March 2020\nThe lungs are clear.\n\n{ANKLE}\n\nFeels well."
    read = read_context(Catalog(), "radiology", "chest", [], Notes(history=history))
    assert [(each.used, each.date) for each in read.pasted_reports] == [(True, "2020-03-02"), (False, "2016-03-02")]
    assert read.history == "Feels well."


def test_a_date_in_doubt_is_taken_at_its_latest():
    today = datetime.date(2026, 12, 20)
    assert latest_date("CT head 12/03/2026", today) == datetime.date(2026, 12, 3)
    assert latest_date("CT head 2026", today) == datetime.date(2026, 12, 31)
    assert latest_date("CT head", today) is None


def test_the_history_tells_of_a_rash_unless_it_denies_one():
    def beyond(history):
        read = read_context(Catalog(), "dermatology", "skin", [], Notes(history=history))
        return [finding.field for finding in read.out_of_scope]

    assert (beyond("Itchy rash for 3 weeks."), beyond("A mole. No rash.")) == (["a rash"], [])


def test_the_released_embed_argument_is_never_called_and_the_result_says_what_was_not_read():
    read = read_context(Catalog(), "radiology", "chest", [], Notes(history="Haemoptysis."), (), pytest.fail)
    assert [sign.field for sign in read.red_flags] == ["coughing blood"]
    assert "partly read" in read.unreadable


@pytest.mark.parametrize("text", ["Widespread bony secondaries.", "A 7 cm aortic aneurysm.", "A new 4 cm renal mass."])
def test_any_grave_finding_of_a_recent_report_counts(text):
    assert signs(priors=[{"title": "CT abdomen", "date": RECENT, "text": text}])


def test_what_follows_a_report_cited_in_passing_is_todays():
    (sign,) = signs("69F. MRI brain 3 May 2018: normal. Sudden left arm weakness and facial droop.")[:1]
    assert sign.source == "the history"
