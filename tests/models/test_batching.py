"""Batches across cases, with a model that doubles numbers."""

import json
import threading

import pytest

import curbside
from curbside.errors import StopRun
from curbside.models.batching import batch_size, in_batches, together
from curbside.parallel import in_order, stop_if_abandoned


def doubled(numbers, size, fails=lambda batch: None):
    sizes = []

    def run(batch):
        sizes.append(len(batch))
        fails(batch)
        return [2 * number for number in batch]

    def work(number):
        try:
            return together("model", number, run) if number >= 0 else "needs no model"
        except ValueError:
            return "failed"

    return list(in_batches(work, numbers, size)), sizes


def test_batches_are_full_and_results_are_in_order():
    assert doubled(range(70), 32) == (list(range(0, 140, 2)), [32, 32, 6])
    assert doubled([1, -1, 2], 8) == ([2, "needs no model", 4], [2])
    assert doubled([1, 2], 1) == ([2, 4], [1, 1])


def test_a_batch_is_halved_for_good_when_memory_runs_out():
    def fails(batch):
        if len(batch) > 4:
            raise RuntimeError("CUDA out of memory.")

    results, sizes = doubled(range(64), 16, fails)
    assert (results, sizes[:2], max(sizes[7:])) == (list(range(0, 128, 2)), [16, 8], 4)


def test_a_bad_input_fails_alone():
    def fails(batch):
        if 3 in batch:
            raise ValueError

    assert doubled(range(6), 6, fails)[0] == [0, 2, 4, "failed", 8, 10]


def test_an_error_comes_in_its_place_and_no_later_case_starts():
    started = []

    def work(number):
        started.append(number)
        return together("model", 1 // (number - 1), list)

    results = in_batches(work, range(500), 2)
    assert next(results) == -1
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert len(started) < 500


def test_results_are_in_order_although_a_later_one_ends_first():
    last_is_done = threading.Event()

    def work(number):
        if number == 2:
            last_is_done.set()
        return last_is_done.wait(60) and number

    assert list(in_order(work, range(3), 3)) == [0, 1, 2]


def test_work_that_is_abandoned_is_not_waited_for_and_stops():
    begun, go_on, stopped = (threading.Event() for _ in range(3))

    def work(number):
        if number == 0:
            return begun.wait(60)
        begun.set()
        go_on.wait(60)
        with pytest.raises(StopRun):
            stop_if_abandoned()
        return stopped.set()

    results = in_order(work, range(2), 2)
    assert next(results)
    results.close()
    go_on.set()
    assert stopped.wait(60)


def test_two_models_each_get_their_own_batches():
    batches = []

    def run(batch):
        batches.append(sorted(batch))
        return batch

    assert list(in_batches(lambda number: together(number % 2, number, run), range(6), 4)) == list(range(6))
    assert sorted(batches) == [[0, 2, 4], [1, 3, 5]]


def test_a_users_own_code_is_not_run_in_threads_unless_they_ask(config):
    assert [batch_size(config), batch_size(config.changed(batch_size=8))] == [1, 8]
    assert batch_size(curbside.Config(device="cpu")) > 1


def test_a_run_and_a_file_of_consults_give_the_same_in_batches(cli, config, labelled, sighted, tmp_path):
    cases, options = labelled(), {"split": "all", "arms": ["graph", "vote"]}
    runs = [curbside.evaluate(cases, out=f"{n}", config=config.changed(batch_size=n), **options) for n in (1, 3)]
    alone, batched = ([row.model_dump(exclude={"trace_id"}) for row in run.rows] for run in runs)
    assert alone == batched
    with (tmp_path / "curbside.toml").open("a") as file:
        file.write("batch_size = 3")
    results = [json.loads(line) for line in cli("consult", cases, "--json")[1].splitlines()]
    assert [(r["case_id"], r["answers"][0]["leaning"]) for r in results] == [
        (row.case_id, row.gold) for row in runs[0].rows[::2]
    ]
