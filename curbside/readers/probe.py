"""A probe as a witness: whether it may speak to a question and an image, and what it says."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from curbside.cases.case import YES_NO
from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import ProbeScore
from curbside.config import Config
from curbside.errors import CurbsideError
from curbside.language.forms import value_of
from curbside.models import Ask
from curbside.probing.card import Target
from curbside.probing.conformal import capped, floors
from curbside.probing.features import Features, Subject
from curbside.probing.gate import admits
from curbside.probing.probe import Probe
from curbside.probing.solver import to_probabilities
from curbside.specialties import Specialty


class Declined(CurbsideError):
    """The probe will not speak to this input."""


def ask_for(target: Target, query: Query, candidate: str = "") -> Ask:
    """The prompt whose states are read. Options are shown sorted, so their order cannot matter."""
    if target.scope == "open":
        return Ask(question=f'{query.text}\nProposed answer: "{candidate}". Is it correct?', options=tuple(YES_NO))
    if target.scope == "question":
        return Ask(question=target.question, options=tuple(target.labels[: len(ascii_uppercase)]))
    return Ask(question=query.text, options=tuple(query.real_options))


def labels_for(target: Target, query: Query, specialty: Specialty) -> dict[str, str] | None:
    """The probe's label for each of a question's options, or None if it was not fitted for this question."""
    if target.specialty not in (None, specialty.name) or target.multi != query.multi:
        return None
    if target.scope == "open" or not query.options:
        return {} if target.scope == "open" and not query.options else None
    if target.scope == "yes-no":
        return {option: option.casefold() for option in query.real_options} if query.yes_no else None
    if target.scope == "choice":
        fits = not query.yes_no and len(query.real_options) == len(target.labels)
        return {option: letter for letter, option in ask_for(target, query).labels.items()} if fits else None
    if query.text.casefold() != target.question.casefold() and not (
        target.template and target.template == query.template
    ):
        return None
    template = specialty.questions.get(target.template or "")
    field = specialty.history_form.get(template.field or "") if template else None
    known = {label.casefold(): label for label in target.labels}
    if query.text.casefold() == target.question.casefold() or not field:
        found = {option: known.get(option.casefold()) for option in query.options}
    else:
        found = {o: known.get(o.casefold()) or known.get((value_of(field, o) or "").casefold()) for o in query.options}
    mapped = {option: label for option, label in found.items() if label}
    unseen = {option.casefold() for option in query.real_options if option not in mapped} - set(target.unseen)
    return mapped if not unseen and len(set(mapped.values())) == len(mapped) > 1 else None


def read_with(
    probe: Probe,
    features: Features,
    query: Query,
    subject: Subject,
    pictures: Sequence[Picture],
    candidates: Sequence[str] = (),
) -> Read:
    """The probe's read of the pictures, or with none of the history. `labels_for` must have accepted the question."""
    card, config = probe.card, features.models.config
    assert subject.specialty
    labels = labels_for(card.target, query, subject.specialty) or {}
    _check(probe, features, query, subject, pictures)

    def logits(candidate: str = "", bias: bool = True) -> np.ndarray:
        asked = replace(subject, ask=ask_for(card.target, query, candidate))
        views = [replace(asked, picture=picture) for picture in pictures] or [asked]
        drawn = {
            name: np.mean([features.of(name, view) for view in views], 0) for name in probe.sources(bool(pictures))
        }
        return probe.logits(drawn, bool(pictures), bias)

    def by_option(values: np.ndarray) -> dict[str, float]:
        return {option: float(values[card.target.labels.index(label)]) for option, label in labels.items()}

    read = Read(source=f"probe {card.name}", warnings=[f"Probe {card.name}: {warning}" for warning in card.warnings])
    if card.target.scope == "open":
        read.probabilities = {
            c: float(probe.probabilities(logits(c))[card.target.labels.index("yes")]) for c in candidates
        }
        read.ceiling = max(read.probabilities.values())  # the best of wrong guesses is still wrong
    else:
        read.probabilities = dict.fromkeys(query.real_options, 0.0) | by_option(probe.probabilities(logits()))
        # Calibration says nothing of a choice among only some of the labels.
        read.calibrated = card.calibrated and len(labels) == len(card.target.labels)
    if not query.multi:
        whole = sum(read.probabilities.values())
        read.probabilities = {option: p / whole for option, p in read.probabilities.items()}
    if not pictures:
        shift, read.cap_share = logits(bias=False), card.cap_share
        read.shift = by_option(shift[:, 1] - shift[:, 0] if query.multi else shift[0])
    if read.calibrated:
        alone, told = _floors(probe, bool(pictures), config)
        read.floors, read.floors_with_history = by_option(alone[-1]), by_option(told[-1])
        if query.multi:
            read.ceilings = by_option(1 - alone[0])
    read.probes = [
        ProbeScore(
            name=card.name,
            reads="image" if pictures else "history",
            probabilities=read.probabilities,
            limits=card.limits,
        )
    ]
    return read


def _check(probe: Probe, features: Features, query: Query, subject: Subject, pictures: Sequence[Picture]) -> None:
    card, needed = probe.card, probe.sources(bool(pictures))
    gates = {name: source for name, source in card.gates.items() if pictures or name != "image"}
    for source in [*gates.values(), *(source for source in card.sources if source.name in needed)]:
        now = features.identity(source.name, subject.specialty)
        if changed := [key for key, value in source.identity.items() if now.get(key) != value]:
            raise Declined(f"it was fitted with another {changed[0]} of {source.name}; fit it again")
    if "question" in gates and not admits(
        probe.part("gate/question/"), features.gist(gates["question"].name, Subject(history=query.text))
    ):
        raise Declined("the question is unlike those that it was fitted on")
    for picture in pictures:
        if not admits(probe.part("gate/image/"), features.gist(gates["image"].name, Subject(picture))):
            raise Declined("an image is unlike those that it was fitted on")


def _floors(probe: Probe, image: bool, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """Each label's floor for the read alone, and for the read after the history's capped shift.

    Both have shape (1, labels), or for several answers (2, labels): the floors of each label's no and of its yes.
    """
    held = probe.part("held_out/")
    alone, told = [], []
    for head, labels in enumerate(held["labels"].astype(int)):
        logits = held["image" if image else "history"][head]
        shift = (
            capped(held["history"][head] - probe.arrays[f"{head}/history"], config.cap * probe.card.cap_share)
            if image and "history" in held
            else 0
        )
        alone.append(floors(to_probabilities(logits), labels, config.risk))
        told.append(floors(to_probabilities(logits + shift), labels, config.risk))
    return (np.array(alone).T, np.array(told).T) if probe.card.target.multi else (np.array(alone), np.array(told))
