"""An attention probe as a reader: all its findings from one pass, each with the regions where it looked."""

from collections.abc import Sequence

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo, Record
from curbside.probing.attention_head import attend, per_question
from curbside.probing.card import Population
from curbside.probing.conformal import floors
from curbside.probing.features import Features
from curbside.probing.flaws import moved_by_a_flaw
from curbside.probing.framing import frame_of
from curbside.probing.gate import admits
from curbside.probing.matching import labels_in_any_wording
from curbside.probing.population import gist_of, looks_like_a_child
from curbside.probing.probe import Probe
from curbside.probing.regions import regions_of
from curbside.stats.logits import to_probabilities
from curbside.readers.base import UNLIKE, Declined, OtherView, Reader
from curbside.readers.records import held_out_record, operating_point, risks
from curbside.specialties import Specialty
from curbside.storage import digest

_FLAWED = "The film looks blurred, compressed or tilted. Its read is corrected for that, and is less certain."


class AttentionReader(Reader):
    def __init__(self, probe: Probe, features: Features) -> None:
        assert probe.card.attention
        self.probe, self._attention, self._features = probe, probe.card.attention, features
        self.name, self.limits, self._config = probe.card.name, probe.card.limits, features.models.config

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return self._target(query, specialty) is not None

    def identity(self) -> str:
        return digest([self.probe.identity, self._config.prevalence])

    def record(self, query: Query) -> Record | None:
        """From the folds in which it had not seen the patient."""
        card, specialty = (
            self.probe.card,
            self._features.catalog.get(self._attention.targets[0].specialty or "radiology"),
        )
        if card.too_few or not (found := self._target(query, specialty)):
            return None
        if (key := (found[0], self._config.risk)) not in self.probe.records:
            logits, truth = self._held_out(found[0])
            target = card.targets[found[0]]
            labels, risk = target.labels, risks(card, target, self._config.risk) if card.calibrated else None
            data = f"{card.data}, cross-validated"
            self.probe.records[key] = held_out_record(to_probabilities(logits), truth, labels, data, risk)
        return self.probe.records[key]

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        card, attention = self.probe.card, self._attention
        source = card.sources[0]
        _check_header(picture.info, attention.population)
        if changed := [
            key for key, value in source.identity.items() if self._features.identity(source.name)[key] != value
        ]:
            raise Declined(f"it was fitted with another {changed[0]} of {source.name}; fit it again")
        tokens = self._features.patches(source.name, picture, attention.framing).astype(np.float32)
        heads = [attend(self.probe.part(f"head/{n}/"), tokens, attention.sizes) for n in range(attention.members)]
        outputs = np.mean([outputs for outputs, _ in heads], axis=0)
        moved = moved_by_a_flaw(self.probe.part("flaws/"), gist_of(tokens))
        logits = per_question(outputs if moved is None else outputs - moved, attention.sizes)
        maps, frame = np.mean([maps for _, maps in heads], axis=0), frame_of(picture, attention.framing)
        reads = {}
        for query in queries:
            if found := self._target(query, specialty):
                reads[query.id] = self._read(query, *found, logits[found[0]])
                reads[query.id].warnings += [_FLAWED] if moved is not None and not picture.info.derived else []
                chest = attention.population.regions == ["chest"]
                reads[query.id].regions = regions_of(maps[found[0]], frame, picture.info.mirrored, chest)
        if not picture.info.derived and (reason := self._why_outside(tokens, picture.info)):
            raise Declined(reason, {name: read.probabilities for name, read in reads.items()})
        return reads

    def _target(self, query: Query, specialty: Specialty) -> tuple[int, dict[str, str]] | None:
        """The index of the question that this is, and the probe's label for each option."""
        for index, target in enumerate(self._attention.targets):
            labels = labels_in_any_wording(target, query, specialty)
            if labels and len(labels) == len(target.labels) == len(query.real_options):
                return index, labels
        return None

    def _held_out(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self.probe.arrays[f"held_out/{index}/logits"], self.probe.arrays[f"held_out/{index}/labels"].astype(int)

    def _read(self, query: Query, index: int, labels: dict[str, str], raw: np.ndarray) -> Read:
        card, target, arrays = self.probe.card, self._attention.targets[index], self.probe.arrays
        held, truth = self._held_out(index)
        logits = raw * arrays[f"calibration/{index}/weight"] + arrays[f"calibration/{index}/bias"]
        # Another prevalence moves every logit alike, the held-out ones too, so the answer sets stay as they are.
        prevalence = self._config.prevalence.get(query.template or "")
        if prevalence and target.labels == ["no", "yes"]:
            shift = np.log([(1 - prevalence) / (1 - truth.mean()), prevalence / truth.mean()])
            shift = (
                shift
                if labels.get("yes") == "yes"
                else np.log([prevalence / (1 - truth.mean()), (1 - prevalence) / truth.mean()])
            )
            logits, held = logits + shift, held + shift

        def by_option(values: np.ndarray) -> dict[str, float]:
            return {option: float(values[target.labels.index(label)]) for option, label in labels.items()}

        read = Read(probabilities=by_option(to_probabilities(logits.astype(float))), source=f"probe {card.name}")
        read.warnings = [f"Probe {card.name}: {warning}" for warning in card.warnings]
        if card.calibrated:
            risk = risks(card, target, self._config.risk)
            read.calibrated, read.local = True, bool(prevalence)
            read.floors = read.floors_with_history = by_option(floors(to_probabilities(held), truth, risk))
            read.operating_point = operating_point(query, read.floors, risk[-1])
        return read

    def _why_outside(self, tokens: np.ndarray, info: ImageInfo) -> str | None:
        if not admits(self.probe.part("gate/image/"), gist_of(tokens)):
            return UNLIKE
        if not info.adult and looks_like_a_child(self.probe.part("child/"), gist_of(tokens)):
            return "the film looks like a young child's, and it was fitted on adults"
        return None


def _check_header(info: ImageInfo, population: Population) -> None:
    if info.modality and population.modalities and info.modality not in population.modalities:
        raise Declined(f"the header gives the modality as {info.modality}, and it reads only radiographs")
    if info.region and population.regions and info.region not in population.regions:
        raise Declined(f"the header gives the region as {info.region}")
    if info.child and not population.children:
        raise Declined("the header gives the age of a young child, and it was fitted on adults")
    if info.view and population.views and info.view not in population.views:
        raise OtherView(f"the header gives the view as {info.view}, and it reads only frontal films")
