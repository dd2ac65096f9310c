"""Agents side by side, and the files for a paper."""

import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import curbside
from curbside.engine.rows import Row
from curbside.reports import plots
from curbside.reports.document import Link, Report, Table
from curbside.stress_tests.comparison import paired_tests
from tests.engine.agents import sound

AWKWARD = r"[a] * 5% & $x_1^2$ #{b} ~ \input{c} <d> | é † ≥ --flag"


def row(arm, case, right, condition="text-swapped", **more):
    fields = {"question_id": "q", "status": "answered", "gold": ["yes"], "group": str(case)} | more
    return Row(arm=arm, case_id=str(case), condition=condition, leaning=["yes" if right else "no"], **fields)


def test_paired_tests_are_two_sided_and_corrected():
    rows = [row(arm, n, n >= wrong) for arm, wrong in (("a", 0), ("b", 8), ("c", 6)) for n in range(10)]
    tests = paired_tests(rows, 0)
    assert [test["difference"] for test in tests] == pytest.approx([0.8, 0.6, -0.2])
    assert [test["p"] for test in tests] == pytest.approx([2 / 2**8, 2 / 2**6, 2 / 2**2])
    assert [test["holm_p"] for test in tests] == pytest.approx([3 * 2 / 2**8, 2 * 2 / 2**6, 2 / 2**2])


def test_the_overall_test_has_half_of_the_error_to_itself():
    rows = [row(arm, n, arm == "a", f"{k} distractors") for arm in "ab" for n in range(8) for k in (2, 3, 4)]
    assert [test["holm_p"] / test["p"] for test in paired_tests(rows, 0)] == pytest.approx([2, 6, 6, 6])


def test_one_patient_counts_once_and_an_outage_not_at_all():
    rows = [row(arm, n, arm == "a", group="one") for arm in "ab" for n in range(10)]
    rows += [row("a", 10, True), row("b", 10, False, outages={"itself": "down"})]
    (test,) = paired_tests(rows, 0)
    assert (test["pairs"], test["better"], test["p"]) == (10, 1, 1)


def test_several_agents_get_one_table_and_a_rerun_leaves_nothing_stale(config, labelled, tmp_path):
    options = {"suites": "text", "split": "all", "config": config, "out": tmp_path / "run"}
    agents = {"new": sound, "old": lambda case: sound(case) != bool(case["history"])}
    first = curbside.stress(labelled(10), agents, **options)
    with (first.folder / "tables/agents-by-conditions.csv").open() as file:
        lines = {line["condition"]: line for line in csv.DictReader(file)}
    assert [lines["text-swapped"][f"accuracy: {name}"] for name in agents] == ["1.0", "0.0"]
    assert "new does better than old under" in first.document.tables[0].note
    for plot in first.folder.glob("figures/*.svg"):
        assert ElementTree.parse(plot).getroot().tag.endswith("svg")
    assert len(list(first.folder.glob("figures/*"))) == 3 * len(first.document.plots) > 0

    Report("Later", tables=[Table("a b", ["x"], [[1]]), Table("A/B", ["x"], [[2]])]).save(first.folder)
    assert sorted(file.name for file in first.folder.glob("*/*.csv")) == ["a-b-2.csv", "a-b.csv"]
    assert not list(first.folder.glob("figures/*"))


def test_one_agent_is_compared_with_none(config, labelled, tmp_path):
    run = curbside.stress(labelled(2), sound, suites="text", split="all", config=config, out=tmp_path / "run")
    assert "comparisons" not in run.summary
    assert not (run.folder / "tables/agents-by-conditions.csv").exists()


def test_csv_holds_whole_numbers_and_no_formula():
    table = Table("T", ["name", "span", "p"], [["=1+1", (0.12345, 0.5), 1 / 3], [Link("a", "b"), None, None]])
    assert list(csv.reader(table.csv().splitlines())) == [
        ["name", "span, low", "span, high", "p"],
        ["'=1+1", "0.12345", "0.5", str(1 / 3)],
        ["a", "", "", ""],
    ]


def test_the_same_numbers_give_the_same_figure():
    assert plots.bars("T", ["a"], {"": [0.5]}).svg == plots.bars("T", ["a"], {"": [0.5]}).svg


def test_latex_is_escaped():
    assert r"5\% \& \$x\_1" in Table("T", ["x"], [[AWKWARD]]).latex("t")
    assert r"\input" not in Table(AWKWARD, [AWKWARD], [[AWKWARD]], AWKWARD).latex("t")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    tables = [Table(AWKWARD, [AWKWARD, "n"], [[AWKWARD, -0.5]] * count, AWKWARD) for count in (0, 2, 90)]
    body = "".join(table.latex(str(number)) for number, table in enumerate(tables))
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"], cwd=tmp_path, check=True)
    assert (tmp_path / "paper.pdf").stat().st_size
