import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from curbside import metrics
from curbside.engine.rows import Row
from curbside.metrics import inference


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
    assert inference.exact_mcnemar(first, second) == pytest.approx(stats.binomtest(b, b + c).pvalue if b + c else 1)


def test_the_interval_is_scipys_and_widens_with_clusters():
    values = np.random.default_rng(0).random(200) < 0.7
    low, high = inference.interval(values, range(200))
    assert (low, high) == pytest.approx(
        stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval, abs=0.011
    )
    repeated = inference.interval(np.repeat(values, 4), np.repeat(range(200), 4))
    assert repeated == pytest.approx((low, high))


def test_kappa():
    assert inference.kappa([["a", "a"], ["b", "b"], ["a", "b"], ["b", "a"]]) == pytest.approx(0)
    assert (inference.kappa([["a", "a"], ["b", "b"]]), inference.kappa([["a", "a"]])) == (1, None)
    assert list(map(inference.band, (0.39, 0.4, 0.74, 0.75))) == ["poor", "fair", "good", "excellent"]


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
