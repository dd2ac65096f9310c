"""One entry of the ledger, weighed: the cap on its shifts, its conflicts, and what its reader can stand behind."""

import math
from dataclasses import dataclass, field

from curbside.cases.evidence import Query, Read, Stance, Standing
from curbside.cases.faults import ONE_SIDE
from curbside.cases.results import Conflict, Probabilities
from curbside.config import Config
from curbside.decision import guard
from curbside.decision.ledger import Entry, Shift
from curbside.text.anatomy import only_side

_FROM_THE_CASE = ("description", "facts", "prior", "literature")


@dataclass
class Weighed:
    """`read` is the one that the probabilities rest on. There are `floors` only if they are calibrated."""

    entry: Entry
    query: Query
    read: Read
    standing: Standing
    probabilities: Probabilities = field(default_factory=dict)
    floors: Probabilities = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    doubt: str | None = None
    revised: bool = False

    @property
    def leaning(self) -> list[str]:
        return self.query.pick(self.probabilities)

    @property
    def validated(self) -> bool:
        return self.standing == "passed" and bool(self.probabilities)

    @property
    def answer_set(self) -> list[str] | None:
        """The options that cannot be ruled out, at the user's risk."""
        return _answer_set(self.probabilities, self.floors) if self.floors else None

    def may_answer(self, config: Config) -> bool:
        allowed = self.standing != "failed" or (config.allow_failed_readers and not self.read.outside)
        return bool(self.probabilities) and allowed

    def blind_is_sure(self, config: Config) -> bool:
        return len(_possible(self.query, self.read.probabilities, self.read.floors, config)) == 1

    def possible(self, config: Config) -> set[str]:
        """The options that this evidence leaves open. A reader that may not answer leaves them all."""
        if not self.may_answer(config) or self.doubt or (self.conflicts and not self.validated):
            return set(self.query.real_options)
        return _possible(self.query, self.probabilities, self.floors, config)


def weigh(entry: Entry, config: Config) -> Weighed:
    read = entry.told or entry.blind or Read()
    verdict = Weighed(entry, entry.query.closed_by(entry.blind), read, read.standing(config.min_auroc))
    if entry.told:
        verdict.probabilities, verdict.floors = entry.told.probabilities, entry.told.floors
        verdict.quotes = _quotes(
            entry.said_by("fact", "claim", "prior") if entry.blind else entry.said_by("fact", "claim")
        )
        verdict.doubt = "the text does not say" if entry.guessed else None
    elif read.probabilities:
        _guard(verdict, config)
    if entry.closer is not None:
        _look_closer(verdict, entry.closer, config)
    return verdict


def _guard(verdict: Weighed, config: Config) -> None:
    """All the text together moves the blind read by the cap at most, and a claim does not move it at all."""
    entry, query, blind = verdict.entry, verdict.query, verdict.read
    told = [shift for shift in entry.shifts if shift.source in ("description", "facts")]
    verdict.quotes = list(dict.fromkeys(quote for shift in told for quote in shift.quotes))
    verdict.probabilities = _shifted(verdict, _counted(entry), cap_of(entry, config))
    # A description under the wide cap is outside what a probe was calibrated on.
    if not any(shift.source == "description" for shift in told):
        verdict.floors = blind.floors_with_history if any(shift.calibrated for shift in told) else blind.floors
    if not verdict.may_answer(config):  # to disagree with a reader that knows nothing means nothing
        return

    leaning = query.pick(blind.probabilities)
    # Against a validated reader a statement is a conflict only where both are sure.
    open_options = _possible(query, blind.probabilities, blind.floors, config) if verdict.validated else set(leaning)
    differing = [stance for stance in entry.said_by("prior") if _disagrees(stance, query, open_options)]
    verdict.remarks += [f'A prior report differs, which may mean a change: "{s.quote}"' for s in differing[:1]]
    for stance in (stance for stance in entry.said_by("claim") if stance.certain or not verdict.validated):
        if _denies_the_other_side(stance, blind):
            continue
        if _disagrees(stance, query, open_options) and all(stance.quote != c.quote for c in verdict.conflicts):
            verdict.conflicts.append(Conflict(kind="claim", quote=stance.quote, detail=_says(stance, leaning)))
    own = [shift for shift in entry.shifts if shift.source in _FROM_THE_CASE]
    for shifts in (own, [shift for shift in entry.shifts if shift.source == "unplaced"]):
        free, held = (query.pick(_shifted(verdict, shifts, cap)) for cap in (math.inf, cap_of(entry, config)))
        passage = next((shift.passage for shift in shifts if shift.passage), None)
        # One cancer for another changes nothing that matters.
        if set(free) != set(held) and passage and not {*free, *held} <= set(query.worrying):
            detail = f"Given its full weight, this text would have made the answer {', '.join(free)}."
            verdict.conflicts.append(Conflict(kind="pull", quote=passage, detail=detail))


def _look_closer(verdict: Weighed, closer: Read, config: Config) -> None:
    entry, query = verdict.entry, verdict.query
    if entry.critique:
        verdict.remarks.append(f"On reflection: {entry.critique}")
    if not closer.probabilities or not entry.blind:
        verdict.remarks.append("A closer look gave no reading.")
        return
    seen, first = query.pick(closer.probabilities), entry.blind.probabilities
    verdict.remarks.append(f"A closer look reads {', '.join(seen)} ({query.confidence(closer.probabilities):.2f}).")
    # Only a read that was shaky without any text is revised. Otherwise a note could change the answer just by
    # prompting this second look. The revision shares the text's cap, so the first read always bounds the last.
    if entry.unstable and not entry.blind.probed:
        both = {option: (p + closer.probabilities[option]) / 2 for option, p in first.items()}
        so_far = [shift.amounts for shift in _counted(entry)]
        if entry.told:
            so_far = [guard.shift_between(first, entry.told.probabilities, query.multi)]
        shift = guard.total([*so_far, guard.shift_between(first, both, query.multi)])
        verdict.probabilities = guard.apply(
            first, shift, query.multi, math.inf if entry.told else cap_of(entry, config)
        )
        verdict.revised = True
    described = query.evidence == "both" and verdict.quotes
    if not described and not set(seen) & set(verdict.leaning):
        verdict.doubt = "a closer look disagrees with the first"


def _counted(entry: Entry) -> list[Shift]:
    return [shift for shift in entry.shifts if shift.source != "unplaced"]


def cap_of(entry: Entry, config: Config) -> float:
    """The wide cap is for what the patient says of something that a close-up cannot show."""
    told = [shift for shift in entry.shifts if shift.source in ("description", "facts")]
    cap = config.wide_cap if entry.query.evidence == "both" and told else config.cap
    return cap * min((shift.cap_share for shift in told), default=1)


def _shifted(verdict: Weighed, shifts: list[Shift], cap: float) -> Probabilities:
    return guard.apply(verdict.read.probabilities, guard.total(s.amounts for s in shifts), verdict.query.multi, cap)


def _answer_set(probabilities: Probabilities, floors: Probabilities) -> list[str]:
    kept = [option for option, floor in floors.items() if probabilities[option] >= floor]
    return sorted(kept, key=lambda option: -probabilities[option])


def _possible(query: Query, probabilities: Probabilities, floors: Probabilities, config: Config) -> set[str]:
    leaning = set(query.pick(probabilities))
    if floors:
        return leaning | set(_answer_set(probabilities, floors))
    return leaning if query.confidence(probabilities) >= config.abstain_below else set(probabilities)


def _disagrees(stance: Stance, query: Query, possible: set[str]) -> bool:
    agrees = any(
        said == option if said in query.options else said.casefold() in option.casefold()
        for said in stance.affirms
        for option in possible
    )
    denied = possible & set(stance.denies) if query.multi else possible <= set(stance.denies)
    return bool(denied) or (bool(stance.affirms) and not agrees)


def _denies_the_other_side(stance: Stance, read: Read) -> bool:
    """ "No left effusion" is true of a film with a right one."""
    side, seen = only_side(stance.quote), only_side(read.regions[0].zone) if read.regions else None
    unknown = any(ONE_SIDE in region.zone for region in read.regions[:1])
    return stance.affirms == ["no"] and bool(side and (seen or unknown)) and side != seen


def _says(stance: Stance, leaning: list[str]) -> str:
    says = ", ".join(stance.affirms) or f"not {', '.join(stance.denies)}"
    return f"The text says {says}; the image alone reads {', '.join(leaning)}."


def _quotes(stances: list[Stance]) -> list[str]:
    return list(dict.fromkeys(stance.quote for stance in stances))
