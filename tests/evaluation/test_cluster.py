"""A real scheduler and two worker processes on loopback."""

import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import curbside
from curbside.fitting.extraction import Extractor
from curbside.fitting.tasks import tasks_in
from curbside.tracing import TraceStore

PRELOAD = f"""
import os, sys, time
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from curbside.models import register_backend
from tests.scripted import Scripted, obedient

def build(name, config):
    with open(os.path.join(FOLDER, "loads"), "a") as log:
        print(os.getpid(), file=log)
    model = Scripted(name)
    model.script = lambda ask, picture: time.sleep(0.01) or obedient(ask, picture)
    return model

register_backend("scripted", build)
"""


def test_the_same_rows_as_one_process_although_a_worker_is_killed(config, labelled, sighted, tmp_path, home):
    data, options = labelled(24), {"split": "all", "arms": "vote,graph", "config": config}
    (tmp_path / "preload.py").write_text(f"FOLDER = {str(tmp_path)!r}\n{PRELOAD}")
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "silence_logs": 50,
    }
    with (
        LocalCluster(preload=[str(tmp_path / "preload.py")], local_directory=tmp_path, **settings) as cluster,
        Client(cluster),
    ):
        rows, killed = tmp_path / "spread" / "rows.jsonl", []

        def kill_one():
            while not rows.exists() or not rows.stat().st_size:
                time.sleep(0.01)
            cluster.workers[0].process.process._process.kill()
            killed.append(len(rows.read_text().splitlines()))

        threading.Thread(target=kill_one, daemon=True).start()
        spread = curbside.evaluate(data, out="spread", scheduler=cluster.scheduler_address, **options)
        here, there = Extractor(config), Extractor(config.changed(cache=True), cluster.scheduler_address)
        (task,) = tasks_in(curbside.load_dataset(data, "all"), here.catalog)
        features = [e.extract(task.examples, ["states:scripted:a"])["states:scripted:a"] for e in (here, there)]

    alone = curbside.evaluate(data, out="alone", **options)
    assert 0 < killed[0] < 48 == len(rows.read_text().splitlines())
    assert [row.model_dump(exclude={"trace_id"}) for row in spread.rows] == [
        row.model_dump(exclude={"trace_id"}) for row in alone.rows
    ]
    assert all(
        TraceStore(home).runs(row.trace_id) and (spread.folder / f"traces/{row.trace_id}.jsonl").exists()
        for row in spread.rows
    )
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads))
    np.testing.assert_array_equal(*features)


def test_a_scheduler_elsewhere_needs_permission(config, labelled, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)  # so that nothing could connect if the check failed
    with pytest.raises(curbside.InputError, match="--allow-remote"):
        curbside.evaluate(labelled(), "vote", scheduler="tcp://cluster.invalid:8786", config=config)


def test_a_missing_dask_is_named(config, labelled, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(curbside.InputError, match=r"distributed is missing.*\[dask\]"):
        curbside.evaluate(labelled(), "vote", scheduler="tcp://127.0.0.1:8786", config=config)
