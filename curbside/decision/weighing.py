"""One entry of the ledger, weighed: the cap on its shifts, its conflicts, and what its reader can stand behind."""

import math
from dataclasses import dataclass, field

from curbside.cases.evidence import Query, Read, Stance
from curbside.cases.faults import ONE_SIDE
from curbside.cases.results import Conflict, Probabilities
from curbside.config import Config
from curbside.decision import guard
from curbside.decision.ledger import Entry, Shift
from curbside.decision.phrases import percent
from curbside.decision.standing import is_allowed, is_validated
from curbside.text.anatomy import only_side

# The sources of shifts.
_HISTORY = {"description", "facts"}
_THE_CASE = _HISTORY | {"prior", "literature"}
_COUNTED = _THE_CASE | {"reasoner"}


@dataclass
class Weighed:
    """`read` is the one that the probabilities rest on. There are `floors` only if they are calibrated."""

    entry: Entry
    config: Config
    query: Query
    read: Read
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
        return bool(self.probabilities) and is_validated(self.read, self.config)

    @property
    def may_answer(self) -> bool:
        return bool(self.probabilities) and is_allowed(self.read, self.config)

    @property
    def reads_the_image(self) -> bool:
        return bool(self.entry.blind) and self.may_answer

    @property
    def answer_set(self) -> list[str] | None:
        """The options that cannot be ruled out, at the user's risk."""
        return _answer_set(self.probabilities, self.floors) if self.floors else None

    @property
    def possible(self) -> set[str]:
        """The options that this evidence leaves open. A reader that may not answer leaves them all."""
        if not self.may_answer or self.doubt or (self.conflicts and not self.validated):
            return set(self.query.real_options)
        return _possible(self.query, self.probabilities, self.floors, self.config)

    @property
    def is_sure(self) -> bool:
        return len(self.possible) == 1

    @property
    def possible_blind(self) -> set[str]:
        """The options that the read leaves open before any shift."""
        return _possible(self.query, self.read.probabilities, self.read.floors, self.config)

    @property
    def cap(self) -> float:
        """The wide cap is for what the patient says of something that a close-up cannot show."""
        from_history = _shifts(self.entry, _HISTORY)
        cap = self.config.wide_cap if self.query.evidence == "both" and from_history else self.config.cap
        return cap * min((shift.cap_share for shift in from_history), default=1)

    @property
    def second(self) -> "Weighed | None":
        """The reasoner's read of a finding that a probe has read too, if it may answer and is sure."""
        second = self.alone(self.read.second) if self.read.second else None
        return second if second and second.may_answer and second.is_sure else None

    def percent(self, chance: float) -> str:
        """Only a validated reader's figure is shown as a chance."""
        return percent(chance) if self.validated else ""

    def alone(self, read: Read | None) -> "Weighed":
        """A read of the same question, weighed with no text."""
        return weigh(Entry(query=self.entry.query, blind=read), self.config)


def weigh(entry: Entry, config: Config) -> Weighed:
    read = entry.unblinded or entry.blind or Read()
    verdict = Weighed(entry, config, entry.query.closed_by(entry.blind), read)
    if entry.unblinded:
        stances = entry.said_by("fact", "claim", "prior") if entry.blind else entry.said_by("fact", "claim")
        verdict.probabilities, verdict.floors = read.probabilities, read.floors
        verdict.quotes = list(dict.fromkeys(stance.quote for stance in stances))
        verdict.doubt = "the text does not say" if entry.guessed else None
    elif read.probabilities:
        _shift(verdict)
        if verdict.may_answer:  # to disagree with a reader that knows nothing means nothing
            _note_claims(verdict)
            _note_pulls(verdict)
    if entry.closer is not None:
        _look_closer(verdict, entry.closer)
    return verdict


def _shift(verdict: Weighed) -> None:
    """All the text together moves the blind read by the cap at most, and a claim does not move it at all."""
    blind, from_history = verdict.read, _shifts(verdict.entry, _HISTORY)
    verdict.quotes = list(dict.fromkeys(quote for shift in from_history for quote in shift.quotes))
    verdict.probabilities = _shifted(verdict, _shifts(verdict.entry, _COUNTED), verdict.cap)
    # A description under the wide cap is outside what a probe was calibrated on.
    if not any(shift.source == "description" for shift in from_history):
        verdict.floors = blind.floors_with_history if any(shift.calibrated for shift in from_history) else blind.floors


def _note_claims(verdict: Weighed) -> None:
    """Against a validated reader a statement is a conflict only where both are sure."""
    entry, query = verdict.entry, verdict.query
    leaning = query.pick(verdict.read.probabilities)
    possible = verdict.possible_blind if verdict.validated else set(leaning)
    if differing := [stance for stance in entry.said_by("prior") if _disagrees(stance, query, possible)]:
        verdict.remarks.append(f'A prior report differs, which may mean a change: "{differing[0].quote}"')
    for stance in entry.said_by("claim"):
        if (verdict.validated and not stance.certain) or _denies_the_other_side(stance, verdict.read):
            continue
        if _disagrees(stance, query, possible) and all(stance.quote != c.quote for c in verdict.conflicts):
            says = ", ".join(stance.affirms) or f"not {', '.join(stance.denies)}"
            detail = f"The text says {says}; the image alone reads {', '.join(leaning)}."
            verdict.conflicts.append(Conflict(kind="claim", quote=stance.quote, detail=detail))


def _note_pulls(verdict: Weighed) -> None:
    """Text that would have changed the answer but for the cap."""
    query = verdict.query
    for shifts in (_shifts(verdict.entry, _THE_CASE), _shifts(verdict.entry, {"unplaced"})):
        free, held = (query.pick(_shifted(verdict, shifts, cap)) for cap in (math.inf, verdict.cap))
        passage = next((shift.passage for shift in shifts if shift.passage), None)
        # One cancer for another changes nothing that matters.
        if set(free) != set(held) and passage and not {*free, *held} <= set(query.worrying):
            detail = f"Given its full weight, this text would have made the answer {', '.join(free)}."
            verdict.conflicts.append(Conflict(kind="pull", quote=passage, detail=detail))


def _look_closer(verdict: Weighed, closer: Read) -> None:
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
        so_far, cap = [shift.amounts for shift in _shifts(entry, _COUNTED)], verdict.cap
        if entry.unblinded:
            so_far, cap = [guard.shift_between(first, entry.unblinded.probabilities, query.multi)], math.inf
        shift = guard.total([*so_far, guard.shift_between(first, both, query.multi)])
        verdict.probabilities, verdict.revised = guard.apply(first, shift, query.multi, cap), True
    described = query.evidence == "both" and verdict.quotes
    if not described and not set(seen) & set(verdict.leaning):
        verdict.doubt = "a closer look disagrees with the first"


def _shifts(entry: Entry, sources: set[str]) -> list[Shift]:
    return [shift for shift in entry.shifts if shift.source in sources]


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
