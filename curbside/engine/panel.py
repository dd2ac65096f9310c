"""Running a panel one model at a time across a batch, and saving its predictions for later runs."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from curbside.cases import Case
from curbside.cases.evidence import Notes
from curbside.cases.images import read_images
from curbside.config import Config
from curbside.engine.arms import short
from curbside.engine.bare import bare_question, by_likelihood
from curbside.engine.prefetch import Prefetcher
from curbside.errors import InputError
from curbside.models.model import recording
from curbside.models.saved import FORMAT_VERSION
from curbside.reports.progress import progress
from curbside.storage import private_dir, write_atomically
from curbside.text.questions.queries import queries_of


def prefetch(cases: Sequence[Case], config: Config, out: Path | None = None) -> list[Path]:
    """Fill the cache member by member. With `out`, also write a file for each, to be named as `saved:FILE`."""
    files = []
    for number, member in enumerate(config.panel, 1):
        prefetcher = Prefetcher(config, member)
        tools = prefetcher.tools
        with recording(member.model) as outputs:
            for case in progress(cases, len(cases), short(member.model)):
                with suppress(InputError):  # the run itself meets the same bad case, and records it
                    prefetcher.run(case)
                    text = Notes(history=case.history, priors=case.priors).as_text()
                    pictures = [picture for path in case.images for picture in read_images(path)]
                    by_likelihood(
                        tools.models,
                        [member],
                        pictures,
                        [bare_question(q, text) for q in queries_of(case, tools.catalog)],
                    )
        if out:
            header = {"format_version": FORMAT_VERSION, "identity": tools.models.get(member.model).backend.identity()}
            lines = [header, *({"key": key, "output": output} for key, output in outputs.items())]
            files.append(private_dir(out) / f"{number}-{short(member.model)}.jsonl")
            write_atomically(files[-1], "".join(json.dumps(line) + "\n" for line in lines))
    return files


def prefetch_for_consults(cases: Sequence[Case], config: Config) -> None:
    """Only what a person will be shown, with none of an evaluation's other arms."""
    for member in config.panel:
        prefetcher = Prefetcher(config, member, config.hidden_leanings)
        for case in progress(cases, len(cases), short(member.model)):
            with suppress(InputError):  # the consult itself meets the same bad case
                prefetcher.run(case)


def needs_prefetch(config: Config) -> bool:
    return config.cache and sum(m.model.startswith("hf:") for m in config.panel) > (
        config.max_loaded or len(config.panel)
    )
