"""The probing paper's classifier, as a scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from curbside.fitting.solver import Span
from curbside.stats.logits import two_sided

STRENGTHS = tuple(10.0**power for power in range(-4, 5))


class LinearProbe(ClassifierMixin, BaseEstimator):
    """Logistic regression on each layer's standardised states, keeping the best layers.

    `X` has shape (samples, layers, width), or (samples, width) for one layer. NaN means not stated, and counts as
    the mean. C is chosen from `Cs` by `cv`-fold cross-validation on `scoring`, "accuracy" or "log_loss". The
    logits of the best `n_layers` layers are averaged.

    Attributes
    ----------
    layers_ : the chosen layers, best first
    C_, layer_scores_, layer_accuracy_ : of shape (layers,); the last two on validation data, else out of fold
    mean_ : of shape (n_layers, width)
    coef_, intercept_ : of shapes (n_layers, classes, width) and (classes,), for features less `mean_`
    held_out_logits_ : of shape (samples, classes), each from folds that did not see the sample
    """

    def __init__(
        self,
        Cs: Sequence[float] = STRENGTHS,
        cv: int = 5,
        scoring: str = "accuracy",
        n_layers: int = 1,
        random_state: int = 0,
    ) -> None:
        self.Cs, self.cv, self.scoring, self.n_layers, self.random_state = Cs, cv, scoring, n_layers, random_state

    def fit(self, X: Any, y: Any, groups: Any = None, validation: tuple[Any, Any] | None = None) -> Self:
        """`groups` keeps a patient in one fold. With `validation`, a pair like `X, y`, layers are chosen on it."""
        X, y = validate_data(self, X, y, allow_nd=True, ensure_all_finite="allow-nan", dtype=np.float32)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a probe needs at least two classes, and these labels have one class")
        if self.scoring not in ("accuracy", "log_loss") or self.n_layers < 1:
            raise ValueError("scoring must be accuracy or log_loss, and n_layers at least 1")
        X, fold = _layered(X), folds(labels, groups, self.cv, self.random_state)
        targets = np.eye(len(self.classes_))[labels].T[1 if len(self.classes_) == 2 else 0 :]
        masks = np.tile(fold != np.arange(fold.max() + 1)[:, None], (len(self.Cs), 1))
        strengths, samples = np.repeat(self.Cs, fold.max() + 1), np.arange(len(X))

        if validation is not None:  # a class that was not fitted on says nothing of the layers
            known = np.isin(validation[1], self.classes_)
            valid_x = _layered(np.asarray(validation[0]))[known]
            valid_labels = np.searchsorted(self.classes_, np.asarray(validation[1])[known])

        best, held_out, judged = [], [], []
        for layer in range(X.shape[1]):
            logits = Span(_standardise(X[:, layer])[0], targets).solve(masks, strengths)[1]
            by_strength = logits.reshape(len(self.Cs), -1, *targets.shape).transpose(0, 1, 3, 2)[:, fold, samples]
            index = int(np.argmax([self._judge(two_sided(each), labels)[0] for each in by_strength]))
            best.append(self.Cs[index])
            held_out.append(two_sided(by_strength[index]))
            if validation is None:
                judged.append(self._judge(held_out[-1], labels))
            else:
                mean, coef, intercept = _refit(X[:, layer], targets, best[-1])
                judged.append(self._judge(np.nan_to_num(valid_x[:, layer] - mean) @ coef.T + intercept, valid_labels))
        self.C_, (self.layer_scores_, self.layer_accuracy_) = np.array(best), np.array(judged).T
        self.layers_ = np.argsort(-self.layer_scores_, kind="stable")[: self.n_layers]
        means, coefs, intercepts = zip(*(_refit(X[:, n], targets, best[n]) for n in self.layers_), strict=True)
        self.mean_, self.coef_ = np.array(means), np.array(coefs) / len(self.layers_)
        self.intercept_ = np.mean(intercepts, axis=0)
        self.held_out_logits_ = np.mean([held_out[layer] for layer in self.layers_], axis=0)
        return self

    def logits(self, X: Any) -> np.ndarray:
        """Of shape (samples, classes)."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, allow_nd=True, ensure_all_finite="allow-nan", dtype=np.float64)
        centred = np.nan_to_num(_layered(X)[:, self.layers_] - self.mean_)
        return np.einsum("nld,lkd->nk", centred, self.coef_) + self.intercept_

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.logits(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self.logits(X).argmax(1)
        return self.classes_[best]

    def _judge(self, logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
        accuracy = float(np.mean(logits.argmax(1) == labels))
        if self.scoring == "accuracy":
            return accuracy, accuracy
        return float(log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean()), accuracy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags


def folds(labels: np.ndarray, groups: Any, count: int, seed: int) -> np.ndarray:
    """Each sample's fold, stratified, with no group in two."""
    count = min(count, int(np.bincount(labels).max()), len(labels if groups is None else set(groups)))
    if count < 2:
        raise ValueError("cross-validation needs two samples of a class, from two groups")
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(count, shuffle=True, random_state=seed)
    fold = np.zeros(len(labels), int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # a rare class is simply absent from some folds
        for number, (_, held) in enumerate(splitter.split(labels, labels, groups)):
            fold[held] = number
    return fold


def _layered(X: np.ndarray) -> np.ndarray:
    return X.reshape(len(X), -1, X.shape[-1])


def _standardise(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = np.nansum(x, 0, dtype=np.float64) / np.maximum(1, (~np.isnan(x)).sum(0))
    centred = np.nan_to_num(x - mean.astype(np.float32), copy=False)
    scale = np.sqrt(np.mean(centred**2, 0))
    scale[scale <= 1e-6 * (1 + np.abs(mean))] = np.inf  # a constant says nothing
    return centred / scale, mean, scale


def _refit(x: np.ndarray, targets: np.ndarray, strength: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    standard, mean, scale = _standardise(x)
    alpha, logits = Span(standard, targets).solve(np.ones((1, len(x))), np.array([strength]), 1e-6, 300)
    weights = alpha[0].astype(float) @ standard
    intercept = (logits[0] - weights @ standard.T).mean(1)
    return mean, two_sided((weights / scale).T).T, two_sided(intercept)
