"""Samples of every stored format. They are never regenerated: each later release must open them as they are."""

import shutil
import sqlite3
from pathlib import Path

import httpx
import pytest

from curbside import InputError, Result, load_config, read_cases
from curbside.engine.run_folder import RunFolder
from curbside.graph import Consultant
from curbside.graph.state import Referral
from curbside.integrations.batch import Saved
from curbside.knowledge_base import KnowledgeBase
from curbside.knowledge_base.atlas import Atlas
from curbside.models.cache import Cache
from curbside.probing.store import ProbeStore
from curbside.readers.local import LocalRecords
from curbside.tools import Toolkit
from curbside.tracing import Filter, TraceStore
from curbside.tracing.follow_ups import related
from curbside.tracing.jobs import JobStore
from curbside.tracing.reviews import Reviews
from curbside.web.app import create_app
from tests.servers import serving

SAMPLES = Path(__file__).parent / "fixtures" / "format-1"


@pytest.fixture(autouse=True)
def samples(tmp_path, config):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)


def test_cases_results_settings_and_runs():
    assert read_cases("case.json")[0].priors[0].title == "MRI brain"
    assert Result.model_validate_json(Path("result.json").read_text()).answers[0].conflict
    assert load_config("settings.toml").cap == 0.25
    assert [row.credit for record in RunFolder(Path("run")).records() for row in record.answers] == [1]


def test_traces_reviews_and_images(home):
    (summary,) = TraceStore(home).recent(only=None, limit=-1)[-1:]
    assert (summary.conflict, len(TraceStore(home).runs(summary.trace_id)) > 5) == (True, True)
    assert [name.partition("/")[0] for name, _ in Reviews(home).export()] == ["images", "cases.jsonl"]


@pytest.mark.panel_only
def test_the_cache_and_saved_predictions_still_answer(config, model, home):
    for changes in ({"cache": True}, {"panel": ["saved:predictions.jsonl"]}):
        answer = Consultant(config.changed(reflection=False, **changes)).consult("case.json").answers[0]
        assert (answer.leaning, model.calls) == (["yes"], [])
    assert Cache(home).get("absent") is None


def test_a_probe(config, ask):
    assert ProbeStore(config).get("sample").card.target.labels == ["no", "yes"]
    case = {"images": [], "specialty": "radiology", "history": "Fever.", "questions": ["Is there pneumonia?"]}
    answer = Consultant(config).consult(case, text_only=True).answers[0]
    assert (answer.leaning, answer.confidence_source) == (["yes"], "probe sample")


def test_the_library(config, small_encoders):
    assert KnowledgeBase(config).search("quinsy", method="dense")[0].text == "Quinsy is an abscess."


def test_a_newer_format_is_refused(home):
    sqlite3.connect(home / "traces.sqlite").execute("PRAGMA user_version=99")
    with pytest.raises(InputError, match="Upgrade"):
        TraceStore(home)


def test_old_traces_become_searchable_and_can_be_followed_up(config, home):
    store = TraceStore(home)
    history = read_cases("case.json")[0].history
    (*_, found) = store.recent(only=Filter(search=history.upper()))
    assert (found.history, found.conflict) == (history, True)
    assert Consultant(config).follow_up(found.trace_id, "Is the heart enlarged?").answers[0].leaning == ["yes"]


def test_version_2_traces_and_a_waiting_job(second_home, config, home):
    assert TraceStore(home).recent(only=Filter(search="lump"))[0].answer == "yes"
    jobs = JobStore(home)
    referral = Referral.model_validate(jobs.get(jobs.unfinished()[0])["input"])
    assert Consultant(config).consult(referral).history == "A lump for a month."


@pytest.fixture
def second_home(home):
    """The home that release 9f512d4 left, with nothing of the first."""
    shutil.rmtree(home)
    shutil.copytree(SAMPLES.with_name("format-2") / "home", home)


def test_a_consult_of_the_second_release_is_followed_up(second_home, cli, home):
    """Its image is made up and of a neck, so the shipped readers leave it to the panel."""
    (stored,) = TraceStore(home).recent()
    code, out, _ = cli("follow-up", stored.trace_id, "He now has crushing chest pain. Is there a fracture?", "--json")
    result = Result.model_validate_json(out)
    assert (code, result.follows, result.impression.urgency) == (0, stored.trace_id, "emergency")
    assert result.history == "A lump for a month.\nHe now has crushing chest pain."
    assert [(answer.question, answer.answer) for answer in result.answers] == [
        ("Is there a fracture?", ["yes"]),
        ("Is there a mass?", ["yes"]),
    ]
    assert [other.summary.trace_id for other in related(TraceStore(home), stored.trace_id)] == [result.trace_id]


def test_the_shipped_readers_answer_in_a_home_of_the_second_release(second_home, ask, home):
    (answer,) = ask().answers
    assert (answer.answer, answer.confidence_source, len(TraceStore(home).recent())) == (["yes"], "probe chest", 2)


STORES = {
    "atlas.sqlite": lambda config: Atlas(config.home).images(),
    "cache.sqlite": lambda config: [Cache(config.home).get(key) for key in cached_keys(config.home)],
    "images": lambda config: [Toolkit(config).images.get(file.stem) for file in (config.home / "images").iterdir()],
    "jobs.sqlite": lambda config: JobStore(config.home).unfinished(),
    "knowledge": lambda config: KnowledgeBase(config).search("quinsy", method="bm25"),
    "probes": lambda config: [ProbeStore(config).get("sample")],
    "records": lambda config: LocalRecords(config).all(),
    "reviews.sqlite": lambda config: list(Reviews(config.home).export()),
    "traces.sqlite": lambda config: TraceStore(config.home).recent(only=None, limit=-1),
}


def cached_keys(home):
    return [key for (key,) in sqlite3.connect(home / "cache.sqlite").execute("SELECT key FROM entries")]


@pytest.mark.parametrize(
    ("release", "store"),
    [
        (release, store.name)
        for release in ("format-1", "format-2")
        for store in sorted((SAMPLES.with_name(release) / "home").iterdir())
    ],
)
def test_every_store_of_a_released_home_opens_and_holds_something(config, home, release, store):
    shutil.rmtree(home)
    shutil.copytree(SAMPLES.with_name(release) / "home", home)
    held = STORES[store](config)
    assert held and all(held)


def test_a_local_record_the_atlas_and_a_worklists_study(config, home):
    later = SAMPLES.with_name("format-2")
    shutil.copytree(later / "home", home, dirs_exist_ok=True)
    (local,) = LocalRecords(config).all()
    assert (local.finding, local.record.cases, local.calibration.weight > 0) == ("nodules", 60, True)
    assert Atlas(home).collections() == [{"collection": "sample", "specialty": "radiology", "images": 2}]
    assert Saved.model_validate_json((later / "worklist-study.json").read_bytes()).result.history == "No nodules."


def test_version_3_traces_a_worklists_rows_and_an_operating_point(config, home):
    shutil.rmtree(home)
    shutil.copytree(SAMPLES.with_name("format-3") / "home", home)
    (summary,) = TraceStore(home).recent(only=Filter(search="lump scripted"))
    assert Consultant(config).follow_up(summary.trace_id, "Is the heart enlarged?").history == "A lump for a month."
    assert LocalRecords(config).all()[0].sensitivity == 0.9
    name = (home / "worklist-id.txt").read_text()
    with serving(create_app(config)) as url:
        assert "A17" in httpx.get(f"{url}/api/worklists/{name}/csv", trust_env=False).text
