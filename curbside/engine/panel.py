"""Running a panel one model at a time across many cases, and saving its predictions for later runs.

A panel that is larger than memory would otherwise load every model again for each question of each case.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from langchain_core.runnables import RunnableConfig

from curbside.cases import Case
from curbside.cases.evidence import Notes, Reflection
from curbside.cases.images import read_images
from curbside.config import Config, Member
from curbside.engine.arms import short
from curbside.engine.bare import bare_question, by_likelihood
from curbside.errors import InputError
from curbside.graph.intake import admit
from curbside.graph.state import Context, update
from curbside.graph.wiring import untraced_graph
from curbside.models.model import recording
from curbside.models.saved import FORMAT_VERSION
from curbside.reports.progress import progress
from curbside.storage import private_dir, write_atomically
from curbside.text.questions.queries import queries_of
from curbside.tools import Toolkit
from curbside.tracing.privacy import no_upload


class Prefetcher:
    """It asks one member everything that it may be asked later. The outputs land in the cache."""

    def __init__(self, config: Config, member: Member, hidden_leanings: bool = True) -> None:
        alone = config.changed(panel=[member.model], reasoner="", agents={}, retrieval=False, reflect_below=1.0)
        self.member, self.tools = member, Toolkit(alone.changed(hidden_leanings=hidden_leanings, look_alikes=0))

    def run(self, case: Case) -> None:
        """The graph, with this member alone, and with every answer in doubt."""
        graph, context = untraced_graph(self.tools), Context(tools=self.tools)
        thread: RunnableConfig = {"configurable": {"thread_id": "prefetch"}}
        with no_upload():
            start = update(referral=admit(self.tools, case))
            graph.invoke(start, thread, context=context, interrupt_before=["re_analysis", "report"])
            # The whole panel may want a closer look where this member does not.
            if doubted := graph.get_state(thread).values["reflections"]:
                moved = {name: Reflection(unused=["prefetch"]) for name in doubted}
                graph.update_state(thread, update(reflections=moved), "self_reflection")
                graph.invoke(None, thread, context=context, interrupt_before=["report"])

    def run_with_vote(self, case: Case) -> None:
        """The graph, and then the bare questions of an evaluation's `vote` arm."""
        self.run(case)
        text = Notes(history=case.history, priors=case.priors).as_text()
        pictures = [picture for path in case.images for picture in read_images(path)]
        questions = [bare_question(query, text) for query in queries_of(case, self.tools.catalog)]
        by_likelihood(self.tools.models, [self.member], pictures, questions)


def needs_prefetch(config: Config) -> bool:
    local = sum(member.model.startswith("hf:") for member in config.panel)
    return config.cache and config.max_loaded is not None and local > config.max_loaded


def prefetch(cases: Sequence[Case], config: Config, out: Path | None = None) -> list[Path]:
    """Fill the cache for an evaluation. With `out`, also write a file for each member, to be named as `saved:FILE`."""
    files = []
    for number, member in enumerate(config.panel, 1):
        prefetcher = Prefetcher(config, member)
        with recording(member.model) as outputs:
            _for_each(cases, prefetcher.run_with_vote, member)
        if out:
            identity = prefetcher.tools.models.get(member.model).backend.identity()
            lines = [{"format_version": FORMAT_VERSION, "identity": identity}]
            lines += [{"key": key, "output": output} for key, output in outputs.items()]
            files.append(private_dir(out) / f"{number}-{short(member.model)}.jsonl")
            write_atomically(files[-1], "".join(json.dumps(line) + "\n" for line in lines))
    return files


def prefetch_for_consults(cases: Sequence[Case], config: Config) -> None:
    """Only what a person will be shown, and only if the panel does not fit."""
    if needs_prefetch(config):
        for member in config.panel:
            _for_each(cases, Prefetcher(config, member, config.hidden_leanings).run, member)


def _for_each(cases: Sequence[Case], ask: Callable[[Case], None], member: Member) -> None:
    for case in progress(cases, len(cases), short(member.model)):
        with suppress(InputError):  # the run itself meets the same bad case, and records it
            ask(case)
