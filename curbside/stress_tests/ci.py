"""A stress run for a build server: JUnit XML, and Markdown for a pull request. Neither holds anything of a case."""

import re
from typing import Any
from xml.etree import ElementTree

from curbside.reports.document import Report
from curbside.stress_tests.tables import TERMS, overview
from curbside.stress_tests.verdict import reservations

_TAGS = {"failed": "failure", "unproven": "skipped"}


def junit(summary: dict[str, Any]) -> str:
    """A test suite for each target, and a test for each check."""
    root = ElementTree.Element("testsuites", _counts("curbside stress", summary["checks"]))
    for target in summary["targets"]:
        checks = [check for check in summary["checks"] if check["target"] == target]
        suite = ElementTree.SubElement(root, "testsuite", _counts(target, checks))
        # The schema allows this count on a suite, and not on the root.
        suite.set("skipped", str(sum(check["outcome"] == "unproven" for check in checks)))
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
    failures = sum(check["outcome"] == "failed" for check in checks)
    return {"name": name, "tests": str(len(checks)), "failures": str(failures), "errors": "0"}


def markdown(summary: dict[str, Any], caveats: list[str]) -> str:
    outcome = "failed" if not summary["passed"] else "passed" if summary["gated"] else "no limit set"
    if outcome == "passed" and (but := reservations(summary)):
        outcome += f", with {but}"
    tables = overview(summary["targets"])
    document = Report(f"Stress test: {outcome}", caveats, summary["warnings"], tables, verdicts=summary["verdict"])
    return f"{document.markdown()}\n**Flip:** {TERMS['Flip']} **NFR:** {TERMS['NFR']}\n"
