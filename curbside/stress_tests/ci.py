"""A stress run for a build server: JUnit XML, and Markdown for a pull request. Neither holds anything of a case."""

import re
from typing import Any
from xml.etree import ElementTree

from curbside.reports.document import Report
from curbside.stress_tests.changes_report import changes_tables, reservations
from curbside.stress_tests.report import TERMS, suite_table
from curbside.stress_tests.verdict import verdict

_TAGS = {"failed": "failure", "unproven": "skipped"}


def junit(summary: dict[str, Any]) -> str:
    """A test suite for each target, and a test for each check."""
    root = ElementTree.Element("testsuites", _counts("curbside stress", summary["checks"]))
    for target in summary["targets"]:
        checks = [check for check in summary["checks"] if check["target"] == target]
        suite = ElementTree.SubElement(root, "testsuite", _counts(target, checks))
        for check in checks:
            test = ElementTree.SubElement(suite, "testcase", classname=target, name=check["name"])
            if check["outcome"] in _TAGS:
                ElementTree.SubElement(test, _TAGS[check["outcome"]], message=check["message"]).text = check["message"]
            else:
                ElementTree.SubElement(test, "system-out").text = check["message"]
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode", xml_declaration=True)
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", text) + "\n"


def _counts(name: str, checks: list[dict[str, str]]) -> dict[str, str]:
    outcomes = [check["outcome"] for check in checks]
    counts = {
        "tests": len(checks),
        "failures": outcomes.count("failed"),
        "errors": 0,
        "skipped": outcomes.count("unproven"),
    }
    return {"name": name} | {key: str(count) for key, count in counts.items()}


def markdown(summary: dict[str, Any]) -> str:
    outcome = "failed" if not summary["passed"] else "passed" if summary["gated"] else "no limit set"
    if outcome == "passed" and (but := reservations(summary)):
        outcome += f", with {but}"
    tables = [suite_table(name, target) for name, target in summary["targets"].items()]
    tables += changes_tables(summary["targets"])
    lines = [line for line in summary["notes"] if line.startswith(("Resumed", "Whether", "Since the baseline"))]
    document = Report(f"Stress test: {outcome}", lines, summary.get("warnings", []), tables, verdicts=verdict(summary))
    return f"{document.markdown()}\n**Flip:** {TERMS['Flip']} **NFR:** {TERMS['NFR']}\n"
