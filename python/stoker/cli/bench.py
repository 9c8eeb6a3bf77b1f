"""Runs a training job from files to batches, and reports its speed and the bottleneck."""

import argparse
import math

from stoker.cli import bench_detection, bench_reduce, bench_speech
from stoker.cli.data_options import add_data_options, is_speech


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        help="a data set or a speech manifest; without it, a few pictures are made. The word reduce compares ways of "
        "summing instead",
    )
    add_data_options(parser)
    parser.add_argument("--batch-size", type=int, default=16, help="default: %(default)s")
    parser.add_argument(
        "--size",
        type=int,
        help=f"the side of the output pictures; default: {bench_detection.DEFAULT_SIZE}. For reduce, the terms",
    )
    parser.add_argument("--seconds", type=_duration, default=3.0, help="how long to run; default: %(default)s")


def run(options: argparse.Namespace) -> None:
    (bench_reduce if options.path == "reduce" else bench_speech if is_speech(options) else bench_detection).run(options)


def _duration(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
