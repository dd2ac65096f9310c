"""A linear probe as a reader."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageRegion, Record
from curbside.probing.conformal import capped, floors
from curbside.probing.features import Features, Subject
from curbside.probing.gate import admits, strangeness
from curbside.probing.maps import evidence_regions
from curbside.probing.matching import ask_for, labels_in_any_wording
from curbside.probing.probe import Probe
from curbside.readers.base import Declined
from curbside.readers.fitted import UNLIKE, FittedReader, by_option
from curbside.readers.records import operating_point
from curbside.specialties import Specialty
from curbside.stats.logits import to_probabilities


class ProbeReader(FittedReader):
    """With `image` false it reads the history instead, through `read_history`."""

    def __init__(self, probe: Probe, features: Features, image: bool = True) -> None:
        super().__init__(probe, features)
        self._image, self._side = image, "image" if image else "history"

    def supports(self, query: Query, specialty: Specialty) -> bool:
        known = labels_in_any_wording(self.card.target, query, specialty) is not None
        return known and bool(query.options or query.drafts)

    def identity(self) -> str:
        return self.probe.identity

    def record(self, query: Query) -> Record | None:
        """Memorised data, or too little, gives no record."""
        card, records = self.card, self.probe.records
        if card.too_few or any(found["contaminated"] for found in card.metrics.get("zero_shot", [])):
            return None
        if (key := (self._image, self.config.risk)) not in records:
            held = self.probe.part("held_out/")
            each, labels = to_probabilities(held[self._side]), held["labels"].astype(int)
            chances, truth = (each[..., 1].T, labels.T) if card.target.multi else (each[0], labels[0])
            records[key] = self.measured(card.target, chances, truth, held.get("groups"))
        return records[key]

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        subject, card = Subject(picture, specialty=specialty), self.card
        reads = {query.id: self._read(query, subject) for query in queries}
        if not picture.info.derived and (reason := self._why_decline(subject)):
            raise Declined(reason, {name: read.probabilities for name, read in reads.items()})
        for query in queries:
            read = reads[query.id]
            if card.familiar:  # a worrying option is harder to rule out on a strange image
                strange = strangeness(self.probe.part("familiar/"), self.features.of(card.familiar, subject)[-1])
                lower = dict.fromkeys(query.worrying, math.exp(-card.caution * strange))
                read.floors = {option: floor * lower.get(option, 1) for option, floor in read.floors.items()}
                read.floors_with_history = {o: floor * lower.get(o, 1) for o, floor in read.floors_with_history.items()}
            if card.caution and query.worrying and not picture.info.derived:  # only the probes that ship keep maps
                read.regions = self._regions(picture, query, read, specialty)
        return reads

    def read_history(self, history: str, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        return {query.id: self._read(query, Subject(history=history, specialty=specialty)) for query in queries}

    def _why_decline(self, subject: Subject) -> str | None:
        rash = self.probe.part("rash/")
        if rash and self.features.of(self.card.familiar, subject)[-1] @ rash["direction"] > rash["limit"][0]:
            return "the photo looks like a rash, which is outside what it knows"
        gist = self.features.gist(self.card.gates["image"].name, subject)
        return None if admits(self.probe.part("gate/image/"), gist) else UNLIKE

    def _read(self, query: Query, subject: Subject) -> Read:
        probe, target = self.probe, self.card.target
        assert subject.specialty
        labels = labels_in_any_wording(target, query, subject.specialty) or {}
        self._check(query, subject)
        logits, options = partial(self._logits, query, subject), partial(by_option, target, labels)
        read = self.new_read()
        if target.scope == "open":
            yes = target.labels.index("yes")
            read.probabilities = {draft: float(probe.probabilities(logits(draft))[yes]) for draft in query.drafts}
            read.ceiling = max(read.probabilities.values())  # the best of wrong guesses is still wrong
        else:
            read.probabilities = dict.fromkeys(query.real_options, 0.0) | options(probe.probabilities(logits()))
            # Calibration says nothing of a choice among only some of the labels.
            read.calibrated = self.card.calibrated and len(labels) == len(target.labels)
        if not query.multi:
            whole = sum(read.probabilities.values())
            read.probabilities = {option: p / whole for option, p in read.probabilities.items()}
        if not self._image:
            shift, read.cap_share = logits(bias=False), self.card.cap_share
            read.shift = options(shift[:, 1] - shift[:, 0] if query.multi else shift[0])
        if read.calibrated:
            alone, with_history = self._floors()
            read.floors, read.floors_with_history = options(alone[-1]), options(with_history[-1])
            if query.multi:
                read.ceilings = options(1 - alone[0])
            read.operating_point = operating_point(query, read.floors, self.risks(target)[-1])
        return read

    def _logits(self, query: Query, subject: Subject, draft: str = "", bias: bool = True) -> np.ndarray:
        asked = replace(subject, ask=ask_for(self.card.target, query, draft))
        features = {name: self.features.of(name, asked) for name in self.probe.sources(self._image)}
        return self.probe.logits(features, self._image, bias)

    def _check(self, query: Query, subject: Subject) -> None:
        gates = {name: source for name, source in self.card.gates.items() if self._image or name != "image"}
        for source in [*gates.values(), *(s for s in self.card.sources if s.name in self.probe.sources(self._image))]:
            self.check_source(source, subject.specialty)
        if "question" in gates:
            gist = self.features.gist(gates["question"].name, Subject(history=query.text))
            if not admits(self.probe.part("gate/question/"), gist):
                raise Declined("the question is unlike those that it was fitted on")

    def _regions(self, picture: Picture, query: Query, read: Read, specialty: Specialty) -> list[ImageRegion]:
        """Where the evidence for the likeliest worrying option lies."""
        labels = labels_in_any_wording(self.card.target, query, specialty) or {}
        option = max(query.worrying, key=lambda option: read.probabilities.get(option, 0))
        return evidence_regions(self.probe, self.features, picture, self.card.target.labels.index(labels[option]))

    def _floors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each label's floor for the read alone, and for the read after the history's capped shift.

        Both have shape (1, labels), or for several answers (2, labels): the floors of each label's no and of its yes.
        """
        card, held, risks = self.card, self.probe.part("held_out/"), self.risks(self.card.target)
        alone, with_history = [], []
        for head, labels in enumerate(held["labels"].astype(int)):
            logits = shifted = held[self._side][head]
            if self._image and "history" in held:
                pull = held["history"][head] - self.probe.arrays[f"{head}/history"]
                shifted = logits + capped(pull, self.config.cap * card.cap_share)
            alone.append(floors(to_probabilities(logits), labels, risks))
            with_history.append(floors(to_probabilities(shifted), labels, risks))
            if card.sensitivity:  # there is one operating point, with a history or without
                with_history[-1][-1] = alone[-1][-1]
        if card.target.multi:
            return np.array(alone).T, np.array(with_history).T
        return np.array(alone), np.array(with_history)
