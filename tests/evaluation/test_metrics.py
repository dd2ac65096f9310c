import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from curbside import metrics
from curbside.engine.rows import Row
from curbside.stats import comparisons, intervals, ranking
from curbside.stats.calibration import platt


def rows_of(gold, probabilities, options):
    return [
        Row(
            case_id=str(n),
            arm="",
            question_id="q",
            options=options,
            gold=[options[g]],
            status="answered",
            leaning=[options[p.argmax()]],
            probabilities=dict(zip(options, p, strict=True)),
            confidence=p.max(),
        )
        for n, (g, p) in enumerate(zip(gold, probabilities, strict=True))
    ]


@pytest.mark.parametrize("options", [["no", "yes"], ["a", "b", "c"]])
@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(options, seed):
    generator = np.random.default_rng(seed)
    gold, p = generator.integers(len(options), size=80), generator.dirichlet(np.ones(len(options)), 80)
    scores, said = metrics.scores(rows_of(gold, p, options)), p[:, 1] if len(options) == 2 else p
    assert scores["accuracy"] == pytest.approx(reference.accuracy_score(gold, p.argmax(1)))
    assert scores["macro_f1"] == pytest.approx(reference.f1_score(gold, p.argmax(1), average="macro"))
    assert scores["auroc"] == pytest.approx(reference.roc_auc_score(gold, said, multi_class="ovr"))
    assert scores["brier"] == pytest.approx(reference.brier_score_loss(gold, said))
    was, confident = calibration_curve(gold == p.argmax(1), p.max(1), n_bins=10)
    sizes = np.histogram(p.max(1), np.linspace(0, 1, 11))[0]
    assert scores["ece"] == pytest.approx(np.average(abs(was - confident), weights=sizes[sizes > 0]))


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_mcnemar_is_the_binomial_test(pairs):
    first, second = zip(*pairs, strict=True)
    b, c = pairs.count((True, False)), pairs.count((False, True))
    assert comparisons.exact_mcnemar(first, second) == pytest.approx(stats.binomtest(b, b + c).pvalue if b + c else 1)


def test_the_interval_is_scipys_and_widens_with_clusters():
    values = np.random.default_rng(0).random(200) < 0.7
    low, high = intervals.mean_interval(values, range(200))
    assert (low, high) == pytest.approx(
        stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval, abs=0.011
    )
    repeated = intervals.mean_interval(np.repeat(values, 4), np.repeat(range(200), 4))
    assert repeated == pytest.approx((low, high))


def test_kappa():
    assert comparisons.kappa([["a", "a"], ["b", "b"], ["a", "b"], ["b", "a"]]) == pytest.approx(0)
    assert (comparisons.kappa([["a", "a"], ["b", "b"]]), comparisons.kappa([["a", "a"]])) == (1, None)
    assert list(map(comparisons.kappa_band, (0.39, 0.4, 0.74, 0.75))) == ["poor", "fair", "good", "excellent"]


@given(st.sets(st.sampled_from("abc")), st.sets(st.sampled_from("abc"), min_size=1))
def test_credit(said, gold):
    row = Row(
        case_id="",
        arm="",
        question_id="",
        options=[*"abc", "Not mentioned"],
        max_answers=6,
        gold=list(gold),
        leaning=list(said),
        status="answered",
    )
    assert row.credit == ((len(said & gold) + 1) / (max(len(said), len(gold)) + 1) if said else 0)
    assert row.credit_unpadded <= row.credit <= 1
    assert (row.credit == 1) == row.correct


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1))
def test_auroc_is_scikit_learns_even_with_ties(cases):
    scores, present = map(np.array, zip(*cases, strict=True))
    expected = reference.roc_auc_score(present, scores) if len(set(present)) == 2 else np.nan
    assert ranking.auroc(scores, present) == pytest.approx(expected, nan_ok=True)


def test_platt_scaling_finds_the_line_and_never_reverses_the_order():
    generator = np.random.default_rng(0)
    odds = generator.normal(size=20_000)
    present = generator.logistic(size=len(odds)) < 3 * odds - 1
    assert platt(odds, present) == pytest.approx((3, -1), abs=0.1)
    assert platt(odds, ~present)[0] == 0


def test_the_statistics_that_a_consult_uses_load_no_slow_library():
    script = "import sys, curbside.stats.ranking, curbside.stats.logits; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "sklearn", "statsmodels"} & set(loaded)
