"""Runs a training job from files to batches, and reports its speed and the bottleneck."""

import argparse
import math
import tempfile
import time
from pathlib import Path

from stoker._terminal import plain
from stoker.cli import bench_reduce
from stoker.cli.data_options import PATH_HELP, add_data_options, open_data
from stoker.cli.kinds import classification, commands_for, detection
from stoker.cli.sample_data import write_sample_data
from stoker.errors import ArgumentError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        help=f"{PATH_HELP}; without it, a few images are made. The word reduce compares ways of summing instead",
    )
    add_data_options(parser)
    parser.add_argument("--batch-size", type=int, default=16, help="default: %(default)s")
    parser.add_argument(
        "--size",
        type=int,
        help=f"the side of the output images; default: {detection.DEFAULT_SIZE}, or {classification.DEFAULT_SIZE} "
        "for class folders. For reduce, the terms",
    )
    parser.add_argument("--seconds", type=_duration, default=3.0, help="how long to run; default: %(default)s")
    parser.set_defaults(seed=0)


def run(options: argparse.Namespace) -> None:
    if options.path == "reduce":
        bench_reduce.run(options)
    elif options.path is not None:
        _measure(options, plain(options.path))
    elif options.format is not None or options.file_root is not None:
        raise ArgumentError("give the PATH of the data that --format or --file-root describes")
    else:
        with tempfile.TemporaryDirectory(prefix="stoker-") as options.path:
            write_sample_data(Path(options.path))
            _measure(options, "generated sample")


def _measure(options: argparse.Namespace, title: str) -> None:
    started = time.perf_counter()
    data = open_data(options)
    count = f"{len(data)} {'clips' if data.kind == 'speech' else 'images'}"
    print(f"data        {title}: {count}, format {data.format}, scanned in {time.perf_counter() - started:.3f} s")
    commands_for(data).bench(data, options)


def _duration(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
