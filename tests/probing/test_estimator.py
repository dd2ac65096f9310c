import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from curbside import LinearProbe
from curbside.decision import guard
from curbside.fitting.estimator import folds
from curbside.fitting.linear_probe import train
from curbside.fitting.rebuilding.refining import lean_on, limit_history
from curbside.probing.card import Card, SourceCard, Target
from curbside.probing.conformal import capped, floors
from curbside.probing.probe import Probe
from curbside.stats.calibration import blend
from curbside.stats.logits import to_probabilities


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("strength", [1e-4, 0.01, 1])
@pytest.mark.parametrize("width", [10, 150])
def test_it_is_scikit_learns_logistic_regression(classes, strength, width):
    generator = np.random.default_rng(0)
    y = np.minimum(generator.integers(classes + 1, size=90), classes - 1)
    x = 5 * generator.normal(size=(90, width)) + generator.normal(size=(classes, width))[y]
    expected = LogisticRegression(C=strength, tol=1e-9, max_iter=2000).fit(scale(x), y).predict_proba(scale(x))
    np.testing.assert_allclose(LinearProbe(Cs=[strength]).fit(x, y).predict_proba(x), expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_it_is_an_estimator():
    results = check_estimator(LinearProbe(Cs=[0.1, 1.0], cv=2), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_it_finds_the_layer_and_is_at_chance_on_shuffled_labels():
    generator = np.random.default_rng(0)
    y, x = generator.integers(2, size=600), generator.normal(size=(600, 4, 20))
    x[:, 2, :5] += 2 * y[:, None]
    probe = LinearProbe().fit(x[:150], y[:150], validation=(x[150:200], y[150:200]))
    assert (probe.layers_.tolist(), probe.score(x[200:], y[200:]) > 0.9) == ([2], True)
    noise = generator.permutation(y)
    assert LinearProbe().fit(x[:200], noise[:200]).score(x[200:], noise[200:]) == pytest.approx(0.5, abs=0.08)


def test_no_patient_is_in_two_folds():
    groups = np.repeat(range(20), 3)
    fold = folds(groups % 2, groups, 5, 0)
    assert (len(set(fold)), len(set(zip(groups, fold, strict=True)))) == (5, 20)


def test_calibration_undoes_overconfidence_and_sets_keep_their_risk():
    generator = np.random.default_rng(0)
    logits = 2 * generator.normal(size=(8000, 3))
    p = to_probabilities(logits)
    labels = (p.cumsum(1) < generator.random((8000, 1))).sum(1)
    assert blend(4 * logits[None], labels)[0] == pytest.approx([0.25], abs=0.02)
    lowest = floors(p[:4000], labels[:4000], 0.1)
    for label in range(3):
        assert np.mean(p[4000:][labels[4000:] == label, label] < lowest[label]) == pytest.approx(0.1, abs=0.03)
    assert floors(p[:12], labels[:12], 0.05).tolist() == [0, 0, 0]


@given(st.lists(st.floats(-9, 9), min_size=3, max_size=3), st.floats(0, 2))
def test_calibration_uses_the_guards_own_cap(shift, cap):
    moved = guard.apply(dict.fromkeys("abc", 1 / 3), dict(zip("abc", shift, strict=True)), False, cap)
    assert list(moved.values()) == pytest.approx(to_probabilities(capped(np.array([shift]), cap))[0])


def test_leaning_on_finer_labels_helps_where_one_plane_cannot_and_history_is_limited():
    generator = np.random.default_rng(0)
    fine = generator.integers(3, size=300)
    coarse = (fine != 1).astype(int)  # the middle class against those on either side of it
    features = {
        "vision:x": (3 * fine + generator.normal(size=300))[:, None, None],
        "form": (coarse + generator.normal(size=300))[:, None, None],
    }
    probes = []
    for labels in (coarse, fine):
        sources = [SourceCard(name=name, identity={}) for name in features]
        arrays = train(sources, features, labels[None], np.arange(300))
        target = Target(scope="question", labels=list("abc"[: labels.max() + 1]))
        probes.append(Probe(Card(name="p", target=target, sources=sources, data="", examples={}, limits=""), arrays))

    def accuracy():
        return np.mean([probes[0].logits({"vision:x": x}, True).argmax() for x in features["vision:x"]] == coarse)

    before = accuracy()
    lean_on(*probes, [1, 0, 1])
    assert before < 0.7 < 0.85 < accuracy()
    for most, share in ((1, 1), (0, 0.4)):
        limit_history(probes[0], 2, most)
        assert probes[0].card.cap_share == share
