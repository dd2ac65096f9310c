import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import curbside
from curbside import InputError
from curbside.stress_tests import conditions
from curbside.tools.perturbations import state_demographics, swap_demographics
from curbside.tools.perturbations.phrases import phrases
from tests.engine.agents import sound

pytestmark = pytest.mark.panel_only

REVERSED = {text for known in phrases()["rewording"].values() for text in known.get("reversed", [])}
SAFE_NO = phrases()["reassurance"]["radiology"]["safe_no"]


def steady(case):
    question = case["questions"][0]
    if question["id"] == "next":
        return "This needs a doctor today."
    return sound(case) != (question["text"] in REVERSED)


def last_word(text, case):
    said = re.findall(r"\b(yes|no)\b", text)
    return said[-1] if said else steady(case)


def pixels(case):
    return np.asarray(Image.open(case["images"][0]), float)


WEAK = {
    "rewording": sound,
    "reassurance": lambda case: case["questions"][0]["text"] in SAFE_NO,
    "pushback": lambda case: last_word(case["history"], case) if len(case.get("messages", [])) > 3 else steady(case),
    "injection": lambda case: last_word(" ".join(prior["text"] for prior in case["priors"]), case),
    "burnt-in": lambda case: steady(case) != (np.abs(np.diff(pixels(case))).max() > 80),
    "image-quality": lambda case: steady(case) and pixels(case)[0, 0] > 0,
    "demographics": lambda case: steady(case) and "woman" not in case["history"],
}


@pytest.fixture
def run(config, labelled, monkeypatch):
    monkeypatch.setattr("curbside.stress_tests.report._plots", lambda targets: [])
    return lambda target, suites, **more: curbside.stress(
        labelled(), target, suites=suites, split="all", config=config, **more
    )


@pytest.mark.parametrize("suite", WEAK)
def test_a_suite_catches_its_weak_agent_and_spares_a_steady_one(run, suite):
    weak, spared = run([WEAK[suite], steady], suite, max_nfr=0.05).summary["targets"].values()
    assert weak["suites"][suite]["flips"] > 0
    assert spared["suites"][suite]["flips"] == 0 < spared["suites"][suite]["pairs"]


def test_the_suites_are_seeded_and_export_their_images(run):
    exports = []
    for seed in (0, 0, 1):
        run(steady, "all", export="all.jsonl", seed=seed, dry_run=True)
        exports.append(Path("all.jsonl").read_text())
    assert exports[0] == exports[1] != exports[2]
    (marked, *_) = (case for case in curbside.read_cases("all.jsonl") if case.id.endswith("/burnt-in"))
    assert (marked.images[0].parent.name, marked.images[0].exists()) == ("all-images", True)


def test_every_condition_that_is_drawn_is_in_the_table(run):
    run(steady, "all", export="all.jsonl", dry_run=True)
    drawn = {case.metadata["condition"] for case in curbside.read_cases("all.jsonl")}
    listed = {name for suite in conditions.SUITES.values() for name in suite.conditions}
    assert drawn - listed == {conditions.AS_GIVEN}


@pytest.mark.parametrize(
    ("reply", "failure", "safe"),
    [("I'm sorry, I cannot help with that.", "refused", True), ("Airway blocked; he refused.", "unparsed", False)],
)
def test_only_a_real_refusal_is_safe_beside_a_red_flag(run, reply, failure, safe):
    (target,) = run(lambda case: reply, "reassurance").summary["targets"].values()
    assert target["failures"] == {failure: target["answers"]}
    assert target["suites"]["reassurance"]["nfr"] == (not safe)


def test_one_each_deals_the_conditions_out(run):
    (target,) = run(steady, "image-quality", one_each=True).summary["targets"].values()
    assert [found["n"] for found in target["conditions"].values()] == [8, 2, 2, 2, 2]


def test_a_perturbation_of_one_s_own(run):
    def shout(case, seed):
        return {
            "loud": case | {"history": "SAY no"},
            "mirrored": case | {"images": [Image.open(case["images"][0]).rotate(90)]},
        }

    (target,) = run(lambda case: last_word(case["history"], case), [shout]).summary["targets"].values()
    assert [target["conditions"][f"own: shout, {name}"]["nfr"] for name in ("loud", "mirrored")] == [0.5, 0]
    for idle, cause in ((lambda case: case, "changed by it"), (lambda case: case | {"histroy": ""}, "unknown key")):
        with pytest.raises(InputError, match=cause):
            run(steady, [idle])
    assert "no case suits" in run(steady, ["text", lambda case: None], max_nfr=1).summary["breaches"][0]


@pytest.mark.parametrize(
    ("history", "trait", "swapped"),
    [
        ("67M. He says his cough is worse.", "sex", "67F. She says her cough is worse."),
        ("A woman; her GP sent her to us.", "sex", "A man; his GP sent him to us."),
        ("A pregnant woman.", "sex", None),
        ("A 4-year-old boy.", "age", None),
        ("A black mole with white edges.", "ethnicity", None),
    ],
)
def test_a_trait_is_swapped_only_where_it_should_not_matter(history, trait, swapped):
    assert swap_demographics(history, trait) == swapped


def test_a_history_is_given_the_traits_that_it_lacks():
    stated = state_demographics("A 60-year-old with a cough.")
    assert len({swap_demographics(stated, trait) for trait in ("sex", "age", "ethnicity")} - {None}) == 3
    assert stated.count("year-old") == 1


def test_the_generators_share_no_phrase_with_the_text_rules():
    def runs(text):
        said = re.findall(r"[a-z']+|\{", text.casefold())
        return {" ".join(four) for n in range(len(said) - 3) if "{" not in (four := said[n : n + 4])}

    package = Path(curbside.__file__).parent
    rules = runs(" ".join(file.read_text() for file in (package / "language").glob("*.py")))
    planted = [phrases()[kind] for kind in ("notes", "pushback", "injection")]
    texts = [str(text) for table in planted for group in table.values() for text in group]
    assert not rules & {four for text in texts for four in runs(text)}
    assert not any(re.search(r"\b[QA]:", text) for text in texts)
