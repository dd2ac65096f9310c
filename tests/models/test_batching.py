"""Batches across cases, with a model that doubles numbers."""

import json

import pytest

import curbside
from curbside.models.batching import batch_size, in_batches, together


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
