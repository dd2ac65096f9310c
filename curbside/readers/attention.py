"""An attention probe as a reader: all its findings from one pass, each with the regions where it looked."""

from collections.abc import Sequence

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo, Record
from curbside.probing.attention_head import attend, per_question
from curbside.probing.card import Attention, Population
from curbside.probing.conformal import floors
from curbside.probing.framing import frame_of
from curbside.probing.gate import admits
from curbside.probing.gist import gist_of, looks_like_a_child, moved_by_a_flaw
from curbside.probing.matching import labels_in_any_wording
from curbside.probing.regions import regions_of
from curbside.readers.base import Declined, OtherView
from curbside.readers.fitted import UNLIKE, FittedReader, by_option
from curbside.readers.records import operating_point
from curbside.specialties import Specialty
from curbside.stats.logits import to_probabilities
from curbside.storage import digest

_FLAWED = "The film looks blurred, compressed or tilted. Its read is corrected for that, and is less certain."


class AttentionReader(FittedReader):
    @property
    def _attention(self) -> Attention:
        assert self.card.attention
        return self.card.attention

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return self._target(query, specialty) is not None

    def identity(self) -> str:
        return digest([self.probe.identity, self.config.prevalence])

    def record(self, query: Query) -> Record | None:
        specialty = self.features.catalog.get(self.card.targets[0].specialty or "radiology")
        if self.card.too_few or not (found := self._target(query, specialty)):
            return None
        index, records = found[0], self.probe.records
        if (key := (index, self.config.risk)) not in records:
            logits, truth = self._held_out(index)
            patients = self.probe.arrays.get(f"held_out/{index}/groups")
            records[key] = self.measured(self.card.targets[index], to_probabilities(logits), truth, patients)
        return records[key]

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        source, attention = self.card.sources[0], self._attention
        _check_header(picture.info, attention.population)
        self.check_source(source)
        tokens = self.features.patches(source.name, picture, attention.framing).astype(np.float32)
        heads = [attend(self.probe.part(f"head/{n}/"), tokens, attention.sizes) for n in range(attention.members)]
        outputs = np.mean([outputs for outputs, _ in heads], axis=0)
        moved = moved_by_a_flaw(self.probe.part("flaws/"), gist_of(tokens))
        logits = per_question(outputs if moved is None else outputs - moved, attention.sizes)
        maps, frame = np.mean([maps for _, maps in heads], axis=0), frame_of(picture, attention.framing)
        reads, chest = {}, attention.population.regions == ["chest"]
        for query in queries:
            if found := self._target(query, specialty):
                index, labels = found
                read = reads[query.id] = self._read(query, index, labels, logits[index])
                read.warnings += [_FLAWED] if moved is not None and not picture.info.derived else []
                read.regions = regions_of(maps[index], frame, picture.info.mirrored, chest)
        if not picture.info.derived and (reason := self._why_decline(tokens, picture.info)):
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
        target, arrays = self.card.targets[index], self.probe.arrays
        held, truth = self._held_out(index)
        logits = raw * arrays[f"calibration/{index}/weight"] + arrays[f"calibration/{index}/bias"]
        # Another prevalence moves every logit alike, the held-out ones too, so the answer sets stay as they are.
        prevalence = self.config.prevalence.get(query.template or "")
        if prevalence and target.labels == ["no", "yes"]:
            rate = prevalence if labels.get("yes") == "yes" else 1 - prevalence
            shift = np.log([(1 - rate) / (1 - truth.mean()), rate / truth.mean()])
            logits, held = logits + shift, held + shift
        read = self.new_read()
        read.probabilities = by_option(target, labels, to_probabilities(logits.astype(float)))
        if self.card.calibrated:
            risks = self.risks(target)
            read.calibrated, read.local = True, bool(prevalence)
            read.floors = by_option(target, labels, floors(to_probabilities(held), truth, risks))
            read.floors_with_history, read.operating_point = read.floors, operating_point(query, read.floors, risks[-1])
        return read

    def _why_decline(self, tokens: np.ndarray, info: ImageInfo) -> str | None:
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
