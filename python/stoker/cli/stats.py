"""Gives the mean and deviation to normalise with, and histograms of classes and sizes."""

import argparse
import json
import os

from stoker._support import drawing
from stoker._terminal import plain
from stoker.cli.data_options import PATH_HELP, add_data_options, open_data
from stoker.cli.kinds import commands_for

#: The most classes that a histogram shows.
_BARS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=os.path.expanduser, help="a PNG to draw the histograms in"
    )
    add_data_options(parser)
    parser.add_argument("--limit", type=int, metavar="COUNT", help="decode only so many samples, spread evenly")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> None:
    if options.output is not None:
        drawing.check_name(options.output)
    data = open_data(options)
    facts, histograms = commands_for(data).stats(data, options)
    if options.json:
        print(json.dumps(facts | {"histograms": histograms}, indent=2))
    else:
        for name, value in facts.items():
            print(f"{name:9}{', '.join(f'{each:.4f}' for each in value) if isinstance(value, list) else value}")
        for title, counts in histograms.items():
            print(f"\n{title}", *(f"{count:9}  {plain(name, keep='')}" for name, count in counts.items()), sep="\n")
    if options.output is not None:
        charts = [
            drawing.bars(title, list(bars)[:_BARS], list(bars.values())[:_BARS]) for title, bars in histograms.items()
        ]
        drawing.save_grid(charts, len(charts), options.output)
