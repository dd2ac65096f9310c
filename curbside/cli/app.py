"""The commands, and the one place where an error becomes a message and an exit code."""

import atexit
import gc
import io
import sqlite3
import sys

import typer

from curbside.cli import (
    atlas,
    consult,
    evaluate,
    exporting,
    finetune,
    guard,
    knowledge,
    machine,
    mcp,
    pacs,
    probe,
    serve,
    stress,
    text,
    traces,
    validate,
)
from curbside.errors import CurbsideError
from curbside.waiting import interruptible

app = typer.Typer(
    help="A second opinion on dermatology and radiology images. A research tool, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback's local variables would print patient data
)
app.command()(consult.demo)
app.command()(consult.consult)
app.command()(consult.follow_up)
app.command()(consult.image)
app.command()(validate.validate)
app.command("eval")(evaluate.evaluate)
app.command()(evaluate.score)
app.command()(stress.stress)
app.command()(guard.guard)
app.command()(finetune.finetune)
app.command()(finetune.compare)
app.command()(serve.serve)
app.command()(mcp.mcp)
app.command()(machine.doctor)
traces.app.command()(exporting.export)
traces.app.command()(exporting.upload)
app.add_typer(atlas.app, name="atlas")
app.add_typer(validate.records, name="records")
app.add_typer(knowledge.app, name="kb")
app.add_typer(pacs.app, name="pacs")
app.add_typer(machine.panel, name="panel")
app.add_typer(probe.app, name="probe")
app.add_typer(text.app, name="text")
app.add_typer(traces.app, name="traces")


def main() -> None:
    # torch and transformers make a million lasting objects. Sweeping them during import, and at exit, takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that lacks a character must not end the command
        sys.stdout.reconfigure(errors="replace")
    try:
        with interruptible():
            app(prog_name="curbside")
    except CurbsideError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except SystemExit as stop:
        if stop.code == 130:
            print("Interrupted. Finished work is kept: run the same command again to resume.", file=sys.stderr)
        raise
    except MemoryError:
        print("Error: out of memory. Finished work is kept: give fewer or smaller images, or models.", file=sys.stderr)
        sys.exit(1)
    except (OSError, sqlite3.Error) as error:
        print(f"Error: {error}. Finished work is kept: put it right and run the same command again.", file=sys.stderr)
        sys.exit(1)
