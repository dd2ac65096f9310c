"""A linear probe as a reader."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import Record, Region
from curbside.config import Config
from curbside.probing.conformal import capped, floors
from curbside.probing.features import Features, Subject
from curbside.probing.gate import admits, strangeness
from curbside.probing.maps import evidence_regions
from curbside.probing.matching import ask_for, labels_in_any_wording
from curbside.probing.probe import Probe
from curbside.stats.logits import to_probabilities
from curbside.readers.base import UNLIKE, Declined, Reader
from curbside.readers.records import held_out_record, measure, operating_point, risks
from curbside.specialties import Specialty


class ProbeReader(Reader):
    """With `image` false it reads the history instead, through `read_history`."""

    def __init__(self, probe: Probe, features: Features, image: bool = True) -> None:
        self.probe, self._features, self._image = probe, features, image
        self.name, self.limits = probe.card.name, probe.card.limits

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return labels_in_any_wording(self.probe.card.target, query, specialty) is not None and bool(
            query.options or query.drafts
        )

    def identity(self) -> str:
        return self.probe.identity

    def record(self, query: Query) -> Record | None:
        """From the folds in which it had not seen the patient. Memorised data, or too little, gives no record."""
        card, held = self.probe.card, self.probe.part("held_out/")
        if card.too_few or any(found["contaminated"] for found in card.metrics.get("zero_shot", [])):
            return None
        each, labels = to_probabilities(held["image" if self._image else "history"]), held["labels"].astype(int)
        data = f"{card.data}, cross-validated"
        if card.target.multi:
            return measure(each[..., 1].T, labels.T, data)
        risk = risks(card, card.target, self._features.models.config.risk) if card.calibrated else None
        return held_out_record(each[0], labels[0], card.target.labels, data, risk)

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        subject, card = Subject(picture, specialty=specialty), self.probe.card
        reads = {query.id: self._read(query, subject) for query in queries}
        if not picture.info.derived and (reason := self._why_outside(subject)):
            raise Declined(reason, {name: read.probabilities for name, read in reads.items()})
        for query in queries:
            read = reads[query.id]
            if card.familiar:  # a worrying option is harder to rule out on a strange image
                strange = strangeness(self.probe.part("familiar/"), self._features.of(card.familiar, subject)[-1])
                lower = dict.fromkeys(query.worrying, math.exp(-card.caution * strange))
                read.floors = {option: floor * lower.get(option, 1) for option, floor in read.floors.items()}
                read.floors_with_history = {o: floor * lower.get(o, 1) for o, floor in read.floors_with_history.items()}
            if query.worrying and not picture.info.derived:
                read.regions = self._regions(picture, query, read, specialty)
        return reads

    def _why_outside(self, subject: Subject) -> str | None:
        card, rash = self.probe.card, self.probe.part("rash/")
        if rash and self._features.of(card.familiar, subject)[-1] @ rash["direction"] > rash["limit"][0]:
            return "the photo looks like a rash, which is outside what it knows"
        gist = self._features.gist(card.gates["image"].name, subject)
        return None if admits(self.probe.part("gate/image/"), gist) else UNLIKE

    def read_history(self, history: str, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        return {query.id: self._read(query, Subject(history=history, specialty=specialty)) for query in queries}

    def _read(self, query: Query, subject: Subject) -> Read:
        probe, card, image = self.probe, self.probe.card, self._image
        assert subject.specialty
        labels = labels_in_any_wording(self.probe.card.target, query, subject.specialty) or {}
        self._check(query, subject)

        def logits(candidate: str = "", bias: bool = True) -> np.ndarray:
            asked = replace(subject, ask=ask_for(card.target, query, candidate))
            return probe.logits({name: self._features.of(name, asked) for name in probe.sources(image)}, image, bias)

        def by_option(values: np.ndarray) -> dict[str, float]:
            return {option: float(values[card.target.labels.index(label)]) for option, label in labels.items()}

        read = Read(
            source=f"probe {card.name}", warnings=[f"Probe {card.name}: {warning}" for warning in card.warnings]
        )
        if card.target.scope == "open":
            yes = card.target.labels.index("yes")
            read.probabilities = {draft: float(probe.probabilities(logits(draft))[yes]) for draft in query.drafts}
            read.ceiling = max(read.probabilities.values())  # the best of wrong guesses is still wrong
        else:
            read.probabilities = dict.fromkeys(query.real_options, 0.0) | by_option(probe.probabilities(logits()))
            # Calibration says nothing of a choice among only some of the labels.
            read.calibrated = card.calibrated and len(labels) == len(card.target.labels)
        if not query.multi:
            whole = sum(read.probabilities.values())
            read.probabilities = {option: p / whole for option, p in read.probabilities.items()}
        if not image:
            shift, read.cap_share = logits(bias=False), card.cap_share
            read.shift = by_option(shift[:, 1] - shift[:, 0] if query.multi else shift[0])
        if read.calibrated:
            config = self._features.models.config
            alone, told = _floors(probe, image, config)
            read.floors, read.floors_with_history = by_option(alone[-1]), by_option(told[-1])
            if query.multi:
                read.ceilings = by_option(1 - alone[0])
            read.operating_point = operating_point(query, read.floors, risks(card, card.target, config.risk)[-1])
        return read

    def _check(self, query: Query, subject: Subject) -> None:
        probe, features, card = self.probe, self._features, self.probe.card
        gates = {name: source for name, source in card.gates.items() if self._image or name != "image"}
        for source in [*gates.values(), *(s for s in card.sources if s.name in probe.sources(self._image))]:
            now = features.identity(source.name, subject.specialty)
            if changed := [key for key, value in source.identity.items() if now.get(key) != value]:
                raise Declined(f"it was fitted with another {changed[0]} of {source.name}; fit it again")
        if "question" in gates:
            gist = features.gist(gates["question"].name, Subject(history=query.text))
            if not admits(probe.part("gate/question/"), gist):
                raise Declined("the question is unlike those that it was fitted on")

    def _regions(self, picture: Picture, query: Query, read: Read, specialty: Specialty) -> list[Region]:
        """Where the evidence for the likeliest worrying option lies. Only the probes that ship keep maps."""
        if not self.probe.card.caution:
            return []
        labels = labels_in_any_wording(self.probe.card.target, query, specialty) or {}
        option = max(query.worrying, key=lambda option: read.probabilities.get(option, 0))
        return evidence_regions(
            self.probe, self._features, picture, self.probe.card.target.labels.index(labels[option])
        )


def _floors(probe: Probe, image: bool, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """Each label's floor for the read alone, and for the read after the history's capped shift.

    Both have shape (1, labels), or for several answers (2, labels): the floors of each label's no and of its yes.
    """
    held = probe.part("held_out/")
    alone, told, risk = [], [], risks(probe.card, probe.card.target, config.risk)
    for head, labels in enumerate(held["labels"].astype(int)):
        logits = held["image" if image else "history"][head]
        shift = (
            capped(held["history"][head] - probe.arrays[f"{head}/history"], config.cap * probe.card.cap_share)
            if image and "history" in held
            else 0
        )
        alone.append(floors(to_probabilities(logits), labels, risk))
        told.append(floors(to_probabilities(logits + shift), labels, risk))
        if probe.card.sensitivity:  # there is one operating point, with a history or without
            told[-1][-1] = alone[-1][-1]
    return (np.array(alone).T, np.array(told).T) if probe.card.target.multi else (np.array(alone), np.array(told))
