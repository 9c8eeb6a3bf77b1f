"""Lists a data set's counts and problems. Exits with 1 if there is an error."""

import argparse
import json
import warnings
from typing import Any

import stoker
from stoker._support.problems import Problem
from stoker.cli import scan_detection, scan_speech
from stoker.cli.data_options import add_data_options, is_speech
from stoker.cli.printing import plain
from stoker.errors import DataWarning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a folder, an annotation file, a data.yaml, a speech manifest or a pack"
    )
    add_data_options(parser)
    parser.add_argument(
        "--deep", action="store_true", help="also decode every image or clip, and find duplicate images"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> int:
    try:
        kind = scan_speech if is_speech(options) else scan_detection
        # The report says all that the warning would.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            counts, problems = kind.survey(options)
    except stoker.StokerError as error:
        if options.json:
            cause = str(error).removeprefix(f"{options.path}: ")
            _print_json(options.path, {}, [Problem(options.path, None, cause, "error")])
        raise
    if options.deep and counts["format"] == "pack":
        problems += stoker.pack.verify(options.path)
    totals = _totals(problems)
    if options.json:
        _print_json(options.path, counts, problems)
    else:
        for line in [
            *kind.describe(counts),
            *(f"{problem.severity}: {problem}" for problem in problems),
            ", ".join(f"{count} {name[:-1] if count == 1 else name}" for name, count in totals.items()),
        ]:
            print(plain(line, keep=""))
    return 1 if totals["errors"] else 0


def _totals(problems: list[Problem]) -> dict[str, int]:
    errors = sum(problem.severity == "error" for problem in problems)
    return {"errors": errors, "warnings": len(problems) - errors}


def _print_json(path: str, counts: dict[str, Any], problems: list[Problem]) -> None:
    listed = [problem._asdict() for problem in problems]
    print(json.dumps({"path": path, **counts, **_totals(problems), "problems": listed}, indent=2))
