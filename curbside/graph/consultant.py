"""Running consults with SQLite checkpoints, so that an interrupted one resumes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from curbside import __version__
from curbside.cases import Case, Question, Result, read_cases
from curbside.config import ConfigLike, load_config
from curbside.errors import InputError
from curbside.graph.intake import Admitted, admit
from curbside.graph.nodes import ExtraAgent
from curbside.graph.pausing import reply_as_history
from curbside.graph.reopening import reopened, with_questions
from curbside.graph.state import Referral
from curbside.graph.wiring import build_graph
from curbside.storage import connect, digest, naming_damage, private_dir
from curbside.waiting import interruptible

CaseLike = Case | Mapping[str, Any] | str | Path
QuestionLike = Question | Mapping[str, Any] | str
Progress = Callable[[str], object]


class Consultant:
    """One configuration's graph, for many cases.

    `ask_clinician` is given the questions that a history leaves open, and returns the clinician's reply.
    """

    def __init__(
        self,
        config: ConfigLike = None,
        *,
        extra_agents: Mapping[str, ExtraAgent] | None = None,
        ask_clinician: Callable[[list[str]], str] | None = None,
    ) -> None:
        self.config, self._ask = load_config(config), ask_clinician
        strict = JsonPlusSerializer(allowed_msgpack_modules=None)
        self._saver = SqliteSaver(connect(self.config.home / "checkpoints.sqlite"), serde=strict)
        self.graph = build_graph(self.config, self._saver, extra_agents=extra_agents, ask_clinician=bool(ask_clinician))
        self.tools = self.graph.toolkit

    def admit(self, case: CaseLike, text_only: bool = False, keep_id: bool = False) -> Admitted:
        if isinstance(case, str | Path):
            cases = read_cases(case)
            if len(cases) > 1:
                raise InputError(f"{case}: holds {len(cases)} cases. Loop over curbside.read_cases(path).")
            case = cases[0]
        return admit(self.tools, case, text_only, keep_id)

    def consult(
        self,
        case: CaseLike | Referral,
        *,
        text_only: bool = False,
        progress: Progress | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Result:
        """Run a case, or finish an interrupted run of it. `progress` gets each agent's name as it ends.

        `labels` go into the trace's metadata, and never to an agent. A case of a `run` keeps the id that the run
        knows it by, even if the user gave it none.
        """
        given = case if isinstance(case, Referral) else self.admit(case, text_only, keep_id="run" in (labels or {}))
        referral = given.model_dump(mode="json")
        # A new id differs each time, so an interrupted consult is found without it.
        unnamed = {"case_id": ""} if isinstance(given, Admitted) and given.new_id else {}
        name = digest([referral | unnamed, self.config.deciding(), list(self.graph.nodes), __version__])[:32]
        with interruptible(), self._thread(name) as thread, naming_damage(self.config.home / "checkpoints.sqlite"):
            config: RunnableConfig = {"configurable": {"thread_id": thread}}
            saved = self.graph.get_state(config)
            if resuming := bool(saved.next and "referral" in saved.values):
                referral = saved.values["referral"]
            else:
                self._saver.delete_thread(thread)
            config["metadata"] = {**(labels or {}), "case_id": referral["case_id"]}
            self._run(None if resuming else {"referral": referral}, config, progress)
            result = Result.model_validate(self.graph.get_state(config).values["result"])
            self._saver.delete_thread(thread)
        result._home = self.config.home
        result.metadata = dict(given.metadata) if isinstance(given, Admitted) else {}
        if resuming:
            result.warnings.append("An interrupted consult was resumed. Its first steps are in the earlier trace.")
        return result

    def admit_follow_up(self, earlier: Result | str, *questions: QuestionLike) -> Referral:
        trace = earlier.trace_id if isinstance(earlier, Result) else earlier
        referral, state = reopened(self.tools, self.graph.traces, trace)
        return with_questions(self.tools, referral, questions, state)

    def follow_up(self, earlier: Result | str, *questions: QuestionLike) -> Result:
        """Ask more of a finished consult, given as its result or its trace's id. The new answers come first."""
        return self.consult(self.admit_follow_up(earlier, *questions))

    def _run(self, start: Any, config: RunnableConfig, progress: Progress | None) -> None:
        questions = None
        for step in self.graph.stream(start, config, stream_mode="updates", durability="sync"):
            if "__interrupt__" in step:
                questions = step["__interrupt__"][0].value
            elif progress:
                progress(next(iter(step)))
        if questions is not None:
            if not self._ask:
                raise InputError("An agent paused the consult. Use build_graph with a checkpointer to answer it.")
            self._run(Command(resume=reply_as_history(self._ask(questions["questions"]))), config, progress)

    @contextmanager
    def _thread(self, name: str) -> Iterator[str]:
        """The thread of this very case and settings, or a fresh one if it is running right now."""
        lock = FileLock(private_dir(self.config.home / "locks") / f"{name[:3]}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            name = uuid4().hex
        try:
            yield name
        finally:
            lock.release()


def consult(case: CaseLike, config: ConfigLike = None, *, text_only: bool = False) -> Result:
    """A second opinion on one case: a `Case`, a mapping of the same shape, or the path of a case file."""
    return Consultant(config).consult(case, text_only=text_only)


def follow_up(earlier: Result | str, *questions: QuestionLike, config: ConfigLike = None) -> Result:
    """Ask more of a finished consult, given as its result, its trace's id, or "last". Its images are not read again."""
    settings = load_config(config)
    if config is None and isinstance(earlier, Result) and earlier._home:
        settings = settings.changed(home=earlier._home)
    return Consultant(settings).follow_up(earlier, *questions)
