"""The follow-ups that whoever reads a consult must know of."""

from dataclasses import dataclass
from typing import get_args

from curbside.cases.results import Urgency
from curbside.tracing.store import TraceStore
from curbside.tracing.summaries import TraceSummary

_RANKS = {urgency: rank for rank, urgency in enumerate(get_args(Urgency))}


@dataclass(frozen=True)
class Related:
    """Another consult of the same chain. It is `graver` if it is more urgent than the one that is being read."""

    summary: TraceSummary
    graver: bool
    latest: bool


def related(traces: TraceStore, trace_id: str) -> list[Related]:
    """The gravest of its chain, if that is graver than this one, and then the latest.

    The gravest may be the older, since two follow-ups of one consult know nothing of each other's text.
    """
    chain = {summary.trace_id: summary for summary in traces.chain(trace_id)}
    ranks = {name: _RANKS.get(summary.urgency, 0) for name, summary in chain.items()}
    if trace_id not in chain:  # it has just been purged
        return []
    gravest, latest = max(chain, key=ranks.__getitem__), next(iter(chain))
    names = dict.fromkeys([gravest, latest] if ranks[gravest] > ranks[trace_id] else [latest])
    return [Related(chain[name], ranks[name] > ranks[trace_id], name == latest) for name in names if name != trace_id]
