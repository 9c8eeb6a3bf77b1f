"""Lists a data set's counts and problems. Exits with 1 if there is an error."""

import argparse
import json
import warnings

import stoker
from stoker._support.problems import Problem
from stoker._terminal import plain
from stoker.cli.data_options import PATH_HELP, add_data_options, open_data
from stoker.cli.kinds import commands_for
from stoker.cli.kinds.figures import Facts
from stoker.cli.wording import with_flags
from stoker.errors import DataWarning
from stoker.sources.storage.files import is_remote


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    add_data_options(parser)
    parser.add_argument(
        "--deep", action="store_true", help="also decode every image or clip, and find duplicate images"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> int:
    try:
        # The report says all that the warning would.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            data = open_data(options)
            counts, problems = commands_for(data).survey(data, options)
    except stoker.StokerError as error:
        if options.json:
            cause = with_flags(error).removeprefix(f"{options.path}: ")
            _print_json(options.path, {}, [Problem(options.path, None, cause, "error")])
        raise
    # At an address, the checksum of each sample has been checked as it was read.
    if options.deep and data.format == "pack" and not is_remote(options.path):
        problems += stoker.pack.verify(options.path)
    counts["notes"] = list(map(with_flags, counts["notes"]))
    problems = [problem._replace(message=with_flags(problem.message)) for problem in problems]
    totals = _totals(problems)
    if options.json:
        _print_json(options.path, counts, problems)
    else:
        for line in [
            f"format   {data.format}",
            *commands_for(data).describe(counts),
            *(f"{problem.severity}: {problem}" for problem in problems),
            ", ".join(f"{count} {name[:-1] if count == 1 else name}" for name, count in totals.items()),
        ]:
            print(plain(line, keep=""))
    return 1 if totals["errors"] else 0


def _totals(problems: list[Problem]) -> dict[str, int]:
    errors = sum(problem.severity == "error" for problem in problems)
    return {"errors": errors, "warnings": len(problems) - errors}


def _print_json(path: str, counts: Facts, problems: list[Problem]) -> None:
    listed = [problem._asdict() for problem in problems]
    print(json.dumps({"path": path, **counts, **_totals(problems), "problems": listed}, indent=2))
