import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import curbside
from curbside.readers.records import auroc, interval, measure


def test_auroc_agrees_with_scikit_learn_on_ties():
    generator = np.random.default_rng(0)
    scores, present = generator.integers(0, 5, 200), generator.random(200) < 0.3
    assert auroc(scores, present) == pytest.approx(roc_auc_score(present, scores))


def test_a_few_perfect_cases_do_not_pass():
    assert interval(1.0, 3, 3)[0] < 0.65 < interval(1.0, 30, 30)[0]


def test_a_patients_repeated_films_count_once():
    generator, present = np.random.default_rng(0), np.arange(12) % 2 == 1
    scores, patients = present + generator.normal(0, 0.7, 12), np.repeat(np.arange(12), 20)
    once = measure(scores[:, None], present[:, None], "")
    films, counted = (measure(scores[patients, None], present[patients, None], "", own) for own in (None, patients))
    assert (counted.auroc, counted.cases) == (films.auroc, 240)
    assert counted.low <= once.low < 0.65 < films.low


def test_the_interval_covers_a_guesser():
    generator = np.random.default_rng(0)
    records = [measure(generator.random((80, 1)), generator.random((80, 1)) < 0.3, "noise") for _ in range(200)]
    assert np.mean([record.low <= 0.5 <= record.high for record in records]) > 0.92


@pytest.mark.usefixtures("small_encoders")
@pytest.mark.panel_only
def test_a_fitted_probes_record_is_less_sure_with_fewer_patients(config, labelled, ask, tmp_path):
    lows = []
    for patient in (lambda n: f"p{n}", lambda n: f"p{n % 64}"):
        curbside.fit_probes(labelled(128, patient_id=patient), name="ours", config=config)
        record = ask(case={"images": [tmp_path / "2.png"]}).answers[0].record
        assert (record.auroc, record.cases) == (1, 96)
        lows.append(record.low)
    assert lows == pytest.approx([interval(1, count, count)[0] for count in (48, 24)], abs=1e-3)
