"""A pytest plugin for `gpu_check.py`. It notes each result at once, so that a run that is ended loses none."""

import json
import os
import re

import pytest


def note(name: str, kind: str, detail: str = "") -> None:
    """A later line for the same name replaces the earlier."""
    with open(os.environ["GPU_CHECK_RESULTS"], "a") as results:
        print(json.dumps([name, kind, detail]), file=results)


def note_report(report: pytest.TestReport | pytest.CollectReport) -> None:
    missing = re.search(r"ModuleNotFoundError: No module named '(?!stoker)([\w.]+)'", report.longreprtext)
    if report.skipped and isinstance(report.longrepr, tuple):
        note(report.nodeid, "skipped", report.longrepr[2].removeprefix("Skipped: "))
    elif report.failed and missing:
        note(report.nodeid, "skipped", f"it needs {missing[1]}")
    elif report.failed:
        note(report.nodeid, "failed", report.longreprtext[-4000:])


def pytest_collectreport(report: pytest.CollectReport) -> None:
    note_report(report)


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items:
        note(item.nodeid, "unfinished", "the run ended before it did")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.passed and report.when == "call":
        note(report.nodeid, "passed")
    note_report(report)
