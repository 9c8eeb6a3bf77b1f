"""What the benchmarks print reaches the manual without its goals."""

import runpy

from support import TESTS

PRINTED = """*A machine*

| Side | Ratio | Goal | MB | Goal |
|---|---|---|---|---|
| stoker | 2.5 | 3: **missed** | 10 | at most 20 |
| peer |  |  | 30 |  |

| Gap | Goal: the spread |
|---|---|
| 0.1 | at most 0.2 |
"""
PUBLISHED = """*A machine*

| Side | Ratio | MB |
|---|---|---|
| stoker | 2.5 | 10 |
| peer |  | 30 |
"""


def test_goals_are_dropped_and_figures_kept():
    without_goals = runpy.run_path(str(TESTS.parent / "benches" / "publish.py"))["without_goals"]
    assert without_goals(PRINTED) == PUBLISHED
    page = (TESTS.parent / "docs" / "performance.md").read_text()
    assert without_goals(page) == page
